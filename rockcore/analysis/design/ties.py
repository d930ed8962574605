"""Inputs that a formula ties to a control, as a scaled distance is tied to the charge."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import Meaning
from rockcore.columns.quantities import Stage
from rockcore.common.arrays import Floats, thinning
from rockcore.common.formatting import listed
from rockcore.learn.inputs import as_numbers

_MOST_ROWS, _SPARE_ROWS, _LEAST_FILLED = 2_000, 8, 0.5
# A formula holds but for rounding: to within this share of a value, and of its spread.
_ROUNDING, _OF_ITS_SPREAD = 0.03, 0.1


@dataclass(frozen=True)
class Follower:
    """An input that is `factor` times a product of `powers` of others, the control among them."""

    name: str
    factor: float
    powers: dict[str, float]

    def of(self, rows: pd.DataFrame) -> Floats:
        """Work it out for some rows. It is a gap where one of the others is."""
        with np.errstate(all="ignore"):
            parts = [as_numbers(rows[name]) ** power for name, power in self.powers.items()]
            return np.asarray(self.factor * np.prod(parts, axis=0))


def followers_of(
    control: str, numbers: pd.DataFrame, found: Mapping[str, Meaning]
) -> tuple[list[Follower], str]:
    """Return the inputs that must follow a control or, if some cannot be made to, the reason.

    `numbers` has the training rows of all numeric inputs, and `found` says what each means.
    """
    logs = _logarithms(numbers)
    others = [name for name in numbers if name != control]
    dependent = [name for name in others if found[control].quantity in found[name].computed_from]
    free = [name for name in others if name not in dependent]
    tie = _formula(control, free, logs)
    if tie and (follower := _which_follows(control, list(tie.powers), found)):
        dependent.append(follower)
        free.remove(follower)
    elif tie:
        return [], f"a formula ties it to {listed(tie.powers)}, and which would follow is not known"
    followers = []
    for name in dependent:
        formula = _formula(name, [control, *free], logs)
        if not formula or control not in formula.powers:
            return [], (
                f"{name} depends on it, and not by a formula of the other inputs: "
                f"ignore {name}, or make it a derived column"
            )
        followers.append(formula)
    return followers, ""


def _which_follows(control: str, tied: list[str], found: Mapping[str, Meaning]) -> str:
    """Return the one other charge, or else the one unknown name. Empty if there is neither."""
    charges = [name for name in tied if found[name].known == found[control].known == Stage.CHARGING]
    likely = charges or [name for name in tied if not found[name].quantity]
    return likely[0] if len(likely) == 1 else ""


def _logarithms(numbers: pd.DataFrame) -> pd.DataFrame:
    """Return those of the columns that vary, and are mostly filled and positive."""
    rows = numbers.iloc[thinning(len(numbers), _MOST_ROWS)].apply(as_numbers)
    logs = pd.DataFrame(np.log(rows.where(rows > 0)))
    is_usable = (logs.notna().mean() > _LEAST_FILLED) & (logs.std() > 0) & ~(rows < 0).any()
    return logs.loc[:, is_usable]


def _formula(name: str, others: list[str], logs: pd.DataFrame) -> Follower | None:
    """Return the product of powers of some `others` that gives a column, if one does."""
    others = [other for other in others if other in logs]
    while name in logs and others:
        rows = logs[[name, *others]].dropna().to_numpy()
        if len(rows) < 2 * len(others) + _SPARE_ROWS:
            others.remove(min(others, key=logs.count().__getitem__))
            continue
        y, x = rows[:, 0], np.column_stack([rows[:, 1:], np.ones(len(rows))])
        is_sound = np.ones(len(y), np.bool_)
        for _ in range(3):  # a few mistyped cells must not hide the formula
            powers = np.linalg.lstsq(x[is_sound], y[is_sound])[0]
            misses = np.abs(y - x @ powers)
            is_sound = misses <= (usual := np.quantile(misses, 0.9))
        if usual > min(_ROUNDING, _OF_ITS_SPREAD * y.std()):
            return None
        parts = np.abs(powers[:-1]) * x[:, :-1].std(axis=0)
        if (matters := parts > max(usual, 1e-6)).all():
            exact = dict(zip(others, powers[:-1].tolist(), strict=True))
            return Follower(name, float(np.exp(powers[-1])), exact)
        others = [other for other, kept in zip(others, matters, strict=True) if kept]
    return None
