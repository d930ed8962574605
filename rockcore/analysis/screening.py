"""Whether a campaign's new rows show a slip, and whether other campaigns bear a held one out."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # which loads `stats` only when it is used

from rockcore.analysis.drift import Incumbent
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.sample_size import independent_rows
from rockcore.learn.forecasting.timeline import Forecast
from rockcore.learn.inputs import as_numbers
from rockcore.learn.recipe import fit_recipe, prepare
from rockcore.learn.settings import Recipe
from rockcore.models.folds import deal_folds
from rockcore.study.evidence import LEAST_PIECES, pieces_of
from rockcore.study.known_rounds import KnownRounds
from rockcore.study.snapshot import Snapshot

# From this many times, a target is taken for a slip of unit, and from the second it may be one.
LARGEST_CHANGE, _MAYBE_TENFOLD = 5.0, 10**0.5
_TENFOLD_LEVEL = 0.002
_LEAST_ROWS = 3
_WELL_ABOVE = 1.35
_BEYOND_NOISE = 2.3  # standard errors
# Along a drive, sound ground is often much rougher than it was, so a hold takes more.
_WELL_ABOVE_AHEAD, _WILD_AHEAD, _MENDED_BY_SORTING = 2.0, 5.0, 0.5
_EXPLAINED_SHARE = 0.6  # of the squared error, at most, is left where other campaigns agree

_HELD_OUT = ("predicted", "squared_error")
_MOST_KNOWN_ROWS = 2_000
_LEARNER = Recipe(effort="quick")


class Fault(NamedTuple):
    """Why a campaign is held, whether its target is at fault, and whether the ground may be so."""

    why: str
    is_of_target: bool = False
    may_be_ground: bool = False


class Judge:
    """Sets some of a study's rows against what its champion expects of them.

    Each method takes masks over the snapshot's rows. `accepted` marks those that have passed.
    """

    def __init__(self, incumbent: Incumbent, snapshot: Snapshot) -> None:
        self.incumbent, self.snapshot = incumbent, snapshot
        self.problem, self.usual = incumbent.model.problem, _UsualErrors(incumbent)
        self.y, self.pieces = snapshot.as_read_by(self.problem, snapshot.y), pieces_of(snapshot)
        self._is_familiar = self.problem.is_familiar(self.y, incumbent.snapshot.y)

    def count(self, rows: Mask) -> int:
        """Count the rounds or holes of some rows."""
        return len(np.unique(self.pieces[rows]))

    def fault(self, new: Mask, accepted: Mask) -> Fault | None:
        """Return what is wrong with a campaign's `new` rows, or None if nothing shows a slip."""
        if not (new := new & self._is_familiar).any():
            return None
        from_inputs = self._from_inputs(new)
        is_surprise = self._surprises(new, from_inputs)
        if is_surprise and (slip := _slipped_input(self.incumbent, self.snapshot, new)):
            return Fault(slip)
        if self.problem.has_unit and (fault := self._tenfold(new, accepted, from_inputs)):
            return fault
        if not is_surprise or self.count(new) < LEAST_PIECES:
            return None
        guesses = [from_inputs]
        if forecast := self._forecast(new, accepted | new):
            guesses += [forecast.predicted, *forecast.rules.values()]
        losses = [self.problem.loss(self.y[new], guess) for guess in guesses]
        if not all(self._surprises(new, guess) for guess in guesses):
            return None
        if forecast and not self._is_more_than_rough_ground(new, guesses):
            return None
        learned, learned_losses = self._learned_in_parts(new, accepted)
        error, usual = min(map(self.problem.error, [*losses, learned_losses])), self.usual.error
        if error <= usual or not self._surprises(new, learned, learned_losses):
            return None
        return Fault(
            "neither the champion nor a model that learns from it can explain it: an error of "
            f"{error:.4g} against the usual {usual:.4g}",
            may_be_ground=True,
        )

    def agrees(self, rows: Mask, witnesses: Mask, accepted: Mask) -> bool:
        """Whether what the `witnesses` show of the ground explains some rows.

        They may show another level, or new rock that a model can learn from them.
        """
        rows, witnesses = rows & self._is_familiar, witnesses & self._is_familiar
        if not rows.any() or self.count(witnesses) < LEAST_PIECES:
            return False
        ours, theirs = self._from_inputs(rows), self._from_inputs(witnesses)
        unexplained = self.problem.loss(self.y[rows], ours).mean()

        def explains(guess: Floats, losses: Floats) -> bool:
            is_usual = self._sizes(rows, guess, losses).mean() <= self.usual.sizes.mean()
            is_closer = losses.mean() <= _EXPLAINED_SHARE * unexplained
            return bool(is_usual or (is_closer and not self._surprises(rows, guess, losses)))

        if self.problem.has_unit:
            step = self._step(witnesses, theirs)
            if self.usual.may_be_tenfold(step) and (witnesses & ~accepted).any():
                return False  # they may all share one slip
            shift = np.median(_means(self.y[witnesses] - theirs, self.pieces[witnesses]))
            moved = (ours * 10**step, ours + shift)
            if any(explains(guess, self.problem.loss(self.y[rows], guess)) for guess in moved):
                return True
        if not self._surprises(witnesses, theirs):  # they have nothing to teach
            return False
        learned = self._learned(rows, accepted & ~witnesses, witnesses, self.snapshot.groups)
        return explains(learned, self.snapshot.problem.loss(self.snapshot.y[rows], learned))

    def carries_on(self, new: Mask, earlier: Mask, accepted: Mask) -> bool:
        """Whether a campaign along a drive is sound if the `earlier` rounds, held or not, are.

        Both need several rounds: a few of many tenfold ones will look like ground by chance.
        """
        if not self._known_rounds or min(self.count(new), self.count(earlier)) < LEAST_PIECES:
            return False
        if (
            self.problem.has_unit
            and _times(self._step(new, self._from_inputs(new))) >= LARGEST_CHANGE
        ):
            return False
        return self.fault(new, accepted | earlier) is None

    @cached_property
    def _known_rounds(self) -> KnownRounds | None:
        known = self.incumbent.known_rounds(self.snapshot)
        return replace(known, y=self.y) if known else None  # with those too far out to believe

    def _from_inputs(self, rows: Mask) -> Floats:
        return self.incumbent.model.predict(self.snapshot.rows[rows])

    def _forecast(self, rows: Mask, measured: Mask) -> Forecast | None:
        """Forecast some rows from the `measured` rounds before each. None if they have no order."""
        if not (known := self._known_rounds):
            return None
        return known.forecast_own(rows, unknown=~measured)

    def _sizes(self, rows: Mask, guess: Floats, losses: Floats | None = None) -> Floats:
        """The error of each round or hole, over what is usual for such a one."""
        losses = self.problem.loss(self.y[rows], guess) if losses is None else losses
        return _means(self.usual.size_of(self.y[rows], guess, losses), self.pieces[rows])

    def _surprises(self, rows: Mask, guess: Floats, losses: Floats | None = None) -> bool:
        groups = _firsts(self.snapshot.groups[rows], self.pieces[rows])
        return self.usual.are_passed_by(self._sizes(rows, guess, losses), groups)

    def _step(self, rows: Mask, guess: Floats) -> float:
        """By how many powers of ten the middle one of their rounds or holes is above the guess."""
        steps = self.usual.steps(self.y[rows], guess, self.pieces[rows])
        return float(np.median(steps) - self.usual.middle_step) if len(steps) else 0.0

    def _tenfold(self, new: Mask, accepted: Mask, from_inputs: Floats) -> Fault | None:
        """Find a target that is a power of ten off. The campaign's own rounds explain nothing."""
        ahead = by_inputs = self._step(new, from_inputs)
        if forecast := self._forecast(new, accepted):
            ahead = self._step(new, forecast.predicted)
        # The ground may have changed too, so either may show it. But one odd round can mislead the
        # forecast, and new rock the model, so the other must be well out in the same direction.
        lesser, step = sorted((ahead, by_inputs), key=abs)
        is_out = _times(ahead) > _MAYBE_TENFOLD and 10 ** (by_inputs * np.sign(ahead)) > 2
        if not (is_out and self.usual.may_be_tenfold(step)):
            return None
        if round(step) == -1 and self.usual.may_be_zero(from_inputs):
            return None
        trained, middle = self.incumbent.snapshot.y, np.median(self.y[new])
        is_in_range = trained.min() <= middle <= trained.max()
        if is_in_range and self.usual.chance_of(step, self.count(new)) > _TENFOLD_LEVEL:
            return None
        why = _slip(self.snapshot.roles.target, round(ahead))
        if may_be_ground := _times(lesser) < LARGEST_CHANGE:
            why += f", unless the ground has made it {10**lesser:.2g} times what was expected"
        return Fault(why, is_of_target=True, may_be_ground=may_be_ground)

    def _is_more_than_rough_ground(self, new: Mask, guesses: list[Floats]) -> bool:
        """Whether numbers seem to be in the wrong rounds, or most rounds are wild."""
        y, (from_inputs, forecast, *_) = self.y[new], guesses
        error = self.problem.error(self.problem.loss(y, forecast))
        if error < _WELL_ABOVE_AHEAD * self.usual.error:
            return False
        if not self.problem.has_unit:
            return True
        measured, expected = (_means(values, self.pieces[new]) for values in (y, from_inputs))
        if np.std(np.sort(measured) - np.sort(expected)) < _MENDED_BY_SORTING * np.std(
            measured - expected
        ):
            return True
        least = min(np.median(self._sizes(new, guess)) for guess in guesses)
        return bool(least > _WILD_AHEAD * np.median(self.usual.sizes))

    def _learned_in_parts(self, new: Mask, accepted: Mask) -> tuple[Floats, Floats]:
        """Predict each part of the new rows from the accepted ones and the other parts."""
        snapshot, labels = self.snapshot, self.snapshot.groups.copy()
        parts = labels[new] if len(np.unique(labels[new])) >= 3 else self.pieces[new]
        parts = np.unique(parts, return_inverse=True)[1]
        labels[new] = labels.max() + 1 + parts
        folds = np.full(len(new), -1)
        folds[new] = deal_folds(parts, 5, np.random.default_rng(0))
        learned = [
            self._learned(folds == fold, accepted, new & (folds != fold), labels)
            for fold in np.unique(folds[new])
        ]
        predicted = np.concatenate(learned)[np.argsort(np.argsort(folds[new], kind="stable"))]
        return predicted, snapshot.problem.loss(snapshot.y[new], predicted)

    def _learned(self, rows: Mask, older: Mask, newer: Mask, groups: Ints) -> Floats:
        """Predict some rows by a quick model of others. A long table must not drown the `newer`."""
        snapshot, rng = self.snapshot, np.random.default_rng(0)
        used = np.concatenate(
            [rng.permutation(np.flatnonzero(some))[:_MOST_KNOWN_ROWS] for some in (older, newer)]
        )
        inputs = snapshot.rows[snapshot.roles.inputs]
        training = prepare(
            inputs.iloc[used], snapshot.y[used], groups[used], _LEARNER, 0, problem=snapshot.problem
        )
        return fit_recipe(training, _LEARNER)[0].predict(inputs[rows])


class _UsualErrors:
    """The champion's held-out errors by round or hole, beside which new ones are judged."""

    def __init__(self, incumbent: Incumbent) -> None:
        snapshot, is_scored = incumbent.snapshot, incumbent.held_out["predicted"].notna().to_numpy()
        self.error, self._pieces = incumbent.headline.error, pieces_of(snapshot)[is_scored]
        self._y, table = snapshot.y[is_scored], incumbent.held_out[is_scored]
        self._predicted, losses = (table[name].to_numpy() for name in _HELD_OUT)
        self.size_of = incumbent.model.problem.error_sizes(self._y, self._predicted, losses)
        self.sizes = _means(self.size_of(self._y, self._predicted, losses), self._pieces)
        self._groups = _firsts(snapshot.groups[is_scored], self._pieces)

    def are_passed_by(self, sizes: Floats, groups: Ints) -> bool:
        """Whether some errors are well above the usual ones, and beyond noise."""
        usual = self.sizes.mean()
        known = independent_rows(self.sizes - usual, self._groups)
        # The new groups are taken to hang together as much as the known ones do.
        known_size, size = (np.bincount(labels)[labels].mean() for labels in (self._groups, groups))
        together = min((len(self.sizes) / known - 1) / max(known_size - 1, 1), 1.0)
        noise = self.sizes.std() * np.sqrt((1 + together * (size - 1)) / len(sizes) + 1 / known)
        return bool(sizes.mean() > max(_WELL_ABOVE * usual, usual + _BEYOND_NOISE * noise))

    def steps(self, y: Floats, guess: Floats, pieces: Ints) -> Floats:
        """The powers of ten by which each round or hole is above its guess. A zero has no unit."""
        if self._y.min() < 0:  # a guess near zero then says little of a value's size
            guess = np.hypot(guess, self.error)
        else:
            guess = np.maximum(guess, self._y.min(initial=self._y.max(), where=self._y > 0))
        return _means(np.log10(np.abs(y / guess)[y != 0]), pieces[y != 0])

    @cached_property
    def _steps(self) -> Floats:
        return self.steps(self._y, self._predicted, self._pieces)

    @cached_property
    def middle_step(self) -> float:
        return float(np.median(self._steps))

    def may_be_tenfold(self, step: float) -> bool:
        """Whether a step is too large for ground, or the usual scatter brings it up to ten."""
        scatter = 3 * scipy.stats.median_abs_deviation(self._steps, scale="normal")
        least = np.clip(10 ** (1 - scatter), _MAYBE_TENFOLD, LARGEST_CHANGE)
        return bool(_times(step) > least)

    def may_be_zero(self, guess: Floats) -> bool:
        """Whether the target often changes sign, and zero is an ordinary miss of some guesses."""
        low, high = np.quantile(self._y, [0.1, 0.9])
        return bool(low < 0 < high and np.median(np.abs(guess)) < 3 * self.error)

    def chance_of(self, step: float, pieces: int) -> float:
        """The chance that half of so many sound rounds or holes are that far out."""
        share = np.mean((self._steps - self.middle_step) / step >= 1)
        return float(scipy.stats.binom.sf((pieces - 1) // 2, pieces, share))


def _times(step: float) -> float:
    """How many times too large or too small a value is that lies so many powers of ten out."""
    return 10 ** abs(step)


def _means(values: Floats, pieces: Ints) -> Floats:
    return pd.Series(values).groupby(pieces).mean().to_numpy()


def _firsts(groups: Ints, pieces: Ints) -> Ints:
    return groups[np.unique(pieces, return_index=True)[1]]


def _slipped_input(incumbent: Incumbent, snapshot: Snapshot, new: Mask) -> str:
    """Of a steady input, such as a density, whose every new value is a power of ten away."""
    for name in incumbent.model.features.inputs.numeric:
        before, after = (
            as_numbers(rows[name]) for rows in (incumbent.snapshot.rows, snapshot.rows)
        )
        before, after = before[before > 0], after[new & (after > 0)]
        if min(len(before), len(after)) < _LEAST_ROWS:
            continue
        low, high = before.min(), before.max()
        step = float(np.log10(np.median(after) / np.median(before)))
        power = round(step)
        is_mended = abs(step - power) < 0.3 and low <= np.median(after) / 10.0**power <= high
        is_apart = after.min() > high or after.max() < low
        # Depths may well grow tenfold, so the slip must dwarf the input's own range.
        if is_mended and is_apart and 10.0 ** abs(power) > (high / low) ** 3:
            return _slip(name, power)
    return ""


def _slip(column: str, power: int) -> str:
    size = "large" if power > 0 else "small"
    return f"its {column} is about {10 ** abs(power):,} times too {size}"
