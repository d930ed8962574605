"""What every family must do."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from rockcore.common.packing import pack, unpack
from rockcore.learn.recipe import fit_family, prepare
from rockcore.learn.settings import Recipe
from rockcore.models import FAMILIES, find_family
from rockcore.models.family import Job
from rockcore.simulate import lab

pytestmark = pytest.mark.parametrize("name", FAMILIES)


def job_for(name, rows=90, seed=0):
    rng = np.random.default_rng(seed)
    x, groups = rng.normal(size=(rows, 3)), np.arange(rows) // 3
    y = 0.8 * x[:, 0] - 0.5 * np.tanh(x[:, 1]) + 0.1 * rng.normal(size=rows)
    return Job(x, y, groups, groups % 5, find_family(name)().settings(), seed)


def test_it_passes_scikit_learns_checks(name):
    results = check_estimator(find_family(name)(random_state=0), on_fail=None, on_skip=None)
    assert [
        (each["check_name"], each["exception"]) for each in results if each["status"] == "failed"
    ] == []


def test_alone_it_learns_in_any_units_and_repeats_itself(name):
    job, fresh = job_for(name, 200), job_for(name, 200, seed=1)
    model = find_family(name)(random_state=3).fit(1000 * job.x + 5, 40 * job.y + 100)
    score = model.score(1000 * fresh.x + 5, 40 * fresh.y + 100)
    assert abs(score) < 0.05 if name == "mean" else score > 0.8
    again = clone(model).fit(1000 * job.x + 5, 40 * job.y + 100)
    assert np.array_equal(again.predict(fresh.x), model.predict(fresh.x))


def test_a_job_gives_the_same_in_any_company_and_after_packing(name):
    family, job = find_family(name), job_for(name)
    (alone,) = family.cross_fit([job])
    together = family.cross_fit([job_for(name, 70, 1), job, job_for(name, 90, 2)])[1]
    assert np.array_equal(alone.out_of_fold, together.out_of_fold)
    assert np.array_equal(
        unpack(pack(together.predictor)).predict(job.x), alone.predictor.predict(job.x)
    )


def test_out_of_fold_predictions_cannot_learn_a_groups_own_offset(name):
    job = job_for(name, 150)
    rng = np.random.default_rng(5)
    job = replace(job, x=rng.normal(size=(50, 3))[job.groups], y=rng.normal(size=50)[job.groups])
    (fit,) = find_family(name).cross_fit([job])
    assert np.mean((fit.out_of_fold - job.y) ** 2) > 0.85 * job.y.var()


def test_the_recipe_searches_it_on_rows_with_gaps_and_text(name):
    cores, recipe = lab.cores(60), Recipe(trials={name: 2})
    inputs = cores[["rock_type", "porosity_pct", "is50_mpa"]]
    training = prepare(inputs, cores["ucs_mpa"].to_numpy(), cores["hole"].to_numpy(), recipe, 0)
    (fitted,) = fit_family(name, [training], recipe)
    family = find_family(name)
    variants = [each for each in family.variants if not each.sees_gaps]  # too few gaps for those
    assert len(fitted.trials) == len(variants) * (2 if family.space else 1)
    assert (fitted.member.predict(1e6 * training.x) <= 1.5 * training.y.max()).all()
    assert np.isfinite(fitted.out_of_fold).all()
