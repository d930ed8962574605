"""Specific energy, and the relative indices of hardness, fracturing and water.

An index is a signal of the log, less its trend with depth and settings, less the level that is
usual for the rig, boom and bit. A study takes that level from its training rows (`DrillIndices`),
and an interpretation from the first rock that the rig drilled (`baselines.py`).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.arrays import Floats, Ints, Mask, row_blocks
from rockcore.common.frames import numbers, starts_of_runs, texts
from rockcore.common.packing import stored
from rockcore.drilling import columns
from rockcore.drilling.columns import BIT, ENERGY, RELATIVE_ENERGY
from rockcore.drilling.released_indices import RigBaseline
from rockcore.drilling.trends import (
    FEWEST_HOLES,
    Readings,
    fit_slopes,
    log_controls,
    mean_of_known,
    positive,
    raw_controls,
)

LABELS = ("rig", "boom")
# One step of the hardness or water index is this much of a logarithm: about 10%.
INDEX_STEP = 0.1
_READ = (
    columns.LOG_DEPTH, columns.FEED, columns.PERCUSSION, columns.RATE, columns.FLUSH, columns.FLOW,
    columns.ROTATION, columns.SPEED, BIT, *columns.VARIANCES.values(), columns.THRUST,
    columns.TORQUE,
)  # fmt: skip
_FLUSH_ON_BAR = 0.5
# As a share of the reading. A coarse gauge may not move at all over a short window.
LEAST_NOISE = 0.01
_FEWEST_ROWS = 20
_MOST_ROWS = 10_000


def specific_energy_mpa(readings: Readings) -> Floats:
    """Return Teale's specific energy, F/A + 2πNT/(Av), or NaN without all of its terms.

    It needs thrust, torque, rotation speed, a rate above zero and the bit's diameter. It leaves
    out the hammer.
    """
    area_mm2 = np.pi / 4 * positive(readings[BIT]) ** 2
    rotary_n = (
        2
        * np.pi
        * readings[columns.SPEED]
        * readings[columns.TORQUE]
        / positive(readings[columns.RATE])
    )
    return (1000 * readings[columns.THRUST] + rotary_n) / area_mm2


def read_channels(frame: pd.DataFrame) -> Readings:
    """Return what the indices are made from: each sample's readings, or each summary's means."""
    return {name: numbers(frame, _column(frame, name)).to_numpy() for name in _READ}


def log_signals(readings: Readings) -> Floats:
    """Return rows × the logarithms that `relative_indices` takes, once they are adjusted.

    They are of the rate, the flush pressure and flow, the relative variances of the rate and of
    the rotation pressure, and the work of turning the bit through a metre.
    """
    rate, flow, pressure = (
        positive(readings[columns.RATE]),
        readings[columns.FLOW],
        readings[columns.FLUSH],
    )
    is_flushing = ~(pressure < _FLUSH_ON_BAR) & ~(flow <= 0)
    flushing = (np.where(is_flushing, reading, np.nan) for reading in (pressure, flow))
    variances = (
        readings[variance] / positive(readings[channel]) ** 2 + LEAST_NOISE**2
        for channel, variance in columns.VARIANCES.items()
    )
    torque = positive(readings[columns.ROTATION])
    work = torque * positive(readings[columns.SPEED]) / rate
    return np.log(np.column_stack([rate, *flushing, *variances, work, torque / rate]))


def without_trends(signals: Floats, controls: Floats, slopes: Floats) -> Floats:
    """Take depth and settings out of the rate and the flush pressure.

    `slopes` is those two signals × controls, for all rows or for each.
    """
    adjusted = signals.copy()
    adjusted[:, :2] -= np.einsum("...c,...sc->...s", controls, slopes)
    return adjusted


def relative_indices(departures: Floats) -> Readings:
    """Return the indices of `log_signals` from which trends and usual levels have been taken."""
    rate, pressure, flow, rate_variance, rotation_variance, work, work_a_turn = departures.T
    variance = mean_of_known(np.exp(rate_variance), np.exp(rotation_variance))
    return {
        RELATIVE_ENERGY: np.exp(np.where(np.isnan(work), work_a_turn, work)),
        columns.HARDNESS: -rate / INDEX_STEP,
        columns.FRACTURING: np.sqrt(variance),
        columns.WATER: np.where(np.isnan(pressure), -flow, pressure) / INDEX_STEP,
    }


@stored
@dataclass(frozen=True)
class Baseline:
    """What is usual for a rig, or for one of its booms and bits.

    Attributes
    ----------
    usual
        The median of each of `trends.CONTROLS`.
    deepest_m
        The trend with depth goes no further.
    slopes
        Those of the rate and of the flush pressure on each control.
    levels
        The median of each of `log_signals`, without its trend.
    """

    usual: Floats
    deepest_m: float
    slopes: Floats
    levels: Floats

    @classmethod
    def fit(cls, readings: Readings, hole: Ints, peers: Ints, rig: "Baseline | None") -> "Baseline":
        """Fit on rows in order of hole and depth. A boom or bit takes the trends of its `rig`."""
        signals, raw = log_signals(readings), raw_controls(readings)
        usual = rig.usual if rig else _medians(raw)
        controls = log_controls(raw, usual)
        if rig:
            deepest_m, slopes = rig.deepest_m, rig.slopes
        else:
            deepest_m = float(np.fmax.reduce(raw[:, 0]))
            slopes = fit_slopes(signals[:, :2], controls, usual, hole, peers, 0 * hole)[0]
            slopes[:, 0] *= len(np.unique(hole)) >= FEWEST_HOLES
        return cls(usual, deepest_m, slopes, _medians(without_trends(signals, controls, slopes)))

    def indices(self, readings: Readings) -> Readings:
        """Return the relative indices of some rows."""
        raw = raw_controls(readings)
        raw[:, 0] = np.minimum(raw[:, 0], self.deepest_m)
        adjusted = without_trends(log_signals(readings), log_controls(raw, self.usual), self.slopes)
        return relative_indices(adjusted - self.levels)


@stored
@dataclass(frozen=True)
class DrillIndices:
    """The indices of rows of `df`, `sdf`, `rounds` or `cores`, each from its own row alone.

    Attributes
    ----------
    needs
        The columns that are read. One that is missing counts as gaps.
    names
        The indices that the training rows had the channels for.
    baselines
        By rig, boom and bit; by rig; and pooled, under "". A row takes the first that there is.
    """

    needs: list[str]
    names: list[str]
    baselines: dict[str, Baseline | RigBaseline]

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> "DrillIndices | None":
        """Fit on training rows. Returns None if they have no penetration rate."""
        frame = frame.iloc[:: len(frame) // _MOST_ROWS + 1]
        read = fit_columns(frame)
        ids = [name for name in read if name in schema.HOLE_KEY]
        needs = [name for name in read if name not in ids and frame[name].notna().any()]
        readings = read_channels(frame[needs])
        if np.isnan(readings[columns.RATE]).all():
            return None
        hole = _group_numbers(frame, ids)
        setups, names = _setups(frame[needs])
        peers = (
            _group_numbers(frame, [name for name in ids if name != "hole"]) * len(names) + setups
        )
        order = np.lexsort((readings[columns.LOG_DEPTH], hole))
        baselines: dict[str, Baseline] = {}
        for labels in zip(*names, strict=True):
            for label in dict.fromkeys(labels):
                rows = order[np.equal(labels, label)[setups[order]]]
                if label not in baselines and (not baselines or len(rows) >= _FEWEST_ROWS):
                    rig = baselines.get(names[labels.index(label)][1])
                    baselines[label] = Baseline.fit(
                        _rows(readings, rows), hole[rows], peers[rows], rig
                    )
        indices = {ENERGY: specific_energy_mpa(readings), **baselines[""].indices(readings)}
        known = {name: np.isfinite(index) for name, index in indices.items()}
        known[RELATIVE_ENERGY] &= ~known[ENERGY]
        available = [name for name, rows in known.items() if rows.any()]
        return cls(needs, available, dict(baselines)) if available else None

    def apply(self, frame: pd.DataFrame) -> Floats:
        """Return rows × `names`, NaN where a row lacks a channel."""
        frame = frame.filter(self.needs)
        readings = read_channels(frame)
        setups, names = _setups(frame)
        known = {_label_key(label): label for label in self.baselines}
        # Logs that come without their bit take that of their boom, if it had only one.
        booms = [key.rpartition("/")[0] for key in known]
        known = {
            f"{boom}/0": label
            for boom, label in zip(booms, known.values(), strict=True)
            if boom and booms.count(boom) == 1
        } | known
        labels = [
            next(known[key] for key in map(_label_key, wanted[::-1]) if key in known)
            for wanted in names
        ]
        indices = np.full((len(frame), len(self.names)), np.nan, order="F")
        for label in dict.fromkeys(labels):
            rows = np.flatnonzero(np.equal(labels, label)[setups])
            for block in row_blocks(len(rows)):
                of_block = _rows(readings, rows[block])
                by_name = {
                    ENERGY: specific_energy_mpa(of_block),
                    **self.baselines[label].indices(of_block),
                }
                indices[rows[block]] = np.column_stack([by_name[name] for name in self.names])
        return indices

    def notes(self, frame: pd.DataFrame, inputs: list[str]) -> dict[str, Mask]:
        """Say what the indices lack, beyond the model's `inputs`, and in which rows."""
        present = frame.reindex(columns=[name for name in self.needs if name not in inputs])
        notes = {
            f"{name} is missing": (texts(present, name) == "").to_numpy()
            if name in LABELS
            else present[name].isna().to_numpy()
            for name in present
        }
        setups, names = _setups(frame.filter(self.needs))
        if rigs := {_label_key(label) for label in self.baselines if label and "/" not in label}:
            is_new = np.array([_label_key(rig) not in {"", *rigs} for _, rig, _ in names], np.bool_)
            notes["its rig has no baseline of its own"] = is_new[setups]
        return notes


def fit_columns(frame: pd.DataFrame) -> list[str]:
    """List the columns that `DrillIndices.fit` reads: those it may need, and the holes' ids."""
    wanted = [*(_column(frame, name) for name in _READ), *LABELS, *schema.HOLE_KEY]
    return [name for name in dict.fromkeys(wanted) if name in frame]


def _column(frame: pd.DataFrame, name: str) -> str:
    return name if name in frame else f"{name}_mean"


def _rows(readings: Readings, rows: Mask | Ints) -> Readings:
    return {name: reading[rows] for name, reading in readings.items()}


def _setups(frame: pd.DataFrame) -> tuple[Ints, list[tuple[str, str, str]]]:
    """Number the rows by rig, boom and bit, and list each number's keys in `baselines`.

    The keys are the pooled one, the rig's, and that of its boom and bit.
    """
    is_first = starts_of_runs(frame.filter([*LABELS, BIT]))
    frame = frame.filter([*LABELS, BIT])[is_first]  # a log's samples share all three
    bit = numbers(frame, BIT).round().fillna(0)
    present = pd.concat([texts(frame, "rig"), texts(frame, "boom"), bit], axis=1)
    setups = present.groupby(list(present), sort=False).ngroup().to_numpy()
    firsts = present.iloc[np.unique(setups, return_index=True)[1]].itertuples(index=False)
    labels = [("", rig, f"{rig}/{boom}/{bit}") for rig, boom, bit in firsts]
    return setups[is_first.cumsum() - 1], labels


def _label_key(label: str) -> str:
    """Return a label as it is compared: boom 2 is 2.0 once its column has been numbers."""
    return "/".join(part.removesuffix(".0") for part in label.casefold().split("/"))


def _medians(values: Floats) -> Floats:
    known = (column[np.isfinite(column)] for column in values.T)
    return np.array([np.median(readings) if len(readings) else np.nan for readings in known])


def _group_numbers(frame: pd.DataFrame, ids: list[str]) -> Ints:
    """Number the rows by their ids; with none, each row stands alone."""
    if not ids:
        return np.arange(len(frame))
    return frame.groupby(ids, dropna=False, sort=False).ngroup().to_numpy()
