"""Whether the target has changed character along a drive."""

import numpy as np
import pandas as pd
import scipy  # which loads `stats` only when it is used

from rockcore.common.arrays import Ints, Mask
from rockcore.common.frames import is_numeric
from rockcore.study.snapshot import PROGRESS, Snapshot

# The later rows are those beyond one of these shares of the drive.
_CUTS = (0.5, 0.6, 0.7, 0.8, 0.9)
_LEAST_GROUPS = 3
_LEVEL = 0.01
_LEAST_SHARE_CHANGE = 0.25
_LEAST_LEVEL_CHANGE = 1.5  # interquartile ranges of the earlier rows
_LEAST_SPREAD_RATIO = 2.5


def target_change(snapshot: Snapshot) -> str:
    """A caution if the later rows' target is of another kind than the earlier rows'. Or empty.

    It may take one value far more often, as zero does where rounds are no longer blasted, or
    have another level or spread. The longest later part that shows a change is described.
    """
    progress = snapshot.rows[PROGRESS].to_numpy()
    values = pd.Series(snapshot.problem.shown(snapshot.recorded))
    for describe in (
        (_commoner_value, _other_level, _other_spread) if is_numeric(values) else (_commoner_value,)
    ):
        for cut in _CUTS:
            earlier, later = progress <= cut, progress > cut
            if (
                min(len(np.unique(snapshot.groups[part])) for part in (earlier, later))
                < _LEAST_GROUPS
            ):
                continue
            change, evidence = describe(values, earlier, later)
            if change and _differs_by_group(evidence, snapshot.groups, earlier, later):
                return (
                    f"{snapshot.roles.target} has changed character: in the last {later.sum():,} "
                    f"rows by {snapshot.roles.order}, {change}. Scores from the earlier rows may "
                    "not hold ahead. If these rows are another kind of work, keep them apart with "
                    "--filter."
                )
    return ""


def _commoner_value(values: pd.Series, earlier: Mask, later: Mask) -> tuple[str, pd.Series]:
    before, after = (values[part].value_counts(normalize=True) for part in (earlier, later))
    value = after.sub(before, fill_value=0).idxmax()
    was, now = before.get(value, 0.0), after.get(value, 0.0)
    shown = f"{value:g}" if isinstance(value, float) else value
    change = f"it is {shown} in {now:.0%} of them, against {was:.0%} before"
    return (change if now - was >= _LEAST_SHARE_CHANGE else ""), values == value


def _other_level(values: pd.Series, earlier: Mask, later: Mask) -> tuple[str, pd.Series]:
    was, now = values[earlier].median(), values[later].median()
    is_large = abs(now - was) > _LEAST_LEVEL_CHANGE * scipy.stats.iqr(values[earlier])
    return (f"its median is {now:.4g}, against {was:.4g} before" if is_large else ""), values


def _other_spread(values: pd.Series, earlier: Mask, later: Mask) -> tuple[str, pd.Series]:
    centres = np.where(later, values[later].median(), values[earlier].median())
    deviations = (values - centres).abs()
    was, now = deviations[earlier].mean(), deviations[later].mean()
    change = f"its mean distance from the median is {now:.3g}, against {was:.3g} before"
    return (change if now > _LEAST_SPREAD_RATIO * was else ""), deviations


def _differs_by_group(evidence: pd.Series, groups: Ints, earlier: Mask, later: Mask) -> bool:
    """Groups are compared, since the rows of one stretch rise and fall together."""
    before, after = (evidence[part].groupby(groups[part]).mean() for part in (earlier, later))
    return bool(scipy.stats.mannwhitneyu(before, after).pvalue < _LEVEL)
