"""How the readings of a log respond to depth and to the driller's settings.

Rigs and settings change a reading by a factor, so everything here is a logarithm, and the slope
on a setting is the exponent of a power law.
"""

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.drilling import columns
from rockcore.drilling.clean import HAMMER_ON_BAR
from rockcore.drilling.log_arrays import by_group, run_means, starts

Readings = dict[str, Floats]

# The columns of `log_controls`. Thrust stands in for feed pressure in a log that lacks it.
CONTROLS = ("depth", "percussion", "feed", "speed", "flow")
# The slopes of the rate and of the flush pressure on each, until the logs show otherwise.
_PERCUSSIVE = np.array([[0.0, 0.8, 0.4, 0.1, 0.0], [0.0, 0.0, 0.0, 0.0, 1.3]])
_ROTARY = np.array([[0.0, 0.8, 0.7, 0.6, 0.0], [0.0, 0.0, 0.0, 0.0, 1.3]])
_PRIOR_SD = np.array([[0.05, 0.4, 0.4, 0.4, 0.0], [0.05, 0.0, 0.0, 0.0, 0.7]])
# More power never slows a bit, and a longer rod never speeds it: such a slope is the rock's doing.
_LOWEST = np.array([[-0.2, 0.0, 0.0, 0.0, 0.0], [-0.2, 0.0, 0.0, 0.0, 0.0]])
_HIGHEST = np.array([[0.0, 2.5, 2.5, 2.5, 0.0], [0.2, 0.0, 0.0, 0.0, 2.5]])
# Along fewer holes than this, a trend with depth may be their geology, and is left in the indices.
FEWEST_HOLES = 5
_BLOCK_M = 0.3
# A smaller change in a setting may be the gauge's noise, which would flatten the slope.
_LEAST_CHANGE = 0.1
_LEAST_SCATTER = 0.03
_TUKEY = 4.685
_ITERATIONS = 4


def positive(values: Floats) -> Floats:
    """Return the values with NaN for those that are not above zero."""
    return np.where(values > 0, values, np.nan)


def mean_of_known(one: Floats, other: Floats) -> Floats:
    """Return the mean of two values, or the one that is known."""
    return (np.fmin(one, other) + np.fmax(one, other)) / 2


def raw_controls(readings: Readings) -> Floats:
    """Return rows × `CONTROLS` in their own units, with an idle hammer at one fixed pressure."""
    feed = readings[columns.FEED]
    return np.column_stack(
        [
            readings[columns.LOG_DEPTH],
            np.maximum(readings[columns.PERCUSSION], HAMMER_ON_BAR),
            np.where(np.isnan(feed), readings[columns.THRUST], feed),
            readings[columns.SPEED],
            readings[columns.FLOW],
        ]
    )


def log_controls(raw: Floats, usual: Floats) -> Floats:
    """Return the depth less its usual value, and the log of each setting over its usual one.

    `usual` has a value for each control, or a row of them for each row. A gap counts as usual.
    """
    controls = np.log(np.clip(raw / positive(usual), 0.1, 10))
    controls[:, 0] = raw[:, 0] - usual[..., 0]
    return np.nan_to_num(controls, copy=False)


def fit_slopes(
    signals: Floats, controls: Floats, usual: Floats, hole: Ints, peers: Ints, stage: Ints
) -> Floats:
    """Fit one rig's slopes, to differences between places that are likely to share their rock.

    Those are neighbouring lengths of a hole, and neighbouring holes. The fit is a ridge regression
    about the usual slopes, with Tukey's weights to ignore pairs that straddle a change of rock.

    Parameters
    ----------
    signals
        Rows × (log rate, log flush pressure), with each hole's rows together and by depth.
    controls, usual
        As `log_controls` gives and takes them.
    hole
        Each row's hole.
    peers
        The same for holes of one round, boom and bit, which may be compared.
    stage
        Each row's place in time, counted from 0.

    Returns
    -------
    Floats
        Stages × signals × controls. A stage's slopes rest on it and on earlier stages alone.
    """
    firsts = starts(hole)
    blocks = firsts | starts(np.floor((controls[:, 0] + usual[0]) / _BLOCK_M + 1e-6))
    values = [*signals.T, *controls.T]
    along, along_rows = _differences(values, blocks, hole)
    across, across_rows = _differences(values, firsts, peers)
    pairs, pair_stage = np.vstack([along, across]), stage[np.r_[along_rows, across_rows]]
    kind = 2 * pair_stage + (np.arange(len(pairs)) >= len(along))

    stages = stage.max() + 1
    priors = _PERCUSSIVE if usual[1] > HAMMER_ON_BAR else _ROTARY
    slopes = np.zeros((stages, *priors.shape))
    for signal, prior_sd in enumerate(_PRIOR_SD):
        used, known = np.flatnonzero(prior_sd), np.isfinite(pairs[:, signal])
        slopes[:, signal, used] = _robust_ridge(
            pairs[known, signal],
            pairs[known][:, signals.shape[1] + used],
            kind[known],
            priors[signal, used],
            prior_sd[used],
            (_LOWEST[signal, used], _HIGHEST[signal, used]),
            stages,
        )
    return slopes


def slope_errors(slopes: Floats) -> tuple[Floats, Floats]:
    """Return how much flatter, and how much steeper, fitted slopes might really be.

    A change of rock that meets a change of setting can flatten a fit, so a steep slope is never
    ruled out.
    """
    steepest = np.maximum(slopes + _PRIOR_SD / 2, _PERCUSSIVE + _PRIOR_SD)
    return np.minimum(slopes, _PRIOR_SD / 2), steepest - slopes


def _differences(values: list[Floats], begins: Mask, group: Ints) -> tuple[Floats, Ints]:
    """Return the differences between the means of successive runs of rows in a group.

    A run starts where `begins` is true. Also return the first row of each later run.
    """
    firsts = np.flatnonzero(begins)
    means = run_means(values, firsts)
    order = np.argsort(group[firsts], kind="stable")
    later = np.flatnonzero(~starts(group[firsts][order]))
    return means[order[later]] - means[order[later - 1]], firsts[order[later]]


def _robust_ridge(
    y: Floats,
    x: Floats,
    kind: Ints,
    prior: Floats,
    prior_sd: Floats,
    bounds: tuple[Floats, Floats],
    stages: int,
) -> Floats:
    """Return stages × slopes of `y` on `x`. Each stage is fitted on its pairs and all before them.

    `kind` is twice a pair's stage, plus 1 if the pair is across holes and not along one. Pairs of
    one kind share an estimate of scatter.
    """
    stage = kind // 2
    changed = np.where(np.abs(x) > _LEAST_CHANGE, x, 0)
    # A change of setting may miss the expected response by as much as its slope is in doubt.
    slack = 0.5 * np.abs(changed[:, 1:]) @ prior_sd[1:]
    expected = changed[:, 1:] @ prior[1:]
    slopes = np.tile(prior, (stages, 1))

    def totals(terms: Floats) -> Floats:
        return np.cumsum(np.bincount(stage, terms, stages))

    for _ in range(_ITERATIONS):
        residual = y - (x * slopes[stage]).sum(axis=1)
        scatter = np.maximum(1.4826 * by_group(np.abs(residual), kind, "median"), _LEAST_SCATTER)
        weight = np.maximum(1 - (residual / (_TUKEY * np.hypot(scatter, slack))) ** 2, 0) ** 2
        # Where the reading moves against the setting, the rig was answering the rock.
        weight[y * np.sign(expected) < -2 * scatter] = 0
        weighted = changed.T * weight / scatter**2
        target = residual + (changed * slopes[stage]).sum(axis=1)
        gram = np.array([[totals(one * other) for other in changed.T] for one in weighted]).T
        moments = np.array([totals(term * target) for term in weighted]).T + prior / prior_sd**2
        solved = np.linalg.solve(gram + np.diag(prior_sd**-2), moments[..., None])[..., 0]
        slopes = solved.clip(*bounds)
    return slopes
