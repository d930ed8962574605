"""The additive part of a Gaussian process: a line, and a broken line for each input.

Rock laws are mostly additive once the inputs are straightened. The line carries a prediction
beyond the training rows, and the broken lines follow steps as trees do.
"""

from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Floats
from rockcore.models.predictors import Linear, Predictor, WithTrend

_MOST_RAMPS, _RAMPS_AN_INPUT = 400, (2, 12)
_MOST_ROWS = 2_000


@dataclass(frozen=True)
class Trend:
    """The inputs and their ramps as two sets of features, each centred and of total variance 1.

    Attributes
    ----------
    knots
        Inputs × quantiles. A ramp rises from 0 to 1 between two neighbours.
    """

    knots: Floats
    centres: list[Floats]
    spreads: list[float]

    @classmethod
    def fit(cls, x: Floats) -> "Trend":
        x = x[:: -(-len(x) // _MOST_ROWS)]
        count = np.clip(_MOST_RAMPS // x.shape[1], *_RAMPS_AN_INPUT)
        knots = np.quantile(x, np.linspace(0, 1, count + 1), axis=0).T.copy()
        sets = x, _ramps(x, knots)
        return cls(
            knots,
            [features.mean(axis=0) for features in sets],
            [features.var(axis=0).sum() ** 0.5 or 1.0 for features in sets],
        )

    def features(self, x: Floats) -> list[Floats]:
        sets = zip((x, _ramps(x, self.knots)), self.centres, self.spreads, strict=True)
        return [(features - centre) / spread for features, centre, spread in sets]

    def added_to(self, rest: Predictor, weights: Floats) -> WithTrend:
        """Return `rest` plus this trend. `weights` are those of both sets of features, in turn."""
        slopes, rises = (
            part / spread
            for part, spread in zip(np.split(weights, [len(self.knots)]), self.spreads, strict=True)
        )
        line = Linear(slopes, -float(slopes @ self.centres[0] + rises @ self.centres[1]))
        heights = np.pad(rises.reshape(len(self.knots), -1).cumsum(axis=1), ((0, 0), (1, 0)))
        return WithTrend(rest, line, self.knots, heights)


def _ramps(x: Floats, knots: Floats) -> Floats:
    widths = np.diff(knots)
    ramps = (x[:, :, None] - knots[:, :-1]) / np.where(widths > 0, widths, np.inf)
    return ramps.clip(0, 1).reshape(len(x), -1)
