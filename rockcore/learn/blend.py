"""Blend weights from out-of-fold predictions."""

import numpy as np

from rockcore.arrays import Floats

_SHARPNESS = 6.0
_LEAST_WEIGHT = 0.02  # a lighter member costs more to predict with than it adds


def blend_weights(out_of_fold: Floats, y: Floats) -> Floats:
    """Soft weights for members × rows: on small tables they beat fitted ones."""
    errors = np.mean((out_of_fold - y) ** 2, axis=1) + 1e-300
    weights = (errors / errors.min()) ** -_SHARPNESS
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0.0
    return weights / weights.sum()
