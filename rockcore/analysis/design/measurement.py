"""The effect of a control, measured from how it varied apart from the conditions.

The conditions' part is taken out of the control and out of the target, and what is left of one is
set against what is left of the other. Whatever was not recorded stays in both.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints, thinning
from rockcore.learn.encoder import Encoder
from rockcore.learn.inputs import Inputs

_MOST_ROWS, _MOST_CASES = 100_000, 4_000
_BENDS = (-2.0, -1.0, 0.0, 1.0, 2.0)  # where a condition's curve may change, in standard deviations
_MOST_CROSSED = 6  # with no more conditions than these, each two may also act together
_PENALTIES = np.logspace(-5, 1, 13)  # for each case
_LIGHTER = 2  # steps of the penalties
_RAREST = 0.005  # the share of the cases, at each end, that does not count as covered


@dataclass(frozen=True)
class Axis:
    """The scale that a column is taken on: its logarithm, or itself."""

    in_logs: bool

    @classmethod
    def of(cls, values: Floats, prefers_logs: bool = False) -> "Axis":
        """Choose logarithms where they exist and are less skewed."""
        if values.min() <= 0:
            return cls(False)
        plain, logs = (abs(pd.Series(each).skew()) for each in (values, np.log(values)))
        return cls(prefers_logs or bool(logs < plain))

    def place(self, values: Floats) -> Floats:
        return np.log(np.maximum(values, 1e-300)) if self.in_logs else values

    def value(self, places: Floats) -> Floats:
        return np.exp(places) if self.in_logs else places

    def moved(self, value: float, by: Floats) -> Floats:
        """Return a value, moved by some distances along the axis."""
        return value * np.exp(by.clip(-50, 50)) if self.in_logs else value + by


@dataclass(frozen=True)
class _Terms:
    """Turns rows' conditions into the terms of a regression."""

    inputs: Inputs
    encoder: Encoder | None
    is_curved: bool

    def of(self, rows: pd.DataFrame) -> Floats:
        if not self.encoder:
            return np.zeros((len(rows), 1))
        x = self.encoder.encode(self.inputs.read(rows))
        if not self.is_curved:
            return x
        z = x[:, : len(self.encoder.measured)]
        bent = [
            np.square(np.maximum((z - bend) * (1 if bend >= 0 else -1), 0.0)) for bend in _BENDS
        ]
        bent.append(np.square(z))
        pairs = combinations(x.T, 2) if x.shape[1] <= _MOST_CROSSED else ()
        return np.column_stack([x, *bent, *(first * second for first, second in pairs)])


@dataclass(frozen=True)
class Measurement:
    """What the records show of one control. Distances and slopes are along the two axes.

    Attributes
    ----------
    slope, standard_error, degrees_of_freedom
        The target's change with the control under like conditions, and its doubt. Rows of one
        group may err together, so they count as one.
    groups
        The number of groups.
    apart
        The control's standard deviation under like conditions, as a share of that over all rows.
    below, above
        How far from its usual value the control went, on either side.
    lowest, highest
        The control's range over all rows.
    """

    control_axis: Axis
    target_axis: Axis
    slope: float
    standard_error: float
    degrees_of_freedom: float
    groups: int
    apart: float
    below: float
    above: float
    lowest: float
    highest: float
    _terms: _Terms
    _weights: Floats
    _intercept: float

    def usual(self, rows: pd.DataFrame) -> Floats:
        """Return where on its axis the control usually lay, under each row's conditions."""
        ends = self.control_axis.place(np.array([self.lowest, self.highest]))
        return np.clip(self._terms.of(rows) @ self._weights + self._intercept, *ends)

    def covered(self, usual: Floats) -> tuple[Floats, Floats]:
        """Return the least and greatest control that the records have around `usual` ones."""
        least, greatest = (
            self.control_axis.value(usual + step).clip(self.lowest, self.highest)
            for step in (self.below, self.above)
        )
        return least, greatest


def measure(
    conditions: pd.DataFrame, control: Floats, target: Floats, groups: Ints, in_logs: bool = False
) -> Measurement:
    """Measure a control's effect on a target. Neither has gaps, and the control must vary.

    With `in_logs`, both are taken as logarithms if they can be, as a power law has them.

    Examples
    --------
    >>> hardness, choice = np.random.default_rng(0).normal(size=(2, 200))
    >>> charge = hardness + choice
    >>> overbreak = 2 * charge - 6 * hardness
    >>> for known in (pd.DataFrame({"hardness": hardness}), pd.DataFrame(index=range(200))):
    ...     print(round(measure(known, charge, overbreak, np.arange(200)).slope))
    2
    -1
    """
    lowest, highest = float(control.min()), float(control.max())
    axes = Axis.of(control, in_logs), Axis.of(target, in_logs)
    kept = thinning(len(control), _MOST_ROWS)
    # The holes or samples of a round repeat its charge and its overbreak, so they are one case.
    rows = pd.DataFrame({"group": groups, "x": axes[0].place(control), "y": axes[1].place(target)})
    by_case = rows.iloc[kept].groupby(["group", "x", "y"])
    cases, case_of_row = by_case.size().reset_index(), by_case.ngroup().to_numpy()
    is_kept = case_of_row % -(-len(cases) // _MOST_CASES) == 0
    cases, conditions = cases.iloc[np.unique(case_of_row[is_kept])], conditions.iloc[kept][is_kept]

    inputs = Inputs.of(conditions)
    is_text = [name in inputs.levels for name in inputs.names]
    encoder = Encoder.fit(inputs.read(conditions), is_text) if inputs.names else None
    both = cases[["x", "y"]].to_numpy()
    fits = []
    for terms in (_Terms(inputs, encoder, False), _Terms(inputs, encoder, True)):
        means = pd.DataFrame(terms.of(conditions)).groupby(case_of_row[is_kept]).mean()
        fits.append((_Ridge.fit(means.to_numpy(), both), terms))
    ridge, terms = min(fits, key=lambda fit: fit[0].errors.prod())

    x, y = ridge.residuals.T
    slope = float(x @ y / (x @ x or 1.0))
    of_case = pd.factorize(cases["group"])[0]
    standard_error, degrees_of_freedom = _doubt(ridge, y - slope * x, of_case)
    below, above = np.quantile(x, [_RAREST, 1 - _RAREST])
    return Measurement(
        *axes, slope, standard_error, degrees_of_freedom, int(of_case.max()) + 1,
        float(x.std() / (both[:, 0].std() or 1.0)), float(below), float(above), lowest, highest,
        terms, ridge.weights[:, 0], float(ridge.intercepts[0]),
    )  # fmt: skip


@dataclass(frozen=True)
class _Ridge:
    """A ridge regression of two columns on the same terms. `root` × `root`′ is its hat matrix."""

    weights: Floats
    intercepts: Floats
    residuals: Floats
    errors: Floats
    root: Floats

    @classmethod
    def fit(cls, terms: Floats, columns: Floats) -> "_Ridge":
        """Take a lighter penalty than generalised cross-validation picks for either column.

        Too heavy a penalty would leave the conditions in both columns, to pass for an effect.
        """
        count, centres, means = len(terms), terms.mean(axis=0), columns.mean(axis=0)
        left, sizes, right = np.linalg.svd(terms - centres, full_matrices=False)
        along = left.T @ (columns - means)
        kept = sizes**2 / (sizes**2 + count * _PENALTIES[:, None])
        unexplained = np.square(columns - means).sum(axis=0) - (kept * (2 - kept)) @ along**2
        spare = np.maximum(count - 1 - 1.4 * kept.sum(axis=1, keepdims=True), 1e-3)
        errors = np.maximum(unexplained, 1e-12) / spare**2
        shares = kept[at := max(errors.argmin(axis=0).min() - _LIGHTER, 0)]
        weights = right.T @ (along * (sizes / (sizes**2 + count * _PENALTIES[at]))[:, None])
        intercepts = means - centres @ weights
        residuals = columns - terms @ weights - intercepts
        return cls(weights, intercepts, residuals, errors.min(axis=0), left * np.sqrt(shares))


def _doubt(ridge: _Ridge, misses: Floats, groups: Ints) -> tuple[float, float]:
    """Return the slope's standard error, clustered by group, and its degrees of freedom.

    A group that the fit leans on hides some of its own error, which is put back. Where few groups
    hold most of the control's variation, the degrees of freedom are those few.
    """
    x = ridge.residuals[:, 0]
    squares = np.bincount(groups, x * x) + 1e-300
    shares = squares / squares.sum()
    absorbed = pd.DataFrame(ridge.root * x[:, None]).groupby(groups).sum().to_numpy()
    leverage = np.square(absorbed).sum(axis=1) / squares + shares + 1 / len(shares)
    variance = np.square(np.bincount(groups, x * misses) / squares.sum())
    variance /= np.maximum(1 - leverage, 0.01)
    return float(np.sqrt(variance.sum())), float(1 / np.square(shares).sum())
