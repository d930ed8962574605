"""For many rows at once, the range of a control in which the chance of breaking a limit is low."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask

# Takes rows, which may repeat, and a value for each. Returns their chances, as rows × limits.
Chances = Callable[[Ints, Floats], Floats]
_FIRST_POINTS, _MOST_PASSES, _CLOSER_LOOKS, _DIGITS = 13, 24, 4, 3


class SafeRanges(NamedTuple):
    """What was found for each row.

    Attributes
    ----------
    ends
        The least and the greatest safe value, as rows × 2. NaN where no value is safe.
    is_open
        Whether each of those is the end of the search, and not set by a limit.
    best, chances
        The safest value that was tried, and its chance of breaking each limit.
    """

    ends: Floats
    is_open: Mask
    best: Floats
    chances: Floats


def safe_ranges(
    chances: Chances, least: Floats, greatest: Floats, directions: Ints, risk: float
) -> SafeRanges:
    """Search each row from `least` to `greatest`, for values whose chances sum to `risk` at most.

    The sum is the most that the chance of breaking any limit can be, however the limits go
    together. `directions` has 1 for a limit whose chance is known to rise with the control, -1 for
    one that falls, and else 0. No value then counts as safer than one that is known to be safer.
    Only round values are tried, so each end is safe just as it is printed.

    Examples
    --------
    >>> def chances(rows, charge):
    ...     return np.column_stack([charge / 4_321, 1 / charge**2])
    >>> safe_ranges(chances, np.array([1.0]), np.array([900.0]), np.array([1, -1]), 0.05).ends
    array([[  4.52, 215.  ]])
    """
    rows, spans = np.arange(len(least)), (greatest - least)[:, None]
    ends = _rounded(least[:, None], spans, np.ceil), _rounded(greatest[:, None], spans, np.floor)
    tried = _rounded(_between(*ends, np.linspace(0, 1, _FIRST_POINTS)), spans).clip(*ends)
    found = chances(rows.repeat(_FIRST_POINTS), tried.ravel()).reshape(*tried.shape, -1)
    for number in range(_MOST_PASSES + 1):
        ordered = _in_order(found, directions)
        first, best, last, is_safe = _safest_run(ordered.sum(axis=2), risk)
        # Each end lies between a safe value and its neighbour. If none is safe, a narrow range may
        # still lie beside the best.
        inner = np.column_stack([first, last])
        outer = np.clip(inner + np.array([-1, 1]), 0, tried.shape[1] - 1)
        safe, unsafe = (np.take_along_axis(tried, at, axis=1) for at in (inner, outer))
        middle = _rounded(_between(safe, unsafe, 0.5), spans)
        is_new = (middle - safe) * (unsafe - middle) > 0
        is_new &= (is_safe | (number < _CLOSER_LOOKS))[:, None]
        if number == _MOST_PASSES or not is_new.any():
            break
        # A row with nothing to try repeats its highest value, which changes nothing.
        added = np.repeat(found[:, -1:], 2, axis=1)
        added[is_new] = chances(np.nonzero(is_new)[0], middle[is_new])
        tried = np.column_stack([tried, np.where(is_new, middle, tried[:, -1:])])
        order = np.argsort(tried, axis=1, kind="stable")
        tried = np.take_along_axis(tried, order, axis=1)
        found = np.take_along_axis(np.concatenate([found, added], axis=1), order[..., None], axis=1)
    return SafeRanges(
        np.where(is_safe[:, None], safe, np.nan),
        is_safe[:, None] & (safe == np.column_stack(ends)),
        tried[rows, best],
        ordered[rows, best],
    )


def _in_order(chances: Floats, directions: Ints) -> Floats:
    """Raise each chance, of rows × values × limits, to the greatest on its safer side."""
    rising = np.maximum.accumulate(chances, axis=1)
    falling = np.maximum.accumulate(chances[:, ::-1], axis=1)[:, ::-1]
    return np.select([directions > 0, directions < 0], [rising, falling], chances)


def _safest_run(totals: Floats, risk: float) -> tuple[Ints, Ints, Ints, Mask]:
    """Return the first, safest and last of each row's run of safe values, and if it has one."""
    totals = np.nan_to_num(totals, nan=np.inf)
    best, at, is_unsafe = totals.argmin(axis=1), np.arange(totals.shape[1]), totals > risk
    first = np.where(is_unsafe & (at < best[:, None]), at, -1).max(axis=1) + 1
    last = np.where(is_unsafe & (at > best[:, None]), at, len(at)).min(axis=1) - 1
    return first, best, last, totals.min(axis=1) <= risk


def _between(start: Floats, end: Floats, share: Floats | float) -> Floats:
    """Return the values some share of the way: by ratio where both ends are positive."""
    with np.errstate(all="ignore"):
        by_ratio = start * (end / start) ** share
    return np.where((start > 0) & (end > 0), by_ratio, start + share * (end - start))


def _rounded(values: Floats, spans: Floats, rounding: np.ufunc = np.rint) -> Floats:
    """Round to a few significant digits, or to more where the whole search is narrower."""
    sizes = np.clip(np.abs(values), 1e-6 * spans + 1e-12, np.maximum(spans, 1e-12))
    decimals = _DIGITS - 1 - np.floor(np.log10(sizes))
    # Powers of ten are exact only from 1 up, so the small steps are divided by.
    up, down = 10 ** decimals.clip(min=0), 10 ** (-decimals).clip(min=0)
    return np.asarray(rounding(np.round(values * up / down, 6)) * down / up)
