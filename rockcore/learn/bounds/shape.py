"""The shape of a distribution of errors: a smooth quantile function that rises strictly."""

from dataclasses import dataclass

import numpy as np
import scipy  # which loads `special` only when it is used

from rockcore.common.arrays import Floats, thinning
from rockcore.common.packing import stored

_LOG_ODDS = 0.75 * np.sinh(np.linspace(-4.6, 4.6, 93))  # of the levels that a shape is kept at
_MOST_SCORES = 2_000
_BANDWIDTH = 0.5  # in normal scores, for 100 errors
_SCORES_BEYOND = 2  # the tail is taken as exponential from where this many are left
_TAIL_SHARE = 0.1  # the errors in this share of each tail say how slowly it falls
_PRIOR_SCORES = 10  # they count against this many of a bell curve's
_BELL_EXCESS = 0.6  # how far that curve's tenth lies beyond its start, over its mean deviation
_LEAST_SLOPE = 0.02  # of the mean deviation, for each unit of log-odds
_LEAST_DEGREES = 4.0  # with fewer, Student's tail is of no use on a logarithmic scale


@stored
@dataclass(frozen=True)
class Shape:
    """The `scores` that errors stay under at some levels, which are given as `log_odds`."""

    log_odds: Floats
    scores: Floats

    @classmethod
    def fit(cls, scores: Floats, independent_rows: float) -> "Shape":
        """Smooth the quantiles of held-out errors, and go on past the last with exponential tails.

        As with Student's t, a spread that is taken from few `independent_rows` is widened.
        """
        ranked, count = np.sort(scores), len(scores)
        deviation = float(np.abs(ranked - ranked[count // 2]).mean()) or 1e-12
        edge = np.log(max(count / _SCORES_BEYOND, 10.0))
        inner = _LOG_ODDS.clip(-edge, edge)
        smooth = _smoothed(ranked, scipy.special.ndtri(scipy.special.expit(inner)))
        low, high = (_excess(side, deviation) for side in (-ranked[::-1], ranked))
        smooth += (_LOG_ODDS - inner) * np.where(_LOG_ODDS < 0, low, high)
        # An error that was seen is never smoothed away, however far out it lies.
        past = np.abs(_LOG_ODDS) - np.log(count)
        least = np.where(np.log(count) < _LOG_ODDS, ranked[-1] + past * high, -np.inf)
        most = np.where(np.log(count) < -_LOG_ODDS, ranked[0] - past * low, np.inf)
        smooth = smooth.clip(least, most)
        steps = np.maximum(np.diff(smooth), _LEAST_SLOPE * deviation * np.diff(_LOG_ODDS))
        rising, middle = np.append(0.0, steps.cumsum()), len(smooth) // 2
        widened = (rising - rising[middle]) * (1 + 1 / independent_rows)
        return cls(_LOG_ODDS, smooth[middle] + widened)

    @classmethod
    def students(cls, degrees: float, far_stretch: float = 1.0) -> "Shape":
        """Return the shape of normal errors over an estimate of their standard deviation.

        From the 5% tails to the 1% tails, it is stretched by up to `far_stretch`.
        """
        tails = scipy.special.expit(-np.abs(_LOG_ODDS))
        reach = -scipy.special.stdtrit(max(degrees, _LEAST_DEGREES), tails)
        reach *= np.interp(tails, [0.01, 0.05], [far_stretch, 1.0])
        return cls(_LOG_ODDS, np.sign(_LOG_ODDS) * reach)

    @property
    def median(self) -> float:
        """The score at the level 0.5."""
        return float(np.interp(0.0, self.log_odds, self.scores))

    def at(self, levels: Floats) -> Floats:
        """Return the score at each level."""
        return np.interp(np.log(levels / (1 - levels)), self.log_odds, self.scores)


def _smoothed(ranked: Floats, at: Floats) -> Floats:
    """Fit a line to the normal probability plot around each normal score `at`, and read it."""
    count, kept = len(ranked), thinning(len(ranked), _MOST_SCORES)
    offsets = scipy.special.ndtri(np.arange(1, count + 1) / (count + 1))[kept] - at[:, None]
    weights = np.exp(-0.5 * (offsets / (_BANDWIDTH * (100 / count) ** 0.25)) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    centre = (weights * offsets).sum(axis=1)
    offsets -= centre[:, None]
    slope = (weights * offsets) @ ranked[kept] / ((weights * offsets**2).sum(axis=1) + 1e-300)
    return weights @ ranked[kept] - slope * centre


def _excess(ranked: Floats, deviation: float) -> float:
    """Return how far the highest scores lie beyond the start of their tail, on average."""
    tail = ranked[-2 - int(_TAIL_SHARE * len(ranked)) :]
    total = (tail - tail[0]).sum() + _PRIOR_SCORES * _BELL_EXCESS * deviation
    return float(total / (len(tail) - 1 + _PRIOR_SCORES))
