"""Results in plain sentences, for the terminal, the Prefect UI and the report alike."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from rockcore.formatting import counted, figure, listed

METRIC_NAMES = {
    "rmse": "RMSE",
    "mse": "MSE",
    "mae": "MAE",
    "mape": "MAPE, %",
    "r2": "R²",
    "squared_correlation": "r²",
    "sdr": "SDR",
    "accuracy": "accuracy, %",
}


def describe_landing(landed: Mapping[str, Any]) -> list[str]:
    """Of an object of `ingest --json`."""
    news = (
        f"{landed['new_files']:,} of {landed['files']:,} files are new. Rows: "
        f"{counted(landed['rows'])}."
    )
    if not landed["new_files"]:
        news = "nothing has landed." if landed["waiting"] else "nothing is new."
    sentences = [f"Campaign {landed['campaign']}: {news}"]
    if landed["replaced"]:
        sentences.append(
            f"They revise files of their names, which had: {counted(landed['replaced'])}."
        )
    if landed["flagged"]:
        sentences.append(f"Flagged samples: {counted(landed['flagged'])}.")
    if landed.get("forecasts"):
        sentences.append(f"Rows scored by champions: {counted(landed['forecasts'])}.")
    if landed["withdrawn"]:
        sentences.append("The campaign is withdrawn, so its rows count only once it is restored.")
    return sentences + landed["notes"]


def describe_data(run: Mapping[str, Any]) -> list[str]:
    """Which rows and columns a run used, and which it left."""
    left = defaultdict(list)
    for column, why in run["left"].items():
        left[why].append(column)
    return [
        f"Predicting {run['target']} from {run['rows']:,} rows of table {run['table']}, grouped by "
        f"{run['grouped_by']} ({run['groups']:,} groups).",
        f"Inputs: {listed(run['inputs'], 30)}.",
        "Left out: "
        f"{'; '.join(f'{listed(names)} ({why})' for why, names in left.items()) or 'nothing'}.",
        *run["notes"],
    ]


def leaderboard_rows(run: Mapping[str, Any]) -> list[dict[str, str]]:
    return [
        {
            "family": row["family"],
            **{METRIC_NAMES[name]: _metric(name, row[name]) for name in run["metrics"]},
            "SD of RMSE": figure(row["rmse_sd"], 3),
            **({"RMSE ahead": figure(row["rmse_ahead"])} if "rmse_ahead" in row else {}),
            "share of blend": f"{row['weight']:.0%}" if row["weight"] else "",
        }
        for row in run["leaderboard"]
    ]


def _metric(name: str, value: float | None) -> str:
    return (
        f"{value:.3f}"
        if value is not None and name in ("r2", "squared_correlation")
        else figure(value)
    )


def describe_scores(run: Mapping[str, Any]) -> list[str]:
    """What the leaderboard alone does not say."""
    protocols = run["protocols"]
    main = protocols.get("ahead") or protocols["grouped"]
    rows = "rows ahead of the face" if "ahead" in protocols else "held-out rows"
    sentences = [run["ties"], f"The 90% interval held for {main['coverage']:.0%} of the {rows}."]
    if (
        len(rocks := [each for each in run.get("rock_types") or [] if each["coverage"] is not None])
        > 1
    ):
        shares = (
            f"{each['rock_type']} {each['coverage']:.0%} of {each['rows']:,}" for each in rocks
        )
        sentences.append(f"By rock type it held for: {listed(shares, 8)}.")
    if row_wise := protocols.get("row_wise"):
        sentences.append(
            f"With whole groups held out the RMSE is {figure(protocols['grouped']['rmse'])}. "
            "Splitting rows "
            f"with no regard to their groups would have claimed {figure(row_wise['rmse'])}."
        )
    if by_age := run.get("ahead_by_age"):
        fresh, stale = by_age[0], by_age[-1]
        sentences.append(
            f"Ahead of the face the RMSE is {figure(fresh['rmse'])} when the last round is known, "
            f"and {figure(stale['rmse'])} when the last record is {stale['age_rounds']} rounds old."
        )
    if datasets := run.get("datasets"):
        scores = ", ".join(
            f"{name.upper()} {figure(each['rmse'])}" for name, each in datasets.items()
        )
        sentences.append(f"RMSE by hole, on the same held-out rounds: {scores}.")
    if validation := run.get("validation"):
        sentences.append(
            f"On the {validation['rows']:,} rows of the validation file the RMSE is "
            f"{figure(validation['rmse'])} "
            f"and R² {_metric('r2', validation['r2'])}; "
            f"{validation['out_of_domain']:,} of them are out of domain."
        )
    return sentences


def describe_field(field: Mapping[str, Any] | None) -> list[str]:
    """How the champion did on rows that it had not seen."""
    if not field:
        return []
    drifted = listed(f"{name} ({how})" for name, how in field["drifted"].items())
    return [
        f"On {field['rows']:,} new rows, "
        f"version {field['champion']} had an RMSE of {figure(field['rmse'])} "
        f"against its usual {figure(field['usual_rmse'])}, "
        f"and its 90% interval held for {field['coverage']:.0%}.",
        f"Inputs that drifted: {drifted}." if drifted else "No input drifted.",
    ]
