"""A version's page: a first screen to decide from, and the evidence below it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from rockcore.drilling.tables import place_columns
from rockcore.formatting import figure, listed
from rockcore.report.blocks import NEW_SITE, Section, label, unit_of
from rockcore.report.data import data_section
from rockcore.report.datasets import dataset_views
from rockcore.report.design_values import design_section
from rockcore.report.drilling import drilling_views
from rockcore.report.history import history_section
from rockcore.report.models import models_section
from rockcore.report.page import render
from rockcore.report.sensitivity import sensitivity_section
from rockcore.report.text import describe_data, describe_field
from rockcore.schema import DATASETS
from rockcore.store.ledger import Event
from rockcore.store.runs import Run


def run_page(name: str, versions: Sequence[Event], run: Run) -> bytes:
    """Of the last of `versions`, which `run` made."""
    version, summary, tables, snapshot = versions[-1], run.summary, run.tables(), run.snapshot
    target = summary["target"]
    drilling = []
    if "traces" in tables:
        places = snapshot.rows[place_columns(summary["table"], snapshot.rows)]
        placed = places.join(tables["predictions"][["measured", "predicted", "lower", "upper"]])
        cores = tables["cores"][
            : 0 if summary["table"] == "cores" else None
        ]  # there they are the rows
        drilling = drilling_views(placed, tables["traces"], cores, target, 0.9)
    text = [each for each in summary["inputs"] if each not in set(tables["describe"]["column"])]
    sections = [
        data_section(snapshot, tables, describe_data(summary)),
        models_section(summary, tables),
        sensitivity_section(target, tables, text),
        # Rows of logs repeat the strength of the core that they are paired with.
        design_section(
            target, snapshot.rows[: 0 if summary["table"] in (*DATASETS, "rounds") else None]
        ),
        Section("Drilling", [*drilling, *dataset_views(tables, target)]),
        history_section(versions, target),
    ]
    libraries = ", ".join(
        f"{library} {release}" for library, release in summary["libraries"].items()
    )
    return render(
        f"{name}: predicting {label(target)}",
        sections,
        lead=f"From {summary['rows']:,} {'simulated ' * summary['simulated']}rows of "
        f"{listed(summary['campaigns'], 4)}, grouped by {summary['grouped_by']} "
        f"({summary['groups']:,} groups). Every score is for groups that the model had not seen.",
        published=version["published"],
        verdict=(
            f"Version {version['version']} was "
            f"{'published' if version['published'] else 'not published'}."
        ),
        reason=version["reason"],
        facts=_facts(summary),
        matter=_matter(tables["importance"]),
        cautions=[
            *summary["cautions"],
            *version["held"].values(),
            *_drift(version["field"]),
            NEW_SITE,
        ],
        footer=(
            f"Made on {version['time'][:10]} by run {run.name}, "
            f"with seed {summary['study']['seed']} and {libraries}."
        ),
    )


def _facts(summary: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    def amount(value: float) -> str:
        return f"{figure(value, 3)} {unit_of(summary['target'])}".strip()

    board = {row["family"]: row for row in summary["leaderboard"]}
    grouped, r2 = summary["protocols"]["grouped"], board["blend"]["r2"]
    facts = [
        (
            "Typical error (RMSE)",
            amount(board["blend"]["rmse"]),
            f"against {amount(board['mean']['rmse'])} for guessing the mean",
        )
    ]
    if ahead := summary["protocols"].get("ahead"):
        facts.append(
            (
                "Ahead of the face",
                amount(ahead["rmse"]),
                f"against {amount(ahead['rmse_of_mean'])} for guessing the mean",
            )
        )
    return [
        *facts,
        (
            "The 90% interval held",
            f"{grouped['coverage']:.0%}",
            f"and was {amount(grouped['interval_width'])} wide on average",
        ),
        (
            "Variation explained (R²)",
            "–" if r2 is None else f"{r2:.2f}",
            "1 is all of it, 0 is none",
        ),
    ]


def _matter(importance: pd.DataFrame) -> list[tuple[str, float]]:
    top = importance[~importance["is_set"]].dropna(subset="share_pct")[:6]
    return [
        (label(name, with_unit=False), share)
        for name, share in zip(top["input"], top["share_pct"], strict=True)
    ]


def _drift(field: Mapping[str, Any] | None) -> list[str]:
    return [" ".join(describe_field(field))] if field and field["drifted"] else []
