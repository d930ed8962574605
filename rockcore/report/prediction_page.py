"""The page of `predict --report`."""

from collections.abc import Iterable

import pandas as pd

from rockcore.columns.catalogue import column_of
from rockcore.columns.matching import align_columns
from rockcore.common import schema
from rockcore.common.formatting import percent
from rockcore.common.frames import numbers, texts
from rockcore.drilling.examples import some_logs
from rockcore.report.blocks import (
    BLUE,
    DISTRUSTED,
    NEW_SITE,
    Block,
    Figure,
    Section,
    Table,
    axes,
    interval_bars,
    label,
    points,
    thinned,
)
from rockcore.report.classes import classes_along, probabilities_by_row
from rockcore.report.drilling import drilling_views
from rockcore.report.first_screen import Fact
from rockcore.report.page import render
from rockcore.report.profile import profile_sections
from rockcore.report.rounds import (
    DO_NOT_TRUST,
    answer,
    round_facts,
    round_lines,
    rounds_table,
    what_a_row_is,
    what_is_asked,
)
from rockcore.study.champion import Champion
from rockcore.study.questions import Questions, without_grid
from rockcore.tables.built_in import BuiltIn

_PLACES = [*schema.HOLE_KEY, "depth_m", "chainage_m"]
_MOST_COLUMNS, _MOST_DISTRUSTED = 12, 1_000


def prediction_page(
    champion: Champion,
    parts: list[pd.DataFrame],
    of_logs: BuiltIn | None,
    confidence: float,
    notes: Iterable[str] = (),
) -> bytes:
    """Draw predictions: the answer for each round, what not to trust, and then every row.

    `parts` and `of_logs` are as in `pipeline.predict.files.Predictions`. `notes` are what was said
    while the files were read.
    """
    rows, target = pd.concat(parts, ignore_index=True), champion.target
    lines = round_lines(rows, champion.model.problem, champion)
    rows, questions = without_grid(rows), champion.questions
    outside = rows[~rows["in_domain"]]
    by_round = rounds_table(lines, target, confidence, questions) if len(lines) else None
    if of_logs and not (champion.table_for_logs or champion.classes) and "depth_m" in rows:
        views = profile_sections(rows, of_logs, target, confidence)
    else:
        views = [Section("Charts", _charts(champion, rows, of_logs, confidence))]
    cautions = [note for note in notes if note != champion.warning]
    if champion.is_simulated:
        cautions.append("The model learned from simulated data.")
    if len(outside):
        cautions.insert(0, f"{len(outside):,} of the {len(rows):,} rows are out of domain.")
    return render(
        f"{champion.study}: predicted {label(target)}",
        [
            Section("Rounds", [by_round]),
            *views,
            Section("Not to be trusted", [_distrusted(outside)]),
            Section("Rows", [_listing(rows, what_is_asked(target, questions))]),
        ],
        lead=f"{len(rows):,} rows, by version {champion.version}. {what_a_row_is(lines, target)}",
        verdict=champion.warning,
        facts=round_facts(lines, target, confidence, questions)
        or _extremes(rows, target, confidence, questions),
        cautions=[*list(dict.fromkeys(cautions))[:10], NEW_SITE],
    )


def _extremes(
    rows: pd.DataFrame, target: str, confidence: float, questions: Questions
) -> list[Fact]:
    """Return the answer for a lone row, or else for the lowest and the highest."""
    if (rows := rows.dropna(subset="predicted")).empty:
        return []
    if len(rows) == 1:
        picked = {"Predicted": rows.index[0]}
    elif rows["predicted"].dtype.kind == "f":
        picked = {"Lowest": rows["predicted"].idxmin(), "Highest": rows["predicted"].idxmax()}
    else:
        counts = rows["predicted"].value_counts()[:4]
        return [(str(name), f"{count:,}", "rows") for name, count in counts.items()]
    facts = []
    for title, at in picked.items():
        value, words = answer(row := rows.loc[at], target, confidence, questions)
        distrust = "" if row["in_domain"] else DO_NOT_TRUST
        facts.append((f"{title}, in row {at + 1:,}", value, words + distrust))
    return facts


def _charts(
    champion: Champion, rows: pd.DataFrame, of_logs: BuiltIn | None, confidence: float
) -> list[Block]:
    logs, cores, target = pd.DataFrame(), pd.DataFrame(), champion.target
    if of_logs and champion.table_for_logs:
        cores = of_logs.read("cores")
        logs = some_logs(of_logs.read("samples"), cores)
    placed = align_columns(rows, _PLACES, "The file", required=False)
    lengths = {name: pd.to_numeric(placed[name], "coerce") for name in placed.filter(regex="_m$")}
    placed = placed.assign(**lengths)
    if champion.classes:
        chainage = numbers(placed, "chainage_m").rename("chainage_m")
        return [
            probabilities_by_row(rows, champion.classes),
            classes_along(rows, champion.classes, chainage, texts(placed, "site")),
        ]
    views = drilling_views(placed, logs, cores, target, confidence)
    return [_by_row(rows, target, confidence), *views]


def _by_row(rows: pd.DataFrame, target: str, confidence: float) -> Figure:
    # The distrusted are thinned apart, so that a few among thousands are still drawn.
    kinds = [
        (*thinned(rows[rows["in_domain"]], 300), "", {}),
        (*thinned(rows[~rows["in_domain"]], 300), "out of domain", DISTRUSTED),
    ]
    traces = []
    for drawn, _, name, style in kinds:
        reach = interval_bars(drawn, style.get("color", BLUE), 1)
        trace = points(drawn.index + 1, drawn["predicted"], drawn["note"], name, **style)
        traces += [trace | {"error_y": reach}] if len(drawn) else []
    how = f"Each prediction with its {percent(confidence)} interval.{kinds[0][1] or kinds[1][1]}"
    return Figure("Row by row", how, traces, axes("row", label(target)))


def _results_first(rows: pd.DataFrame) -> pd.DataFrame:
    """Return rows with their number and ids, then the results, and last what was given."""
    names = list(rows.columns)
    results = names[names.index("predicted") : names.index("note") + 1]
    ids = [
        name
        for quantity in ("round", "hole", "specimen", "depth_m")
        if (name := column_of(quantity, names))
    ]
    first = list(dict.fromkeys([*ids, *results]))
    ordered = rows[[*first, *rows.columns.drop(first)]].astype({"in_domain": str})
    ordered.insert(0, "row", rows.index + 1, allow_duplicates=True)
    return ordered


def _distrusted(outside: pd.DataFrame) -> Table | None:
    if outside.empty:
        return None
    rows = _results_first(outside)
    return Table(
        "Rows out of domain",
        "These are unlike the rows that the model learned from, so their bounds may not hold.",
        rows.iloc[:, : list(rows.columns).index("note") + 1].drop(columns="in_domain"),
        shown=_MOST_DISTRUSTED,
    )


def _listing(rows: pd.DataFrame, asked: str) -> Table:
    how = f"Each row's result, and then what was given.{asked}"
    return Table("Predictions", how, _results_first(rows), most_columns=_MOST_COLUMNS)
