"""Rows that were typed wrongly in one way: part of a column in another unit, or two swapped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import meaning, meanings, meanings_by_name
from rockcore.columns.names import units_convert
from rockcore.columns.quantities import QUANTITIES, Kind
from rockcore.columns.slip_evidence import LEAST_BLIND_FACTOR, Measurements, Sides
from rockcore.common.arrays import Floats, Mask
from rockcore.common.formatting import figure

# Beside 10, 100 and 1,000: the factors between usual units, by a unit of their kind.
_FACTORS = {
    "m": (3.281, 25.4, 39.37, 304.8),
    "m/s": (3.281, 25.4, 304.8, 3281.0),
    "kg": (2.205,),
    "MPa": (6.895, 14.5, 145.0, 1e6, 1e9),
    "g/cm3": (16.02, 62.43),
}
# Sound values of these lie decades apart.
_SPANS_DECADES = re.compile(r"(?i)strain.?rate|permeab|conductiv|resistiv|ohm|\b1/s\b|per.s$")
_LEAST_ROWS, _SAMPLED_ROWS = 10, 1_000
_MOST_COLUMNS_APART = 12  # in a wide table, only columns this near are tried as swapped
_MOST_SLIPS = 8
_USUAL_ATTENUATION = 1.6


@dataclass(frozen=True, eq=False)
class Slip:
    """Rows with one slip.

    Attributes
    ----------
    columns
        The column that is in another unit, or the two that are swapped.
    rows, others
        Which of the frame's rows have it, and which they were compared with.
    factor
        How many times too large their values are. None for a swap.
    """

    columns: tuple[str, ...]
    rows: Mask
    others: Mask
    factor: float | None = None

    @property
    def may_hide(self) -> bool:
        """Whether the factor is so small that more such rows may lie among the sound values."""
        return self.factor is not None and 0.01 < self.factor < 100

    def describe(self, frame: pd.DataFrame) -> str:
        """Say what is wrong in its rows of the frame."""
        name = self.columns[0]
        theirs, usual = (
            frame[name][side].agg(["min", "max"]).drop_duplicates().map(figure)
            for side in (self.rows, self.others)
        )
        values = f"{' to '.join(theirs)}, where the other rows have {' to '.join(usual)}"
        if self.factor is None:
            return f"{name} and {self.columns[1]} seem to be swapped ({name} is {values})"
        times = figure(max(self.factor, 1 / self.factor), 3)
        size = "large" if self.factor > 1 else "small"
        return f"{name} is about {times} times too {size}, as in another unit ({values})"


def find_slips(
    frame: pd.DataFrame, columns: Sequence[str], trusted: Mask | None = None
) -> list[Slip]:
    """Find the slips that touch some columns. No row is in two.

    Parameters
    ----------
    frame
        The rows, with any other columns, which help to tell a slip from another rock.
    columns
        Those that matter. Any that is no measurement is passed over.
    trusted
        Rows that are known to be mostly right. They say which side is wrong, where the catalogue's
        limits do not. Otherwise it is the side under a third, or else the one that starts later.

    Examples
    --------
    >>> cores = pd.DataFrame({"Density": [2.4, 2.5, 2.6] * 4 + [2450, 2550]})
    >>> (slip,) = find_slips(cores, ["Density"])
    >>> slip.factor, slip.rows.nonzero()[0].tolist()
    (1000.0, [12, 13])
    """
    slips, left = list[Slip](), np.ones(len(frame), np.bool_)
    trusted = ~left if trusted is None else trusted
    while len(slips) < _MOST_SLIPS and left.sum() >= _LEAST_ROWS:
        rest = frame[left] if slips else frame
        if not (sides := _clearest_sides(rest, columns) or _sides_by_distance(rest, columns)):
            break
        slip = _wrong_side(sides, rest, trusted[left])
        rows, others = np.zeros((2, len(frame)), np.bool_)
        rows[left], others[left] = slip.rows, slip.others
        slips.append(Slip(slip.columns, rows, others, slip.factor))
        left &= ~rows
    return slips


def _clearest_sides(frame: pd.DataFrame, columns: Sequence[str]) -> Sides | None:
    """Try each slip on a sample of the rows, and confirm the clearest on all of them."""
    sample = frame
    if len(frame) > _SAMPLED_ROWS:
        # A few slipped rows among very many are their column's extremes.
        numbers = [frame[name] for name in columns if frame[name].dtype.kind in "fiu"]
        at = [end for each in numbers if each.count() for end in (each.argmin(), each.argmax())]
        drawn = np.random.default_rng(0).choice(len(frame), _SAMPLED_ROWS, replace=False)
        sample = frame.iloc[np.unique([*drawn, *at])]
    found = meanings(sample)
    classes = [name for name in found if found[name].kind == Kind.CLASS]
    measured = [
        name
        for name in found
        if frame[name].dtype.kind in "fiu" and found[name].kind == Kind.MEASUREMENT
    ]
    judged = [name for name in measured if not _SPANS_DECADES.search(name)]
    tried: list[tuple[str, ...]] = [(name,) for name in judged]
    for place, name in enumerate(judged, 1):
        tried += [(name, other) for other in judged[place : place + _MOST_COLUMNS_APART]]
    table = Measurements(sample, measured, classes)
    parted = (_sides(table, names) for names in tried if {*names} & {*columns})
    clearest = sorted(filter(None, parted), key=lambda sides: -sides.gain)
    if clearest and sample is not frame:
        table = Measurements(frame, measured, classes)
        return next(filter(None, (_sides(table, sides.columns) for sides in clearest)), None)
    return next(iter(clearest), None)


def _sides_by_distance(frame: pd.DataFrame, columns: Sequence[str]) -> Sides | None:
    """Find a wrong unit among vibrations, which span decades until distance is allowed for."""
    numeric = meanings_by_name(frame.select_dtypes("number").columns)
    named = {column.quantity: name for name, column in numeric.items()}
    readings = [
        name for name in columns if name in numeric and numeric[name].quantity == "vibration"
    ]
    if not (readings and "blast_distance_m" in named):
        return None
    distance = frame[named["blast_distance_m"]]
    factor = distance.where(distance > 0) ** _USUAL_ATTENUATION
    return _clearest_sides(
        frame.assign(**{name: frame[name] * factor for name in readings}), readings
    )


def _sides(table: Measurements, columns: tuple[str, ...]) -> Sides | None:
    if len(columns) == 2:
        return table.swap_sides(*columns)
    (name,) = columns
    return table.unit_sides(name, _factors(name)) or _sides_by_limits(table, name)


def _sides_by_limits(table: Measurements, name: str) -> Sides | None:
    """Part the rows in another unit from the rest, if that unit explains impossible values."""
    logs = table.logs[name]
    wrong = _is_impossible(name, 10**logs)
    if not (wrong.any() and (right := ~wrong & ~np.isnan(logs)).any()):
        return None
    step = np.median(logs[wrong]) - np.median(logs[right])
    factor = min(_factors(name), key=lambda factor: abs(np.log10(factor) - abs(step)))
    gap = max(logs[wrong].min() - logs[right].max(), logs[right].min() - logs[wrong].max())
    # With no unit in the column name, the whole column may be in one that straddles the limit.
    if 10 ** abs(step) < LEAST_BLIND_FACTOR or (gap < abs(step) / 4 and not meaning(name).limits):
        return None
    if _is_impossible(name, 10 ** logs[wrong] / factor ** np.sign(step)).mean() > 0.5:
        return None
    lower, upper = (right, wrong) if step > 0 else (wrong, right)
    return table.widened(Sides((name,), lower, upper, factor, gain=0.0), wrong)


def _factors(name: str) -> list[float]:
    """The factors between the units that a column may be in."""
    found = meaning(name)
    unit = found.unit or meaning(found.quantity).unit
    others = (
        each
        for kind, some in _FACTORS.items()
        if unit and units_convert(unit, kind)
        for each in some
    )
    has_hundredths = not unit or any(units_convert(unit, kind) for kind in ("m", "m/s", "%"))
    return [10.0, 1e3, *[100.0] * has_hundredths, *others]


def _is_impossible(name: str, values: Floats) -> Mask:
    """Which values the quantity cannot take, in the column's own unit or else in the usual one."""
    found = meaning(name)
    usual = QUANTITIES[found.quantity].limits if found.quantity and not found.unit else None
    low, high = found.limits or usual or (-np.inf, np.inf)
    return (values < 0.999 * low) | (values > 1.001 * high)


def _wrong_side(sides: Sides, frame: pd.DataFrame, trusted: Mask) -> Slip:
    """Decide which of two sides was typed wrongly, as `find_slips` describes."""
    impossible = np.any(
        [
            _is_impossible(name, frame[name].to_numpy(float, na_value=np.nan))
            for name in sides.columns
        ],
        axis=0,
    )

    def doubt(side: Mask, other: Mask) -> tuple[bool, bool, bool, int]:
        return (
            impossible[side].mean() > 0.5,
            2 * trusted[side].sum() < trusted[other].sum(),
            2 * side.sum() < other.sum(),
            int(side.argmax()),
        )

    if doubt(sides.second, sides.first) > doubt(sides.first, sides.second):
        return Slip(sides.columns, sides.second, sides.first, sides.factor)
    return Slip(sides.columns, sides.first, sides.second, sides.factor and 1 / sides.factor)
