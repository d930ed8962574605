"""Calibrated probabilities of classes, and conformal sets of the plausible ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Floats, Mask, thinning
from rockcore.common.packing import stored
from rockcore.common.sample_size import effective_rows
from rockcore.learn.bounds.base import Bounds
from rockcore.learn.features import TrainingRows
from rockcore.models.predictors.probabilities import softmax

_FLOOR = 0.002  # added to every probability, so that no class is ever ruled out
_SHARPNESSES = np.exp(np.linspace(-1.2, 1.2, 25))
_SHARPNESS_SD = 0.3  # of its logarithm, before any row is seen
_MOST_ROWS, _MOST_SCORES = 2_000, 4_000
_GAP_BANDS = 4
# Patterns of gaps are pooled. Allowed all their misses, the worst holds for 84% in place of 90%.
_GAP_MISSES = 0.7

# From rows' classes and probabilities, each row's loss.
Loss = Callable[[Floats, Floats], Floats]


@stored
@dataclass(frozen=True)
class PredictionSets(Bounds):
    """A blend's temperature, and how low a probability the true class has had on held-out rows.

    Attributes
    ----------
    sharpness
        The power that probabilities are raised to: the inverse of a temperature.
    scores
        The held-out rows' `plausibility` of their true class, sorted.
    independent_rows
        How many independent rows those are worth, given that a group's rows err together.
    is_ordered
        Whether a set must have no holes.
    gap_costs
        What the loss rises by when each input is unknown. None makes no allowance for gaps.
    gap_levels, gap_scores
        Rising totals of those costs, and the scores of rows with inputs blanked to about each.
        The first level is usual in the training rows, so `scores` serves up to there.
    """

    sharpness: float
    scores: Floats
    independent_rows: float
    is_ordered: bool
    gap_costs: Floats | None = None
    gap_levels: Floats | None = None
    gap_scores: list[Floats] | None = None

    def calibrated(self, blended: Floats) -> Floats:
        return _sharpen(blended, self.sharpness)

    def _around(
        self, predicted: Floats, x: Floats, confidence: float, unknown: Mask | None
    ) -> Mask:
        least = np.array([self.least(confidence)])
        if self.gap_scores and self.gap_levels is not None and unknown is not None:
            assert self.gap_costs is not None
            stricter = 1 - _GAP_MISSES * (1 - confidence)
            by_level = [*least, *(self.least(stricter, scores) for scores in self.gap_scores)]
            costs = unknown @ self.gap_costs
            least = np.interp(costs, self.gap_levels, np.minimum.accumulate(by_level))
        return plausibility(predicted, self.is_ordered) >= least[:, None]

    def least(self, confidence: float, scores: Floats | None = None) -> float:
        """Return the least `plausibility` of a class in a set, by default for a row with no gaps.

        It is the scores' conformal quantile, as if there were only the independent rows.
        """
        scores = self.scores if scores is None else scores
        missed = 1 - confidence * (1 + 1 / self.independent_rows)
        return float(np.quantile(scores, missed, method="lower")) if missed > 0 else 0.0


def _sharpen(probabilities: Floats, sharpness: float) -> Floats:
    """Return probabilities raised to a power, and scaled to sum to one again."""
    return softmax(sharpness * np.log(probabilities + _FLOOR))


def plausibility(probabilities: Floats, is_ordered: bool) -> Floats:
    """Return the highest threshold at which each class is still in its row's set.

    That is its probability, or 1 for the likeliest. An ordered class is also in whenever there
    are classes on both sides of it that are.
    """
    values = probabilities.copy()
    values[np.arange(len(values)), values.argmax(axis=1)] = 1.0
    if not is_ordered:
        return values
    from_above = np.maximum.accumulate(values[:, ::-1], axis=1)[:, ::-1]
    return np.minimum(np.maximum.accumulate(values, axis=1), from_above)


def fit_sets(
    training: TrainingRows, out_of_fold: Floats, masked: Floats | None, loss: Loss, is_ordered: bool
) -> PredictionSets:
    """Fit a blend's temperature and sets. The first three arguments are as for `fit_intervals`."""
    rows = effective_rows(training.groups)
    sharpness = _fit_sharpness(training.y, out_of_fold, loss, rows)
    held_out = _sharpen(out_of_fold, sharpness)
    scores = scores_of_truth(held_out, training.y, is_ordered)
    if masked is None:
        return PredictionSets(sharpness, scores, rows, is_ordered)
    gaps = _fit_gaps(training, held_out, _sharpen(masked, sharpness), loss, is_ordered)
    return PredictionSets(sharpness, scores, rows, is_ordered, *gaps)


def _fit_sharpness(y: Floats, out_of_fold: Floats, loss: Loss, rows: float) -> float:
    """Return the power of least loss, drawn toward one where there are few independent rows."""
    thinned = thinning(len(out_of_fold), _MOST_ROWS)
    losses = [
        loss(y[thinned], _sharpen(out_of_fold[thinned], sharpness)).mean()
        for sharpness in _SHARPNESSES
    ]
    cost = rows * np.log(np.add(losses, 1e-12)) + (np.log(_SHARPNESSES) / _SHARPNESS_SD) ** 2
    return float(_SHARPNESSES[cost.argmin()])


def scores_of_truth(probabilities: Floats, y: Floats, is_ordered: bool) -> Floats:
    """Return the `plausibility` of each row's true class, sorted and thinned."""
    of_truth = plausibility(probabilities, is_ordered)[np.arange(len(y)), y.astype(np.int64)]
    return np.sort(of_truth)[thinning(len(y), _MOST_SCORES)]


def _fit_gaps(
    training: TrainingRows, held_out: Floats, masked: Floats, loss: Loss, is_ordered: bool
) -> tuple[Floats, Floats, list[Floats]]:
    """Return the `gap_` fields of `PredictionSets`, from training rows with inputs blanked."""
    from scipy.optimize import nnls  # predicting needs no SciPy

    copies = training.masked_copies
    of_copies, of_sources = copies.split(masked)
    y, held_out = training.y[copies.rows], held_out[copies.rows]
    # The model has seen each source's class, and knows the row again by the inputs that are left.
    known_share = 1 - copies.unknown.mean(axis=1, keepdims=True)
    unseen = softmax(np.log(of_copies) + known_share * np.log(held_out / of_sources))

    usual = training.features.encoder.unknown(training.values)
    blanked = (copies.unknown & ~usual[copies.rows]).astype(np.float64)
    costs = nnls(blanked, loss(y, unseen) - loss(y, held_out))[0]
    totals, levels, scores = copies.unknown @ costs, [np.quantile(usual @ costs, 0.9)], []
    beyond = np.flatnonzero(totals > levels[0])
    for band in np.array_split(beyond[np.argsort(totals[beyond], kind="stable")], _GAP_BANDS):
        if len(band) and totals[band].mean() > levels[-1]:
            levels.append(totals[band].mean())
            scores.append(scores_of_truth(unseen[band], y[band], is_ordered))
    return costs, np.array(levels), scores
