"""Cross-validation of the whole recipe: nothing is learned from a split's held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask, thinning
from rockcore.common.frames import is_numeric
from rockcore.common.packing import stored
from rockcore.learn.correlations import with_correlations
from rockcore.learn.model import Member
from rockcore.learn.recipe import Training, fit_family, prepare
from rockcore.learn.settings import Recipe
from rockcore.learn.splits import Split
from rockcore.study.definition import Study
from rockcore.study.probes import Probes
from rockcore.study.snapshot import Snapshot
from rockcore.study.terms.effects import recipe_of

_MOST_TRAINING_ROWS_SCORED = 1_000
_MOST_CELLS_KEPT = 200_000


@dataclass(frozen=True)
class Fold:
    """One split of a snapshot, prepared on its training rows alone."""

    snapshot: Snapshot
    split: Split
    trained: Ints
    held_out: Ints
    training: Training

    @classmethod
    def of(cls, snapshot: Snapshot, split: Split, study: Study) -> "Fold":
        """Prepare a split. Every family asks for the same ones, so small ones are cached."""
        make = _kept_fold if snapshot.rows.size <= _MOST_CELLS_KEPT else _fold
        return make(snapshot, split, recipe_of(study, snapshot.roles).model_dump_json())

    @property
    def scored(self) -> slice:
        """The training rows that training scores are taken on."""
        return thinning(len(self.trained), _MOST_TRAINING_ROWS_SCORED)

    @cached_property
    def held_out_values(self) -> Floats:
        features, rows = self.training.features, self.snapshot.rows.iloc[self.held_out]
        return self.training.laws.without_zeros(features.read(rows), features.names)

    @cached_property
    def held_out_x(self) -> Floats:
        return self.training.features.encoder.encode(self.held_out_values)

    @cached_property
    def held_out_unknown(self) -> Mask:
        return self.training.features.encoder.unknown(self.held_out_values)

    @cached_property
    def probes(self) -> Probes:
        training, collinear = self.training, self.snapshot.roles.collinear
        names, text = training.features.names, list(training.features.inputs.levels)
        return Probes.make(
            self.held_out_values, training.values, names, text, collinear, training.seed
        )


def _fold(snapshot: Snapshot, split: Split, recipe_json: str) -> Fold:
    recipe, roles = Recipe.model_validate_json(recipe_json), snapshot.roles
    trained, held_out = map(np.flatnonzero, snapshot.sides(split, recipe.seed))
    rows = snapshot.rows[list(dict.fromkeys(roles.inputs + roles.index_needs))].iloc[trained]
    groups = np.arange(len(trained)) if split.kind == "row_wise" else snapshot.groups[trained]
    drilling = rows if roles.index_needs else None
    training = prepare(
        rows[roles.inputs],
        snapshot.recorded[trained],
        groups,
        recipe,
        split.seed(recipe.seed),
        drilling,
        snapshot.problem,
        snapshot.censored[trained],
        roles.target,
    )
    return Fold(snapshot, split, trained, held_out, training)


_kept_fold = lru_cache(maxsize=40)(_fold)


@stored
@dataclass(frozen=True)
class Outcome:
    """What is kept of one family's fit on one split.

    Attributes
    ----------
    out_of_fold, trained
        Predictions of the training rows: from the search's inner folds, and by the fitted model.
    held_out, probed
        Predictions of the held-out rows, and of the fold's `probes`.
    masked
        Predictions of training rows with inputs hidden, if any held-out row has a gap.
    trials, details
        The search's trials, and what the family says of its fit.
    member
        The fitted model. Only the final fit keeps it.
    """

    out_of_fold: Floats
    held_out: Floats
    trained: Floats
    probed: Floats
    masked: Floats
    trials: list[dict[str, Any]]
    details: dict[str, Any]
    member: Member | None


def families_of(snapshot: Snapshot, study: Study) -> list[str]:
    """Return a study's families, and then the correlations and laws that its inputs allow."""
    numeric = [name for name in snapshot.roles.inputs if is_numeric(snapshot.rows[name])]
    recipe = recipe_of(study, snapshot.roles)
    return with_correlations(recipe, snapshot.problem, snapshot.roles.target, numeric)


def fit_block(
    snapshot: Snapshot, study: Study, family: str, splits: Sequence[Split]
) -> list[Outcome]:
    """Tune and fit one family on each split, and return its predictions there."""
    return fit_folds([Fold.of(snapshot, split, study) for split in splits], study, family)


def fit_folds(folds: Sequence[Fold], study: Study, family: str) -> list[Outcome]:
    """Return what `fit_block` does, for splits that are prepared already."""
    outcomes = []
    for fold, fitted in zip(
        folds, fit_family(family, [fold.training for fold in folds], study), strict=True
    ):
        has_gaps = fold.held_out_unknown.any()
        masked_x = fold.training.masked_copies.x if has_gaps else fold.held_out_x[:0]
        inputs = [fold.held_out_x, fold.training.x[fold.scored], masked_x]
        if fold.split.kind == "repeat":
            copies = fold.probes.values.reshape(-1, fold.probes.values.shape[2])
            inputs.append(fold.training.features.encoder.encode(copies))
        predicted = fitted.member.predict(np.concatenate(inputs))
        if not np.isfinite(predicted).all():
            raise FloatingPointError("it gave predictions that are not finite")
        ends = np.cumsum([len(x) for x in inputs[:3]])
        held_out, trained, masked, probed = np.split(predicted, ends)
        predictions = fitted.out_of_fold, held_out, trained, probed, masked
        member = fitted.member if fold.split.kind == "final" else None
        outcomes.append(Outcome(*predictions, fitted.trials, fitted.details, member))
    return outcomes
