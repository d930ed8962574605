"""Whether a table's rows fall into two sides that differ only by a unit, or by a swap.

Chalk beside granite also makes two sides. They are a slip only if a clear gap lies between them,
if converting or swapping one makes it look like the other, and if no other column shows them to be
different things. All of it is judged in decimal logarithms, where a unit is a step, and a swap is
a change of sign in the two columns' difference.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Mask

LEAST_BLIND_FACTOR = 6.0  # a smaller step is as likely another ground, and needs more evidence
_LEAST_VALUES = 6  # with fewer distinct ones, a column holds settings, which may be any size
_MOST_ZEROS = 0.05  # an amount that is often nothing is often next to nothing too
_ROWS_A_PREDICTOR, _MOST_PREDICTORS, _MOST_LEVELS = 6, 12, 20
_MOST_PASSES = 6
_LEAST_SCATTER = 0.015  # decades
# In standard deviations: between the sides; between sides that no rock could explain; and between
# them in the other columns, beyond which they are different things.
_APART, _FAR_APART, _OTHER_THINGS = 6.0, 20.0, 2.5
# A step of so many decades, or a factor of 100, needs no support from the other columns.
_PLAIN_STEP, _APART_UNSUPPORTED = 1.9, 7.5
_THOUSANDFOLD = 2.6  # decades, less some scatter. No other ground explains such a step
_LEAST_ODD_VALUES = 3  # fewer may be odd specimens, or a gauge that stalled
_LEAST_SLIPPED = 5  # distinct values, for a smaller step
# Natural logarithms of likelihood ratios.
_LEAST_EVIDENCE, _LEAST_EVIDENCE_FAR_APART, _LEAST_SUPPORT = 8.0, 3.0, 5.0


class Sides(NamedTuple):
    """The rows on each side of a slip. One with a gap is on neither.

    With a `factor`, the second side is that many times the first; with none, the columns are
    swapped. `gain` is how much better the table fits when it is mended, which ranks rival slips.
    """

    columns: tuple[str, ...]
    first: Mask
    second: Mask
    factor: float | None
    gain: float


class Measurements:
    """A frame's measurements as logarithms, each judged beside the others and the classes."""

    def __init__(
        self, frame: pd.DataFrame, measured: Sequence[str], classes: Sequence[str]
    ) -> None:
        self.logs: dict[str, Floats] = {}
        self._classes = [frame[name].factorize()[0] + 1 for name in classes]
        self._sizes: set[str] = set()
        predictors = [
            ("", 1.0 * (codes == code))
            for codes in self._classes
            for code in np.argsort(-np.bincount(codes), kind="stable")[:_MOST_LEVELS]
        ]
        for name in measured:
            values = frame[name].to_numpy(np.float64, na_value=np.nan)
            values = np.where(np.isfinite(values), values, np.nan)
            self.logs[name] = np.log10(np.where(values > 0, values, np.nan))
            is_size = (values <= 0).sum() <= _MOST_ZEROS * (values > 0).sum()
            self._sizes |= {name} if is_size else set()
            predictors.append((name, self.logs[name] if is_size else values))
        self._names = np.array([name for name, _ in predictors], object)
        self._predictors = np.zeros((len(frame), len(predictors)), order="F")
        for place, (_, values) in enumerate(predictors):
            if (known := ~np.isnan(values)).any():
                self._predictors[known, place] = values[known] - values[known].mean()

    def unit_sides(self, name: str, factors: Sequence[float]) -> Sides | None:
        """Find the sides of a column that is in two units, one of the `factors` apart."""
        if (known := self._known(name)) is None:
            return None
        values = self.logs[name][known]
        if np.ptp(values) < np.log10(min(factors)):
            return None
        upper = _upper_side(values)
        within = values - np.where(upper, values[upper].mean(), values[~upper].mean())
        fit = _Regression(self._others(known, name), values, within)
        residuals = fit.residuals(values)

        def step_of(second: Mask) -> float:
            of_side = fit.residuals(second.astype(np.float64))
            return float(residuals @ of_side / (of_side @ of_side + 1e-9))

        # Where the sides overlap in the column itself, they may still part beside the others.
        for start in (upper, _upper_side(residuals)):
            second = _settled(fit, values, lambda second: values - step_of(second), start)
            if second is None or (step := step_of(second)) <= 0:
                continue
            factor = min(factors, key=lambda factor: abs(np.log10(factor) - step))
            # A hole's rows err together, so a side's mean is less sure than its count says.
            doubt = (
                2.5 / (np.linalg.norm(fit.residuals(second.astype(np.float64))) + 1e-9)
                + 0.25 * step
            )
            if (
                abs(step - np.log10(factor)) < 0.02 + doubt * fit.scatter(values - step * second)
                and _fits_only_if_mended(
                    [values], [values - step * np.where(second, 1, -1)], second
                )
                and _is_clear_step(values, step, second)
                and (gain := self._gain(known, fit, values, values - step, second))
            ):
                return Sides((name,), *_among_all(known, second), factor, gain)
        return None

    def widened(self, sides: Sides, wrong: Mask) -> Sides:
        """Add to the `wrong` rows of a unit's slip those that the other columns put with them.

        Ten times a weak rock's strength is a possible value, but not beside its own porosity.
        """
        (name,) = sides.columns
        if (known := self._known(name)) is None or sides.factor is None:
            return sides
        values, step = self.logs[name][known], np.log10(sides.factor)
        upper = sides.second[known]
        fit = _Regression(self._others(known, name), values, values - step * upper)
        for start in (upper, _upper_side(fit.residuals(values))):
            second = _settled(fit, values, lambda _: values - step, start)
            if second is None or (second != upper)[wrong[known]].any():
                continue
            if step > _APART * fit.scatter(values - step * second):
                return Sides((name,), *_among_all(known, second), sides.factor, sides.gain)
        return sides

    def swap_sides(self, one: str, other: str) -> Sides | None:
        """Find the sides of two columns that are swapped in some rows."""
        if (known := self._known(one, other)) is None:
            return None
        a, b = self.logs[one][known], self.logs[other][known]
        starts = [
            start
            for start in (a < b, _misfit(a, a) + _misfit(b, b) > _misfit(b, a) + _misfit(a, b))
            if 0 < start.mean() < 1 and _share_outside([a, b], [a, b], start).min() > 0.3
        ]
        if not starts:
            return None
        # A swap leaves the two columns' product as it was.
        predictors = np.column_stack([self._others(known, one, other), a + b])
        values, found = a - b, []
        for start in starts:
            fit = _Regression(predictors, values, np.where(start, -values, values))
            second = _settled(fit, values, lambda _: -values, start)
            if (
                second is not None
                and _fits_only_if_mended([a, b], [b, a], second)
                # Two rocks may mirror each other, each just past the other's range.
                and _share_outside([a, b], [a, b], second, margin=0.1).min() > 0.5
                and (gain := self._gain(known, fit, values, -values, second))
            ):
                found.append(Sides((one, other), *_among_all(known, second), None, gain))
        return max(found, key=lambda sides: sides.gain, default=None)

    def _known(self, *names: str) -> Mask | None:
        """The rows that have these columns, or None if the columns cannot be judged."""
        if not self._sizes.issuperset(names):
            return None
        known = ~np.isnan(sum(self.logs[name] for name in names))
        is_varied = all(len(pd.unique(self.logs[name][known])) >= _LEAST_VALUES for name in names)
        return known if is_varied else None

    def _others(self, known: Mask, *names: str) -> Floats:
        return self._predictors[np.ix_(known, ~np.isin(self._names, names))]

    def _gain(
        self, known: Mask, fit: "_Regression", values: Floats, mended: Floats, second: Mask
    ) -> float:
        """How much better the rows fit with the second side mended; 0 if the sides are no slip."""
        current, few = np.where(second, mended, values), _smaller(second)
        scatter = max(fit.scatter(current), _LEAST_SCATTER)
        # In standard deviations: each row's error, and how far the other side is from it.
        errors = fit.residuals(current) / scatter
        moves = np.where(second, values - mended, mended - values) / scatter
        apart = float(np.median(np.abs(moves[few])))
        if apart < _APART or not _are_two_sides(values, errors, moves, few, apart):
            return 0.0

        # A true value goes with the other columns as it stands, and a slipped one once mended.
        support = len(values) / 2 * np.log(fit.unexplained(values) / fit.unexplained(current))
        is_supported, decades = support > _LEAST_SUPPORT, apart * scatter
        is_plain, is_unit = decades > _PLAIN_STEP, np.ptp(values - mended) < 1e-9
        is_slip = (is_supported and apart > _FAR_APART) or (
            is_unit and decades > _THOUSANDFOLD and apart > 2 * _APART
        )
        if not is_slip and 10**decades > LEAST_BLIND_FACTOR and self._are_alike(known, fit, second):
            is_repeated = len(np.unique(values[few])) >= _LEAST_SLIPPED
            is_slip = (is_supported and (is_plain or is_repeated)) or (
                is_plain and apart > _APART_UNSUPPORTED
            )
        return len(values) * float(np.log(fit.scatter(values) / scatter)) if is_slip else 0.0

    def _are_alike(self, known: Mask, fit: "_Regression", second: Mask) -> bool:
        """Whether no other column shows the two sides to be different things."""
        unexplained = min(
            [fit.unexplained(second.astype(np.float64))]
            + [
                _unexplained_by_class(second.astype(np.float64), codes[known])
                for codes in self._classes
            ]
        )
        return bool((1 / unexplained - 1) / second.var() < _OTHER_THINGS**2)


def _are_two_sides(values: Floats, errors: Floats, moves: Floats, few: Mask, apart: float) -> bool:
    """Whether an empty gap parts the few rows from the rest, so that they are no long tail."""
    in_the_gap = (np.abs(errors) > np.maximum(2.5, 0.35 * np.abs(moves))) & (errors * moves < 0)
    # By Student's t with four degrees of freedom, under which a few wild values are no surprise.
    # A value that is repeated counts once.
    distinct = np.flatnonzero(few)[np.unique(values[few], return_index=True)[1]]
    odds = 2.5 * np.log((4 + (errors + moves) ** 2) / (4 + errors**2))[distinct].sum()
    evidence = odds - len(values) * _entropy(len(distinct) / len(values))
    return bool(
        in_the_gap.sum() <= 0.25 * few.sum()
        and evidence > (_LEAST_EVIDENCE if apart < 2 * _APART else _LEAST_EVIDENCE_FAR_APART)
        and len(pd.unique(values[~few])) >= _LEAST_VALUES
    )


class _Regression:
    """Least squares on the few predictors that say most of some values, as they are or mended."""

    def __init__(self, predictors: Floats, values: Floats, mended: Floats) -> None:
        centred = predictors - predictors.mean(axis=0)
        centred /= np.linalg.norm(centred, axis=0) + 1e-9
        telling = [np.abs(each @ centred) / (each.std() + 1e-9) for each in (values, mended)]
        count = min(len(values) // _ROWS_A_PREDICTOR, _MOST_PREDICTORS)
        chosen = centred[:, np.argsort(-np.maximum(*telling), kind="stable")[:count]]
        variances, axes = np.linalg.eigh(chosen.T @ chosen)
        is_real = variances > 1e-8
        self._basis = chosen @ (axes[:, is_real] / np.sqrt(variances[is_real]))
        self._freedom = len(values) - self._basis.shape[1] - 1

    def residuals(self, values: Floats) -> Floats:
        return values - values.mean() - self._basis @ (values @ self._basis)

    def scatter(self, values: Floats) -> float:
        return float(np.linalg.norm(self.residuals(values)) / np.sqrt(self._freedom))

    def unexplained(self, values: Floats) -> float:
        """The share of the values' variance that the predictors leave."""
        return float((self.scatter(values) ** 2 + 1e-9) / (values.var(ddof=1) + 1e-9))


def _unexplained_by_class(values: Floats, codes: np.ndarray) -> float:
    counts = np.bincount(codes)
    means = np.bincount(codes, values) / np.maximum(counts, 1)
    freedom = max(len(values) - np.count_nonzero(counts), 1)
    return float((np.square(values - means[codes]).sum() / freedom + 1e-9) / values.var(ddof=1))


def _upper_side(values: Floats) -> Mask:
    """Cut values where two normal distributions of one width fit them best."""
    centred, count = values - values.mean(), len(values)
    ordered, share = np.sort(centred), np.arange(1, count) / count
    between = (np.cumsum(ordered)[:-1] / count) ** 2 / (share * (1 - share))
    cost = 0.5 * np.log(np.maximum(ordered.var() - between, 1e-12)) + _entropy(share)
    cost[np.diff(ordered) == 0] = np.inf
    return centred > ordered[cost.argmin()]


def _misfit(values: Floats, column: Floats) -> Floats:
    """How far values are from a column's usual ones, in its median deviations."""
    middle = np.median(column)
    return np.abs(values - middle) / (np.median(np.abs(column - middle)) + _LEAST_SCATTER)


def _settled(
    fit: _Regression, values: Floats, mend: Callable[[Mask], Floats], second: Mask
) -> Mask | None:
    """Move each row to the side where it fits better, until none moves. None if a side empties."""
    for _ in range(_MOST_PASSES):
        if not 0 < (share := second.mean()) < 1:
            return None
        mended = mend(second)
        current = np.where(second, mended, values)
        expected = current - fit.residuals(current)
        better = ((values - expected) ** 2 - (mended - expected) ** 2) / 2
        second, before = better > fit.scatter(current) ** 2 * np.log((1 - share) / share), second
        if (second == before).all():
            break
    return second if 0 < second.mean() < 1 else None


def _smaller(second: Mask) -> Mask:
    return second if second.mean() < 0.5 else ~second


def _share_outside(
    tried: list[Floats], columns: list[Floats], second: Mask, margin: float = 0.0
) -> Floats:
    """By column, the share of the smaller side's `tried` values beyond the other side's range."""
    few, shares = _smaller(second), []
    for values, column in zip(tried, columns, strict=True):
        low, high = column[~few].min(), column[~few].max()
        shares.append(
            np.mean(np.abs(values[few] - (low + high) / 2) > (0.5 + margin) * (high - low))
        )
    return np.array(shares)


def _fits_only_if_mended(columns: list[Floats], mended: list[Floats], second: Mask) -> bool:
    """Whether the smaller side is mostly outside the other's range, and within it once mended."""
    return bool(
        _share_outside(columns, columns, second).min() > 0.6
        and _share_outside(mended, columns, second, margin=0.25).max() < 0.3
    )


def _is_clear_step(values: Floats, step: float, second: Mask) -> bool:
    """Whether a step is more than the column's own spread, and for a row or two, far more."""
    spread = np.ptp(np.quantile(values - step * second, [0.05, 0.95]))
    is_few = len(np.unique(values[_smaller(second)])) < _LEAST_ODD_VALUES
    if step > _THOUSANDFOLD:
        return bool(step > 1.3 * spread)
    return bool(step > max(_PLAIN_STEP, 3 * spread) if is_few else step > 1.5 * spread)


def _entropy(share: Floats | float) -> Floats:
    return -share * np.log(share) - (1 - share) * np.log(1 - share)


def _among_all(known: Mask, second: Mask) -> tuple[Mask, Mask]:
    placed = known.copy()
    placed[known] = second
    return known & ~placed, placed
