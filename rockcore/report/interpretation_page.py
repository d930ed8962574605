"""The page of `rockcore interpret`: the latest round first, and then the whole drive."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.common.formatting import figure, percent
from rockcore.common.frames import numbers
from rockcore.drilling import columns
from rockcore.drilling.findings import Finding, latest_rounds, pace, round_name
from rockcore.drilling.ids import HOLE
from rockcore.drilling.interpretation import INDICES, Interpreter
from rockcore.drilling.log_notes import lost_holes
from rockcore.report.blocks import (
    GREY,
    Figure,
    Panel,
    Section,
    Table,
    axis,
    label,
    line,
    side_by_side,
    unit_of,
)
from rockcore.report.page import render
from rockcore.report.tunnel import Measure, index_measures, predicted_measure, tunnel_views
from rockcore.rows.rounds import with_round_names

RELATIVE = (
    "These are relative indices, not strengths. Hardness rises by 1 where the bit is about 10% "
    "slower, and water where flush pressure is about 10% higher. Fracturing is how many times as "
    "much the readings jump. Depth, the driller's settings, rig, boom and bit are taken out."
)
_LOGGED = (columns.RATE, columns.PERCUSSION, columns.FEED, columns.THRUST)
_MOST_FINDINGS, _MOST_SITES, _MOST_PREDICTIONS = 6, 4, 3


@dataclass(frozen=True)
class Prediction:
    """A champion's prediction for each sound sample, and whether that is in its domain."""

    study: str
    target: str
    is_simulated: bool
    values: pd.Series
    in_domain: pd.Series


def interpretation_page(
    logs: Interpreter,
    findings: list[Finding],
    predictions: list[Prediction],
    notes: list[str],
    refused: list[str],
) -> bytes:
    """Draw an interpretation.

    `findings` are in the latest round or ahead of it. `predictions` are shown beside the indices.
    `notes` say what the indices rest on, and `refused` why some files were not read.
    """
    latest, predictions = latest_rounds(logs), predictions[:_MOST_PREDICTIONS]
    measures = [
        *index_measures(logs.values),
        *(
            predicted_measure(prediction.target, prediction.values)
            for prediction in predictions
            if prediction.values.dtype.kind == "f" and prediction.values.notna().any()
        ),
        *(Measure(label(name), numbers(logs.sound, name).to_numpy()) for name in _LOGGED),
    ]
    views = tunnel_views(
        logs.holes.assign(site=logs.holes["drive"]),
        logs.hole,
        logs.sound["depth_m"].to_numpy(),
        measures,
        logs.zones,
    )
    drives = [rounds for _, rounds in logs.rounds.query("round != ''").groupby("drive")]
    sections = [
        Section("The rock", views, [RELATIVE]),
        Section(
            "Along the drive",
            [*(_by_round(drive) for drive in drives[-_MOST_SITES:]), _changes(logs)],
        ),
        Section("Zones", [_zones(logs)]),
        Section("Left out", _left_out(logs, refused)),
    ]
    sentences = [finding.sentence for finding in findings[:_MOST_FINDINGS]]
    if len(findings) > _MOST_FINDINGS:
        sentences.append(f"{len(findings) - _MOST_FINDINGS:,} more are listed under Zones, below.")
    last, cautions = latest.iloc[-1], [*notes]
    if refused:
        cautions.append(f"Files that were refused: {len(refused):,}. See Left out, below.")
    if latest["site"].str.startswith("simulated").any():
        cautions.insert(0, "The data are simulated.")
    name = round_name(last) if len(latest) == 1 else f"the latest holes of {len(latest)} sites"
    chainage = (
        f"The face is at chainage {last['along_m']:,.1f}. "
        if last["has_chainage"] and len(latest) == 1
        else ""
    )
    return render(
        f"The rock in {name}",
        sections,
        lead=f"{chainage}The page rests on {len(logs.sound):,} sound samples "
        f"in {_count(len(logs.holes), 'hole')}.",
        published=not findings,
        verdict=_verdict(findings),
        findings=sentences,
        facts=_facts(logs, last, predictions) if len(latest) == 1 else [],
        cautions=cautions,
    )


def _count(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def _verdict(findings: list[Finding]) -> str:
    kinds = pd.Series([finding.kind for finding in findings], dtype="str").value_counts(sort=False)
    parts = [
        "a change of rock" if kind == "change" else _count(count, f"{kind} zone")
        for kind, count in kinds.items()
    ]
    return f"Found {', '.join(parts)}." if parts else "No zone was found in the latest holes."


def _facts(
    logs: Interpreter, latest: pd.Series, predictions: list[Prediction]
) -> list[tuple[str, str, str]]:
    """Return the latest round's median indices and mean predictions, each with a few words."""
    hardness, fracturing, water = latest[list(INDICES)]
    facts = [
        (
            "Hardness index",
            hardness,
            f"{hardness:+z.1f}",
            f"drills {pace(hardness)} than the baseline",
        ),
        ("Fracturing index", fracturing, f"{fracturing:.1f}", "the baseline is 1"),
        ("Water index", water, f"{water:+z.1f}", "the baseline is 0"),
    ]
    # The first round is the baseline, so its own medians would say nothing.
    shown = [fact[:1] + fact[2:] for fact in facts if np.isfinite(fact[1]) and latest["stage"]]
    is_latest = logs.holes["order"].to_numpy()[logs.hole] == latest.name
    for prediction in predictions:
        if (values := prediction.values[is_latest].dropna()).empty:
            continue
        is_number = values.dtype.kind == "f"
        typical = (
            f"{figure(values.mean(), 3)} {unit_of(prediction.target)}"
            if is_number
            else values.mode()[0]
        )
        inside = percent(prediction.in_domain[is_latest].mean())
        domain = f"by {prediction.study}; {inside} in its domain"
        shown.append((f"Predicted {label(prediction.target, with_unit=False)}", typical, domain))
    return shown


def _by_round(rounds: pd.DataFrame) -> Figure | None:
    indices = [name for name in INDICES if rounds[name].notna().any()]
    if len(rounds) < 2 or not indices:
        return None
    along, title = rounds["along_m"], "distance along the drive (m)"
    if not rounds["is_drive"].all() or along.isna().any():
        along, title = pd.Series(np.arange(len(rounds)) + 1, rounds.index), "rounds, as drilled"
    elif rounds["has_chainage"].all():
        title = "chainage (m)"
    changed = ((along + along.shift()) / 2)[rounds["change"] != ""].to_numpy()
    panels: list[Panel] = []
    for name in indices:
        values = rounds[name]
        hover = {"text": "round " + rounds["round"], "hoverinfo": "text+y"}
        low, high = min(values.min(), 0) - 0.3, max(values.max(), 2) + 0.3
        marks = line(
            changed.repeat(3),
            np.tile([low, high, np.nan], len(changed)),
            colour=GREY,
            dash="dot",
            width=1,
        )
        traces = [
            line(along, values)
            | hover
            | {"mode": "lines+markers" if len(rounds) < 200 else "lines"},
            marks | {"hoverinfo": "skip"},
        ]
        x = axis(title if name == indices[-1] else "", matches="x" if panels else None)
        panels.append(Panel(traces, x, axis(label(name), range=[low, high])))
    site = rounds["drive"].iloc[0]
    how = "Each round's median indices. Dotted lines are changes of rock."
    return side_by_side(
        f"Round by round: {site}" if site else "Round by round", how, panels, 1, 140, 30
    )


def _changes(logs: Interpreter) -> Table:
    rows = with_round_names(logs.rounds_table()).query("change != ''")[::-1]
    rows = rows[["site", "round", "chainage_m", "change"]].rename(
        columns={"change": "the rock becomes"}
    )
    how = "The first round in each new rock, the latest first."
    return Table("Changes of rock", how, _for_reading(rows), shown=10)


def _zones(logs: Interpreter) -> Table:
    rows = logs.zones_table().assign(order=logs.holes["order"].to_numpy()[logs.zones["hole"]])
    rows = rows.sort_values(["order", "holes"], ascending=False, kind="stable")
    rows = rows[[*HOLE, "kind", "from_m", "to_m", "contrast", "holes"]].round(2)
    how = (
        "The latest round first. Contrast is with the rock around, in the kind's index; "
        "holes is how many neighbouring holes share the zone."
    )
    return Table("Zones in each hole", how, _for_reading(rows), shown=25)


def _left_out(logs: Interpreter, refused: list[str]) -> list[Table]:
    lost = lost_holes(logs.troubled_samples)
    files = pd.DataFrame({"why": refused})
    return [
        Table(
            "Holes with too few sound samples",
            "These are drawn nowhere.",
            _for_reading(lost),
            shown=200,
        ),
        Table("Files that were refused", "Their holes are drawn nowhere.", files, shown=200),
    ]


def _for_reading(rows: pd.DataFrame) -> pd.DataFrame:
    """Drop empty columns, and the site if there is only one, and turn titles into words."""
    kept = [name for name in rows if (rows[name].dropna() != "").any()]
    kept = [name for name in kept if name != "site" or rows["site"].nunique() > 1]
    return rows[kept].rename(columns=label)
