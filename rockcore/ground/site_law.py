"""A fitted law as a blaster uses it: its two lines, and the largest charge at each distance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import scipy  # which loads `special` only when it is used

from rockcore.columns.names import symbol_of
from rockcore.columns.units import split_unit
from rockcore.common.arrays import Floats
from rockcore.common.formatting import figure
from rockcore.models.predictors.laws import LOG_PER_DECIBEL, Law, from_log

CONFIDENCE = 0.95
DIGITS = 3
# Its forms with the published exponents, and with fitted ones.
KUZ_RAM = ("kuz_ram", "free_kuz_ram")
BEYOND = "beyond the records"
WHOSE_CHOICE = "The limits and the final choice stay the blaster's."
# The powers of the charge that have a sign of their own.
_ROOTS = {0.5: "√", 0.333: "∛"}
_ROUND_DISTANCES = ((1, 1.5, 2, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1,))
_MOST_DISTANCES, _EXAMPLE_LIMITS, _DECIBEL_STEP = 14, 4, 5


@dataclass(frozen=True)
class LargestCharge:
    """The charge at which the 95% line meets a limit at one distance, rounded down.

    It is `in_records` if they span its distance, its charge and its scaled distance.
    """

    distance: float
    limit: float
    charge: float
    in_records: bool


@dataclass(frozen=True)
class SiteLaw:
    """A law with a site's constants, in its columns' own units.

    Attributes
    ----------
    name, source
        Its row on the leaderboard; and its general form, with where that comes from.
    target, unit, inputs
        Its columns. A law of scaled distance has two inputs: the distance, and then the charge.
    k, k_95
        The median, and the value that one reading in twenty passes, where every input is 1.
    exponents
        The power of each input. For a target in decibels, they are those of its pressure.
    scatter
        The standard deviation about the median: of the natural logarithm, or in decibels.
    ranges, scaled_range
        The lowest and highest of each input in the records, and of the scaled distance. Kuz-Ram
        has no scaled distance, and a law of one input has that input in its place.
    limits, charges
        The table of largest charges. It is empty where the charge's effect is not known.
    notes
        What must be said beside it.
    """

    name: str
    source: str
    target: str
    unit: str
    inputs: list[str]
    k: float
    k_95: float
    exponents: list[float]
    scatter: float
    in_decibels: bool
    ranges: dict[str, tuple[float, float]]
    scaled_range: tuple[float, float] | None = None
    limits: list[float] = field(default_factory=list)
    charges: list[LargestCharge] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, law: Law, source: str, target: str, unit: str, numbers: Floats) -> "SiteLaw":
        """State a law, given its inputs in the rows that it was fitted on.

        The 95% line is straight, so it takes the doubt of the constants at the rows' middle.
        """
        middle = np.exp(np.log(numbers).mean(axis=0, keepdims=True))
        margin = scipy.special.stdtrit(law.degrees, CONFIDENCE) * law.log_error(middle)[0]
        k, k_95 = law.from_log(law.level + np.array([0.0, margin])).tolist()
        spans = zip(law.lowest.tolist(), law.highest.tolist(), strict=True)
        stated = cls(
            law.name, source, target, "dB" if law.in_decibels else unit, law.inputs, k, k_95,
            law.exponents.tolist(), law.scatter / (LOG_PER_DECIBEL if law.in_decibels else 1),
            law.in_decibels, dict(zip(law.inputs, spans, strict=True)),
        )  # fmt: skip
        if law.name in KUZ_RAM:
            return stated
        scaled = stated.scaled(numbers)
        return replace(stated, scaled_range=(float(scaled.min()), float(scaled.max())))

    @property
    def has_distance_and_charge(self) -> bool:
        return self.scaled_range is not None and len(self.inputs) == 2

    @property
    def root(self) -> float:
        """The power of the charge by which a distance is scaled."""
        return -self.exponents[1] / self.exponents[0]

    @property
    def scaled_name(self) -> str:
        """The scaled distance as a formula, or else the one input."""
        if not self.has_distance_and_charge:
            return symbol_of(self.inputs[0])
        distance, charge = map(symbol_of, self.inputs)
        sign = _ROOTS.get(round(self.root, 3))
        return f"{distance} / {sign}{charge}" if sign else f"{distance} / {charge}^{self.root:.4g}"

    @property
    def scaled_title(self) -> str:
        """The same for an axis, with its units."""
        if not self.has_distance_and_charge:
            return self.inputs[0]
        units = [split_unit(name)[1] or "" for name in self.inputs]
        return self.scaled_name + (f" ({', '.join(units)})" if all(units) else "")

    def formula(self, k: float | str) -> str:
        """Return the line with a constant, such as `k` or `k_95`, as text."""
        start = f"{symbol_of(self.target)} = {k if isinstance(k, str) else _plain(k)}"
        if self.scaled_range is None:
            powers = zip(map(symbol_of, self.inputs), self.exponents, strict=True)
            return " × ".join([start, *(f"{name}^{power:.4g}" for name, power in powers)])
        name, power = self.scaled_name, self.exponents[0]
        if self.in_decibels:
            return f"{start} {'-' if power < 0 else '+'} {20 * abs(power):.4g} × log10({name})"
        return f"{start} × {f'({name})' if self.has_distance_and_charge else name}^{power:.4g}"

    def scaled(self, numbers: Floats) -> Floats:
        """Return the scaled distance of rows × `inputs`."""
        return np.exp(np.log(numbers) @ self.exponents / self.exponents[0])

    def line(self, k: float, numbers: Floats) -> Floats:
        """Return the line with a constant, for rows × `inputs`."""
        return from_log(self._log(k) + np.log(numbers) @ self.exponents, self.in_decibels)

    def scaled_at(self, limit: float) -> float:
        """Return the scaled distance at which the 95% line meets a limit."""
        return float(np.exp((self._log(limit) - self._log(self.k_95)) / self.exponents[0]))

    def with_charges(self, limits: Sequence[float]) -> "SiteLaw":
        """Add the table of largest charges, at round distances to just beyond the records."""
        assert self.scaled_range
        spans, charges = [*self.ranges.values(), self.scaled_range], []
        for distance in _round_distances(*spans[0]):
            for limit in limits:
                scaled = self.scaled_at(limit)
                charge = _rounded_down(np.power(distance / scaled, 1 / self.root))
                values = zip((distance, charge, scaled), spans, strict=True)
                is_within = all(low <= value <= high for value, (low, high) in values)
                charges.append(LargestCharge(distance, limit, charge, is_within))
        return replace(self, limits=list(limits), charges=charges)

    def example_limits(self, readings: Floats) -> list[float]:
        """Return a few round limits, up to the highest reading."""
        top = float(readings.max())
        if self.in_decibels:
            steps = top // _DECIBEL_STEP - np.arange(_EXAMPLE_LIMITS)[::-1]
            return [float(_DECIBEL_STEP * step) for step in steps]
        return [each for each in _series((1, 2, 5), top / 100, top) if each <= top][
            -_EXAMPLE_LIMITS:
        ]

    def amount(self, value: float) -> str:
        """Return a value of the target, with its unit."""
        return f"{figure(value)} {self.unit}".strip()

    @property
    def table_title(self) -> str:
        return f"The largest {self.inputs[1]} that keeps the 95% line within each limit"

    def table(self) -> list[list[str]]:
        """Return the largest charges as text, below a header. A star marks those `BEYOND`."""
        rows = {self.inputs[0]: [self.amount(limit) for limit in self.limits]}
        for each in self.charges:
            cell = figure(each.charge, DIGITS) + "*" * (not each.in_records)
            rows.setdefault(figure(each.distance), []).append(cell)
        return [[first, *cells] for first, cells in rows.items()]

    def _log(self, value: float) -> float:
        return value * LOG_PER_DECIBEL if self.in_decibels else math.log(value)


def _plain(value: float) -> str:
    """Return four digits or more, with no separators, as a calculator takes them."""
    return figure(value).replace(",", "")


def _rounded_down(value: float) -> float:
    if not 0 < value < math.inf:
        return float(value)
    step = 10.0 ** (math.floor(math.log10(value)) + 1 - DIGITS)
    return float(f"{math.floor(value / step) * step:.{DIGITS}g}")


def _series(steps: Sequence[float], low: float, high: float) -> list[float]:
    """Return the steps in each decade, from the last below `low` to the first above `high`."""
    decades = range(math.floor(math.log10(low)) - 1, math.floor(math.log10(high)) + 2)
    values = np.array([float(f"{step}e{decade}") for decade in decades for step in steps])
    return values[values.searchsorted(low) - 1 : values.searchsorted(high, "right") + 1].tolist()


def _round_distances(nearest: float, furthest: float) -> list[float]:
    choices = [_series(steps, nearest, furthest) for steps in _ROUND_DISTANCES]
    return next((each for each in choices if len(each) <= _MOST_DISTANCES), choices[-1])
