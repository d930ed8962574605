"""Imported by workers before their first step, so that each starts ready to fit."""

import numpy as np

from rockcore.learn import search  # noqa: F401
from rockcore.models.predictors.kernel import kernel_matrix
from rockcore.models.regressors.extra_trees import ExtraTreesRegressor
from rockcore.pipeline.train import finalize, publish  # noqa: F401

# Loads the compiled loops.
kernel_matrix(np.eye(2), np.eye(2), "matern")
ExtraTreesRegressor(trees=2).fit(np.eye(2), np.arange(2)).predict(np.eye(2))
