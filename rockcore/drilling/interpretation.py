"""What logs say about the rock by themselves, with no lab results or blast records."""

from functools import cached_property

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.arrays import Floats, Ints
from rockcore.common.frames import numbers, texts, times
from rockcore.drilling import columns, layout
from rockcore.drilling.baselines import Adjusted, adjust
from rockcore.drilling.columns import POSITION
from rockcore.drilling.ids import HOLE, ROUND, row_ids
from rockcore.drilling.indices import read_channels, relative_indices, specific_energy_mpa
from rockcore.drilling.joined import Joined
from rockcore.drilling.log_arrays import running_median
from rockcore.drilling.logs import FEWEST_SAMPLES
from rockcore.drilling.rock_changes import rock_changes
from rockcore.drilling.trends import positive
from rockcore.drilling.zones import find_zones

INDICES = (columns.HARDNESS, columns.FRACTURING, columns.WATER)
_MEDIAN_REACH, _VARIANCE_REACH_MM = 3, 210
_SAMPLE_COLUMNS = (
    *HOLE, "depth_m", "chainage_m", *POSITION, *INDICES, columns.ENERGY, columns.RELATIVE_ENERGY,
    *schema.PROVENANCE,
)  # fmt: skip
_ZONE_COLUMNS = (
    *HOLE, "from_m", "to_m", "kind", "contrast", "holes", "from_chainage_m", "to_chainage_m",
    *POSITION, *schema.PROVENANCE,
)  # fmt: skip


class Interpreter:
    """The indices, zones and changes of rock of some logs, each made when first needed.

    Parameters
    ----------
    joined : Joined
        The logs, and any records of their holes and rounds.

    Attributes
    ----------
    sound : DataFrame
        The sound samples, by hole and depth.
    hole : array of int
        Each one's row in `holes`.
    """

    def __init__(self, joined: Joined) -> None:
        self.joined, sound = joined, joined.sound
        # A hole's logs may overlap, where it was drilled again.
        order = np.lexsort((sound["depth_m"], sound["_hole"]))
        self.sound = (
            sound if (np.diff(order) == 1).all() else sound.iloc[order].reset_index(drop=True)
        )
        self.hole, self._logged = pd.factorize(self.sound["_hole"].to_numpy())

    @cached_property
    def holes(self) -> pd.DataFrame:
        """The holes that have sound samples, with their records and `layout.lay_out`'s columns.

        `order` counts their rounds as they were drilled, and `stage` as they landed. Holes that
        are in no round count as one if they landed together and were drilled on one day.
        `drive` is their site, with their heading if it has several.
        """
        holes = self.joined.logged.iloc[self._logged].reset_index(drop=True)
        holes["rig"], holes["drive"] = texts(holes, "rig"), self.joined.drives(holes)
        campaigns = pd.Index(self.joined.raw["samples"][schema.CAMPAIGN].unique())
        landed = pd.Series(campaigns.get_indexer(holes[schema.CAMPAIGN]))
        alone = [
            key.where(holes["round"] == "")
            for key in (landed, times(holes, "started").dt.floor("D"))
        ]
        batch = holes.groupby([*ROUND, *alone], dropna=False).ngroup().to_numpy()
        holes["order"] = layout.drilling_order(holes.assign(site=holes["drive"]), batch)
        first_landed = landed.groupby(batch).transform("min")
        holes["stage"] = holes.groupby([first_landed, "order"]).ngroup()

        collar, direction = layout.hole_lines(self.sound, self.hole, holes)
        holes[list(columns.COLLAR)], holes[["_east", "_north", "_up"]] = collar, direction
        holes["length_m"] = self.sound["depth_m"].groupby(self.hole).max()
        return holes.assign(**layout.lay_out(holes.assign(site=holes["drive"]), collar, direction))

    @cached_property
    def _adjusted(self) -> Adjusted:
        readings = read_channels(self.sound)
        for channel, variance in columns.VARIANCES.items():
            readings[variance] = _variance_between_steps(
                readings[channel], readings[columns.LOG_DEPTH], self.hole
            )
        return adjust(readings, self.hole, self.holes)

    @cached_property
    def values(self) -> pd.DataFrame:
        """Each sound sample's indices and specific energies."""
        readings = read_channels(self.sound)
        readings[columns.BIT] = numbers(self.holes, columns.BIT).to_numpy()[self.hole]
        indices = relative_indices(self._adjusted.departures.astype(float))
        return pd.DataFrame({**indices, columns.ENERGY: specific_energy_mpa(readings)}).round(3)

    @cached_property
    def zones(self) -> pd.DataFrame:
        """The zones as `zones.find_zones` gives them, with their ends along the drive."""
        holes = self.holes
        middle = self._points(np.arange(len(holes)), holes["length_m"].to_numpy() / 2)
        middle = np.where(np.isnan(middle), holes[list(columns.COLLAR)], middle)
        torque = numbers(self.sound, columns.ROTATION).fillna(numbers(self.sound, columns.TORQUE))
        zones = find_zones(
            self._adjusted,
            np.log(positive(torque.to_numpy())),
            self.sound["depth_m"].to_numpy(),
            self.hole,
            holes,
            layout.neighbours(holes, middle),
        )
        axes = holes[["along_m", "along_per_m"]].to_numpy()[zones["hole"]].T
        return zones.assign(
            from_along_m=axes[0] + axes[1] * zones["from_m"],
            to_along_m=axes[0] + axes[1] * zones["to_m"],
            holes=zones.groupby("feature")["hole"].transform("nunique"),
        )

    @cached_property
    def rounds(self) -> pd.DataFrame:
        """A row for each `order`: its face, its median indices, and any `change` of rock at it."""
        by_round = self.holes.groupby("order")
        rounds = by_round[[*ROUND, "drive", "stage", "is_drive", "has_chainage"]].first()
        rounds = rounds.assign(holes=by_round.size(), along_m=by_round["along_m"].median())
        rounds["number"] = self.joined.with_numbers(rounds)["round"]
        order = self.holes["order"].to_numpy()[self.hole]
        rounds = rounds.join(self.values[list(INDICES)].groupby(order).median())
        named = rounds[rounds["round"] != ""]
        changes = rock_changes(named, pd.factorize(named["drive"])[0]) if len(named) else ""
        return rounds.assign(change=changes).fillna({"change": ""})

    @cached_property
    def troubled_samples(self) -> pd.DataFrame:
        """All the samples of the holes that `log_notes` has something to say of."""
        samples = self.joined.samples
        hole = samples["_hole"].to_numpy()
        is_lost = self.joined.logged["samples"].to_numpy()[hole] < FEWEST_SAMPLES
        is_retimed = np.isin(hole, hole[numbers(samples, columns.LOGGED_RATE).notna()])
        return self.joined.named(samples[is_lost | is_retimed])

    def _points(self, hole: Ints, depth_m: Floats) -> Floats:
        collar = self.holes[list(columns.COLLAR)].to_numpy()[hole]
        return collar + self.holes[["_east", "_north", "_up"]].to_numpy()[hole] * depth_m[:, None]

    def indices_table(self) -> pd.DataFrame:
        """Return the table `indices`: a row for each sound sample."""
        if self.sound.empty:
            return pd.DataFrame(columns=_SAMPLE_COLUMNS).astype({schema.ROW_ID: np.uint64})
        samples = self.joined.named(self.sound.filter(["_copy", *_SAMPLE_COLUMNS]))
        chainage_m = numbers(self.holes, "chainage_m").to_numpy()[self.hole]
        positions = {name: numbers(samples, name).round(3) for name in POSITION}
        samples = samples.assign(**self.values, **positions, chainage_m=chainage_m)
        return samples.reindex(columns=_SAMPLE_COLUMNS)

    def zones_table(self) -> pd.DataFrame:
        """Return the table `zones`: a row for each zone of a hole, placed at its middle."""
        if self.sound.empty:
            return pd.DataFrame(columns=_ZONE_COLUMNS).astype({schema.ROW_ID: np.uint64})
        zones = self.zones
        holes = self.holes.iloc[zones["hole"]].reset_index(drop=True)
        middle = self._points(
            zones["hole"].to_numpy(), (zones["from_m"] + zones["to_m"]).to_numpy() / 2
        )
        table = zones.assign(
            **holes[[*HOLE, *schema.WHERE_FROM]],
            **dict(zip(POSITION, middle.T, strict=True)),
            from_chainage_m=zones["from_along_m"].where(holes["has_chainage"]),
            to_chainage_m=zones["to_along_m"].where(holes["has_chainage"]),
        ).round(3)
        table[schema.ROW_ID] = row_ids(table, [*HOLE, "kind"], table["from_m"])
        return table[list(_ZONE_COLUMNS)]

    def rounds_table(self) -> pd.DataFrame:
        """Return each round's chainage, median indices and change of rock, as they were drilled."""
        rounds = self.rounds.assign(
            chainage_m=self.rounds["along_m"].where(self.rounds["has_chainage"])
        )
        columns = [*ROUND, "chainage_m", "holes", *INDICES, "change"]
        return self.joined.with_numbers(rounds[columns].round(3).reset_index(drop=True))


def _variance_between_steps(values: Floats, depth_m: Floats, hole: Ints) -> Floats:
    """Return the moving variance about a running median.

    A plain one would show the edge of a zone, or a change of settings, as a fracture.
    """
    squares = (values - running_median(values, hole, _MEDIAN_REACH)) ** 2
    along = hole * 10**8 + np.round(depth_m * 1000).astype(np.int64)
    first = np.searchsorted(along, along - _VARIANCE_REACH_MM)
    end = np.searchsorted(along, along + _VARIANCE_REACH_MM, "right")
    # In a coarse log the reach takes in no other sample, so it goes to the next ones.
    rows = np.arange(len(hole))
    first = np.minimum(first, rows - 1).clip(np.searchsorted(hole, hole))
    end = np.maximum(end, rows + 2).clip(max=np.searchsorted(hole, hole, "right"))
    total, count = (
        np.append(0, np.cumsum(term)) for term in (np.nan_to_num(squares), np.isfinite(squares))
    )
    return (total[end] - total[first]) / positive(count[end] - count[first])
