"""The joins that all tables share, each made when first needed."""

from functools import cached_property

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.frames import as_frame, numbers, texts, times
from rockcore.common.schema import SOURCE_FILE, WHERE_FROM
from rockcore.drilling import logs, records
from rockcore.drilling.ids import COPY, HOLE, ROUND, align, copy_numbers, in_order
from rockcore.drilling.log_arrays import starts
from rockcore.drilling.pairing import middle_depth, pair_cores, positions
from rockcore.drilling.records import fill, look_up
from rockcore.drilling.round_names import headings, with_names
from rockcore.drilling.stretches import stretches
from rockcore.rows.keys import place_key
from rockcore.rows.rounds import heading_columns

# A hole's record and its round's may both have these, and they are not the same quantity.
_AMOUNTS = ("explosives_kg", "overbreak_m3", "planned_volume_m3", "excavated_volume_m3")


def _tidy(frame: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """Return records without empty columns, and with gaps for empty texts except in `labels`."""
    frame = frame.reset_index(drop=True)
    columns = {name: texts(frame, name) for name in labels}
    columns[schema.LINE] = numbers(frame, schema.LINE).fillna(0).astype(int)
    for name in frame.columns.difference([*columns, schema.ROW_ID], sort=False):
        column = frame[name]
        if column.dtype.kind == "O":
            column = column.astype("str").mask(column == "")
        if column.notna().any():
            columns[name] = column
    return as_frame(columns)


def aligned_records(raw: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Return records by kind with their ids aligned, and each log once, indexed by position."""
    tidied = {
        kind: logs.first_copies(_tidy(frame, COPY))
        if kind in ("samples", "holes")
        else _tidy(frame, SOURCE_FILE)
        for kind, frame in raw.items()
    }
    return align(tidied)


class Joined:
    """Raw records of logs, holes, rounds and cores, and the joins between them.

    Samples are many, so they carry numbers in place of ids: `_hole` for their hole, `_log` for
    their log, and `_copy` for the time that it landed (see `ids.COPY`).

    Parameters
    ----------
    raw : dict of DataFrame
        The records of each kind in `schema.DRILLING`, any of which may be absent.

    Attributes
    ----------
    raw : dict of DataFrame
        The records with their ids aligned. That of `samples` has a row for each copy that counts.
        Here and in every join, `round` is a round's name, which no other at its site has.
    """

    def __init__(self, raw: dict[str, pd.DataFrame]) -> None:
        raw = {kind: raw.get(kind, pd.DataFrame()) for kind in schema.DRILLING}
        samples, copy = raw["samples"], copy_numbers(raw["samples"])
        self._readings = _tidy(samples.drop(columns=COPY, errors="ignore"), ["flag"])
        self._readings["_copy"] = copy
        firsts = np.unique(copy, return_index=True)[1]
        raw["samples"] = samples.filter([*COPY, "chainage_m", *heading_columns(samples)]).iloc[
            firsts
        ]
        raw = {kind: records.with_rows(kind, frame) for kind, frame in raw.items()}
        self.raw, self._numbers = with_names(aligned_records(raw))
        for kind, key in (("rounds", ROUND), ("holes", HOLE)):
            typed = raw[kind].reset_index(drop=True)
            self.raw[kind] = records.join_by_place(self.raw[kind], typed, key)

    def with_numbers(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table with each round's number as `round`, in place of its name.

        Where the two differ, as for `12 (South)`, the name goes in `schema.ROUND_NAME`.
        """
        if not self._numbers or (number := table["round"].map(self._numbers)).isna().all():
            return table
        names = {schema.ROUND_NAME: table["round"].where(number.notna())}
        return table.assign(round=number.fillna(table["round"]).astype("str"), **names)

    def drives(self, holes: pd.DataFrame) -> pd.Series:
        """Return each hole's site; with its heading, as `A, North`, if the logs have headings."""
        if not (self._numbers or heading_columns(self._logs)):
            return holes["site"]
        heading = headings(holes)
        heading = heading.groupby(place_key(heading)).transform("first")
        return (holes["site"] + ", " + heading).str.strip(", ")

    @cached_property
    def _logs(self) -> pd.DataFrame:
        """What the logs say of their holes, without the columns that only tables fill."""
        holes = self.raw["holes"]
        return holes[holes["log_id"] != ""].dropna(axis="columns", how="all")

    def named(self, samples: pd.DataFrame) -> pd.DataFrame:
        """Return samples with the ids of their logs."""
        return fill(samples, self.raw["samples"][COPY].loc[samples["_copy"].to_numpy()])

    @cached_property
    def _ordered(self) -> pd.DataFrame:
        """Every sample of every distinct log, by hole, log and depth."""
        ordered = logs.order_samples(self._readings, self.raw["samples"])
        del self._readings  # as large again, and not needed now
        return ordered

    @cached_property
    def _firsts(self) -> pd.DataFrame:
        """The ids and provenance of the first sample of each `_hole`."""
        firsts = self._ordered[starts(self._ordered["_hole"].to_numpy())]
        return self.named(firsts)[[*HOLE, *WHERE_FROM]].reset_index(drop=True)

    @cached_property
    def samples(self) -> pd.DataFrame:
        """Every sample of every distinct log, in order, with its position."""
        samples, holes = self._ordered, look_up(self._firsts, self._own_holes, HOLE)
        hole, depth_m = samples["_hole"].to_numpy(), samples["depth_m"].to_numpy()
        return fill(samples, positions(holes, hole, depth_m))

    @cached_property
    def sound(self) -> pd.DataFrame:
        """The unflagged samples of holes that have enough of them."""
        return logs.sound_samples(self.samples)

    @cached_property
    def logged(self) -> pd.DataFrame:
        """A row for each `_hole`: its first log's provenance, its counts, and its records."""
        sound = (self._ordered["flag"] == "").groupby(self._ordered["_hole"].to_numpy())
        holes = self._firsts.assign(samples=sound.sum(), flagged_share=1 - sound.mean())
        return fill(holes, look_up(holes, self.holes, HOLE))

    @cached_property
    def _split_holes(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return records.split_holes(self.raw["holes"])

    @property
    def shared_holes(self) -> pd.DataFrame:
        """The holes, listed in tables, that have the ids of another and so join no log."""
        return self._split_holes[1]

    @cached_property
    def _own_holes(self) -> pd.DataFrame:
        """A row for each hole, from its records and from what its samples say of it."""
        samples = self._ordered
        described = samples[[name for name in samples if name in logs.HOLE_DESCRIPTIONS]]
        from_samples = self._firsts.copy()
        for name, column in described.items():
            by_hole = column.groupby(samples["_hole"].to_numpy())
            # The mean of a value that every sample repeats need not be that value to the last bit.
            from_samples[name] = (
                by_hole.mean().round(9) if column.dtype.kind == "f" else by_hole.first()
            )
        holes = self._split_holes[0]
        sources = [frame for frame in (from_samples.assign(source="log"), holes) if len(frame)]
        return records.merge_holes(pd.concat(sources or [holes], ignore_index=True))

    @cached_property
    def blasts(self) -> pd.DataFrame:
        """A row for each blast. `_joins` is false if it names no round, or shares its round."""
        blasts = records.merge_rounds(self.raw["rounds"])
        return blasts.assign(_joins=(blasts["round"] != "") & ~blasts.duplicated(ROUND, keep=False))

    @cached_property
    def rounds(self) -> pd.DataFrame:
        """The blast records, and a row for each round that was drilled and joins none."""
        blasts, holes = self.blasts, self._own_holes
        holes = holes[(holes["round"] != "") & (holes["source"] != "plan")]
        holes = holes.assign(
            chainage_m=numbers(holes, "chainage_m"), date=times(holes, "started").dt.normalize()
        )
        by_round = holes.groupby(ROUND)
        drilled = by_round.agg(
            {"chainage_m": "median", "date": "min"}
            | dict.fromkeys([*heading_columns(self._logs), *WHERE_FROM], "first")
        ).reset_index()
        unrecorded = drilled[look_up(drilled, blasts[blasts["_joins"]], ROUND)["_joins"].isna()]
        # A round with no record takes the row id that its first blast will have, if that is free.
        blast = np.where(
            look_up(unrecorded, blasts[blasts["blast"] == 1], ROUND)["blast"].isna(), 1, 0
        )
        unrecorded = unrecorded.assign(
            _joins=True, blast=blast, **{schema.ROW_ID: records.blast_ids(unrecorded, blast)}
        )
        rounds = pd.concat(
            [part for part in (blasts, unrecorded) if len(part)] or [blasts], ignore_index=True
        )
        rounds = fill(rounds, look_up(rounds, drilled.assign(_drilled=True), ROUND))
        rounds["chainage_m"] = numbers(rounds, "chainage_m")
        rounds = fill(rounds, rounds.groupby(ROUND)[["chainage_m"]].transform("min"))
        is_drilled = rounds.pop("_drilled").notna()
        rounds["stretch"] = stretches(self.with_numbers(rounds), is_drilled)
        return in_order(rounds, ROUND, ["blast", schema.ROW_ID])

    @cached_property
    def holes(self) -> pd.DataFrame:
        """A row for each hole, with its round's record.

        At a site where holes have their own charges or volumes, the round's are `round_…`.
        """
        holes = self._own_holes
        of_round = look_up(holes, self.rounds[self.rounds["_joins"]], ROUND)
        for name in set(_AMOUNTS) & set(holes) & set(of_round):
            by_hole = holes[name].notna().groupby(holes["site"]).transform("any")
            of_round[f"round_{name}"] = of_round[name].where(by_hole)
            of_round[name] = of_round[name].mask(by_hole)
        # A rig's idea of the chainage is what its operator typed; the round's is surveyed.
        surveyed = look_up(holes, self.blasts[self.blasts["_joins"]], ROUND)
        overruled = numbers(surveyed, "chainage_m").notna() & (holes["source"] != "table")
        holes = holes.assign(chainage_m=numbers(holes, "chainage_m").mask(overruled))
        return in_order(fill(holes, of_round.drop(columns=["_joins", "blast"])), HOLE)

    @cached_property
    def round_totals(self) -> pd.DataFrame:
        """Each round's sums of its holes' amounts, at sites whose blast records never give them."""
        holes, blasts = self._own_holes.query("source == 'table'"), self.blasts
        totals = holes.groupby(ROUND)[[name for name in _AMOUNTS if name in holes]].sum(min_count=1)
        for name in totals:
            recorded = blasts["site"][numbers(blasts, name).notna()]
            totals[name] = totals[name].mask(totals.index.isin(recorded, level="site"))
        # A sum that leaves out a hole would be too small.
        unsure = pd.MultiIndex.from_frame(self.shared_holes[ROUND])
        return totals[~totals.index.isin(unsure)].reset_index()

    @cached_property
    def cores(self) -> pd.DataFrame:
        """A row for each specimen, placed along its hole if it has no position of its own."""
        cores = records.merge_records(self.raw["cores"])
        cores = in_order(
            cores.assign(depth_m=numbers(cores, "depth_m")), HOLE, ["depth_m", schema.ROW_ID]
        )
        holes = look_up(cores, self._own_holes, HOLE)
        return fill(cores, positions(holes, np.arange(len(cores)), middle_depth(cores)))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The row numbers of each core and of the sound samples drilled through its rock."""
        if self.raw["cores"].empty:
            return pd.DataFrame(columns=["core", "sample", "log_distance_m"], dtype=int)
        return pair_cores(self.cores, self.sound, self._firsts[HOLE])
