"""The recipe in three steps: `prepare` rows, `fit_family` on them, `assemble` the members.

`fit_recipe` runs the last two in turn, for the estimators. A study runs `fit_family` on its
workers, and scores each split with `blend_and_calibrate`, the part of `assemble` that needs only
predictions. scikit-learn and Optuna are imported on first use, since they are slow to load.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints
from rockcore.common.errors import BadInput, RockcoreError, unknown
from rockcore.drilling.indices import DrillIndices
from rockcore.learn import correlations
from rockcore.learn.bounds.base import Bounds
from rockcore.learn.censored import impute_censored
from rockcore.learn.domain import Domain
from rockcore.learn.encoder import Encoder
from rockcore.learn.features import Features, TrainingRows, read_values
from rockcore.learn.inputs import Inputs
from rockcore.learn.model import Member, Model
from rockcore.learn.problem import REGRESSION, Problem, Regression, weighted_sum
from rockcore.learn.settings import Recipe
from rockcore.learn.target import Scale, TargetScale
from rockcore.models import CORRELATIONS
from rockcore.models.folds import deal_folds, number_groups, stratified_folds
from rockcore.models.predictors.formulas import Ceiling

if TYPE_CHECKING:
    from rockcore.learn.search import Search
    from rockcore.models.family import Job, Variant

_LEAST_GAPS_SEEN = 100  # fewer teach a tree too little to repay a second fit
_TRIALS_FACTOR = {"quick": 0.25, "standard": 1.0, "thorough": 2.0}


@dataclass(frozen=True)
class Training(TrainingRows):
    """Training rows with their inner folds, ready for any family. No held-out row is in them."""

    folds: Ints
    problem: Problem
    target: str = ""

    @cached_property
    def ceiling(self) -> Ceiling | None:
        """What holds predictions of UCS down where Is50 is low."""
        if not isinstance(self.problem, Regression):
            return None
        return correlations.fit_ceiling(self.features, self.values, self.x, self.y, self.target)


@dataclass(frozen=True)
class Fitted:
    """A family searched on a `Training`. Predictions and errors are in the target's unit."""

    member: Member
    out_of_fold: Floats
    trials: list[dict[str, Any]]
    details: dict[str, Any]


def prepare(
    frame: pd.DataFrame,
    y: Floats,
    groups: Ints,
    recipe: Recipe,
    seed: int,
    drilling: pd.DataFrame | None = None,
    problem: Problem = REGRESSION,
    censored: Ints | None = None,
    target: str = "",
) -> Training:
    """Encode the inputs and deal the inner folds.

    Parameters
    ----------
    frame, y, groups
        The inputs, the target as `problem.read` gives it, and the rows that stay together.
    recipe, seed
        How to scale and fold, and what decides the draws.
    drilling
        The same rows with what the drilling indices need, if they are to be inputs.
    problem
        The kind of target.
    censored
        -1 where `y` is only a limit that the value is less than, 1 where it is more, and else 0.
    target
        The target's name, which says whether the usual correlations for strength apply.
    """
    inputs = Inputs.of(frame)
    indices = None if drilling is None else DrillIndices.fit(drilling)
    values = read_values(frame if drilling is None else drilling, inputs, indices)
    is_text = [name in inputs.levels for name in inputs.names]
    is_text += [False] * (values.shape[1] - len(is_text))
    encoder = Encoder.fit(values, is_text, recipe.scaler, recipe.straighten)
    groups = number_groups(groups)
    rng = np.random.default_rng(seed)
    if (strata := problem.strata(y)) is None:
        folds = deal_folds(groups, recipe.inner_folds, rng)
    else:
        folds = stratified_folds(groups, strata, recipe.inner_folds, rng)
    features = Features(inputs, indices, encoder)
    x = encoder.encode(values)
    if censored is not None:
        y = impute_censored(x, y, censored, seed)
    return Training(features, values, x, y, groups, seed % 2**30, folds, problem, target)


def family_settings(name: str, recipe: Recipe, problem: Problem = REGRESSION) -> dict[str, Any]:
    """Return a family's defaults, overridden by the settings that the recipe fixes."""
    settings = problem.find_family(name)().settings()
    for setting in recipe.settings.get(name, {}):
        if setting not in settings:
            raise unknown(f"{name} setting", setting, settings)
    return settings | recipe.settings.get(name, {})


def fit_family(name: str, trainings: Sequence[Training], recipe: Recipe) -> list[Fitted]:
    """Search one family on each training set. The sets share batches, and nothing else."""
    from rockcore.learn.search import search

    problem = trainings[0].problem
    family = problem.find_family(name)
    settings, fixed = family_settings(name, recipe, problem), recipe.settings.get(name, {})
    space = {key: span for key, span in family.space.items() if key not in fixed}
    trials = recipe.trials.get(name) or max(1, round(family.trials * _TRIALS_FACTOR[recipe.effort]))
    variants = [*family.variants, *(family.more_variants if recipe.effort == "thorough" else ())]
    variants = [
        replace(variant, settings={k: v for k, v in variant.settings.items() if k not in fixed})
        for variant in variants
    ]
    planned = [
        (at, variant, *_plan_job(name, training, recipe, settings, variant, number))
        for at, training in enumerate(trainings)
        for number, variant in enumerate(variants)
        if not variant.sees_gaps or _flagged_gaps(training) >= _LEAST_GAPS_SEEN
    ]
    jobs = [job for _, _, job, _ in planned]
    searches = search(family, jobs, space, trials, recipe.sampler or family.sampler)
    by_training: list[list[tuple[Scale, Search, dict[str, Any]]]] = [[] for _ in trainings]
    for (at, variant, _, scale), found in zip(planned, searches, strict=True):
        by_training[at].append((scale, found, _label(variant)))
    return [_as_member(name, *pair) for pair in zip(trainings, by_training, strict=True)]


def _flagged_gaps(training: Training) -> int:
    """Count the empty cells in the inputs whose gaps are flagged."""
    return int(np.isnan(training.values[:, training.features.encoder.gappy]).sum())


def _plan_job(
    name: str,
    training: Training,
    recipe: Recipe,
    settings: dict[str, Any],
    variant: Variant,
    number: int,
) -> tuple[Job, Scale]:
    """Return the job for a family's numbered variant, and the scale of its target."""
    from rockcore.models.family import Job
    from rockcore.models.regressors.equation import FormulaFamily

    scale = training.problem.target_scale(training.y, variant.power)
    job = Job(
        training.x,
        scale.apply(training.y),
        training.groups,
        training.folds,
        {**settings, **variant.settings},
        training.seed + 100 * number,
        gap_flags=training.features.encoder.gap_flags if variant.sees_gaps else None,
    )
    if issubclass(training.problem.find_family(name), FormulaFamily):
        return _in_own_units(name, job, training, recipe)
    return job, scale


def _label(variant: Variant) -> dict[str, Any]:
    """Return a variant as the settings that are listed with its trials."""
    label = dict(variant.settings)
    if variant.power != 1:
        label["target_power"] = variant.power
    if variant.sees_gaps:
        label["sees_gaps"] = True
    return label


def _in_own_units(name: str, job: Job, training: Training, recipe: Recipe) -> tuple[Job, Scale]:
    """Return a job with what is needed to fit a formula in the columns' units, and its scale."""
    features, scale = training.features, TargetScale.fit(training.y)
    if name in CORRELATIONS:  # it is scored as it is used, with no bounds on what it predicts
        scale = replace(scale, lowest=-np.inf, highest=np.inf)
        job = replace(
            job, settings=correlations.settings_of(name, recipe, features, training.target)
        )
    units = correlations.units_of(features, scale.scaler)
    return replace(job, units=units, measured=training.values[:, features.encoder.measured]), scale


def _as_member(
    name: str, training: Training, searches: list[tuple[Scale, Search, dict[str, Any]]]
) -> Fitted:
    """Blend the best trials of each variant, which is steadier than taking the single best."""
    problem, y = training.problem, training.y
    best = [
        (scale.tuned(fit.out_of_fold, y), variant | settings, fit)
        for scale, found, variant in searches
        for _, settings, fit in found.best
    ]
    if not best:
        raise RockcoreError("no trial gave finite predictions")
    out_of_fold = np.array([scale.undo(fit.out_of_fold) for scale, _, fit in best])
    shares = problem.blend_weights(out_of_fold, y, training.groups)
    kept = [trial for trial, share in zip(best, shares, strict=True) if share]
    ceiling = None if name == "mean" or name in CORRELATIONS else training.ceiling
    predictors, scales = [fit.predictor for *_, fit in kept], [scale for scale, *_ in kept]
    member = Member(name, predictors, scales, shares[shares > 0], ceiling)
    blended = weighted_sum(shares, out_of_fold)
    if ceiling:
        blended = ceiling.applied(blended, training.x)
    _, settings, fit = best[int(shares.argmax())]
    trials = [
        {
            "settings": variant | tried,
            problem.error_name: problem.error(problem.loss(y, scale.undo(predicted))),
        }
        for scale, found, variant in searches
        for tried, predicted in found.trials
    ]
    return Fitted(member, blended, trials, {**settings, **fit.details})


def blend_and_calibrate(
    training: Training, families: Sequence[str], out_of_fold: Floats, masked: Floats | None
) -> tuple[Floats, Bounds]:
    """Return the members' weights and the blend's bounds, from predictions as members × rows.

    `masked` is for `training.masked_copies.x`. Bounds fitted without it make no allowance for gaps.
    """
    favoured = correlations.favoured(families, out_of_fold, training.y, training.groups)
    weights = training.problem.family_weights(families, favoured, training.y, training.groups)
    blended = weighted_sum(weights, out_of_fold)
    blended_masked = None if masked is None else weighted_sum(weights, masked)
    return weights, training.problem.calibrate(training, blended, blended_masked)


def assemble(training: Training, members: Sequence[Member], out_of_fold: Floats) -> Model:
    """Blend the members into a model, by their out-of-fold predictions."""
    masked = np.array([member.predict(training.masked_copies.x) for member in members])
    families = [member.family for member in members]
    weights, bounds = blend_and_calibrate(training, families, out_of_fold, masked)
    features = training.features
    return Model(
        features,
        [member for member, weight in zip(members, weights, strict=True) if weight],
        weights[weights > 0],
        bounds,
        Domain.fit(training.values, features.inputs, features.encoder, training.groups),
        training.problem,
    )


def fit_recipe(
    training: Training, recipe: Recipe
) -> tuple[Model, dict[str, Fitted], dict[str, str]]:
    """Return the model, each family's fit, and why each family that failed was left out."""
    fitted, failed = {}, {}
    numeric = training.features.inputs.numeric
    for name in correlations.with_correlations(recipe, training.problem, training.target, numeric):
        if name in recipe.settings:  # a mistyped setting is the user's fault, not the family's
            family_settings(name, recipe, training.problem)
        try:
            (fitted[name],) = fit_family(name, [training], recipe)
        except Exception as error:  # one family's fault must not cost the others
            failed[name] = str(error) or type(error).__name__
    if failed and set(fitted) <= {"mean", *CORRELATIONS}:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in failed.items())
        raise BadInput(f"No family could be fitted. {reasons}")
    members = [fit.member for fit in fitted.values()]
    out_of_fold = np.array([fit.out_of_fold for fit in fitted.values()])
    return assemble(training, members, out_of_fold), fitted, failed
