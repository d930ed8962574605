"""AGS3 and AGS4 ground investigations: cores, point loads, strata and core runs.

Column names, which AGS calls headings, and their usual units are those of the AGS 4.1.1 and AGS 3.1
data dictionaries.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from statistics import median
from typing import Any

import numpy as np

from rockcore.columns.names import LESS_THAN, MORE_THAN, limit_column
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.ground.descriptions import rock_type
from rockcore.ground.strata import Strata
from rockcore.ground.tables import INVALID, direction_of
from rockcore.read import limits
from rockcore.read.formats import ags_groups, ags_holes, logs
from rockcore.read.formats.ags_groups import Row
from rockcore.read.formats.logs import Contents

# A property not measured on the specimen itself comes from the nearest within this distance.
PROPERTY_REACH_M = 0.5
MAX_ROWS_A_HOLE = 5_000

Record = dict[str, Any]
_TEST_GROUPS = ("ROCK", "RUCS", "RPLT", "RDEN", "RWCO", "RTEN", "LDYN")
_GROUPS = ("PROJ", "ABBR", "HOLE", "LOCA", "HORN", "GEOL", "CORE", "FRAC", *_TEST_GROUPS)
# By column: its unit, and its names in AGS with the preferred first.
_RESULTS = {
    "ucs_mpa": ("MPa", "ROCK_UCS RUCS_UCS"),
    "is50_mpa": ("MPa", "ROCK_PLSI RPLT_PLSI"),
    "young_modulus_gpa": ("GPa", "ROCK_E RUCS_E RUCS_ETAN RUCS_EAVG RUCS_ESEC"),
    "water_content_pct": ("%", "ROCK_MC RUCS_MC RPLT_MC RDEN_MC RWCO_MC RTEN_MC"),
    "porosity_pct": ("%", "ROCK_PORO RDEN_PORO"),
    "bulk_density_g_cm3": ("g/cm3", "ROCK_BDEN RDEN_BDEN"),
    "dry_density_g_cm3": ("g/cm3", "ROCK_DDEN RDEN_DDEN"),
    "vp_m_s": ("m/s", "ROCK_PWAV LDYN_PWAV"),
    "tensile_strength_mpa": ("MPa", "ROCK_BRAZ RTEN_TENS"),
}
_COLUMN_OF = {
    column_name: name for name, (_, source) in _RESULTS.items() for column_name in source.split()
}
_STRENGTHS = {"cores": "ucs_mpa", "point_loads": "is50_mpa"}
# These are often measured on other specimens than the strengths are.
_PROPERTIES = tuple(_RESULTS)[3:]
# What is measured on a specimen before it is broken, and holds however it breaks.
_BEFORE_BREAKING = re.compile("(RUCS|RPLT|RTEN)_MC|ROCK_(MC|PORO|BDEN|DDEN|PWAV)")
_CENSORED = re.compile(r"([<>≤≥])=?\s*(.+)")
# The dictionary has no code for a test that went wrong, so labs say it in words.
_SAYS_INVALID = re.compile(
    r"(?i)(?<!not )(?<!no )(?<!not an )\b(?:invalid|(?:not|non)[ -]?(?:an? |considered )?valid\b"
    r"|(?:test|result)s? (?:is |was )?(?:void|rejected|discarded)"
    r"|(?:void|rejected) (?:test|result))"
)
# AGS3 has all of a specimen's tests on one row, and a column for the remarks on each.
_OWN_REMARKS = {
    "ROCK_PLSI": "ROCK_PREM",
    "ROCK_UCS": "ROCK_UREM",
    "ROCK_E": "ROCK_UREM",
    "ROCK_BRAZ": "ROCK_BREM",
}
# The point load index of a specimen as it was, which is not yet that of one of 50 mm.
_UNCORRECTED = ("ROCK_PLS", "RPLT_PLS")


def recognises(head: str) -> bool:
    """Return whether a file starts with an AGS group."""
    return bool(ags_groups.GROUP.match("\n" + head.replace("\r", "\n").lstrip()))


def read(content: bytes) -> Contents:
    """Return a file's records. Cores meet their point loads and strata when tables are read."""
    found = Contents()
    groups = ags_groups.read_groups(logs.text_of(content), _GROUPS, found)
    project = groups["PROJ"][0].cells if groups["PROJ"] else {}
    site = project.get("PROJ_ID") or project.get("PROJ_NAME")
    invalid_codes = _invalid_codes(groups["ABBR"])
    grid = ags_holes.grid_suffixes(groups["HOLE"] + groups["LOCA"], found)
    by_hole: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for name in _GROUPS[2:]:
        for row in groups[name]:
            by_hole[row.hole]["tests" if name in _TEST_GROUPS else name].append(row)

    records: dict[str, list[Record]] = {kind: [] for kind in ("cores", *schema.GROUND)}
    for hole, rows in by_hole.items():
        for name, of_table in rows.items():
            what = "rock tests" if name == "tests" else f"rows of {name}"
            limits.check(f"hole {hole!r:.40}", len(of_table), MAX_ROWS_A_HOLE, what)
        for kind, added in _read_hole(rows, invalid_codes, grid, found).items():
            records[kind] += [row | {"site": site, "hole": hole} for row in added]
    for kind, of_kind in records.items():
        if of_kind:
            found.records[kind] = sorted(of_kind, key=lambda record: record[schema.LINE])
    found.notes.append(
        f"UCS results: {len(records['cores']):,}. "
        f"Point-load results: {len(records['point_loads']):,}."
    )
    if not found.records and not found.rejected:
        raise BadInput("it holds no UCS tests, point loads, strata or core runs.")
    return found


def _read_hole(
    rows: dict[str, list[Row]], invalid_codes: set[str], grid: tuple[str, str, str], found: Contents
) -> dict[str, list[Record]]:
    strata = ags_holes.strata(rows["GEOL"], found)
    records = {"strata": strata, "core_runs": ags_holes.runs(rows["CORE"], rows["FRAC"], found)}
    tests = [test for row in rows["tests"] if (test := _test(row, invalid_codes, found))]
    if not tests:
        return records
    depth_m = np.array([test["depth_m"] for test in tests])
    places = ags_holes.positions(rows["HOLE"] + rows["LOCA"], rows["HORN"], depth_m, grid)
    for test, place in zip(tests, places.tolist(), strict=True):
        test.update(zip(("x_m", "y_m", "z_m"), place, strict=True))
    logged = Strata(
        *(np.array([stratum[end] for stratum in strata]) for end in ("top_m", "base_m"))
    )
    _add_properties(tests, logged)
    for kind, strength in _STRENGTHS.items():
        results = {strength, *(limit_column(strength, side) for side in (LESS_THAN, MORE_THAN))}
        kept = {*schema.COLUMNS[kind], *results, schema.LINE}
        records[kind] = [
            {column: value for column, value in test.items() if column in kept}
            for test in tests
            if not results.isdisjoint(test)
        ]
    return records


def _invalid_codes(abbreviations: Iterable[Row]) -> set[str]:
    """The codes by which this file marks a point load that did not break as the method demands."""
    return {
        row.cells.get("ABBR_CODE", "")
        for row in abbreviations
        if row.cells.get("ABBR_HDNG", "").endswith("_PLTF")
        and _SAYS_INVALID.search(row.cells.get("ABBR_DESC", ""))
    }


def _test(row: Row, invalid_codes: set[str], found: Contents) -> Record | None:
    """The results on one row. It is rejected if they have no place, or cannot be used."""
    results: Record = {}
    unusable: dict[str, str] = {}
    for column_name in filter(row.cells.__contains__, _COLUMN_OF):
        if (column := _COLUMN_OF[column_name]) not in results:
            try:
                results |= _result(row, column_name, column)
            except ValueError as error:
                unusable[column] = str(error)
    has_is50 = any(column.endswith("is50_mpa") for column in results)
    if not has_is50 and not math.isnan(row.first_number(_UNCORRECTED)):
        unusable["is50_mpa"] = "its point load index is not corrected for size, so it has no Is50"
    depth_m = row.first_number(("SPEC_DPTH", "SAMP_TOP"), "m")
    if results and (math.isnan(depth_m) or not row.hole):
        row.reject("no hole or no depth", found)
        return None
    # A lost strength is listed even if the row's other results count.
    lost = [column for column in _STRENGTHS.values() if column in unusable]
    if lost := lost or ([] if results else [*unusable]):
        row.reject(unusable.pop(lost[0]), found)
    if not results:
        return None
    found.notes += [f"Line {row.line}: {why}, so it is left out." for why in unusable.values()]
    references = [row.cells.get(name, "-") for name in ("SAMP_REF", "SPEC_REF")]
    test = {
        "depth_m": depth_m,
        "specimen": "/".join(reference for reference in references if reference != "-") or None,
        "rock_type": rock_type(row.first_text("ROCK_DESC", "SPEC_DESC")),
        schema.LINE: row.line,
        **results,
    }
    if test_type := row.first_text("ROCK_PLTF", "RPLT_PLTF"):
        test["direction"] = direction_of(test_type)
    has_code = not invalid_codes.isdisjoint(re.findall(r"\w+", test_type))
    if has_code or any(
        _called_invalid(row, column_name) for column_name in ("ROCK_PLSI", "RPLT_PLSI")
    ):
        test["flag"] = INVALID
    return test


def _called_invalid(row: Row, column_name: str) -> str:
    """The column of the remark that calls the result under `column_name` invalid, or else ""."""
    if column_name not in row.cells:
        return ""
    group = column_name.partition("_")[0]
    remarks = [f"{group}_REM", f"{group}_DEV", "TEST_STAT", _OWN_REMARKS.get(column_name, "")]
    remarks += [f"{group}_PLTF"] if column_name.endswith("PLSI") else [f"{group}_MODE"]
    filled = filter(row.cells.__contains__, remarks)
    return next((remark for remark in filled if _SAYS_INVALID.search(row.cells[remark])), "")


def _result(row: Row, column_name: str, column: str) -> Record:
    """A cell's value by column, or the limit of a strength such as `>250`. Else a ValueError."""
    unit = _RESULTS[column][0]
    # An invalid point load keeps its row, with a flag.
    may_be_spoiled = column != "is50_mpa" and not _BEFORE_BREAKING.fullmatch(column_name)
    if may_be_spoiled and (remark := _called_invalid(row, column_name)):
        raise ValueError(f"{remark} calls the test invalid: {row.cells[remark]!r:.80}")
    if column in _STRENGTHS.values() and (censored := _CENSORED.fullmatch(row.cells[column_name])):
        limit = ags_groups.in_unit(column_name, censored[2], row.units.get(column_name, ""), unit)
        if not math.isnan(limit):
            return {limit_column(column, LESS_THAN if censored[1] in "<≤" else MORE_THAN): limit}
    return {column: row.measurement(column_name, column, unit)}


def _add_properties(tests: list[Record], strata: Strata) -> None:
    """Give each test the nearest result of each property that it lacks, within its stratum."""
    for column in _PROPERTIES:
        having = [test for test in tests if column in test]
        lacking = [test for test in tests if column not in test] if having else []
        if not lacking:
            continue
        depths, values = np.array([(test["depth_m"], test[column]) for test in having]).T
        nearby = strata.neighbours([test["depth_m"] for test in lacking], depths, PROPERTY_REACH_M)
        for test, near in zip(lacking, nearby, strict=True):
            if len(near):
                distances = np.abs(depths[near] - test["depth_m"]).round(6)
                test[column] = median(values[near[distances == distances.min()]].tolist())
