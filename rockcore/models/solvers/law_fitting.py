"""Fit a law by least squares on logarithms, and choose among its forms."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy  # which loads `special` only when it is used

from rockcore.common.arrays import Floats, Ints
from rockcore.common.sample_size import independent_rows
from rockcore.models.predictors.laws import Law

# About how far an exponent differs between sites. No fit is left in more doubt than this.
_USUAL_DOUBT = 0.25
_REJECTION_LEVEL = 0.05
_LEAST_VARIANCE, _TINY = 1e-8, 1e-10


@dataclass(frozen=True)
class LawForm:
    """A law before it is fitted. Its exponents are `usual` plus any sum of the rows of `freedom`.

    `is_published` keeps the usual exponents, and then `freedom` only says how they are in doubt.
    """

    name: str
    inputs: list[str]
    usual: Floats
    freedom: Floats
    is_published: bool = False

    def among(self, names: Collection[str]) -> "LawForm":
        """Return the same form with only the named inputs."""
        kept = [at for at, name in enumerate(self.inputs) if name in names]
        freedom = self.freedom[:, kept] if len(kept) > 1 else np.eye(len(kept))
        inputs = [self.inputs[at] for at in kept]
        return replace(
            self, inputs=inputs, usual=self.usual[kept], freedom=freedom[freedom.any(axis=1)]
        )


def fit_law(
    form: LawForm, numbers: Floats, log_y: Floats, groups: Ints, in_decibels: bool = False
) -> Law:
    """Fit a form to rows whose `numbers` are all positive.

    This is plain least squares wherever the rows pin the exponents down. What they leave in more
    doubt than sites differ by, such as the power of a charge that hardly varied, is drawn toward
    the usual exponents by just enough to bring its doubt down to that.
    """
    logs = np.log(numbers)
    centre = logs.mean(axis=0)
    terms = (logs - centre) @ form.freedom.T
    design = np.column_stack([np.ones(len(logs)), 0 * terms if form.is_published else terms])
    target = log_y - (logs - centre) @ form.usual
    weights, covariance = _least_squares(design, target, groups)

    variances, axes = np.linalg.eigh(covariance[1:, 1:])
    trust = _USUAL_DOUBT**2 / np.maximum(variances, _USUAL_DOUBT**2)
    weights[1:] = (axes * trust) @ axes.T @ weights[1:]
    exponents = form.usual + weights[1:] @ form.freedom
    # From the weights to the level where every input is 1, and to the exponents.
    to_law = np.zeros((1 + len(centre), len(weights)))
    to_law[1:, 1:] = form.freedom.T @ (axes * np.sqrt(trust)) @ axes.T
    to_law[0] = np.eye(len(weights))[0] - centre @ to_law[1:]

    residuals, fitted = target - design @ weights, 1 + trust.sum()
    return Law(
        form.name,
        form.inputs,
        exponents,
        float(weights[0] - centre @ exponents),
        float(np.sqrt(residuals @ residuals / max(len(logs) - fitted, 1))),
        to_law @ covariance @ to_law.T,
        len(logs),
        max(float(independent_rows(residuals, groups) - fitted), 1.0),
        numbers.min(axis=0),
        numbers.max(axis=0),
        in_decibels,
        bool((trust < 1).any()) and not form.is_published,
    )


def choose_law(
    forms: Sequence[LawForm], numbers: Floats, log_y: Floats, groups: Ints, in_decibels: bool
) -> Law:
    """Fit the first form whose exponents the rows do not clearly reject, or else the last."""
    design = np.column_stack([np.ones(len(log_y)), np.log(numbers / numbers.mean(axis=0))])
    free, covariance = _least_squares(design, log_y, groups)
    for form in forms[:-1]:
        law = fit_law(form, numbers, log_y, groups, in_decibels)
        # The directions in which the form cannot move its exponents.
        fixed = scipy.linalg.null_space(0 * form.freedom if form.is_published else form.freedom)
        if not (count := fixed.shape[1]):
            return law
        misses = (free[1:] - law.exponents) @ fixed
        size = misses @ np.linalg.solve(fixed.T @ covariance[1:, 1:] @ fixed, misses)
        if scipy.special.fdtrc(count, law.degrees, size / count) > _REJECTION_LEVEL:
            return law
    return fit_law(forms[-1], numbers, log_y, groups, in_decibels)


def _least_squares(design: Floats, y: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """Return the weights, and their covariance where a group's rows share part of their error."""
    inverse = np.linalg.inv(design.T @ design + _TINY * np.eye(design.shape[1]))
    weights = inverse @ (design.T @ y)
    residuals = y - design @ weights
    squares = residuals @ residuals
    variance = max(float(squares) / max(len(y) - design.shape[1], 1), _LEAST_VARIANCE)
    sizes, totals = np.bincount(groups), np.bincount(groups, residuals)
    shared = np.clip((totals @ totals - squares) / max(sizes @ (sizes - 1), 1), 0, 0.99 * variance)
    by_group = np.column_stack([np.bincount(groups, column) for column in design.T]) @ inverse
    return weights, (variance - shared) * inverse + shared * by_group.T @ by_group
