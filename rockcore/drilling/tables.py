"""The tables of logs and records: `samples`, `holes`, `rounds`, `cores` and the datasets."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import unknown
from rockcore.common.frames import numbers, texts
from rockcore.drilling import columns
from rockcore.drilling.datasets import summarise, window_correlations
from rockcore.drilling.ids import HOLE, ROUND, in_order, row_ids
from rockcore.drilling.joined import Joined
from rockcore.drilling.records import fill, look_up
from rockcore.drilling.unmatched import unmatched
from rockcore.rows.rounds import heading_columns

_DATASETS = {
    "df": list(schema.CHANNELS),
    "sdf": [
        f"{name}_{statistic}" for name in schema.CHANNELS for statistic in columns.HOLE_STATISTICS
    ],
    "ddf": list(columns.CORRELATIONS),
}
_OF_ITS_HOLE = ["chainage_m", "rig", "hole_type", "rock_type"]
_BY_DEPTH = [*HOLE, "depth_m", "chainage_m", *columns.POSITION]
_BY_HOLE = [*HOLE, "chainage_m", *columns.COLLAR, *columns.TOE]
_PLACES: dict[str, Sequence[str]] = {
    **dict.fromkeys(("samples", "df", "indices"), _BY_DEPTH),
    **dict.fromkeys(("holes", "sdf", "ddf"), _BY_HOLE),
    "cores": [*HOLE, "specimen", *_BY_DEPTH[3:]],
    "point_loads": [*HOLE, "specimen", "depth_m", *columns.POSITION],
    **dict.fromkeys(("strata", "core_runs"), (*HOLE, "top_m", "base_m")),
    "rounds": [*ROUND, "chainage_m"],
    "zones": [*HOLE, "from_m", "to_m"],
    "unmatched": ["kind", *HOLE],
}


def make_table(name: str, joined: Joined, window: int) -> pd.DataFrame:
    """Return a table of logs and records. `window` is the samples in each of DDF's windows."""
    if name == "sdf":
        return _by_hole(joined, _hole_statistics(joined.sound))
    if name == "ddf":
        return _by_hole(joined, _hole_correlations(joined.sound, window))
    makers = {
        "samples": _samples,
        "holes": _holes,
        "rounds": _rounds,
        "cores": _cores,
        "df": _df,
        "unmatched": unmatched,
    }
    return makers[name](joined)


def dataset_columns(name: str) -> list[str]:
    """List the 8 input columns of `df`, the 24 of `sdf` or the 28 of `ddf`."""
    if name not in _DATASETS:
        raise unknown("dataset", name, _DATASETS)
    return list(_DATASETS[name])


def place_columns(table: str, frame: pd.DataFrame) -> list[str]:
    """List the ids and positions that say what a row is of, so far as the rows have them."""
    places = [*_places(table, frame), schema.ROUND_NAME]
    return [name for name in places if name in frame and (frame[name].dropna() != "").any()]


def _places(table: str, frame: pd.DataFrame) -> list[str]:
    """List a table's ids and positions, with the frame's own column for the heading."""
    after_site = _PLACES[table].index("site") + 1
    return [*_PLACES[table][:after_site], *heading_columns(frame)[:1], *_PLACES[table][after_site:]]


def arranged(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Put places first and provenance last, and drop working and empty columns."""
    always = {*HOLE, "kind", "flag", "reason", *_DATASETS.get(name, ()), *schema.PROVENANCE}
    kept = [
        column
        for column in table
        if column in always or (not column.startswith("_") and table[column].notna().any())
    ]
    known = [*_places(name, table), *_DATASETS.get(name, schema.COLUMNS.get(name, ()))]
    first = [column for column in dict.fromkeys(known) if column in kept]
    last = [*table.columns.intersection([schema.ROUND_NAME]), *schema.PROVENANCE]
    return table[[*first, *sorted(set(kept) - {*first, *last}), *last]].reset_index(drop=True)


def _of_hole(joined: Joined, hole: pd.Series, names: list[str]) -> pd.DataFrame:
    """Return some columns of the logged holes, a row for each number in `hole`."""
    return joined.logged.filter(names).iloc[hole.to_numpy()]


def _samples(joined: Joined) -> pd.DataFrame:
    samples = joined.named(joined.samples)
    of_its_hole = [*_OF_ITS_HOLE, *heading_columns(joined.logged)]
    return fill(samples, _of_hole(joined, samples["_hole"], of_its_hole))


def _holes(joined: Joined) -> pd.DataFrame:
    if joined.shared_holes.empty:
        return joined.holes
    shared = joined.shared_holes.sort_values(schema.WHERE_FROM)
    holes = pd.concat([part for part in (joined.holes, shared) if len(part)], ignore_index=True)
    return in_order(holes, HOLE)


def _strengths(joined: Joined, group: np.ndarray) -> pd.DataFrame:
    """Return the mean strength of the cores paired with each group of sound samples."""
    pairs = joined.pairs
    if pairs.empty:
        return pd.DataFrame()
    paired = pd.DataFrame(
        {"group": group[pairs["sample"]], "core": pairs["core"]}
    ).drop_duplicates()
    strength = numbers(joined.cores, "ucs_mpa").iloc[paired["core"]]
    return strength.groupby(paired["group"].to_numpy()).mean().to_frame()


def _df(joined: Joined) -> pd.DataFrame:
    sound = joined.named(joined.sound)
    sound = fill(sound, _strengths(joined, sound.index.to_numpy()).reindex(sound.index))
    skipped = ["samples", "flagged_share", "source", *HOLE, *schema.PROVENANCE]
    # A strength that the samples themselves give at some depths is not the whole hole's.
    if "ucs_mpa" in joined.samples:
        skipped.append("ucs_mpa")
    names = list(joined.logged.columns.difference(skipped))
    return fill(sound, _of_hole(joined, sound["_hole"], names))


def _hole_statistics(sound: pd.DataFrame) -> pd.DataFrame:
    return summarise(sound, sound["_hole"].to_numpy(), columns.HOLE_STATISTICS)


def _hole_correlations(sound: pd.DataFrame, window: int) -> pd.DataFrame:
    hole, holes = pd.factorize(sound["_hole"])
    r = window_correlations(sound[list(schema.CHANNELS)].to_numpy(), hole, window)
    return pd.DataFrame(r, holes, list(columns.CORRELATIONS))


def _by_hole(joined: Joined, summary: pd.DataFrame) -> pd.DataFrame:
    holes = joined.logged.loc[summary.index].drop(columns="source")
    strengths = _strengths(joined, joined.sound["_hole"].to_numpy()).reindex(summary.index)
    return fill(fill(summary, holes), strengths).assign(**{schema.ROW_ID: row_ids(holes, HOLE)})


def _rounds(joined: Joined) -> pd.DataFrame:
    sound, logged, rounds = joined.sound, joined.logged, joined.rounds
    by_round = logged.assign(
        _all=np.bincount(joined.samples["_hole"]), rig=texts(logged, "rig").replace("", None)
    ).groupby(ROUND)
    counts = by_round.agg(holes=("_all", "size"), samples=("samples", "sum"), rig=("rig", "min"))
    counts["flagged_share"] = 1 - counts["samples"] / by_round["_all"].sum()
    group = by_round.ngroup().to_numpy()[sound["_hole"]]
    summaries = [summarise(sound, group, columns.ROUND_STATISTICS), _strengths(joined, group)]
    of_logs = counts.reset_index().join(summaries)
    for of_round in (of_logs, joined.round_totals):
        rounds = fill(rounds, look_up(rounds, of_round, ROUND).where(rounds["_joins"], axis=0))
    return rounds if (rounds["blast"] != 1).any() else rounds.drop(columns="blast")


def _cores(joined: Joined) -> pd.DataFrame:
    cores, pairs = joined.cores, joined.pairs
    if len(pairs):
        paired = joined.sound.iloc[pairs["sample"]].reset_index(drop=True)
        by_core = pairs.assign(_hole=paired["_hole"]).groupby("core")
        of_logs = summarise(paired, pairs["core"].to_numpy(), ()).assign(
            log_distance_m=by_core["log_distance_m"].first(), samples=by_core.size()
        )
        of_hole = _of_hole(joined, by_core["_hole"].first(), [*_OF_ITS_HOLE, "bit_diameter_mm"])
        cores = fill(cores, fill(of_logs, of_hole).reindex(cores.index))
    return fill(cores, look_up(cores, joined.holes.filter([*HOLE, *_OF_ITS_HOLE]), HOLE))
