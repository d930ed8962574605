"""Blend weights from out-of-fold predictions.

Weights fall smoothly with a member's error. On small tables that beats fitting them by least
squares, which chases the noise in the inner folds.
"""

from collections.abc import Sequence

import numpy as np

from rockcore.common.arrays import Floats, Ints
from rockcore.models import RULES

_SHARPNESS = 6.0
_LEAST_WEIGHT = 0.02
_FAMILY_SHARPNESS = 12.0  # where the differences between families are certain
_LEAST_FAMILY_WEIGHT = 0.04  # a lighter family costs more to predict with than it adds
# A Gaussian process holds a line and a smooth surface, and so counts for both. A bare line or
# formula does worse on a new site than its inner error says, since it extrapolates without limit.
_PRIOR_WEIGHTS = {"gaussian_process": 2.0, "linear": 0.5, "equation": 0.5}
_TRUSTED_SLOPE = 0.5


def blend_weights(out_of_fold: Floats, y: Floats) -> Floats:
    """Return weights for the fits of one family, from their predictions as fits × rows."""
    errors = np.mean((out_of_fold - y) ** 2, axis=1) + 1e-300
    return _normalised((errors / errors.min()) ** -_SHARPNESS, _LEAST_WEIGHT)


def family_weights(families: Sequence[str], out_of_fold: Floats, y: Floats, groups: Ints) -> Floats:
    """Return each family's share of a blend.

    A family loses weight with its error over the best one's, but only as far as the groups can
    tell the two apart. So with a few sites, no family takes the whole blend by luck.

    `out_of_fold` is families × rows. The blend can fall back toward `mean`, if that is among them.
    """
    losses = (out_of_fold - y) ** 2 + 1e-300
    errors = losses.mean(axis=1)
    shares = losses / losses.sum(axis=1, keepdims=True)
    # The standard error of the logarithm of each error over the best, by whole groups.
    differences = shares - shares[errors.argmin()]
    noise = np.array(
        [np.linalg.norm(np.bincount(groups, difference)) for difference in differences]
    )
    weights = np.exp((np.log(errors.min()) - np.log(errors)) / (1 / _FAMILY_SHARPNESS + noise))
    weights *= [_PRIOR_WEIGHTS.get(name, 1.0) for name in families]
    weights = _normalised(weights, _LEAST_FAMILY_WEIGHT)
    if "mean" not in families:
        return weights
    mean = list(families).index("mean")
    trust = _trust(weights @ out_of_fold - out_of_fold[mean], y - out_of_fold[mean], groups)
    weights *= trust
    weights[mean] += 1 - trust
    return weights


def law_weights(
    families: Sequence[str], law: str, logs: Floats, log_y: Floats, groups: Ints
) -> Floats:
    """Return each family's share of a blend that follows a law, from logarithms.

    The law takes the place of the mean: the learners correct it only as far as held-out groups
    bear them out. The other formulas are only there to be compared with.
    """
    weights, at = np.zeros(len(families)), list(families).index(law)
    learners = [k for k, name in enumerate(families) if name not in ("mean", "equation", *RULES)]
    if learners:
        shares = family_weights([families[k] for k in learners], logs[learners], log_y, groups)
        trust = _trust(shares @ logs[learners] - logs[at], log_y - logs[at], groups)
        weights[learners] = trust * shares
    weights[at] = max(1 - weights.sum(), 0.0)
    return _normalised(weights, _LEAST_WEIGHT)


def _trust(predicted: Floats, measured: Floats, groups: Ints) -> float:
    """Return how much of a blend's departure from the mean to keep, from 0 to 1.

    Measured departures are regressed on predicted ones. Where groups share nothing, the slope is
    within a standard error of zero, and none is kept.
    """
    if not (spread := float(predicted @ predicted)):
        return 1.0
    slope = predicted @ measured / spread
    by_group = np.bincount(groups, predicted * (measured - slope * predicted))
    return float(np.clip((slope - np.linalg.norm(by_group) / spread) / _TRUSTED_SLOPE, 0, 1))


def _normalised(weights: Floats, least: float) -> Floats:
    kept = np.where(weights < min(least * weights.sum(), weights.max()), 0.0, weights)
    return kept / kept.sum()
