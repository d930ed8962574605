"""The page of `predict --report`."""

import pandas as pd

from rockcore import schema
from rockcore.columns.matching import align_columns
from rockcore.drilling.examples import some_logs
from rockcore.drilling.tables import BuiltIn
from rockcore.formatting import figure
from rockcore.report.blocks import (
    NEW_SITE,
    Figure,
    Section,
    Table,
    axes,
    label,
    points,
    thinned,
    unit_of,
)
from rockcore.report.drilling import drilling_views
from rockcore.report.page import render
from rockcore.report.profile import profile_sections
from rockcore.study.champion import Champion

_PLACES = [*schema.HOLE_KEY, "depth_m", "chainage_m"]


def prediction_page(
    champion: Champion, parts: list[pd.DataFrame], of_logs: BuiltIn | None, confidence: float
) -> bytes:
    rows, logs, cores = pd.concat(parts, ignore_index=True), pd.DataFrame(), pd.DataFrame()
    if of_logs and champion.table_for_logs:
        cores = of_logs.read("cores")
        logs = some_logs(of_logs.read("samples"), cores)
    target, outside = champion.target, int((~rows["in_domain"]).sum())
    placed = align_columns(rows, _PLACES, "The file", required=False)
    placed = placed.assign(
        **{
            name: pd.to_numeric(placed[name], errors="coerce")
            for name in placed.filter(regex="_m$")
        }
    )
    listing = Table(
        "Predictions",
        "A row that is not in domain is unlike those the model learned from.",
        rows.astype({"in_domain": str}),
    )
    if of_logs and not champion.table_for_logs and "depth_m" in rows:
        sections = [
            *profile_sections(rows, of_logs, target, confidence),
            Section("Rows", [listing]),
        ]
    else:
        views = drilling_views(placed, logs, cores, target, confidence)
        sections = [Section("Predictions", [*views, _by_row(rows, target, confidence), listing])]
    unit = unit_of(target)
    return render(
        f"{champion.study}: predicted {label(target)}",
        sections,
        lead=f"{len(rows):,} rows, by version {champion.version}.",
        facts=[
            (
                "Mean prediction",
                f"{figure(rows['predicted'].mean(), 3)} {unit}",
                f"from {figure(rows['predicted'].min(), 3)} to "
                f"{figure(rows['predicted'].max(), 3)}",
            ),
            (
                f"Mean {confidence:.0%} interval",
                f"{figure(rows['lower'].mean(), 3)} to {figure(rows['upper'].mean(), 3)}",
                unit,
            ),
            ("Out of domain", f"{outside:,}", f"of {len(rows):,} rows"),
        ],
        cautions=["The model learned from simulated data."] * champion.is_simulated + [NEW_SITE],
    )


def _by_row(rows: pd.DataFrame, target: str, confidence: float) -> Figure:
    rows, note = thinned(rows, 300)
    reach = {
        "array": rows["upper"] - rows["predicted"],
        "arrayminus": rows["predicted"] - rows["lower"],
        "thickness": 1,
        "width": 0,
    }
    trace = points(rows.index + 1, rows["predicted"], rows["note"]) | {"error_y": reach}
    return Figure(
        "Row by row",
        f"Each prediction with its {confidence:.0%} interval.{note}",
        [trace],
        axes("row", label(target)),
    )
