"""Join a ground investigation's tables: tests to their strata, and cores to their point loads."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.arrays import Ints
from rockcore.common.frames import numbers, texts
from rockcore.drilling.ids import HOLE, in_order
from rockcore.drilling.records import merge_records, with_rows
from rockcore.ground.descriptions import rock_type
from rockcore.ground.strata import Strata
from rockcore.rows.keys import place_key

# Point loads are made on other specimens, and scatter, so a core takes the median over this far.
POINT_LOAD_REACH_M = 1.0
_ACROSS, _ALONG = "across planes", "along planes"
# A core is crushed along its axis, so axial point loads say most of it. "" is an unknown direction.
DIRECTIONS = (
    "axial", _ACROSS, f"diametral {_ACROSS}", f"axial {_ALONG}", "diametral", _ALONG,
    f"block {_ACROSS}", "block", f"lump {_ACROSS}", "lump", "",
)  # fmt: skip
_DIRECTION_WORDS = {
    "a": "axial", "axial": "axial", "d": "diametral", "diametral": "diametral",
    "diametrical": "diametral", "diametric": "diametral", "b": "block", "block": "block",
    "i": "lump", "irregular": "lump", "lump": "lump",
}  # fmt: skip
# How the load lies to the bedding, cleavage or other planes of weakness.
_PLANE_WORDS = {
    "p": _ACROSS, "perpendicular": _ACROSS, "perp": _ACROSS, "across": _ACROSS,
    "l": _ALONG, "parallel": _ALONG, "along": _ALONG,
}  # fmt: skip
# Why a point load is no basis for a strength.
INVALID = "invalid failure"
DIAMETRAL = "diametral or along the planes, and the study does not tell directions apart"
NO_IS50 = "no measured Is50"
# What a spreadsheet's `flag` column says of a test that is sound.
_NO_FAULT = ("", "-", "0", "0.0", "false", "good", "n", "no", "none", "ok", "pass", "valid")
_NO_STRATA = Strata(np.empty(0), np.empty(0))


def direction_of(test_type: str) -> str | None:
    """Return one of `DIRECTIONS` from a word or an AGS code, or None if it names none.

    An axial test is taken to load across the planes, as it does in flat beds, and the others along
    them. One that is said to lie the other way has a direction of its own.

    Examples
    --------
    >>> direction_of("D+L"), direction_of("Irregular lump"), direction_of("U")
    ('diametral', 'lump', None)
    >>> direction_of("A+P"), direction_of("A+L"), direction_of("Parallel to bedding")
    ('axial', 'axial along planes', 'along planes')
    """
    text = re.sub(r"n/a|\w+ (?:to )?(?:the )?(?:core )?axis", "", test_type.casefold())
    words = [
        part
        for word in re.findall(r"[a-z]+", text)
        for part in (word if re.fullmatch("[adbi][pl]", word) else [word])
    ]
    shape, planes = (
        next((known[word] for word in words if word in known), None)
        for known in (_DIRECTION_WORDS, _PLANE_WORDS)
    )
    return f"{shape} {planes}" if f"{shape} {planes}" in DIRECTIONS else shape or planes


def reads_low(direction: pd.Series) -> pd.Series:
    """Return which tests load along the planes, if others, which cores take, load across them."""
    has_across = ((direction == "axial") | direction.str.endswith(_ACROSS)).any()
    return ((direction == "diametral") | direction.str.endswith(_ALONG)) & has_across


def is_invalid(point_loads: pd.DataFrame) -> pd.Series:
    """Return which tests have a `flag`, other than one such as "OK" that finds no fault."""
    return ~texts(point_loads, "flag").str.strip().str.casefold().isin(_NO_FAULT)


class Ground:
    """The tables in `schema.GROUND`, each made from raw records when it is first needed.

    Parameters
    ----------
    records : callable
        Gives all raw records of a kind, in the order they landed.
    """

    def __init__(self, records: Callable[[str], pd.DataFrame]) -> None:
        self.records = records

    @cached_property
    def strata(self) -> pd.DataFrame:
        """A row for each logged stratum. One with no rock type has that of its description."""
        strata = _merged("strata", self.records("strata"), "top_m")
        described = texts(strata, "description").map(rock_type).astype("str")
        return strata.assign(rock_type=_filled(strata, "rock_type", described))

    @cached_property
    def point_loads(self) -> pd.DataFrame:
        """A row for each test, with one spelling of each known direction."""
        loads = self.records("point_loads")
        known = texts(loads, "direction").map(direction_of).astype("str")
        loads = loads.assign(direction=known.fillna(loads.get("direction", known)))
        loads = _merged("point_loads", loads, "depth_m")
        return with_strata(loads.assign(flag=texts(loads, "flag")), self.strata)

    @cached_property
    def core_runs(self) -> pd.DataFrame:
        return with_strata(_merged("core_runs", self.records("core_runs"), "top_m"), self.strata)

    def join_cores(self, cores: pd.DataFrame) -> pd.DataFrame:
        """Return cores with their strata's names and the point loads near them."""
        if not self.records("strata").empty:
            cores = with_strata(cores, self.strata)
        if not self.records("point_loads").empty:
            cores = with_point_loads(cores, self.point_loads, self.strata)
        return cores


def _merged(kind: str, records: pd.DataFrame, depth: str) -> pd.DataFrame:
    """One row for each test, stratum or run, in order down each hole."""
    if records.empty:
        return pd.DataFrame(columns=[*HOLE, *schema.PROVENANCE]).astype({schema.ROW_ID: np.uint64})
    return in_order(merge_records(with_rows(kind, records)), HOLE, [depth, schema.LINE])


def with_strata(tests: pd.DataFrame, strata: pd.DataFrame) -> pd.DataFrame:
    """Return tests or core runs with the `rock_type` and `stratum` logged at their depth.

    A specimen's own rock type is kept, and a run goes by its middle.
    """
    if strata.empty or tests.empty:
        return tests
    middle = (numbers(tests, "top_m") + numbers(tests, "base_m")) / 2
    depth_m = numbers(tests, "depth_m").fillna(middle).to_numpy()
    found = np.full(len(tests), -1)
    for in_hole, logged in rows_by_hole(tests, strata):
        at = _strata_of(strata, logged).containing(depth_m[in_hole])
        found[in_hole] = np.where(at < 0, -1, logged[at])
    around = strata.reset_index(drop=True).reindex(found).set_axis(tests.index)
    names = [name for name in ("rock_type", "stratum") if name in around]
    return tests.assign(**{name: _filled(tests, name, around[name]) for name in names})


def with_point_loads(
    cores: pd.DataFrame, point_loads: pd.DataFrame, strata: pd.DataFrame
) -> pd.DataFrame:
    """Return cores with the median of the valid point loads near each, in its own stratum.

    Directions are never mixed. `is50_mpa` is that of the first of `DIRECTIONS` to have a test, and
    `direction` says which. A core's own `is50_mpa` is kept.
    """
    if point_loads.empty or cores.empty:
        return cores
    loads = _usable(point_loads)
    is50 = numbers(loads, "is50_mpa").to_numpy()
    direction = texts(loads, "direction").where(lambda word: word.isin(DIRECTIONS), "").to_numpy()
    medians = np.full((len(cores), len(DIRECTIONS)), np.nan)
    for core, near in _near(cores, loads, strata):
        for name in set(direction[near]):
            medians[core, DIRECTIONS.index(name)] = np.median(is50[near[direction[near] == name]])

    best = np.isfinite(medians).argmax(axis=1)
    paired = pd.Series(medians[np.arange(len(cores)), best], cores.index)
    used = pd.Series(np.array(DIRECTIONS)[best], cores.index, dtype="str").replace("", None)
    used = used.where(paired.notna() & numbers(cores, "is50_mpa").isna())
    by_direction = pd.DataFrame(medians, cores.index, list(DIRECTIONS))
    return cores.assign(
        is50_mpa=_filled(cores, "is50_mpa", paired),
        direction=_filled(cores, "direction", used),
        is50_axial_mpa=_filled(cores, "is50_axial_mpa", by_direction["axial"]),
        is50_diametral_mpa=_filled(cores, "is50_diametral_mpa", by_direction["diametral"]),
    )


def one_a_depth(point_loads: pd.DataFrame) -> pd.DataFrame:
    """Return the median valid test at each depth of a hole, in the direction that a core takes."""
    loads = _usable(point_loads)
    rank = texts(loads, "direction").map({name: at for at, name in enumerate(DIRECTIONS)})
    loads = loads.assign(_rank=rank.fillna(len(DIRECTIONS))).sort_values("is50_mpa", kind="stable")
    depth = numbers(loads, "depth_m")
    alone = pd.Series(np.arange(len(loads)), loads.index).where(
        depth.isna() | (loads["hole"] == ""), -1
    )
    place = loads.groupby([*HOLE, depth.fillna(-1), alone]).ngroup()
    place = place[loads["_rank"] == loads["_rank"].groupby(place).transform("min")]
    by_place = place.groupby(place)
    middle = by_place.cumcount() == (by_place.transform("size") - 1) // 2
    return point_loads.loc[place.index[middle].sort_values()]


def cores_beside(
    point_loads: pd.DataFrame, cores: pd.DataFrame, strata: pd.DataFrame, column: str
) -> pd.Series:
    """Return a result of the cores, each beside the nearest point load within reach in its stratum.

    Where two cores have the same nearest point load, it has their mean.
    """
    cores = cores[numbers(cores, column).notna()]
    depth_m, load_depth = (numbers(tests, "depth_m").to_numpy() for tests in (cores, point_loads))
    nearest = np.full(len(cores), -1)
    for core, near in _near(cores, point_loads, strata):
        if len(near):
            nearest[core] = near[np.abs(load_depth[near] - depth_m[core]).argmin()]
    by_load = numbers(cores, column).groupby(nearest).mean()
    return by_load.reindex(range(len(point_loads))).set_axis(point_loads.index)


def _usable(point_loads: pd.DataFrame) -> pd.DataFrame:
    return point_loads[~is_invalid(point_loads) & numbers(point_loads, "is50_mpa").notna()]


def _near(
    cores: pd.DataFrame, point_loads: pd.DataFrame, strata: pd.DataFrame
) -> Iterator[tuple[int, Ints]]:
    """Yield the position of a core, and those of the point loads within reach in its own bed.

    A point load that is described as another rock is from another bed of the stratum.
    """
    both = cores, point_loads
    depth_m, load_depth = (numbers(tests, "depth_m").to_numpy() for tests in both)
    core_rock, load_rock = (texts(tests, "rock_type").str.lower().to_numpy() for tests in both)
    strata_of_hole = {
        in_hole[0]: _strata_of(strata, logged) for in_hole, logged in rows_by_hole(cores, strata)
    }
    for in_hole, tested in rows_by_hole(cores, point_loads):
        hole = strata_of_hole.get(in_hole[0], _NO_STRATA)
        nearby = hole.neighbours(depth_m[in_hole], load_depth[tested], POINT_LOAD_REACH_M)
        for core, at in zip(in_hole, nearby, strict=True):
            near, rock = tested[at], core_rock[core]
            yield core, near[(load_rock[near] == rock) | (load_rock[near] == "") | (rock == "")]


def _filled(frame: pd.DataFrame, column: str, values: pd.Series) -> pd.Series:
    """A column with its gaps filled from other values."""
    if column not in frame or frame[column].isna().all():
        return values
    return frame[column].fillna(values)


def _strata_of(strata: pd.DataFrame, rows: Ints) -> Strata:
    base_m = strata["base_m"].to_numpy(float)[rows] if "base_m" in strata else np.nan
    return Strata(strata["top_m"].to_numpy(float)[rows], np.broadcast_to(base_m, len(rows)))


def rows_by_hole(rows: pd.DataFrame, others: pd.DataFrame) -> Iterator[tuple[Ints, Ints]]:
    """Yield the positions in both frames of each hole that they share.

    Where one of the two names no site, a hole joins the only hole of that id in the other.
    """

    def holes(frame: pd.DataFrame) -> dict[tuple[str, str], dict[str, Ints]]:
        keys = [place_key(texts(frame, name)) for name in ("round", "hole", "site")]
        grouped: dict[tuple[str, str], dict[str, Ints]] = {}
        for (round_, hole, site), positions in frame.groupby(keys).indices.items():
            if hole:
                grouped.setdefault((round_, hole), {})[site] = positions
        return grouped

    if rows.empty or others.empty:
        return
    other_holes = holes(others)
    for hole, own_sites in holes(rows).items():
        other_sites = other_holes.get(hole, {})
        unambiguous = len({*own_sites, *other_sites} - {""}) <= 1
        for site, in_hole in own_sites.items():
            shared = [
                positions for name, positions in other_sites.items() if name == site or unambiguous
            ]
            if shared:
                yield in_hole, np.concatenate(shared)
