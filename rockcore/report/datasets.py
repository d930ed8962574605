"""The comparison of the three datasets of logs: DF, SDF and DDF."""

from collections.abc import Mapping

import pandas as pd

from rockcore.common import schema
from rockcore.report.blocks import COLOURS, Figure, Table, bars, heatmap, in_unit, ranked
from rockcore.report.metrics import NUMBER_METRICS

_SHOWN_SCORES = ("rmse", "mae", "r2", "accuracy", "training_loss", "held_out_loss")


def dataset_views(tables: Mapping[str, pd.DataFrame], target: str) -> list[Figure | Table | None]:
    """Return the datasets' tables and figures, or none if the run did not compare them."""
    if "quality" not in tables:
        return []
    quality = tables["quality"].set_index("dataset").rename(index=str.upper, columns=_title).T
    blocks: list[Figure | Table | None] = [
        Table(
            "Quality of the datasets",
            "These describe the data; only held-out error says which dataset is better.",
            quality.reset_index(names="measure"),
            is_half=True,
        ),
        Table(
            "Scalers compared",
            "DF's channels after each kind of scaling; "
            "a far maximum is an outlier that it leaves large.",
            tables["scalers"].round(10),
            is_half=True,
        ),
    ]
    if "datasets" in tables:
        scores = tables["datasets"].assign(dataset=lambda rows: rows["dataset"].str.upper())
        traces = [
            bars(rows["family"], rows["rmse"], name=str(name), colour=colour)
            for (name, rows), colour in zip(
                scores.groupby("dataset", sort=False), COLOURS, strict=False
            )
        ]
        shown = scores[["dataset", "family", "holes", *_SHOWN_SCORES]]
        blocks += [
            ranked(
                "DF, SDF and DDF on the same holes",
                "The shorter bar is the better dataset for that family.",
                traces,
                in_unit("held-out RMSE", target),
                2 * scores["family"].nunique(),
                is_half=False,
            ),
            Table(
                "Scores by dataset",
                "Compare accuracy with that of the mean: "
                "a steady target makes any model look good.",
                shown.rename(columns=NUMBER_METRICS).rename(columns=_title),
            ),
            Table(
                "Datasets compared",
                "Wilcoxon's test on the blend's absolute errors, paired by round.",
                tables["dataset_pairs"].rename(columns=_title),
            ),
        ]
    blocks += [
        heatmap(
            f"Correlations in {name.upper()}",
            "Pale cells are columns that say different things.",
            tables[key].set_index(""),
            is_half=False,
        )
        for name in schema.DATASETS
        if (key := f"pearson_{name}") in tables
    ]
    top = (
        tables["impurity"]
        .groupby("dataset", sort=False)
        .head(5)[["dataset", "input", "importance"]]
    )
    return [
        *blocks,
        Table(
            "Forest importance by dataset",
            "The five columns that a random forest gains most from.",
            top,
        ),
    ]


def _title(name: str) -> str:
    return name.replace("_pct", ", %").replace("_", " ")
