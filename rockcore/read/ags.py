"""AGS3 and AGS4 rock tests: a core for each UCS specimen, with what was measured near it."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from statistics import median
from typing import Any

from rockcore import schema
from rockcore.errors import BadInput
from rockcore.read import ags_groups, logs
from rockcore.read.ags_groups import Row
from rockcore.read.logs import Contents
from rockcore.read.units import known_unit

# Point loads are made on other specimens, and scatter: take the median over this distance.
POINT_LOAD_REACH_M = 1.0
# A property not measured on the specimen itself comes from the nearest within this distance.
PROPERTY_REACH_M = 0.5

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
    nearby: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for test in tests:
        for column in test.keys() & _MEASURES:
            nearby[test["hole"], column].append((test["depth_m"], test[column]))
    for results in nearby.values():
        results.sort()
    holes, strata = (
        _by_hole(groups["HOLE"] + groups["LOCA"] + groups["HORN"]),
        _by_hole(groups["GEOL"]),
    )
    for core in (test for test in tests if "ucs_mpa" in test):
        hole, depth = core["hole"], core["depth_m"]
        core["site"] = project.get("PROJ_ID") or project.get("PROJ_NAME")
        if loads := _within(nearby[hole, "is50_mpa"], depth, POINT_LOAD_REACH_M):
            core["is50_mpa"] = median(value for _, value in loads)
        for column in _PROPERTIES:
            near = _within(nearby[hole, column], depth, PROPERTY_REACH_M)
            if near and column not in core:
                nearest = min(distance for distance, _ in near)
                core[column] = median(value for distance, value in near if distance == nearest)
        core["rock_type"] = core["rock_type"] or _rock_at(strata[hole], depth)
        found.cores.append(core | _position(holes[hole], depth))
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


def _test(group: str, row: Row, found: Contents) -> dict[str, Any] | None:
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


def _within(
    results: list[tuple[float, float]], depth: float, reach: float
) -> list[tuple[float, float]]:
    """The distance and value of the results, sorted by depth, that lie within reach."""
    reach += 1e-9  # so that 4.05 is within 1 m of 3.05
    start = bisect_left(results, (depth - reach, -math.inf))
    end = bisect_right(results, (depth + reach, math.inf))
    return [(round(abs(at - depth), 6), value) for at, value in results[start:end]]


def _rock(description: str) -> str | None:
    return match[1].lower() if (match := _ROCK.search(description)) else None


def _rock_at(strata: list[Row], depth: float) -> str | None:
    for row in strata:
        if _value(row, "GEOL_TOP", "m") <= depth < _value(row, "GEOL_BASE", "m"):
            return _rock(row.cells.get("GEOL_DESC", ""))
    return None


def _position(rows: list[Row], depth: float) -> dict[str, float]:
    """A depth's place along a straight hole, which is vertical unless the file inclines it."""

    def given(ending: str, unit: str = "") -> float:
        values = (
            _value(row, f"{group}_{ending}", unit)
            for row in rows
            for group in ("HOLE", "LOCA", "HORN")
        )
        return next((value for value in values if not math.isnan(value)), math.nan)

    east, north, dip = given("NATE", "m"), given("NATN", "m"), abs(given("INCL"))
    drop = depth
    if 0 < dip < 90:  # from the horizontal; loggers write 0 for a hole that is not inclined
        reach, bearing = depth * math.cos(math.radians(dip)), math.radians(given("ORNT"))
        east, north = east + reach * math.sin(bearing), north + reach * math.cos(bearing)
        drop = depth * math.sin(math.radians(dip))
    return {"x_m": east, "y_m": north, "z_m": given("GL", "m") - drop}
