"""The part of a target that signed inputs explain, for the learners that cannot be constrained.

It is a sum of terms that each keep the signs whatever the other inputs are: a line and ramps for
each signed input, and surfaces that let its slope differ with the inputs that matter most. The
other inputs' own terms are fitted beside these, and then dropped.
"""

from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask, thinning
from rockcore.common.sample_size import effective_rows
from rockcore.models.family import Job
from rockcore.models.predictors.basic import Linear, Predictor, Surface, WithSurfaces
from rockcore.models.solvers.likelihood import invert
from rockcore.models.solvers.ridge import signed_weights
from rockcore.models.solvers.trend import Trend

_MOST_ROWS = 4_000
_MOST_RAMPED, _MOST_PAIRED = 6, 3  # of the signed inputs, and of the others
_KNOTS = ((2, 2), (3, 6))  # of a signed input and a free one: in a plain surface, and a fine one
_ROUNDS = 4
_USUAL_VARIANCE = 0.01  # of a weight, for a target of unit spread; it counts as one more weight
_LEAST_NOISE = 1e-6


@dataclass(frozen=True)
class _Pair:
    """Two inputs' knots, and the surfaces on them that are added up, as knots × knots × terms."""

    columns: list[int]
    knots: list[Floats]
    terms: Floats

    @classmethod
    def of(cls, x: Floats, columns: list[int], signs: Ints, counts: tuple[int, int]) -> "_Pair":
        """Pair a signed input with another, which may have a sign too."""
        knots = [
            _knots(x[:, column], counts[0] if sign else counts[1])
            for column, sign in zip(columns, signs, strict=True)
        ]
        first, second = (_shapes(len(at), sign) for at, sign in zip(knots, signs, strict=True))
        if signs[1]:  # the two may help each other, or stand in for each other
            terms = np.hstack([np.kron(first, second), -np.kron(1 - first, 1 - second)])
        else:
            terms = np.kron(first - 0.5, second)
        return cls(columns, knots, terms.reshape(len(first), len(second), -1))

    def features(self, x: Floats) -> Floats:
        first, second = map(_hats, x[:, self.columns].T, self.knots)
        both = (first[:, :, None] * second[:, None, :]).reshape(len(x), -1)
        return both @ self.terms.reshape(both.shape[1], -1)


def fit_signed_trend(job: Job, directions: Ints) -> tuple[Predictor, Floats]:
    """Return a trend that keeps the `directions`, and its value in each row without its fold."""
    rows, width = thinning(len(job.y), _MOST_ROWS), job.x.shape[1]
    x, y, groups = job.x[rows], job.y[rows], job.groups[rows]
    trend = replace(Trend.fit(x), spreads=[1.0, 1.0])
    additive, inputs = np.hstack(trend.features(x)), np.arange(width)
    # A set of terms shares a penalty: an input's line, its ramps, or a surface.
    sets = np.append(inputs, width + inputs.repeat(additive.shape[1] // width - 1))

    def strongest(used: Mask, count: int) -> list[list[int]]:
        """The signed inputs that some of the terms show to matter most, and the free ones."""
        terms = additive[:, used] * _tuned(additive[:, used], y, groups, sets[used])[0]
        effects = (terms @ (sets[used, None] % width == inputs)).std(axis=0)
        ranked = [at for at in np.argsort(-effects).tolist() if np.ptp(x[:, at])]
        return [
            [at for at in ranked if bool(directions[at]) == has][:count] for has in (True, False)
        ]

    used = sets < width
    used |= np.isin(sets - width, np.concatenate(strongest(used, _MOST_RAMPED)))
    signed, free = strongest(used, _MOST_PAIRED)
    pairs = [
        _Pair.of(x, [a, b], directions[[a, b]], counts)
        for a, b in [*product(signed, free), *combinations(signed, 2)]
        for counts in _KNOTS
    ]
    parts = [additive[:, used], *(pair.features(x) for pair in pairs)]
    design, ends = np.hstack(parts), np.cumsum([part.shape[1] for part in parts])
    pair_of = np.arange(len(pairs)).repeat(np.diff(ends))
    signs = np.append(directions[sets[used] % width], np.ones_like(pair_of))
    penalties = _tuned(design, y, groups, np.append(sets[used], 2 * width + pair_of))[1]

    def predictor(fit: Floats) -> Predictor:
        weights, of_trend = np.where(signs == 0, 0.0, fit[:-1]), np.zeros(len(used))
        of_trend[used], *of_pairs = np.split(weights, ends[:-1])
        surfaces = [
            Surface(pair.columns, pair.knots, pair.terms @ of_pair)
            for pair, of_pair in zip(pairs, of_pairs, strict=True)
            if of_pair.any()
        ]
        centring = Linear(np.zeros(width), -float(weights @ design.mean(axis=0)))
        return WithSurfaces(trend.added_to(centring, of_trend), surfaces)

    held_out, out_of_fold = job.held_out(), np.empty(len(job.y))
    *by_fold, whole = signed_weights(design, y, [fold[rows] for fold in held_out], penalties, signs)
    for fold, fit in zip(held_out, by_fold, strict=True):
        out_of_fold[fold] = predictor(fit).predict(job.x[fold])
    return predictor(whole), out_of_fold


def _tuned(design: Floats, y: Floats, groups: Ints, sets: Ints) -> tuple[Floats, Floats]:
    """Return weights of any sign, and each one's penalty, by MacKay's evidence for its set."""
    design, y = design - design.mean(axis=0), y - y.mean()
    gram, moments, penalties = design.T @ design, y @ design, np.ones(len(sets))
    repeats = len(y) / effective_rows(groups)
    for _ in range(_ROUNDS):
        inverse = invert(gram + np.diag(penalties), 0.0)[0]
        weights, used = inverse @ moments, 1 - penalties * inverse.diagonal()
        noise = np.square(y - design @ weights).sum() / max(len(y) - used.sum(), 1)
        variances = (np.bincount(sets, weights**2) + _USUAL_VARIANCE) / (
            np.bincount(sets, used) + 1
        )
        penalties = repeats * max(noise, _LEAST_NOISE) / variances[sets]
    return weights, penalties


def _hats(values: Floats, knots: Floats) -> Floats:
    """Return values × knots: the share that each knot has in interpolating each value."""
    place = np.interp(values, knots, np.arange(len(knots)))
    return np.maximum(1 - np.abs(place[:, None] - np.arange(len(knots))), 0.0)


def _knots(values: Floats, count: int) -> Floats:
    """Return rising knots, halfway between even ones and quantiles."""
    if len(distinct := np.unique(values)) <= count:
        return distinct
    shares = np.linspace(0, 1, count)
    return (np.quantile(values, shares) + distinct[0] + shares * np.ptp(values)) / 2


def _shapes(count: int, direction: int) -> Floats:
    """Return knots × shapes: each step from 0 to 1 in a direction or, with none, each peak."""
    return np.tri(count, count - 1, -1)[::direction] if direction else np.eye(count)
