"""A small network for classes. The inner folds' networks train as one stack of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from optuna.distributions import FloatDistribution

from rockcore.models.family import BaseFamily, Fit, Job, Variant
from rockcore.models.predictors import Dense
from rockcore.models.predictors.probabilities import Softmax, softmax

_BATCH_ROWS = 128
_MEMORY, _SQUARE_MEMORY = 0.9, 0.99  # Adam's two decay rates


@dataclass(eq=False, repr=False)
class MLPClassifier(BaseFamily):
    """One layer of ReLU units, trained by Adam on cross-entropy. It needs no torch.

    Parameters
    ----------
    hidden_units : int
        The layer's width.
    steps, rate : int, float
        The batches on a table of up to 1,000 rows, and the learning rate, which ends at zero.
        A larger table gets up to four times the steps.
    penalty, jitter : float
        The ridge penalty on the weights, and the spread of the noise added to the scaled inputs.
    """

    space: ClassVar = {
        "penalty": FloatDistribution(0.1, 10.0, log=True),
        "jitter": FloatDistribution(0.0, 0.5),
    }
    more_variants = (Variant(settings={"hidden_units": 96, "steps": 300}),)

    hidden_units: int = 48
    steps: int = 100
    rate: float = 0.025
    penalty: float = 1.0
    jitter: float = 0.15

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [Fit.of_folds(job, _train(job)) for job in jobs]


def gradients(
    parameters: list[np.ndarray], x: np.ndarray, y: np.ndarray, penalty: float
) -> list[np.ndarray]:
    """Return the gradients of each network's mean cross-entropy + `penalty` × ½‖weights‖².

    Every array has the networks along its first axis. `parameters` are the hidden layer's weights
    and biases, and then the output layer's.
    """
    first, first_bias, second, second_bias = parameters
    hidden = np.maximum(x @ first + first_bias, 0)
    by_score = (softmax(hidden @ second + second_bias) - y) / x.shape[1]
    by_hidden = by_score @ second.mT * (hidden > 0)
    return [
        x.mT @ by_hidden + penalty * first,
        by_hidden.sum(axis=1, keepdims=True),
        hidden.mT @ by_score + penalty * second,
        by_score.sum(axis=1, keepdims=True),
    ]


def _train(job: Job) -> list[Fit]:
    """Train a network without each inner fold, all in step."""
    rows_of_networks = [np.flatnonzero(~held_out) for held_out in job.held_out()]
    rng, settings = np.random.default_rng(job.seed), job.settings
    x, y = job.x.astype(np.float32), job.y.astype(np.float32)
    count, inputs, units = len(rows_of_networks), x.shape[1], settings["hidden_units"]
    steps = round(settings["steps"] * float(np.clip(len(x) / 1_000, 1, 4)))
    shares = np.array([y[rows].mean(axis=0, keepdims=True) for rows in rows_of_networks])
    start = (
        rng.normal(0, inputs**-0.5, (count, inputs, units)),
        rng.normal(0, 0.3, (count, 1, units)),
        rng.normal(0, 0.1 * units**-0.5, (count, units, y.shape[1])),
        np.log(shares + 0.01),
    )
    parameters = [array.astype(np.float32) for array in start]
    means, squares = ([np.zeros_like(array) for array in parameters] for _ in range(2))
    batches = np.stack([rng.choice(rows, (steps, _BATCH_ROWS)) for rows in rows_of_networks], 1)
    penalty = settings["penalty"] / len(rows_of_networks[0])

    for step, batch in enumerate(batches, 1):
        noise = settings["jitter"] * rng.standard_normal((_BATCH_ROWS, inputs), np.float32)
        slopes = gradients(parameters, x[batch] + noise, y[batch], penalty)
        rate = settings["rate"] * min(1, 2 * (1 - (step - 1) / steps))
        rate *= (1 - _SQUARE_MEMORY**step) ** 0.5 / (1 - _MEMORY**step)
        for values, slope, mean, square in zip(parameters, slopes, means, squares, strict=True):
            mean += (1 - _MEMORY) * (slope - mean)
            square += (1 - _SQUARE_MEMORY) * (slope * slope - square)
            values -= rate * mean / (np.sqrt(square) + 1e-8)

    return [
        Fit(Softmax([Dense([first, second], [first_bias[0], second_bias[0]], "relu")]))
        for first, first_bias, second, second_bias in zip(
            *(array.astype(np.float64) for array in parameters), strict=True
        )
    ]
