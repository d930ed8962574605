"""An ordered study's scores ahead of the face, where each row knows only the rounds before it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rockcore.analysis import comparison
from rockcore.analysis.repeats import BLEND, CONFIDENCE, HeldOut, Scored
from rockcore.common.arrays import Floats
from rockcore.learn.forecasting.base import AGES, Backtest, BaseForecaster
from rockcore.learn.forecasting.timeline import Observations
from rockcore.study.known_rounds import PastRounds
from rockcore.study.snapshot import Snapshot
from rockcore.study.summary import Results

_BLOCKS = 20
_MOST_ROWS_BY_AGE = 100_000


@dataclass(frozen=True)
class Ahead:
    """The splits as the version would have forecast them, its forecaster, and what they show."""

    splits: list[Scored]
    past: PastRounds
    results: Results


def forecast_ahead(snapshot: Snapshot, splits: list[Scored]) -> Ahead:
    """Forecast the splits ahead of the face in turn, and then fit the version's forecaster.

    Each learns from the errors of those before it, as the version does from them all.
    """
    ahead = sorted(
        (split for split in splits if split.kind == "ahead"), key=lambda scored: scored.number
    )
    others = [split for split in splits if split.kind not in ("ahead", "final")]
    (on_all_rows,) = (split.from_inputs for split in splits if split.kind == "final")
    assert on_all_rows
    final, fit = on_all_rows.as_observations(snapshot), snapshot.problem.fit_forecaster

    def backtests_with(rule: str) -> list[Backtest[BaseForecaster]]:
        backtests: list[Backtest[BaseForecaster]] = []
        for split in ahead:
            observed, held_out = _observed(snapshot, split), np.zeros(len(final.y), np.bool_)
            held_out[split.held_out.rows] = True
            fitted = fit(observed.without(held_out), backtests, rule)
            # A rule is scored as itself, and gives way only to what new rounds show later.
            backtests.append((fitted, observed._replace(is_new=held_out & (not rule)), held_out))
        return backtests

    forecaster = fit(final, backtests := backtests_with(""))
    if rule := forecaster.rule:  # the version is that rule, so that is what is scored
        backtests, others = backtests_with(rule), [_by_rule(split, rule) for split in others]
    ahead = [
        replace(
            split,
            from_inputs=None,
            held_out=split.held_out.with_forecast(fitted.forecast(observed, CONFIDENCE)),
        )
        for split, (fitted, observed, _) in zip(ahead, backtests, strict=True)
    ]
    summary: dict[str, object] = {"rule": rule}
    tables = {}
    if ahead:
        by_age = _scores_by_age(snapshot, backtests)
        tables["ahead_by_age"], summary["ahead_by_age"] = by_age, by_age.to_dict("records")
    past = PastRounds.of(snapshot, forecaster, final, on_all_rows.free_inputs)
    return Ahead([*others, *ahead], past, Results(summary, tables))


def beats_ahead_p(snapshot: Snapshot, held_out: HeldOut, rival: str) -> float:
    """Return the chance of beating a rival by as much ahead of the face, were they equally good.

    Neighbouring rounds err together, so they are compared in stretches.
    """
    problem, y = snapshot.problem, snapshot.y[held_out.rows]
    rounds = np.unique(snapshot.timeline.round_of_row[held_out.rows], return_inverse=True)[1]
    stretches = rounds * min(_BLOCKS, rounds.max() + 1) // (rounds.max() + 1)
    ours, theirs = (
        np.sqrt(np.bincount(stretches, problem.loss(y, held_out.predicted[name])))
        for name in (BLEND, rival)
    )
    return comparison.paired_p(theirs - ours)


def _observed(snapshot: Snapshot, split: Scored) -> Observations:
    assert split.from_inputs
    return split.from_inputs.as_observations(snapshot)


def _by_rule(split: Scored, rule: str) -> Scored:
    held_out = split.held_out
    shift: Floats = held_out.predicted[rule] - held_out.predicted[BLEND]
    bounds = held_out.bounds + shift[:, None] if shift.ndim == 1 else held_out.bounds
    predicted = held_out.predicted | {BLEND: held_out.predicted[rule]}
    quantiles = None if held_out.quantiles is None else held_out.quantiles + shift[:, None]
    moved = replace(held_out, predicted=predicted, bounds=bounds, quantiles=quantiles)
    return replace(split, held_out=moved)


def _scores_by_age(snapshot: Snapshot, backtests: list[Backtest[BaseForecaster]]) -> pd.DataFrame:
    """Score the same rows ahead again and again, each time knowing less of the latest rounds."""
    problem, table, rows = snapshot.problem, [], snapshot.timeline.thinned(_MOST_ROWS_BY_AGE)
    backtests = [
        (fitted, observed.of_rows(rows), held_out[rows]) for fitted, observed, held_out in backtests
    ]
    y = np.concatenate([snapshot.y[rows][held_out] for *_, held_out in backtests])
    longest = np.bincount(snapshot.timeline.sequence).max()
    for age in (age for age in AGES if age == 1 or age <= longest / 2):
        forecasts = [
            (forecaster.forecast(observed, CONFIDENCE, lag=age), held_out)
            for forecaster, observed, held_out in backtests
        ]
        row: dict[str, float] = {"age_rounds": age}
        for rule in ("", *forecasts[0][0].rules):
            predicted = [
                forecast.rules.get(rule, forecast.predicted)[held_out]
                for forecast, held_out in forecasts
            ]
            name = f"{problem.error_name}_of_{rule}" if rule else problem.error_name
            row[name] = problem.error(problem.loss(y, np.concatenate(predicted)))
        bounds = np.concatenate([forecast.bounds[held_out] for forecast, held_out in forecasts])
        table.append(row | problem.bounds_metrics(y, bounds, CONFIDENCE))
    return pd.DataFrame(table)
