"""AGS3 and AGS4 rock tests: a core for each UCS specimen, with what was measured near it."""

import math
import re
from collections import defaultdict
from statistics import median
from typing import Any

import numpy as np

from rockcore import schema
from rockcore.columns.units import known_unit
from rockcore.errors import BadInput
from rockcore.read import limits
from rockcore.read.formats import ags_groups, logs
from rockcore.read.formats.ags_groups import Row
from rockcore.read.formats.logs import Contents

# Point loads are made on other specimens, and scatter: take the median over this distance.
POINT_LOAD_REACH_M = 1.0
# A property not measured on the specimen itself comes from the nearest within this distance.
PROPERTY_REACH_M = 0.5

MAX_TESTS_A_HOLE = 5_000
Test = dict[str, Any]
_STRATUM = ("GEOL_TOP", "GEOL_BASE")
_GRAVITY_M_S2 = 9.80665
_TESTS = ("ROCK", "RUCS", "RPLT", "RDEN", "RWCO")
# By column: the end of its heading in any of those groups, and its unit.
_MEASURES = {
    "ucs_mpa": ("UCS", "MPa"),
    "is50_mpa": ("PLSI", "MPa"),
    "water_content_pct": ("MC", "%"),
    "porosity_pct": ("PORO", "%"),
    "bulk_density_g_cm3": ("BDEN", "g/cm3"),
    "dry_density_g_cm3": ("DDEN", "g/cm3"),
    "vp_m_s": ("PWAV", "m/s"),
}
_PROPERTIES = tuple(_MEASURES)[2:]
# A description gives the main rock in capitals.
_ROCK = re.compile(
    r"\b([A-Z]+(?:STONE|ITE)|BASALT|BRECCIA|CHALK|CHERT|COAL|CONGLOMERATE|GABBRO|GNEISS|GREYWACKE"
    r"|GYPSUM|MARBLE|MARL|SCHIST|SEATEARTH|SHALE|SLATE|TUFF)\b"
)


def recognises(head: str) -> bool:
    return bool(ags_groups.GROUP.match("\n" + head.replace("\r", "\n").lstrip()))


def read(content: bytes) -> Contents:
    found = Contents()
    wanted = ("PROJ", "HOLE", "LOCA", "HORN", "GEOL", *_TESTS)
    groups = ags_groups.read_groups(logs.text_of(content), wanted, found)
    project = groups["PROJ"][0].cells if groups["PROJ"] else {}
    tests = [test for name in _TESTS for row in groups[name] if (test := _test(name, row, found))]
    point_loads = sum("is50_mpa" in test for test in tests)
    places = _by_hole(groups["HOLE"] + groups["LOCA"] + groups["HORN"])
    strata, holes = _by_hole(groups["GEOL"]), defaultdict(list)
    for test in tests:
        holes[test["hole"]].append(test)
    for hole, own in holes.items():
        if cores := [test for test in own if "ucs_mpa" in test]:
            limits.check(f"hole {hole!r:.40}", len(own), MAX_TESTS_A_HOLE, "rock tests")
            _add_nearby(cores, own)
            _add_rock_types(cores, strata[hole])
            _add_positions(cores, places[hole])
    site = {"site": project.get("PROJ_ID") or project.get("PROJ_NAME")}
    found.cores = [test | site for test in tests if "ucs_mpa" in test]
    found.notes.append(f"UCS results: {len(found.cores):,}. Point-load results: {point_loads:,}.")
    if not found.cores and not found.rejected:
        raise BadInput("it holds no UCS results (ROCK_UCS or RUCS_UCS), so it gives no cores.")
    return found


def _hole_of(row: Row) -> str:
    return row.cells.get("HOLE_ID") or row.cells.get("LOCA_ID", "")


def _by_hole(rows: list[Row]) -> dict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[_hole_of(row)].append(row)
    return grouped


def _value(row: Row, heading: str, unit: str = "") -> float:
    """A cell in our unit; NaN if it is empty, censored (`<0.1`) or otherwise not a number."""
    try:
        value = logs.number(row.cells.get(heading, ""))
    except ValueError:
        return math.nan
    if unit == "g/cm3" and (given := known_unit(row.units.get(heading, ""))) != "lb/ft3":
        if given == "kN/m3":
            return value / _GRAVITY_M_S2
        # Labs mix up kg/m3 and Mg/m3, and no rock leaves the choice in doubt.
        return value / 1000 if value > 100 else value
    if not unit or math.isnan(value):
        return value
    return value * logs.unit_factor(heading, row.units.get(heading) or unit, unit)


def _test(group: str, row: Row, found: Contents) -> Test | None:
    """The results on one row. It is rejected if they have no place, or no usable strength."""
    results, unusable = {}, {}
    for column, (ending, unit) in _MEASURES.items():
        if (heading := f"{group}_{ending}") in row.cells:
            if math.isnan(value := _value(row, heading, unit)):
                unusable[column] = f"{heading} is {row.cells[heading]!r:.40}, not a measured value"
            else:
                results[column] = value
    depth = _value(row, "SPEC_DPTH" if "SPEC_DPTH" in row.cells else "SAMP_TOP", "m")
    reason = unusable.get("ucs_mpa") or ("" if results else next(iter(unusable.values()), ""))
    if results and (math.isnan(depth) or not _hole_of(row)):
        reason = "no hole or no depth"
    if reason:
        found.rejected.append((row.line, reason, row.text))
        return None
    found.notes += [f"Line {row.line}: {why}, so it is left out." for why in unusable.values()]
    references = [row.cells.get(name, "-") for name in ("SAMP_REF", "SPEC_REF")]
    return {
        "hole": _hole_of(row),
        "depth_m": depth,
        "specimen": "/".join(each for each in references if each != "-") or None,
        "rock_type": _rock(row.cells.get("ROCK_DESC") or row.cells.get("SPEC_DESC", "")),
        schema.LINE: row.line,
        **results,
    }


def _add_nearby(cores: list[Test], tests: list[Test]) -> None:
    """The median of a hole's point loads within reach, and the nearest of its other results."""
    for column in ("is50_mpa", *_PROPERTIES):
        if not (results := [(test["depth_m"], test[column]) for test in tests if column in test]):
            continue
        depths, values = np.array(results).T
        for core in cores:
            distances = np.abs(depths - core["depth_m"]).round(6)  # 4.05 is within 1 m of 3.05
            if column == "is50_mpa":
                near = values[distances <= POINT_LOAD_REACH_M]
            else:
                near = values[distances <= min(distances.min(), PROPERTY_REACH_M)]
            if len(near) and (column == "is50_mpa" or column not in core):
                core[column] = median(near.tolist())


def _rock(description: str) -> str | None:
    return match[1].lower() if (match := _ROCK.search(description)) else None


def _add_rock_types(cores: list[Test], strata: list[Row]) -> None:
    tops, bases = (np.array([_value(row, name, "m") for row in strata]) for name in _STRATUM)
    for core in cores:
        around = np.flatnonzero((tops <= core["depth_m"]) & (core["depth_m"] < bases))
        if len(around) and not core["rock_type"]:
            core["rock_type"] = _rock(strata[around[0]].cells.get("GEOL_DESC", ""))


def _add_positions(cores: list[Test], rows: list[Row]) -> None:
    """Along a straight hole, which is vertical unless the file inclines it."""

    def given(ending: str, unit: str = "") -> float:
        values = (
            _value(row, f"{group}_{ending}", unit)
            for row in rows
            for group in ("HOLE", "LOCA", "HORN")
        )
        return next((value for value in values if not math.isnan(value)), math.nan)

    collar, dip = (
        np.array([given(each, "m") for each in ("NATE", "NATN", "GL")]),
        abs(given("INCL")),
    )
    direction = np.array([0.0, 0.0, -1.0])
    if 0 < dip < 90:  # from the horizontal; loggers write 0 for a hole that is not inclined
        dip, bearing = math.radians(dip), math.radians(given("ORNT"))
        plan = math.cos(dip) * np.array([math.sin(bearing), math.cos(bearing)])
        direction = np.array([*plan, -math.sin(dip)])
    for core in cores:
        core.update(zip(("x_m", "y_m", "z_m"), collar + core["depth_m"] * direction, strict=True))
