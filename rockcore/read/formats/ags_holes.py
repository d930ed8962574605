"""What an AGS file says of one hole: its course, its strata and its core runs."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from rockcore.common import schema
from rockcore.common.arrays import Floats
from rockcore.common.formatting import listed
from rockcore.ground.descriptions import rock_type
from rockcore.read.formats.ags_groups import Row
from rockcore.read.formats.logs import Contents

_OF_A_RUN = {"recovery_pct": "CORE_PREC", "solid_recovery_pct": "CORE_SREC", "rqd_pct": "CORE_RQD"}
# Non-intact, or with more fractures than the logger counts.
_NON_INTACT = re.compile(r"(?i)\bN\.?I\b|non.?intact|^>")


def grid_suffixes(collars: list[Row], found: Contents) -> tuple[str, str, str]:
    """Return how the names of east, north and level end, given all rows of HOLE and LOCA.

    The local grid or datum serves where no hole has the national one. Mixed, they would put
    neighbours kilometres apart.
    """

    def holes_with(ending: str) -> set[str]:
        return {row.hole for row in collars if not math.isnan(_of_collar([row], ending))}

    national, local = holes_with("NATE"), holes_with("LOCX")
    if national and (unplaced := sorted(local - national)):
        found.notes.append(
            f"The national grid is used, so these holes, which are in the local grid alone, have "
            f"no position: {listed(unplaced)}."
        )
    east, north = ("NATE", "NATN") if national else ("LOCX", "LOCY")
    return east, north, "GL" if holes_with("GL") else "LOCZ"


def _of_collar(collars: list[Row], ending: str, unit: str = "") -> float:
    values = (row.first_number((f"HOLE_{ending}", f"LOCA_{ending}"), unit) for row in collars)
    return next((value for value in values if not math.isnan(value)), math.nan)


def positions(
    collars: list[Row], sections: list[Row], depth_m: Floats, grid: tuple[str, str, str]
) -> Floats:
    """Return east, north and level at depths along a hole, which is vertical unless inclined.

    `collars` are the hole's rows of HOLE or LOCA, and `sections` its rows of HORN, each of which
    holds from its top to the next one's. `grid` names the file's columns of coordinates.
    """
    course = sorted(
        (np.nan_to_num(row.number("HORN_TOP", "m")), dip, row.number("HORN_ORNT"))
        for row in sections
        if not math.isnan(dip := row.number("HORN_INCL"))
    )
    # Under AGS3's HOLE_INCL, loggers write 0 for a hole that is not inclined.
    dip, bearing = (_of_collar(collars, ending) for ending in ("INCL", "ORNT"))
    course = course or [(0.0, np.nan_to_num(dip) or 90.0, bearing)]
    tops = [0.0, *(top for top, _, _ in course[1:]), math.inf]
    places = np.tile([_of_collar(collars, ending, "m") for ending in grid], (len(depth_m), 1))
    for top, base, (_, dip, bearing) in zip(tops, tops[1:], course, strict=False):
        reached = depth_m > top
        length = np.minimum(depth_m[reached], base) - top
        places[reached] += length[:, None] * _unit_vector(dip, bearing)
    return places


def _unit_vector(dip_deg: float, bearing_deg: float) -> Floats:
    """East, north and up, for a dip that is positive downward from the horizontal."""
    dip, bearing = math.radians(dip_deg), math.radians(bearing_deg)
    if abs(dip_deg) == 90:  # it has no bearing
        return np.array([0.0, 0.0, -math.sin(dip)])
    plan = math.cos(dip)
    return np.array([plan * math.sin(bearing), plan * math.cos(bearing), -math.sin(dip)])


def _intervals(
    rows: list[Row], top: str, bases: tuple[str, ...], found: Contents
) -> Iterator[tuple[Row, dict[str, Any]]]:
    """Yield each row that has a place, with its depths and line. The others are rejected."""
    for row in rows:
        top_m, base_m = row.number(top, "m"), row.first_number(bases, "m")
        if math.isnan(top_m) or not row.hole:
            row.reject("no hole or no depth", found)
        elif base_m < top_m:
            row.reject(f"its base, {base_m:g} m, is above its top, {top_m:g} m", found)
        else:
            yield row, {"top_m": top_m, "base_m": base_m, schema.LINE: row.line}


def strata(rows: list[Row], found: Contents) -> list[dict[str, Any]]:
    """Return the records of `strata` from rows of GEOL."""
    return [
        interval
        | {
            "rock_type": rock_type(row.first_text("GEOL_DESC")),
            "stratum": row.first_text("GEOL_GEOL", "GEOL_FORM") or None,
            "description": row.first_text("GEOL_DESC") or None,
        }
        for row, interval in _intervals(rows, "GEOL_TOP", ("GEOL_BASE",), found)
    ]


def runs(rows: list[Row], zones: list[Row], found: Contents) -> list[dict[str, Any]]:
    """Return the records of `core_runs` from rows of CORE, with the FRAC zones that each crosses.

    The fracture index is the mean, by length, of the zones that have a count. The share of the run
    that is too broken to count stands beside it.
    """
    zones = [zone for zone in zones if "FRAC_FI" in zone.cells] if rows else []
    top = np.array([zone.first_number(("FRAC_FROM", "FRAC_TOP"), "m") for zone in zones])
    base = np.array([zone.first_number(("FRAC_TO", "FRAC_BASE"), "m") for zone in zones])
    index = np.array([zone.number("FRAC_FI") for zone in zones])
    broken = np.array([bool(_NON_INTACT.search(zone.cells["FRAC_FI"])) for zone in zones], bool)
    counted = np.isfinite(index)
    records = []
    for row, run in _intervals(rows, "CORE_TOP", ("CORE_BASE", "CORE_BOT"), found):
        for column, column_name in _OF_A_RUN.items():
            try:
                if column_name in row.cells:
                    run[column] = row.measurement(column_name, column, "%")
            except ValueError as error:
                found.notes.append(f"Line {row.line}: {error}, so it is left out.")
        overlap = np.minimum(base, run["base_m"]) - np.maximum(top, run["top_m"])
        overlap = np.where(overlap > 0, overlap, 0)
        if overlap[counted].any():
            run["fracture_index"] = round(np.average(index[counted], weights=overlap[counted]), 2)
        if overlap[counted | broken].any():
            share = overlap[broken].sum() / (run["base_m"] - run["top_m"])
            run["non_intact_pct"] = round(100 * min(share, 1), 1)
        records.append(run)
    return records
