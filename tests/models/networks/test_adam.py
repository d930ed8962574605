"""The Adam loop and the four families that it trains."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks import plain_torch
from rockcore.common.errors import BadInput
from rockcore.common.packing import pack
from rockcore.models.family import Job
from rockcore.models.networks.adam import train
from rockcore.models.networks.stack import validation_rows
from rockcore.models.networks.training_state import TrainingState
from rockcore.models.regressors.cnn import CNNRegressor
from rockcore.models.regressors.lstm import LSTMRegressor
from rockcore.models.regressors.mlp import MLPRegressor
from rockcore.models.regressors.transformer import TransformerRegressor

FAMILIES = [MLPRegressor, CNNRegressor, LSTMRegressor, TransformerRegressor]


def make_job(model, rows=100, inputs=3, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, inputs))
    y = 0.7 * x[:, 0] * x[:, -1] + np.sin(x[:, 1]) + noise * rng.normal(size=rows)
    groups = np.arange(rows) // 2
    return Job(x, y, groups, groups % 5, model.settings(), seed)


@pytest.mark.parametrize("batch_size", [128, 20])
def test_the_loop_is_torchs_adamw(batch_size):
    model = MLPRegressor(
        sizes=(7, 5), batch_size=batch_size, epochs=12, weight_decay=0.5, validation_share=0
    )
    job = make_job(model, rows=60)
    other = replace(job, settings={**job.settings, "learning_rate": 1e-3, "weight_decay": 0})
    _, fit = model.fit_jobs([other, job])

    state, module = TrainingState(job), plain_torch.mlp(3, job.settings)
    drawn = model.architecture(job.settings).draw(3, state.rng)
    for parameter, start in zip(module.parameters(), drawn.values(), strict=True):
        parameter.data[:] = torch.tensor(start).view_as(parameter)
    optimiser = torch.optim.AdamW(module.parameters(), model.learning_rate, weight_decay=0.5)
    losses = np.zeros(12)
    for epoch in range(12):
        for batch in torch.tensor(state.batches()).permute(1, 2, 0):
            optimiser.zero_grad()
            loss = torch.nn.functional.mse_loss(module(batch[:, :-1]), batch[:, -1:])
            loss.backward()
            optimiser.step()
            losses[epoch] += loss.item() / state.steps

    assert fit.details["best_epoch"] == 12
    np.testing.assert_allclose(fit.details["loss_curve"], losses, rtol=1e-5)
    expected = module(torch.tensor(job.x).float()).detach()[:, 0]
    np.testing.assert_allclose(fit.predictor.predict(job.x), expected, atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_learns_what_no_line_can(family):
    job, fresh = make_job(family(), rows=400), make_job(family(), rows=3000, seed=1)
    (fit,) = family.fit_jobs([job])
    assert np.mean((fit.predictor.predict(fresh.x) - fresh.y) ** 2) < 0.15  # a line leaves 0.55


@pytest.mark.parametrize("family", FAMILIES)
def test_training_stops_early_and_keeps_the_best_epoch(family):
    job = make_job(family(patience=4, dropout=0.1), noise=2.0)
    (fit,) = family.fit_jobs([job])
    curve, aside = fit.details["validation_curve"], validation_rows(job)
    assert len(curve) == len(fit.details["loss_curve"]) == fit.details["best_epoch"] + 4
    error = np.mean((fit.predictor.predict(job.x[aside]) - job.y[aside]) ** 2)
    assert error == pytest.approx(min(curve), rel=1e-5)


@pytest.mark.parametrize(("groups", "split"), [(5, True), (20, False)])
def test_validation_takes_whole_groups_unless_they_are_few(groups, split):
    job = replace(make_job(MLPRegressor()), groups=np.arange(100) % groups)
    aside = validation_rows(job)
    assert (aside.sum(), np.isin(job.groups[aside], job.groups[~aside]).any()) == (15, split)


def test_validation_rows_are_never_trained_on():
    job = make_job(MLPRegressor(epochs=5, batch_size=32))
    spoiled = replace(job, y=np.where(validation_rows(job), 9.0, job.y))
    clean, other = (fit.details for fit in MLPRegressor.fit_jobs([job, spoiled]))
    assert clean["loss_curve"] == other["loss_curve"]
    assert clean["validation_curve"] != other["validation_curve"]


@pytest.mark.parametrize("rows", [45, 330])
@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (MLPRegressor(), 3),
        (MLPRegressor(sizes=(7, 3), dropout=0.2), 3),
        (CNNRegressor(), 8),
        (CNNRegressor(width=3, dense_width=5), 2),
        (LSTMRegressor(), 4),
        (LSTMRegressor(width=5, dropout=0.2), 3),
        (TransformerRegressor(), 4),
        (TransformerRegressor(width=6, heads=3, layers=2, dropout=0.1), 2),
        (TransformerRegressor(width=6, heads=1, layers=2, dropout=0.1), 16),
    ],
)
def test_a_job_is_the_same_bit_for_bit_in_any_company(model, inputs, rows):
    settings = model.settings() | {"epochs": 5}
    jobs = [
        replace(make_job(model, rows + seed, inputs, seed), settings=settings | {"epochs": epochs})
        for seed, epochs in enumerate([1, 3, 5, 2])
    ]
    jobs[1] = replace(jobs[1], y=1e30 * jobs[1].y)  # overflows
    (alone,), beside = model.fit_jobs(jobs[2:3]), model.fit_jobs(jobs)[2]
    assert alone.details == beside.details
    assert pack(alone.predictor) == pack(beside.predictor)


def test_dropout_drops_its_share_and_keeps_the_mean():
    masks = []

    class Probe:
        def draw(self, inputs, rng):
            return {"level": np.zeros((1, 1))}

        def forward(self, weights, x, drop):
            masks.append(drop(torch.ones(len(x), 1000, x.shape[2])))
            return weights["level"] + x[:, :1]

    model = MLPRegressor(dropout=0.25, epochs=1)
    train(Probe(), [TrainingState(make_job(model, seed=seed)) for seed in range(2)])
    training, validation = masks
    assert (training == 0).float().mean() == pytest.approx(0.25, abs=0.005)
    assert training.mean() == pytest.approx(1, abs=0.01)
    assert not torch.equal(*training)
    assert (validation == 1).all()


def test_long_curves_are_thinned_from_end_to_end():
    state = TrainingState(make_job(MLPRegressor(epochs=1000)))
    for epoch in range(730):
        state.record(epoch, -epoch)
    curve = state.details()["loss_curve"]
    assert (len(curve), curve[0], curve[-1]) == (100, 0, 729)


def test_work_on_a_large_table_is_bounded_and_the_fit_says_so():
    bounded = make_job(MLPRegressor(most_rows_seen=10_000, epochs=4), rows=20_000)
    free = replace(bounded, settings={**bounded.settings, "most_rows_seen": None})
    short, full = (fit.details for fit in MLPRegressor.fit_jobs([bounded, free]))
    assert "3 epochs on 4,096 rows each, drawn afresh from its 17,000" in short["note"]
    assert full["epochs"] == 4
    assert "note" not in full


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MLPRegressor(width=0), "width is 0"),
        (MLPRegressor(sizes="64-32"), "list of whole numbers"),
        (MLPRegressor(sizes=[64, 2.5]), "list of whole numbers"),
        (CNNRegressor(dropout=1.0), "dropout is 1.0"),
        (LSTMRegressor(epochs=None), "epochs is None"),
        (TransformerRegressor(width=10), "multiple of the heads"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(BadInput, match=message):
        model.fit_jobs([make_job(model)])
