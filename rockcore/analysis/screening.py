"""Whether a campaign's new rows should be held from a study."""

from typing import NamedTuple

import numpy as np

from rockcore.analysis.drift import Incumbent
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.sample_size import independent_rows
from rockcore.learn.inputs import as_numbers
from rockcore.learn.recipe import fit_recipe, prepare
from rockcore.learn.settings import Recipe
from rockcore.models.folds import deal_folds
from rockcore.study.snapshot import Snapshot

_LEAST_ROWS = 3
_WELL_ABOVE = 1.35
_BEYOND_NOISE = 2.3  # standard errors

_HELD_OUT = ("predicted", "squared_error")
_MOST_KNOWN_ROWS = 2_000
_LEARNER = Recipe(effort="quick")


class Fault(NamedTuple):
    """Why a campaign is held, and whether the fault lies in its target and not its inputs."""

    why: str
    is_of_target: bool = False


def why_held(incumbent: Incumbent, snapshot: Snapshot, new: Mask, known: Mask) -> Fault | None:
    """Return what is wrong with a campaign's rows, or None if they are sound.

    `new` marks the campaign's new rows among all the study's, and `known` those that the champion
    was trained on. The champion sets the usual error.
    """
    model, problem, trained_y = incumbent.model, incumbent.model.problem, incumbent.snapshot.y
    all_y = snapshot.as_read_by(problem, snapshot.y)
    judged = new & problem.is_familiar(all_y, trained_y)
    y, groups = all_y[judged], snapshot.groups[judged]
    # A row or two can be odd rock, so they are held only for a slip that takes them out of range.
    is_few = len(y) < _LEAST_ROWS
    if is_few and ((trained_y.min() <= y) & (y <= trained_y.max())).all():
        return None
    usual, live = _UsualError(incumbent), model.predict(snapshot.rows[judged])
    if not usual.surprised_by(y, live, problem.loss(y, live), groups):
        return None
    if slip := _slipped_input(incumbent, snapshot, judged):
        return Fault(slip)
    if problem.has_unit and (power := _power_of_ten(y, live, trained_y)):
        return Fault(_slip(snapshot.roles.target, power), is_of_target=True)
    if is_few:
        return None
    if forecast := incumbent.forecast(snapshot, judged):  # a level that moves on is no fault
        ahead = forecast.predicted
        if not usual.surprised_by(y, ahead, problem.loss(y, ahead), groups):
            return None
    learned = _learn(snapshot, judged, known)
    losses = snapshot.problem.loss(snapshot.y[judged], learned)
    if not usual.surprised_by(y, learned, losses, groups):
        return None
    return Fault(
        "neither the champion nor a model that learns from it can explain it: an error of "
        f"{problem.error(losses):.4g} against the usual {incumbent.headline.error:.4g}"
    )


class _UsualError:
    """The sizes of the champion's held-out errors, beside which new ones are judged."""

    def __init__(self, incumbent: Incumbent) -> None:
        is_scored = incumbent.held_out["predicted"].notna().to_numpy()
        table, self.groups = incumbent.held_out[is_scored], incumbent.snapshot.groups[is_scored]
        known = incumbent.snapshot.y[is_scored], *(table[name].to_numpy() for name in _HELD_OUT)
        self.size_of = incumbent.model.problem.error_sizes(*known)
        self.sizes = self.size_of(*known)

    def surprised_by(self, y: Floats, predicted: Floats, losses: Floats, groups: Ints) -> bool:
        sizes, usual = self.size_of(y, predicted, losses), self.sizes.mean()
        known_rows = independent_rows(self.sizes - usual, self.groups)
        # The new groups are taken to hang together as much as the known ones do.
        known_size, size = (np.bincount(labels)[labels].mean() for labels in (self.groups, groups))
        together = min((len(self.sizes) / known_rows - 1) / max(known_size - 1, 1), 1.0)
        noise = self.sizes.std() * np.sqrt((1 + together * (size - 1)) / len(y) + 1 / known_rows)
        return bool(sizes.mean() > max(_WELL_ABOVE * usual, usual + _BEYOND_NOISE * noise))


def _power_of_ten(y: Floats, predicted: Floats, trained_y: Floats) -> int:
    """The power by which the target is off, where undoing it brings the values back in range."""
    alike = y * predicted > 0
    if alike.mean() < 0.5:
        return 0
    logarithm = float(np.median(np.log10(y[alike] / predicted[alike])))
    power = round(logarithm)
    mended = np.median(y) / 10.0**power
    return (
        power
        if abs(logarithm - power) < 0.3 and trained_y.min() <= mended <= trained_y.max()
        else 0
    )


def _slipped_input(incumbent: Incumbent, snapshot: Snapshot, new: Mask) -> str:
    """Of a steady input, such as a density, whose every new value is a power of ten away."""
    for name in incumbent.model.features.inputs.numeric:
        before, after = (
            as_numbers(rows[name]) for rows in (incumbent.snapshot.rows, snapshot.rows)
        )
        before, after = before[before > 0], after[new & (after > 0)]
        if len(before) < _LEAST_ROWS or len(after) < _LEAST_ROWS:
            continue
        low, high = before.min(), before.max()
        power = _power_of_ten(after, np.full(len(after), np.median(before)), before)
        is_apart = after.min() > high or after.max() < low
        # Depths may well grow tenfold, so the slip must dwarf the input's own range.
        if is_apart and 10.0 ** abs(power) > (high / low) ** 3:
            return _slip(name, power)
    return ""


def _slip(column: str, power: int) -> str:
    size = "large" if power > 0 else "small"
    return f"its {column} is about {10 ** abs(power):,} times too {size}"


def _learn(snapshot: Snapshot, new: Mask, known: Mask) -> Floats:
    """Predict each part of the new rows from the known ones and the other parts."""
    rng = np.random.default_rng(0)
    rows, groups = np.flatnonzero(new), snapshot.groups[new]
    base = rng.permutation(np.flatnonzero(known))[:_MOST_KNOWN_ROWS]
    # New rock met in one or two holes can be learned only by splitting them.
    units = groups if len(np.unique(groups)) >= 3 else np.arange(len(rows)) * 5 // len(rows)
    folds = deal_folds(units, 5, rng)
    inputs, labels = snapshot.rows[snapshot.roles.inputs], snapshot.groups.copy()
    labels[rows] = labels.max() + 1 + units
    parts = []
    for fold in np.unique(folds):
        used = np.concatenate([base, rng.permutation(rows[folds != fold])[:_MOST_KNOWN_ROWS]])
        training = prepare(
            inputs.iloc[used], snapshot.y[used], labels[used], _LEARNER, 0, problem=snapshot.problem
        )
        parts.append(fit_recipe(training, _LEARNER)[0].predict(inputs.iloc[rows[folds == fold]]))
    return np.concatenate(parts)[np.argsort(np.argsort(folds, kind="stable"))]
