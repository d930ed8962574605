"""Specific energy and the hardness, fracturing and water indices, normalised on training rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore import schema
from rockcore.arrays import Floats, Ints, Mask
from rockcore.drilling import columns
from rockcore.drilling.columns import numbers, texts
from rockcore.packing import stored

LABELS = ("rig", "boom")
_BIT = "bit_diameter_mm"
_CONTROLS = (columns.LOG_DEPTH, columns.FEED, columns.PERCUSSION)
# The signals whose trend is taken out, and how many of the controls that trend may use.
_SIGNALS = {columns.RATE: 3, columns.FLUSH: 1, columns.FLOW: 1}
_ENERGY = (columns.ROTATION, columns.SPEED, columns.RATE, _BIT)
_READ = (*_CONTROLS, *_SIGNALS, *_ENERGY, *columns.VARIANCES.values(), "thrust_kn", "torque_n_m")
_FEWEST_ROWS = 20
_FEWEST_HOLES = 5
_MOST_ROWS = 10_000

Readings = dict[str, Floats]


def specific_energy_mpa(
    thrust_kn: Floats, torque_n_m: Floats, speed_rpm: Floats, rate_m_min: Floats, bit_mm: Floats
) -> Floats:
    """Teale's specific energy, F/A + 2πNT/(Av). It leaves out the hammer; NaN at zero rate."""
    area_mm2 = np.pi / 4 * _positive(bit_mm) ** 2
    return (
        1000 * thrust_kn + 2 * np.pi * speed_rpm * torque_n_m / _positive(rate_m_min)
    ) / area_mm2


@stored
@dataclass(frozen=True)
class RigBaseline:
    """What is usual for a rig.

    Attributes
    ----------
    typical, spread
        Each reading's median; and the robust deviation of a signal about its trend, or the
        standard deviation of a moving variance. NaN where the rig lacks the reading.
    limits
        The lowest and highest of each control: a trend goes no further.
    trends
        For each signal, the intercept and then the slopes on the controls.
    """

    typical: dict[str, float]
    spread: dict[str, float]
    limits: Floats
    trends: Floats

    @classmethod
    def fit(cls, readings: Readings, many_holes: bool) -> "RigBaseline":
        known = {name: each[np.isfinite(each)] for name, each in readings.items()}
        known = {name: each if len(each) else np.array([np.nan]) for name, each in known.items()}
        typical = {name: float(np.median(each)) for name, each in known.items()}
        spread = {name: float(known[name].std()) for name in columns.VARIANCES.values()}
        limits = np.array([[known[name].min(), known[name].max()] for name in _CONTROLS]).T
        trends = np.zeros((len(_SIGNALS), 1 + len(_CONTROLS)))
        baseline = cls(typical, spread, limits, trends)
        design = baseline._design(readings)
        # Along a few holes, a trend with depth is their geology.
        design[:, 1] *= many_holes
        for trend, (name, controls) in zip(trends, _SIGNALS.items(), strict=True):
            signal = _signal(readings, name)
            rows, spread[name] = np.isfinite(signal), np.nan
            if rows.any():
                used = design[rows, : 1 + controls * (rows.sum() >= _FEWEST_ROWS)]
                trend[: used.shape[1]] = np.linalg.lstsq(used, signal[rows], rcond=1e-8)[0]
                left = signal[rows] - design[rows] @ trend
                trend[0] += np.median(left)
                spread[name] = 1.4826 * np.median(np.abs(left - np.median(left)))
                spread[name] = spread[name] if spread[name] > 1e-9 else left.std()
        return baseline

    def _design(self, readings: Readings) -> Floats:
        controls = np.clip(np.column_stack([readings[name] for name in _CONTROLS]), *self.limits)
        centred = np.nan_to_num(controls - [self.typical[name] for name in _CONTROLS])
        return np.column_stack([np.ones(len(centred)), centred])

    def indices(self, readings: Readings) -> Readings:
        design = self._design(readings)
        spread = {name: each if each > 1e-9 else np.nan for name, each in self.spread.items()}
        rate, pressure, flow = (
            (_signal(readings, name) - (design * trend).sum(axis=1)) / spread[name]
            for name, trend in zip(_SIGNALS, self.trends, strict=True)
        )
        torque, speed, advance, bit = (
            _positive(readings[name]) / (self.typical[name] or np.nan) for name in _ENERGY
        )
        variances = (readings[name] / spread[name] for name in columns.VARIANCES.values())
        return {
            "relative_specific_energy": torque / advance * np.nan_to_num(speed, nan=1.0)
            / np.nan_to_num(bit, nan=1.0) ** 2,
            "hardness_index": -rate,
            "fracturing_index": _mean_of(*variances),
            "water_index": _mean_of(pressure, -flow),
        }  # fmt: skip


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
    baselines: dict[str, RigBaseline]

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> "DrillIndices | None":
        """Fit on training rows. Returns None if they have no penetration rate."""
        frame = frame.iloc[:: len(frame) // _MOST_ROWS + 1]
        read = fit_columns(frame)
        ids = [name for name in read if name in schema.HOLE_KEY]
        needs = [name for name in read if name not in ids and frame[name].notna().any()]
        readings = _readings(frame[needs])
        if np.isnan(readings[columns.RATE]).all():
            return None
        hole = frame.groupby(ids, dropna=False).ngroup() if ids else np.arange(len(frame))
        baselines: dict[str, RigBaseline] = {}
        setups, names = _setups(frame[needs])
        for labels in zip(*names, strict=True):
            for label in dict.fromkeys(labels):
                rows = np.equal(labels, label)[setups]
                if label not in baselines and (not baselines or rows.sum() >= _FEWEST_ROWS):
                    many_holes = len(np.unique(hole[rows])) >= _FEWEST_HOLES
                    baselines[label] = RigBaseline.fit(_rows(readings, rows), many_holes)
        found = {"specific_energy_mpa": _absolute(readings), **baselines[""].indices(readings)}
        known = {name: np.isfinite(index) for name, index in found.items()}
        known["relative_specific_energy"] &= ~known["specific_energy_mpa"]
        made_here = [name for name, rows in known.items() if rows.any()]
        return cls(needs, made_here, baselines) if made_here else None

    def apply(self, frame: pd.DataFrame) -> Floats:
        """Rows × `names`, NaN where a row lacks a channel."""
        frame = frame.filter(self.needs)
        readings = _readings(frame)
        setups, names = _setups(frame)
        known = {_plain(label): label for label in self.baselines}
        # Logs that come without their bit take that of their boom, if it had only one.
        booms = [key.rpartition("/")[0] for key in known]
        known = {
            f"{boom}/0": label
            for boom, label in zip(booms, known.values(), strict=True)
            if boom and booms.count(boom) == 1
        } | known
        labels = [
            next(known[key] for key in map(_plain, each[::-1]) if key in known) for each in names
        ]
        indices = np.full((len(frame), len(self.names)), np.nan)
        for label in dict.fromkeys(labels):
            rows = np.equal(labels, label)[setups]
            own = _rows(readings, rows)
            found = {"specific_energy_mpa": _absolute(own), **self.baselines[label].indices(own)}
            indices[rows] = np.column_stack([found[name] for name in self.names])
        return indices

    def notes(self, frame: pd.DataFrame, inputs: list[str]) -> dict[str, Mask]:
        """What the indices do without, beyond the model's `inputs`, and in which rows."""
        given = frame.reindex(columns=[name for name in self.needs if name not in inputs])
        notes = {
            f"{name} is missing": (texts(given, name) == "").to_numpy()
            if name in LABELS
            else given[name].isna().to_numpy()
            for name in given
        }
        setups, names = _setups(frame.filter(self.needs))
        if rigs := {_plain(label) for label in self.baselines if label and "/" not in label}:
            is_new = np.array([_plain(rig) not in {"", *rigs} for _, rig, _ in names], np.bool_)
            notes["its rig has no baseline of its own"] = is_new[setups]
        return notes


def fit_columns(frame: pd.DataFrame) -> list[str]:
    """All the columns that `DrillIndices.fit` reads: those it may need, and the holes' ids."""
    wanted = [*(_column(frame, name) for name in _READ), *LABELS, *schema.HOLE_KEY]
    return [name for name in dict.fromkeys(wanted) if name in frame]


def _column(frame: pd.DataFrame, name: str) -> str:
    return name if name in frame else f"{name}_mean"


def _readings(frame: pd.DataFrame) -> Readings:
    return {name: numbers(frame, _column(frame, name)).to_numpy() for name in _READ}


def _rows(readings: Readings, rows: Mask) -> Readings:
    return {name: each[rows] for name, each in readings.items()}


def _setups(frame: pd.DataFrame) -> tuple[Ints, list[tuple[str, str, str]]]:
    """Each row's number of rig, boom and bit; and their labels among all rows, rigs and setups."""
    bit = numbers(frame, _BIT).round().fillna(0)
    given = pd.concat([texts(frame, "rig"), texts(frame, "boom"), bit], axis=1)
    setups = given.groupby(list(given), sort=False).ngroup().to_numpy()
    firsts = given.iloc[np.unique(setups, return_index=True)[1]].itertuples(index=False)
    return setups, [("", rig, f"{rig}/{boom}/{bit}") for rig, boom, bit in firsts]


def _plain(label: str) -> str:
    """Boom 2 is 2.0 once its column has been numbers."""
    return "/".join(part.removesuffix(".0") for part in label.casefold().split("/"))


def _positive(values: Floats) -> Floats:
    return np.where(values > 0, values, np.nan)


def _signal(readings: Readings, name: str) -> Floats:
    """Rigs and settings change the rate by a factor, so its logarithm is what has a trend."""
    return np.log(_positive(readings[name])) if name == columns.RATE else readings[name]


def _absolute(readings: Readings) -> Floats:
    names = ("thrust_kn", "torque_n_m", columns.SPEED, columns.RATE, _BIT)
    return specific_energy_mpa(*(readings[name] for name in names))


def _mean_of(one: Floats, other: Floats) -> Floats:
    """The mean of two indices, or the one that is known."""
    return (np.fmin(one, other) + np.fmax(one, other)) / 2
