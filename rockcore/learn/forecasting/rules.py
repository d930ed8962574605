"""When a forecaster follows an engineer's rule in place of its candidates."""

from collections.abc import Mapping

import numpy as np

from rockcore.common.arrays import Floats, Mask
from rockcore.learn.forecasting.base import MOVING_AVERAGE, PREVIOUS, RULE_LABELS
from rockcore.learn.forecasting.timeline import (
    Observations,
    discounted_sums,
    moving_averages,
    one_round_later,
)

CANDIDATES, INPUTS, MEAN = "candidates", "inputs", "mean"
_SMOOTHINGS = np.array([0.8, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05])
_TIE, _WORSE, _FAR_WORSE = 1.02, 1.05, 1.08  # as ratios of RMSE
_MEMORY_ROUNDS, _PRIOR_ROUNDS, _CLEARLY_BETTER = 25, 4, 0.9


def tuned_smoothing(observed: Observations) -> float:
    """Return the weight of the newest round in the moving average that errs least."""
    rounds, y = observed.round_means(observed.y)
    sequence = observed.timeline.sequence[rounds]
    averages = one_round_later(moving_averages(y, sequence, _SMOOTHINGS), sequence, y.mean())
    return float(_SMOOTHINGS[np.square(averages - y[:, None]).sum(axis=0).argmin()])


def by_rules(observed: Observations, smoothing: float, mean: float) -> dict[str, Floats]:
    """Return what each rule forecasts after each measured round, and last for `NO_RECORD`."""
    rounds, y = observed.round_means(observed.y)
    average = moving_averages(y, observed.timeline.sequence[rounds], np.array([smoothing]))[:, 0]
    return {PREVIOUS: np.append(y, mean), MOVING_AVERAGE: np.append(average, mean)}


def preferred(behind: Mapping[str, Floats]) -> str:
    """Name the rule that the candidates do not beat, or return "".

    `behind` has each round's summed squared errors: of each rule, of the `CANDIDATES`, of the
    model's `INPUTS` alone and of the `MEAN`. No scored round is among them, so the choice does
    not flatter the score.
    """
    errors = {name: np.sqrt(losses.sum()) for name, losses in behind.items()}
    rule = min(RULE_LABELS, key=errors.__getitem__)
    # A tie goes to the rule unless the inputs have skill, which the candidates will come to use.
    has_skill = _WORSE * errors[INPUTS] < errors[MEAN]
    is_beaten = errors[CANDIDATES] <= errors[rule] * (_TIE if has_skill else 1 / _TIE)
    return "" if is_beaten or errors[rule] >= errors[MEAN] else rule


def upheld(rule: str, ahead: Mapping[str, Floats]) -> str:
    """Return the preferred rule, or "" for none, unless the scored rounds show it clearly worse.

    Then it is the first of the candidates, the moving average and the previous round that is not.
    """
    in_turn = (rule or CANDIDATES, CANDIDATES, MOVING_AVERAGE, PREVIOUS)
    choice = next(
        name
        for name in in_turn
        if not any(_is_clearly_worse(ahead[name], ahead[rival]) for rival in in_turn)
    )
    return "" if choice == CANDIDATES else choice


def is_overtaken(observed: Observations, by_rule: Floats, by_candidates: Floats) -> Mask:
    """Return, after each measured round, whether the candidates have clearly beaten the rule.

    Only rounds that are new since training count, as a model does too well on its own.
    """
    losses = np.square(np.column_stack([by_rule, by_candidates]) - observed.y[:, None])
    rounds, losses = observed.round_means(losses)
    sequence, is_new = observed.timeline.sequence[rounds], observed.new_shares
    of_rule, of_candidates = discounted_sums(
        losses * is_new[:, None], sequence, 1 - 1 / _MEMORY_ROUNDS
    ).T
    usual = moving_averages(losses[:, 0], sequence, np.array([1 / _MEMORY_ROUNDS]))[:, 0]
    doubt = _PRIOR_ROUNDS * usual
    return of_candidates + doubt < _CLEARLY_BETTER**2 * (of_rule + doubt)


def _is_clearly_worse(losses: Floats, rival_losses: Floats) -> bool:
    """Return whether the RMSE is far higher, or somewhat higher and by two standard errors."""
    total, rival = losses.sum(), rival_losses.sum()
    is_beyond_noise = total - rival > 2 * np.linalg.norm(losses - rival_losses)
    return bool(total > (_WORSE if is_beyond_noise else _FAR_WORSE) ** 2 * rival)
