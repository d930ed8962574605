"""What the bounds and the forecaster of every kind of target promise, on a simulated drive."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rockcore.common.errors import BadInput
from rockcore.common.packing import pack, unpack
from rockcore.learn.classification import Classification, OrderedClassification
from rockcore.learn.forecasting.base import RULE_LABELS
from rockcore.learn.forecasting.timeline import NO_RECORD, Observations, Timeline
from rockcore.learn.problem import REGRESSION
from rockcore.learn.recipe import fit_recipe, prepare
from rockcore.learn.settings import Recipe

ROUNDS = np.arange(700)
AHEAD = ROUNDS >= 300
PROBLEMS = [REGRESSION, Classification(["a", "b", "c"]), OrderedClassification(["a", "b", "c"])]


@pytest.fixture(scope="module", params=PROBLEMS, ids=lambda problem: type(problem).__name__)
def drive(request):
    problem, rng, recipe = request.param, np.random.default_rng(0), Recipe(families=["linear"])
    inputs = pd.DataFrame(rng.normal(size=(len(ROUNDS), 2)), columns=["p", "q"])
    y = inputs.sum(axis=1).to_numpy() + np.sin(ROUNDS / 9) + rng.normal(0, 0.5, len(ROUNDS))
    y = y if problem is REGRESSION else np.digitize(y, [-0.7, 0.7]).astype(float)
    training = prepare(inputs[~AHEAD], y[~AHEAD], ROUNDS[~AHEAD], recipe, 0, problem=problem)
    model = fit_recipe(training, recipe)[0]
    timeline = Timeline(ROUNDS, np.zeros_like(ROUNDS), np.full(len(ROUNDS), np.nan))
    observed = Observations(timeline, y, *model.predict_with_bounds(inputs))
    forecaster = problem.fit_forecaster(observed.without(AHEAD))
    return SimpleNamespace(
        problem=problem, inputs=inputs, model=model, observed=observed, forecaster=forecaster
    )


@pytest.fixture(params=["model", "forecaster"])
def bounds_at(request, drive):
    """The drive's bounds at a confidence, from what has been stored and loaded again."""
    fitted = unpack(pack(getattr(drive, request.param)))
    if request.param == "model":
        return lambda confidence: fitted.predict_interval(drive.inputs, confidence)
    return lambda confidence: fitted.forecast(drive.observed, confidence).bounds


def test_bounds_hold_as_often_as_asked_and_nest(drive, bounds_at):
    low, high = (drive.problem.covered(drive.observed.y, bounds_at(share)) for share in (0.7, 0.95))
    assert 0.64 < low[AHEAD].mean() < high[AHEAD].mean()
    assert high[AHEAD].mean() > 0.91
    assert high[low].all()


@pytest.mark.parametrize("confidence", [90, 1, 0, -0.9, np.nan, "0.9", None])
def test_a_confidence_that_is_no_share_is_refused(bounds_at, confidence):
    with pytest.raises(BadInput, match="A confidence lies between 0 and 1"):
        bounds_at(confidence)


@pytest.mark.parametrize("lag", [1, 4])
def test_a_forecast_names_its_last_record_and_gives_every_rule(drive, lag):
    forecast = drive.forecaster.forecast(drive.observed, lag=lag)
    assert forecast.last_round.tolist() == [NO_RECORD] * lag + ROUNDS[:-lag].tolist()
    assert forecast.age.tolist() == [np.inf] * lag + [lag] * (len(ROUNDS) - lag)
    assert forecast.rules.keys() == RULE_LABELS.keys()
    assert forecast.predicted.shape == drive.observed.predicted.shape
