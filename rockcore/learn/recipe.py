"""The recipe in three steps: `prepare` rows, `fit_family` on them, `assemble` the members.

`fit_recipe` runs the last two in turn, for the estimators. A study runs `fit_family` on its
workers, and scores each split with `blend_and_calibrate`, the part of `assemble` that needs only
predictions. scikit-learn and Optuna are imported on first use, since they are slow to load.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import meaning
from rockcore.columns.quantities import QUANTITIES, Quantity
from rockcore.common.arrays import Floats, Ints
from rockcore.common.errors import BadInput, RockcoreError, unknown
from rockcore.drilling.indices import DrillIndices
from rockcore.learn import correlations
from rockcore.learn.blend import law_weights
from rockcore.learn.bounds.base import Bounds
from rockcore.learn.censored import impute_censored
from rockcore.learn.domain import Domain
from rockcore.learn.features import Features, TrainingRows, read_values, value_names
from rockcore.learn.inputs import Inputs
from rockcore.learn.knowledge import followed_law, with_signs
from rockcore.learn.laws import Laws, Readings, impute_limits
from rockcore.learn.model import Member, Model
from rockcore.learn.problem import REGRESSION, Problem, Regression, weighted_sum
from rockcore.learn.settings import Recipe
from rockcore.learn.signs import known_signs
from rockcore.learn.target import LogScale, Scale, TargetScale
from rockcore.models import CORRELATIONS, LAWS, RULES
from rockcore.models.folds import deal_folds, number_groups, stratified_folds
from rockcore.models.predictors.formulas import Ceiling

if TYPE_CHECKING:
    from rockcore.learn.footings import Footing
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
    laws: Laws = field(default_factory=Laws)

    @property
    def highest_possible(self) -> float:
        limits = QUANTITIES.get(meaning(self.target).quantity, Quantity()).limits
        return limits[1] if limits and limits[1] == self.y.max() else np.inf

    @cached_property
    def readings(self) -> Readings:
        """The rows as their `laws` see them."""
        numbers = self.values[:, list(map(self.features.names.index, self.laws.inputs))]
        return Readings.of(self.laws.inputs, numbers, self.y, self.groups, self.target)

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
    """Encode the inputs, deal the inner folds, and settle the signs and the law to keep to.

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
        The target's name, which says which correlations, laws and known signs apply.
    """
    inputs = Inputs.of(frame)
    indices = None if drilling is None else DrillIndices.fit(drilling)
    values = read_values(frame if drilling is None else drilling, inputs, indices)
    groups = number_groups(groups)
    rng = np.random.default_rng(seed)
    if (strata := problem.strata(y)) is None:
        folds = deal_folds(groups, recipe.inner_folds, rng)
    else:
        folds = stratified_folds(groups, strata, recipe.inner_folds, rng)
    is_number, names = isinstance(problem, Regression), value_names(inputs, indices)
    laws = Laws.of(target, inputs.numeric, recipe.meanings) if is_number else Laws()
    laws = laws.allowed_by(values, names)
    values = laws.without_zeros(values, names)
    features = Features.fit(inputs, indices, values, recipe, laws.inputs, laws.redundant)
    x = features.encoder.encode(values)
    if censored is not None and laws.inputs:
        y = impute_limits(x, y, censored, seed, target)
    elif censored is not None:
        y = impute_censored(x, y, censored, seed)
    training = Training(features, values, x, y, groups, seed % 2**30, folds, problem, target)
    if is_number and (signs := known_signs(target, inputs.numeric, recipe)):
        features = with_signs(training, signs, laws, recipe)
        x = features.encoder.encode(values)
    training = replace(training, features=features, x=x, laws=laws.among(features.measured_names))
    law = followed_law(features, training.readings, training.laws, recipe.effects)
    return replace(training, features=replace(features, law=law))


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

    if name in LAWS:
        return [_fit_law(name, training) for training in trainings]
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
        (at, variant, _plan_job(name, training, recipe, settings, variant, number))
        for at, training in enumerate(trainings)
        for number, variant in enumerate(variants)
        if not variant.sees_gaps or _flagged_gaps(training) >= _LEAST_GAPS_SEEN
        if not (variant.is_spare and training.features.directions)
    ]
    jobs = [plan.job for *_, plan in planned]
    searches = search(family, jobs, space, trials, recipe.sampler or family.sampler)
    by_training: list[list[tuple[Scale, Search, dict[str, Any]]]] = [[] for _ in trainings]
    for (at, variant, plan), found in zip(planned, searches, strict=True):
        by_training[at].append((plan.scale, plan.restore(found), _label(variant)))
    return [_as_member(name, *pair) for pair in zip(trainings, by_training, strict=True)]


def _fit_law(name: str, training: Training) -> Fitted:
    """Fit one form of the law on all rows, and without each inner fold. Nothing is searched."""
    readings, features, laws = training.readings, training.features, training.laws
    if not laws.inputs or not readings.are_enough:
        raise RockcoreError("too few rows have a reading, and inputs that are positive and vary")
    if features.law and features.law.name == name:
        laws = laws.among(features.law.inputs)
    (form,), logs = (form for form in laws.forms if form.name == name), np.empty(len(training.y))
    for fold in np.unique(training.folds):
        rows = training.folds == fold
        logs[rows] = features.log_law(readings.fit(form, ~rows)).predict(training.x[rows])
    law = readings.fit(form)
    scale = LogScale(law.in_decibels, 0.0 if law.in_decibels else law.scatter**2)
    member = Member(name, [features.log_law(law)], [scale], np.ones(1))
    error = REGRESSION.error(REGRESSION.loss(training.y, scale.undo(logs)))
    powers = zip(law.inputs, law.exponents.tolist(), strict=True)
    details = {f"power of {column}": power for column, power in powers}
    return Fitted(member, scale.undo(logs), [{"settings": {}, "rmse": error}], details)


class _Plan(NamedTuple):
    """A job, the scale of the whole target, and the footings that were taken out of it in turn."""

    job: Job
    scale: Scale
    footings: Sequence[Footing] = ()

    def restore(self, found: Search) -> Search:
        for footing in reversed(self.footings):
            found = footing.restore(found)
        return found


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
) -> _Plan:
    """Plan the job for a family's numbered variant."""
    from rockcore.learn.footings import on_law, on_trend
    from rockcore.models.family import Job
    from rockcore.models.regressors.equation import FormulaFamily

    family, features = training.problem.find_family(name), training.features
    law, directions = features.law if name != "mean" else None, features.x_directions
    scale = training.problem.target_scale(training.y, variant.power)
    scale = LogScale(law.in_decibels) if law else scale
    job = Job(
        training.x,
        scale.apply(training.y),
        training.groups,
        training.folds,
        {**settings, **variant.settings},
        training.seed + 100 * number,
        gap_flags=features.encoder.gap_flags if variant.sees_gaps else None,
        directions=directions if directions.any() else None,
    )
    if issubclass(family, FormulaFamily):
        return _in_own_units(name, job, training, recipe)
    footings = []
    if law:
        job, footing = on_law(job, features.log_law(law), training.readings.usable)
        footings.append(footing)
    if directions.any() and not family.obeys_signs:
        job, footing = on_trend(job)
        footings.append(footing)
    return _Plan(job, scale, footings)


def _label(variant: Variant) -> dict[str, Any]:
    """Return a variant as the settings that are listed with its trials."""
    label = dict(variant.settings)
    if variant.power != 1:
        label["target_power"] = variant.power
    if variant.sees_gaps:
        label["sees_gaps"] = True
    return label


def _in_own_units(name: str, job: Job, training: Training, recipe: Recipe) -> _Plan:
    """Plan a job with what is needed to fit a formula in the columns' units."""
    features, scale = training.features, TargetScale.fit(training.y)
    if name in CORRELATIONS:  # it is scored as it is used, with no bounds on what it predicts
        scale = replace(scale, lowest=-np.inf, highest=np.inf)
        job = replace(
            job, settings=correlations.settings_of(name, recipe, features, training.target)
        )
    units = correlations.units_of(features, scale.scaler)
    measured = training.values[:, features.encoder.measured]
    return _Plan(replace(job, y=scale.apply(training.y), units=units, measured=measured), scale)


def _as_member(
    name: str, training: Training, searches: list[tuple[Scale, Search, dict[str, Any]]]
) -> Fitted:
    """Blend the best trials of each variant, which is steadier than taking the single best."""
    problem, y = training.problem, training.y
    is_on_law = isinstance(searches[0][0], LogScale)
    rows = training.readings.usable if is_on_law else slice(None)
    best = [
        (scale.tuned(fit.out_of_fold[rows], y[rows]), variant | settings, fit)
        for scale, found, variant in searches
        for _, settings, fit in found.best
    ]
    if not best:
        raise RockcoreError("no trial gave finite predictions")
    out_of_fold = np.array([scale.undo(fit.out_of_fold) for scale, _, fit in best])
    compared = (
        training.readings.in_logs(out_of_fold) if is_on_law else (out_of_fold, y, training.groups)
    )
    shares = problem.blend_weights(*compared)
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


def _weights(training: Training, families: Sequence[str], out_of_fold: Floats) -> Floats:
    """Return each family's share of the blend. A law that is not followed has none."""
    if (law := training.features.law) and law.name in families:
        return law_weights(families, law.name, *training.readings.in_logs(out_of_fold))
    weights = np.zeros(len(families))
    kept = [at for at, name in enumerate(families) if name not in LAWS]
    families, y, groups = [families[at] for at in kept], training.y, training.groups
    favoured = correlations.favoured(families, out_of_fold[kept], y, groups)
    weights[kept] = training.problem.family_weights(families, favoured, y, groups)
    return weights


def blend_and_calibrate(
    training: Training, families: Sequence[str], out_of_fold: Floats, masked: Floats | None
) -> tuple[Floats, Bounds]:
    """Return the members' weights and the blend's bounds, from predictions as members × rows.

    `masked` is for `training.masked_copies.x`. Bounds fitted without it make no allowance for gaps.
    """
    weights = _weights(training, families, out_of_fold)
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
    if failed and set(fitted) <= {"mean", *RULES}:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in failed.items())
        raise BadInput(f"No family could be fitted. {reasons}")
    members = [fit.member for fit in fitted.values()]
    out_of_fold = np.array([fit.out_of_fold for fit in fitted.values()])
    return assemble(training, members, out_of_fold), fitted, failed
