"""The datasets of logs, DF, SDF and DDF, compared: by quality, and by error on the same holes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rockcore.analysis import comparison
from rockcore.common import schema
from rockcore.drilling.quality import ForestRows, compare_scalers, quality_metrics
from rockcore.drilling.tables import dataset_columns
from rockcore.learn.problem import REGRESSION
from rockcore.rows.rounds import with_round_names
from rockcore.study.snapshot import GROUP, Snapshot
from rockcore.study.summary import Results


def dataset_quality(
    datasets: Mapping[str, pd.DataFrame], target: str
) -> tuple[dict[str, pd.DataFrame], dict[str, ForestRows]]:
    """Return tables on the quality of datasets, and a sample of each one's rows for a forest."""
    quality, drawn, correlations = [], {}, {}
    for name, rows in datasets.items():
        columns = rows[dataset_columns(name)].dropna(axis=1, how="all")
        quality.append({"dataset": name, **quality_metrics(columns)})
        drawn[name] = ForestRows.draw(columns, rows[target], rows[GROUP].to_numpy())
        correlations[f"pearson_{name}"] = columns.corr().reset_index(names="")
    scalers = compare_scalers(datasets["df"][dataset_columns("df")])
    return {"quality": pd.DataFrame(quality), "scalers": scalers, **correlations}, drawn


def forest_tables(quality: pd.DataFrame, drawn: dict[str, ForestRows]) -> dict[str, pd.DataFrame]:
    """Fit a forest to each sample. Return `quality` with its errors, and the inputs' importance."""
    errors = [rows.error_variance() for rows in drawn.values()]
    importance = [
        rows.impurity_importance()
        .rename_axis("input")
        .reset_index(name="importance")
        .assign(dataset=name)
        for name, rows in drawn.items()
    ]
    return {
        "quality": quality.assign(error_variance=errors),
        "impurity": pd.concat(importance, ignore_index=True),
    }


def compare_datasets(runs: Mapping[str, tuple[Snapshot, Results]]) -> Results:
    """Score every family on the holes that all datasets have. DF's samples are averaged by hole."""
    by_hole = {}
    for name, (snapshot, results) in runs.items():
        predicted = results.tables["predictions"].rename(columns={"predicted": "by_blend"})
        keys = with_round_names(snapshot.rows).reindex(columns=schema.HOLE_KEY)
        keys = keys.astype("str").fillna("")
        by_hole[name] = (
            predicted.filter(regex="^by_|^measured$")
            .join(keys)
            .groupby(list(schema.HOLE_KEY))
            .mean()
        )
    holes = pd.concat(by_hole, axis=1).dropna()

    scores, errors = [], {}
    for name, (_, results) in runs.items():
        y = holes[name]["measured"].to_numpy()
        losses = results.tables["scores"].groupby(["family", "rows"])["mse"].mean()
        for column in holes[name].filter(regex="^by_"):
            family, predicted = column.removeprefix("by_"), holes[name][column].to_numpy()
            scores.append(
                {"dataset": name, "family": family, "holes": len(y)}
                | REGRESSION.metrics(y, predicted)
                | {
                    f"{rows}_loss": losses[family, rows] / np.ptp(y) ** 2
                    for rows in ("training", "held_out")
                }
            )
        errors[name] = (holes[name]["by_blend"] - y).abs().groupby(["site", "round"]).mean()
    # Holes of one round share its target, so errors are paired by round.
    pairs = comparison.pairwise(pd.DataFrame(errors)).drop(columns=["corrected_t", "corrected_p"])
    table = pd.DataFrame(scores)
    blends = table[table["family"] == "blend"].set_index("dataset")
    summary = {"datasets": blends[["rmse", "r2", "accuracy"]].to_dict("index")}
    return Results(summary, {"datasets": table, "dataset_pairs": pairs})
