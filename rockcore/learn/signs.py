"""Known signs: which inputs raise or lower the target, and whether the records contradict that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import scipy  # which loads `special` only when it is used

from rockcore.columns.derived import direction_in, ingredients
from rockcore.columns.effects import known_effects
from rockcore.common.arrays import Floats, Ints, Mask, thinning
from rockcore.common.packing import stored
from rockcore.learn.settings import EFFECTS, Recipe
from rockcore.models.solvers.ridge import solve_signed

_CLEARLY = 0.005  # the chance that an input with no effect at all is taken to contradict its sign
_LEAST_DEGREES = 3
_MOST_ROWS = 10_000
_RIDGE = 1e-3


@stored
@dataclass(frozen=True)
class Sign:
    """What is known of one input's effect on the target.

    Attributes
    ----------
    direction
        1 if more of the input raises the target, and -1 if it lowers it.
    source
        Who says so.
    is_contradicted
        Whether the training rows clearly show the opposite. The input then stands in for something
        that was not recorded, and no design can rest on it.
    """

    direction: int
    source: Literal["catalogue", "user"]
    is_contradicted: bool = False

    @property
    def is_obeyed(self) -> bool:
        """Whether predictions keep to it. Only the catalogue's word gives way to the records."""
        return self.source == "user" or not self.is_contradicted


def contradictions(signs: Mapping[str, Sign], target: str) -> list[str]:
    """Return a sentence for each sign that the records contradict."""
    return [
        f"More {name} is known to {'raise' if sign.direction > 0 else 'lower'} {target}, but the "
        "records clearly show the opposite, so it stands in for something that they do not record. "
        f"Predictions {'keep to the stated sign' if sign.is_obeyed else 'follow the records'}, "
        "and cannot say what changing it would do."
        for name, sign in signs.items()
        if sign.is_contradicted
    ]


def known_signs(target: str, numeric: Sequence[str], recipe: Recipe) -> dict[str, Sign]:
    """Return the inputs' signs by the catalogue, overridden by the recipe's `effects`."""
    of_catalogue = known_effects(target, numeric, recipe.meanings)
    signs = {name: Sign(direction, "catalogue") for name, direction in of_catalogue.items()}
    signs |= {name: Sign(EFFECTS[word], "user") for name, word in recipe.effects.items()}
    return {name: signs[name] for name in numeric if name in signs and signs[name].direction}


def directions_of(
    signs: Mapping[str, Sign], numeric: Sequence[str], formulas: Mapping[str, str]
) -> tuple[dict[str, int], list[str]]:
    """Return the direction that each input is held to, and the inputs that must go unread.

    A derived input moves with those that it is worked out from, and so takes over their signs. It
    goes unread if no one direction keeps them all.
    """
    obeyed = {name: sign.direction for name, sign in signs.items() if sign.is_obeyed}
    directions, unread = dict(obeyed), []
    for name in (name for name in numeric if name in formulas):
        needed = {
            direction_in(name, source, formulas) * obeyed[source]
            for source in ingredients([name], formulas)
            if source in obeyed
        }
        if len(needed) > 1 or 0 in needed:
            unread.append(name)
        elif needed:
            directions[name] = needed.pop()
    return directions, unread


def contradicted(x: Floats, y: Floats, groups: Ints, directions: Ints) -> Mask:
    """Return the columns whose slope is clearly against their direction, given the other columns.

    The slopes are those of the target's normal scores, so that no stray row decides. Each column
    is tried beside those that keep their signs, since two that stand in for one hidden cause would
    excuse each other. Standard errors are by whole groups.
    """
    rows = thinning(len(y), _MOST_ROWS)
    x, groups = x[rows] - x[rows].mean(axis=0), np.unique(groups[rows], return_inverse=True)[1]
    scores = scipy.special.ndtri((pd.Series(y[rows]).rank().to_numpy() - 0.5) / len(x))
    scores -= scores.mean()
    gram = x.T @ x + _RIDGE * np.eye(x.shape[1])
    is_held = (directions != 0) & (solve_signed(gram, scores @ x, directions) == 0)
    kept, count = np.flatnonzero(~is_held), groups.max() + 1
    found = np.zeros(len(directions), np.bool_)
    if not is_held.any() or (degrees := min(count - 1, len(x) - len(kept) - 2)) < _LEAST_DEGREES:
        return found
    both = np.column_stack([x[:, is_held], scores])
    both -= x[:, kept] @ np.linalg.solve(gram[np.ix_(kept, kept)], x[:, kept].T @ both)
    for column, apart in zip(np.flatnonzero(is_held), both.T, strict=False):
        spread = apart @ apart + _RIDGE
        slope = apart @ both[:, -1] / spread
        errors = both[:, -1] - slope * apart
        by_group = np.square(np.bincount(groups, apart * errors)).sum() * count / (count - 1)
        by_row = spread * (errors @ errors) / len(x)
        variance = max(by_group, by_row) * len(x) / (len(x) - len(kept) - 2) / spread**2
        limit = scipy.special.stdtrit(degrees, _CLEARLY) * np.sqrt(variance)
        found[column] = slope * directions[column] < limit
    return found
