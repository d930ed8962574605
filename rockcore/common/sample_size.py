"""How many independent rows a table is worth, when the rows of a group partly repeat each other.

Each function takes `groups`, the number of each row's group, such as its hole.
"""

import numpy as np

from rockcore.common.arrays import Floats, Ints

_ROUNDING = 1e-24  # squared errors that add up to less are those of an exact fit


def effective_rows(groups: Ints) -> float:
    """Return the geometric mean of the numbers of rows and of groups, which needs no errors."""
    return float(np.sqrt(len(groups) * len(np.unique(groups))))


def design_effect(errors: Floats, groups: Ints) -> float:
    """Return how many times the variance of the mean error exceeds that of independent rows."""
    sums = np.bincount(groups, errors)
    return max(float(sums @ sums / (errors @ errors + _ROUNDING)), 1.0)


def independent_rows(errors: Floats, groups: Ints) -> float:
    """Return the number of rows over their design effect, and at least the number of groups."""
    return max(len(errors) / design_effect(errors, groups), float(len(np.unique(groups))))
