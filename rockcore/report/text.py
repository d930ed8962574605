"""Results in plain sentences, for the terminal, the Prefect UI and the report alike."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from rockcore.common.formatting import figure, listed, percent
from rockcore.report.metrics import metric_names, problem_of
from rockcore.study.summary import RunSummary

_SHARES = ("r2", "squared_correlation", "skill", "balanced_accuracy", "far_misses")


def describe_data(summary: RunSummary, most: int = 30) -> list[str]:
    """Say which rows and columns a run used and left, with at most `most` names in a list."""
    left = defaultdict(list)
    for column, why in summary.left.items():
        left[why].append(column)
    reasons = [f"{listed(names, most // 2)} ({why})" for why, names in left.items()]
    if len(reasons) > most:
        reasons[most:] = ["and others"]
    return [
        f"Predicting {summary.target} from {summary.rows:,} rows of table {summary.table}, "
        f"grouped by {summary.grouped_by} ({summary.groups:,} groups).",
        f"Inputs: {listed(summary.inputs, most)}.",
        f"Left out: {'; '.join(reasons) or 'nothing'}.",
        *summary.notes,
    ]


def leaderboard_rows(summary: RunSummary) -> list[dict[str, str]]:
    """Return the leaderboard's cells as text, under their titles."""
    problem = problem_of(summary)
    names, error = metric_names(problem), problem.error_name
    rows = []
    for row in summary.leaderboard:
        cells = {names[name]: _metric(name, row[name]) for name in summary.metrics}
        cells[f"SD of {names[error]}"] = figure(row[f"{error}_sd"], 3)
        if f"{error}_ahead" in row:
            cells[f"{names[error]} ahead"] = figure(row[f"{error}_ahead"])
        share = percent(row["weight"]) if row["weight"] else ""
        rows.append({"family": row["family"], **cells, "share of blend": share})
    return rows


def _metric(name: str, value: float | None) -> str:
    return f"{value:.3f}" if value is not None and name in _SHARES else figure(value)


def describe_scores(summary: RunSummary) -> list[str]:
    """Return what the leaderboard alone does not say."""
    protocols, problem = summary.protocols, problem_of(summary)
    error, label, skill = problem.error_name, problem.error_label, problem.skill_name
    main = protocols.get("ahead") or protocols["grouped"]
    rows = "rows ahead of the face" if "ahead" in protocols else "held-out rows"
    covered = f"The 90% {problem.bounds_label} covered {percent(main['coverage'])}"
    size = f", with {main['set_size']:.1f} classes on average" if "set_size" in main else ""
    sentences = [summary.ties, f"{covered} of the {rows}{size}."]
    rocks = [rock for rock in summary.rock_types or [] if rock["coverage"] is not None]
    if len(rocks) > 1:
        shares = (
            f"{rock['rock_type']} {percent(rock['coverage'])} of {rock['rows']:,}" for rock in rocks
        )
        how = ", with whole groups held out," if "ahead" in protocols else ""
        sentences.append(f"By rock type{how} it covered: {listed(shares, 8)}.")
    if classes := [scores for scores in summary.class_scores or [] if scores["recall"] is not None]:
        shares = (
            f"{scores['class']} {percent(scores['recall'])} of {scores['rows']:,}"
            for scores in classes
        )
        sentences.append(f"Of each class it found: {listed(shares)}.")
    if row_wise := protocols.get("row_wise"):
        sentences.append(
            f"With whole groups held out the {label} is {figure(protocols['grouped'][error])}. "
            "Splitting rows with no regard to their groups would have claimed "
            f"{figure(row_wise[error])}."
        )
    if by_age := summary.ahead_by_age:
        fresh, stale = by_age[0], by_age[-1]
        sentences.append(
            f"Ahead of the face the {label} is {figure(fresh[error])} when the last round is "
            f"known, and {figure(stale[error])} when the last record is {stale['age_rounds']} "
            "rounds old."
        )
    sentences += describe_changes(summary.rock_changes)
    if datasets := summary.datasets:
        scores = ", ".join(
            f"{name.upper()} {figure(scores['rmse'])}" for name, scores in datasets.items()
        )
        sentences.append(f"RMSE by hole, on the same held-out rounds: {scores}.")
    if validation := summary.validation:
        sentences.append(
            f"On the {validation['rows']:,} rows of the validation file the {label} is "
            f"{figure(validation[error])} and {metric_names(problem)[skill]} "
            f"{_metric(skill, validation[skill])}; "
            f"{validation['out_of_domain']:,} of them are out of domain."
        )
    return sentences


def describe_changes(changes: Mapping[str, Any] | None) -> list[str]:
    """Return how soon changes of class were caught ahead of the face, and the false alarms."""
    if not changes:
        return []
    caught = "The class never changed ahead of the face."
    if changes["changes"]:
        delay = ""
        if changes["caught"]:
            delay = f", {changes['delay_rounds']:.1f} rounds late on average"
        caught = (
            f"Of {changes['changes']:,} changes of class ahead of the face, "
            f"{changes['caught_at_once']:,} were caught in their first round, and "
            f"{changes['caught']:,} before the next change{delay}. The set already had the new "
            f"class for {changes['changes_in_set']:,}."
        )
    return [
        caught,
        f"False alarms: {changes['false_alarms']:,} in {changes['steady_rounds']:,} rounds with no "
        f"change. The set had several classes in {changes['steady_wide_sets']:,} of those rounds.",
    ]


def is_about_ranking(caution: str) -> bool:
    """Return whether a caution bears only on the ranking of inputs, and not on the decision."""
    return "nearly collinear" in caution


def describe_field(field: Mapping[str, Any] | None) -> list[str]:
    """Return how the champion did on rows that it had not seen."""
    if not field:
        return []
    error = next(key.removeprefix("usual_") for key in field if key.startswith("usual_"))
    drifted = listed(f"{name} ({how})" for name, how in field["drifted"].items())
    return [
        f"On {field['rows']:,} new rows, version {field['champion']} had an error of "
        f"{figure(field[error])} against its usual {figure(field[f'usual_{error}'])}, "
        f"and its 90% bounds covered {percent(field['coverage'])}.",
        f"Inputs that drifted: {drifted}." if drifted else "No input drifted.",
    ]
