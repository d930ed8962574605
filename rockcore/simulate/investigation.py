"""A simulated ground investigation, written as an AGS4 file."""

import csv
from pathlib import Path

import numpy as np

from rockcore.simulate.lab import scatter

# From the top down: the geological unit, its description, its usual thickness (m), its median UCS
# (MPa), and its true ratio of UCS to axial Is50.
STRATA = (
    ("Upper Sandstone", "Medium strong brown SANDSTONE", 7.0, 42.0, 17.0),
    ("Mudstone Bed", "Weak dark grey laminated MUDSTONE", 3.5, 9.0, 13.0),
    ("Lower Sandstone", "Strong pale grey SANDSTONE", 6.0, 60.0, 17.0),
    ("Sill", "Very strong grey DOLERITE", 6.0, 130.0, 22.0),
)
_WEAKEST_CORE_MPA = 10.0  # weaker rock falls apart before a specimen is cut from it
_RUN_M = 1.5
_SPECIMEN = "LOCA_ID SAMP_TOP:m SAMP_REF SAMP_TYPE SAMP_ID SPEC_REF SPEC_DPTH:m"
_COLUMNS = {
    "PROJ": "PROJ_ID PROJ_NAME",
    "LOCA": "LOCA_ID LOCA_NATE:m LOCA_NATN:m LOCA_GL:m",
    "GEOL": "LOCA_ID GEOL_TOP:m GEOL_BASE:m GEOL_DESC GEOL_GEOL",
    "CORE": "LOCA_ID CORE_TOP:m CORE_BASE:m CORE_PREC:% CORE_RQD:%",
    "RPLT": f"{_SPECIMEN} RPLT_PLSI:MPa RPLT_PLTF",
    "RUCS": f"{_SPECIMEN} RUCS_UCS:MPa",
}
Groups = dict[str, list[list[str | float]]]


def write_investigation(path: str | Path, holes: int = 20, seed: int = 0) -> Path:
    """Write simulated boreholes with many point loads and few UCS tests, and return the path.

    Each hole shifts the strength of each stratum. Diametral point loads are weaker than axial
    ones, and the weakest rock gives no UCS specimens.

    Parameters
    ----------
    path : str or path
        The AGS4 file to write. It has only the groups that rockcore reads.
    holes : int, default 20
        The number of boreholes.
    seed : int, default 0
        The same seed gives the same file.
    """
    rng = np.random.default_rng(seed)
    groups: Groups = {name: [] for name in _COLUMNS}
    groups["PROJ"].append([f"simulated-{seed}", "A simulated ground investigation"])
    for number in range(holes):
        hole = f"BH{number + 1:02d}"
        groups["LOCA"].append([hole, 1000.0 + 40 * number, rng.normal(5000, 15), rng.normal(60, 2)])
        top = rng.uniform(1, 3)
        groups["GEOL"].append([hole, 0.0, top, "Stiff brown sandy CLAY", "Till"])
        for unit, description, thickness_m, median_mpa, ratio in STRATA:
            base = top + thickness_m * rng.lognormal(0, 0.25)
            groups["GEOL"].append([hole, top, base, description, unit])
            _add_tests(groups, rng, hole, (top, base), median_mpa * rng.lognormal(0, 0.2), ratio)
            top = base
    with Path(path).open("w", newline="", encoding="ascii") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        for name, rows in groups.items():
            columns = [column.partition(":") for column in _COLUMNS[name].split()]
            writer.writerow(["GROUP", name])
            writer.writerow(["HEADING", *(column for column, _, _ in columns)])
            writer.writerow(["UNIT", *(unit for _, _, unit in columns)])
            writer.writerow(["TYPE", *("2DP" if unit else "X" for _, _, unit in columns)])
            for row in rows:
                cells = (cell if isinstance(cell, str) else f"{cell:.2f}" for cell in row)
                writer.writerow(["DATA", *cells])
            writer.writerow([])
    return Path(path)


def _add_tests(
    groups: Groups,
    rng: np.random.Generator,
    hole: str,
    span_m: tuple[float, float],
    median_mpa: float,
    ratio: float,
) -> None:
    """Add one stratum's core runs, its point loads, and a UCS test beside about one in five."""
    top, base = span_m
    for start in np.arange(top, base - 0.2, _RUN_M):
        end = min(start + _RUN_M, base)
        rqd = np.clip(rng.normal(22 * np.log(median_mpa) - 15, 10), 0, 100)
        groups["CORE"].append([hole, start, end, max(rng.uniform(90, 100), rqd), rqd])
        depth, strength = (start + end) / 2, median_mpa * rng.lognormal(0, 0.25)
        sample: list[str | float] = [hole, depth, str(len(groups["CORE"])), "C", ""]
        is50 = strength / ratio * np.array([1, 1, 0.7]) * scatter(rng, 0.18, 3)
        for specimen, (value, direction) in enumerate(zip(is50, "AAD", strict=True), 1):
            groups["RPLT"].append([*sample, str(specimen), depth, value, direction])
        if rng.random() < 0.22 and strength > _WEAKEST_CORE_MPA:
            groups["RUCS"].append([*sample, "4", depth + 0.05, strength * rng.lognormal(0, 0.12)])
