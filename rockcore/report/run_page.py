"""A version's page: a first screen to decide from, and the evidence below it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from rockcore.analysis.design.effects import effect_warnings
from rockcore.common.formatting import percent
from rockcore.common.schema import DATASETS
from rockcore.drilling.tables import place_columns
from rockcore.report.blocks import Block, Figure, Section, Table, in_unit, label
from rockcore.report.chances import chances_section
from rockcore.report.classes import changes_table
from rockcore.report.data import data_section
from rockcore.report.datasets import dataset_views
from rockcore.report.design_values import design_section
from rockcore.report.drilling import drilling_views
from rockcore.report.drive import drive_views
from rockcore.report.first_screen import first_screen, scored_rows
from rockcore.report.history import history_section
from rockcore.report.metrics import problem_of
from rockcore.report.models import models_section
from rockcore.report.page import render
from rockcore.report.sensitivity import sensitivity_section
from rockcore.report.site_law import law_section
from rockcore.report.text import describe_changes, describe_data, is_about_ranking
from rockcore.report.version_status import VersionStatus
from rockcore.study.history import Version
from rockcore.study.runs import Run
from rockcore.study.summary import RunSummary


def run_page(name: str, versions: Sequence[Version], run: Run, standing: VersionStatus) -> bytes:
    """Draw the page of the last of `versions`, which `run` made and which has that `standing`."""
    version, summary, tables = versions[-1], run.summary, run.tables()
    opening = first_screen(summary, version, tables["predictions"], tables["importance"])
    snapshot = run.snapshot
    target, problem = summary.target, problem_of(summary)
    text = [name for name in summary.inputs if name not in set(tables["describe"]["column"])]
    sensitivity = sensitivity_section(target, tables, text, problem, effect_warnings(run))
    sensitivity.sentences += filter(is_about_ranking, summary.cautions)
    statistics = [
        models_section(summary, tables),
        sensitivity,
        data_section(snapshot, tables, describe_data(summary)),
        Section("Drilling datasets", dataset_views(tables, target)),
        history_section(versions, target, problem),
    ]
    # Rows of logs repeat the strength of the core that they are paired with.
    has_tests = summary.table not in (*DATASETS, "rounds") and not summary.classes
    tests = snapshot.rows if has_tests else snapshot.rows[:0]
    # Under a law, a mean over near and far readings says nothing, by round or for design.
    if not (law := law_section(run)).blocks:
        leading = [_tunnel_section(summary, tables, snapshot.rows), design_section(target, tests)]
    elif snapshot.roles.order:
        leading = [law, _tunnel_section(summary, tables, snapshot.rows)]
    else:
        leading = [law]
    libraries = ", ".join(f"{library} {release}" for library, release in summary.libraries.items())
    return render(
        f"{name}: predicting {label(target)}",
        [
            *leading,
            chances_section(summary),
            *(replace(section, is_folded=True) for section in statistics),
        ],
        **opening,
        standing=standing,
        footer=(
            f"Made on {version.time[:10]} by run {run.name}, "
            f"with seed {summary.study.seed} and {libraries}."
        ),
    )


def _tunnel_section(
    summary: RunSummary, tables: Mapping[str, pd.DataFrame], rows: pd.DataFrame
) -> Section:
    target, headline, predictions = summary.target, summary.headline, tables["predictions"]
    logs: list[Block] = []
    classes = summary.classes or []
    if "traces" in tables and not classes:
        places = rows[place_columns(summary.table, rows)]
        placed = places.join(predictions[["measured", "predicted", "lower", "upper"]])
        cores = tables["cores"][:0] if summary.table == "cores" else tables["cores"]
        logs = drilling_views(placed, tables["traces"], cores, target, 0.9)
    inputs = tables["importance"].query("not is_set")["input"].tolist()
    drive = drive_views(
        rows, scored_rows(predictions, headline), target, classes, inputs, bool(logs)
    )
    along = [log for log in logs if isinstance(log, Figure) and "the tunnel" in log.title]
    sentences = []
    if headline.protocol == "ahead":
        sentences.append(
            "Errors are those ahead of the face, where a round is predicted only from the rounds "
            "before it. The first rounds have too few of those to be scored."
        )
    others = [log for log in logs if not any(log is first for first in along)]
    sentences += describe_changes(summary.rock_changes)
    changes = changes_table(tables["rock_changes"]) if "rock_changes" in tables else None
    blocks = [*along, *drive[:1], changes, *drive[1:], _by_age(summary), *others]
    return Section("Along the tunnel", blocks, sentences)


def _by_age(summary: RunSummary) -> Table | None:
    if not summary.ahead_by_age:
        return None
    scores, target = pd.DataFrame(summary.ahead_by_age), summary.target
    metric = summary.headline.metric
    titles = {
        "age_rounds": "rounds since the last record",
        metric: in_unit("error", target),
        f"{metric}_of_previous": "of the previous round",
        f"{metric}_of_moving_average": "of a moving average",
        "coverage": "90% bounds covered",
    }
    return Table(
        "When records come late",
        "The error ahead of the face, by how old the latest measured round is.",
        scores.assign(coverage=scores["coverage"].map(percent))
        .filter(titles)
        .rename(columns=titles),
    )
