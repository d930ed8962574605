"""The section on how well each family did."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from rockcore.common.formatting import figure
from rockcore.report.blocks import (
    BLUE,
    GREY,
    ORANGE,
    Block,
    Figure,
    Panel,
    Section,
    Table,
    axes,
    axis,
    boxes,
    heatmap,
    in_unit,
    label,
    line,
    points,
    ranked,
    side_by_side,
    thinned,
)
from rockcore.report.classes import class_score_views
from rockcore.report.metrics import metric_names, metric_title, problem_of
from rockcore.report.text import describe_scores
from rockcore.study.summary import RunSummary

_SIZES = ("interval_width", "interval_score", "set_size")
_PROTOCOLS = {
    "grouped": "whole groups held out",
    "row_wise": "rows held out, ignoring groups",
    "ahead": "ahead of the face",
}


def models_section(summary: RunSummary, tables: Mapping[str, pd.DataFrame]) -> Section:
    """Show how well each family and the blend did, and whether they differ."""
    problem, board = problem_of(summary), tables["leaderboard"]
    families, error = board["family"].tolist(), problem.error_name
    names = metric_names(problem)
    titles = {name: metric_title(name, problem, summary.target) for name in names}
    score_titles = titles | {
        "rock_type": "rock type",
        f"{error}_sd": f"SD of {names[error]}",
        f"{error}_ahead": f"{names[error]} ahead",
        f"{error}_of_mean": f"error of {problem.baseline_label}",
        f"{error}_of_previous": "of the previous round",
        f"{error}_of_moving_average": "of a moving average",
        "weight": "share of blend",
        "coverage": f"{problem.bounds_label} covered",
        **{name: name.replace("_", " ") for name in _SIZES},
    }
    protocols = tables["protocols"].replace({"protocol": _PROTOCOLS}).rename(columns=score_titles)
    settings = tables["final_settings"].query("settings != ''")
    blocks = [
        Table(
            "Leaderboard",
            f"Means over {summary.repeats} repeats, on rows that each model had not seen; "
            "the blend is the model that is published.",
            board.drop(columns="mean_rank").rename(columns=score_titles),
        ),
        Table(
            "Scores by kind of split",
            "Where the row-wise score is the better one, it flatters: "
            "it lets a model recognise the hole.",
            protocols,
        ),
        Table(
            "Scores by rock type",
            "On held-out rows. With few rows or groups, a rock's figures are rough.",
            tables.get("rock_types", pd.DataFrame()).rename(columns=score_titles),
        ),
        *(
            _boxplots(tables["scores"], families, name, names[name], titles[name])
            for name in (error, problem.skill_name)
        ),
        *(class_score_views(tables) if "confusion" in tables else _number_views(summary, tables)),
        _spread(tables["score_spread"].round(10), families, titles),
        _ranks(board, summary, names[error]),
        *_tests(tables["pairwise"], families, names[error]),
        _loss_curves(tables["curves"]),
        _searches(tables["final_trials"], error, f"inner {titles[error]}"),
        Table("Chosen settings", "What each family settled on, using all rows.", settings),
        Table(
            "Scores on the validation file",
            "These rows played no part in any fit or choice.",
            tables.get("validation", pd.DataFrame()).rename(columns=titles),
        ),
    ]
    return Section("Models", blocks, describe_scores(summary))


def _number_views(summary: RunSummary, tables: Mapping[str, pd.DataFrame]) -> list[Block]:
    target, families = summary.target, tables["leaderboard"]["family"].tolist()
    predictions = tables["predictions"].dropna(subset="predicted")
    what = "Each row is predicted by models that never saw its group"
    if "censored" in predictions:
        what += ", and a censored one is drawn at its limit"
    views: list[Block] = [
        _fit("Predicted against measured", what, predictions, target),
        _relative_errors(predictions, families),
        _fits_by_family(predictions, families, target),
    ]
    if "validation" in tables:
        rows = tables["validation_predictions"]
        rows = rows.assign(label=[f"row {at + 1}. {note}" for at, note in enumerate(rows["note"])])
        views.append(
            _fit("The validation file", "Each row is from the separate file", rows, target)
        )
    return views


def _boxplots(
    scores: pd.DataFrame, families: list[str], metric: str, name: str, title: str
) -> Figure:
    values = scores.set_index(["rows", "family"])[metric].sort_index()
    traces = [
        boxes({family: values[rows, family].to_numpy() for family in families}, legend, colour)
        for rows, legend, colour in (
            ("training", "training rows", ORANGE),
            ("held_out", "held-out rows", BLUE),
        )
    ]
    how = "Only the held-out boxes say what to expect; a wide gap is overfitting."
    return ranked(
        f"{name[0].upper()}{name[1:]} over the repeats",
        how,
        traces,
        title,
        int(1.5 * len(families)),
        boxmode="group",
    )


def _fit_traces(rows: pd.DataFrame, column: str, **marker: Any) -> list[dict[str, Any]]:
    ends = np.array([rows["measured"].min(), rows["measured"].max()])
    traces = [
        points(rows["measured"], rows[column], rows["label"], **marker),
        line(ends, ends, "equal", GREY, dash="dash", width=1),
    ]
    if ends[0] < ends[1]:
        fitted = stats.linregress(rows["measured"], rows[column])
        traces.append(line(ends, fitted.intercept + fitted.slope * ends, "fitted line", ORANGE))
    return traces


def _fit(title: str, what: str, rows: pd.DataFrame, target: str) -> Figure:
    rows, note = thinned(rows)
    layout = axes(f"measured {label(target)}", f"predicted {label(target)}")
    how = f"{what}; points above the dashed line are overestimates.{note}"
    return Figure(title, how, _fit_traces(rows, "predicted"), layout, 380, is_half=True)


def _column(family: str) -> str:
    return "predicted" if family == "blend" else f"by_{family}"


def _fits_by_family(predictions: pd.DataFrame, families: list[str], target: str) -> Figure | None:
    rows, note = thinned(predictions, 400)
    panels = [
        Panel(
            [trace | {"showlegend": False} for trace in _fit_traces(rows, _column(family), size=4)],
            axis(in_unit("measured", target)),
            axis(in_unit(family, target)),
        )
        for family in families
        if family not in ("blend", "mean")
    ]
    how = f"The closer the points lie to the dashed line, the better the family.{note}"
    return side_by_side("Predicted against measured, by family", how, panels, 4, 210)


def _relative_errors(predictions: pd.DataFrame, families: list[str]) -> Figure:
    rows, note = thinned(predictions[predictions["measured"] != 0], 1_000)
    errors = {
        family: (100 * (rows[_column(family)] / rows["measured"] - 1)).to_numpy()
        for family in families
    }
    how = f"Half of the held-out errors lie in the box; positive is an overestimate.{note}"
    drawn = ranked(
        "Relative errors", how, [boxes(errors)], "error (% of measured)", max(len(families), 10)
    )
    if len(rows):  # a few rows near zero would squeeze every box to a line
        drawn.layout["xaxis"]["range"] = (
            1.3 * np.array([-1, 1]) * np.quantile(np.abs(errors["blend"]), 0.95)
        )
    return drawn


def _spread(spread: pd.DataFrame, families: list[str], titles: dict[str, str]) -> Table:
    cells = [
        f"{figure(mean, 3)} ± {figure(sd, 2)}"
        for mean, sd in zip(spread["mean"], spread["sd"], strict=True)
    ]
    table = (
        spread.assign(cell=cells)
        .pivot(index=["family", "rows"], columns="metric", values="cell")
        .loc[families]
    )
    table = (
        table[[name for name in titles if name in table and name != "mse"]]
        .rename(columns=titles)
        .reset_index()
    )
    how = "Mean ± standard deviation over the repeats."
    return Table(
        "Training and held-out scores", how, table.replace({"rows": {"held_out": "held out"}})
    )


def _ranks(board: pd.DataFrame, summary: RunSummary, error: str) -> Figure:
    count, friedman, board = len(board), summary.friedman, board.sort_values("mean_rank")
    critical = stats.studentized_range.ppf(0.95, count, np.inf) * np.sqrt(
        count * (count + 1) / (12 * summary.repeats)
    )
    trace = points(board["mean_rank"], board["family"], size=9, opacity=1) | {
        "error_x": {"type": "constant", "value": critical / 2, "color": GREY}
    }
    how = (
        "Families whose bars overlap rank alike (Nemenyi's test); "
        f"Friedman's statistic is {figure(friedman['statistic'])}, "
        f"p = {figure(friedman['p'], 2)}, Kendall's W = {figure(friedman['kendall_w'], 2)}."
    )
    return ranked(
        "Rank diagram", how, [trace], f"mean rank by {error} (1 is best)", count, is_half=False
    )


def _tests(pairs: pd.DataFrame, families: list[str], error: str) -> list[Figure | Table]:
    def p_values(title: str, how: str, column: str) -> Figure:
        half = pairs.pivot(index="first", columns="second", values=column).reindex(
            index=families, columns=families
        )
        scale = [[0, BLUE], [0.25, "#9ecae1"], [0.25, "#f1f3f5"], [1, "#f1f3f5"]]
        return heatmap(
            title, how, half.fillna(half.T), colorscale=scale, zmin=0, zmax=0.2, showscale=False
        )

    return [
        p_values(
            "Corrected t-test",
            "Blue pairs differ (p < 0.05). This test allows for repeats sharing rows, "
            "so trust it most.",
            "corrected_p",
        ),
        p_values(
            "Wilcoxon test",
            "Blue pairs differ (p < 0.05, adjusted by Benjamini-Hochberg). "
            "This test overstates certainty.",
            "wilcoxon_adjusted_p",
        ),
        Table(
            "Pairwise tests",
            f"The difference is in {error}, the first family's less the second's.",
            pairs.rename(columns=lambda name: name.replace("_", " ")),
            shown=len(families) - 1,
        ),
    ]


def _loss_curves(curves: pd.DataFrame) -> Figure | None:
    panels, named = [], set()
    for family, of_family in curves.groupby("family", sort=False):
        traces = []
        for curve, rows in of_family.groupby("curve"):
            name, colour = ("training", ORANGE) if curve == "loss_curve" else ("validation", BLUE)
            traces.append(
                line(rows["step"], rows["loss"], name, colour) | {"showlegend": name not in named}
            )
            named.add(name)
        panels.append(
            Panel(traces, axis(f"{family}: step"), axis("MSE, scaled target", rangemode="tozero"))
        )
    how = "Training is stopped where the validation error ceases to fall."
    return side_by_side("Loss curves", how, panels, 4, 200)


def _searches(trials: pd.DataFrame, error: str, title: str) -> Figure | None:
    searched = [
        (family, rows) for family, rows in trials.groupby("family", sort=False) if len(rows) > 1
    ]
    panels = [
        Panel(
            [
                points(rows["trial"] + 1, rows[error], rows["settings"]),
                line(rows["trial"] + 1, rows[error].cummin(), colour=ORANGE, shape="hv"),
            ],
            axis(f"{family}: trial", tickformat="d", dtick=max(len(rows) // 4, 1)),
            axis(title),
        )
        for family, rows in searched
    ]
    how = "Each point is a trial of settings, and the line is the best so far."
    return side_by_side("Search history", how, panels, 4, 200)
