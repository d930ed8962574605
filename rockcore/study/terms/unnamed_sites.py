"""Finding a column of sites by its values, where the catalogue does not know its name.

As an input, a site's name lets a model recall that site's other rows, and so flatters the score.
"""

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import are_classes
from rockcore.common import schema
from rockcore.common.arrays import Floats, Ints
from rockcore.common.frames import is_numeric
from rockcore.common.schema import FOLDS
from rockcore.study.snapshot import Roles

# Knowing a site changes the score much if it adds this to R², and takes this share off the error.
_LEAST_GAIN, _LEAST_ERROR_SHARE = 0.05, 0.15
# In a short table, chance alone may save as much as the error of this many rows.
_CHANCE_ROWS = 8
_LEAST_FILLED = 0.8
# These bound the cost on a long or wide table.
_MOST_ROWS, _MOST_COLUMNS, _MOST_PREDICTORS, _MOST_LEVELS = 5_000, 10, 40, 20


def find_unnamed_site(rows: pd.DataFrame, roles: Roles, unknown: list[str]) -> str:
    """A column that may name sites, and whose values change the score much if they are held out.

    It is one of the `unknown` columns, whose names say nothing, or else "". `roles` has the inputs
    and groups that the other names lead to.
    """
    grouping = roles.grouping
    assert grouping
    if roles.places.get("site") in (grouping.column, *grouping.joined):
        return ""
    sample = rows if len(rows) <= _MOST_ROWS else rows.sample(_MOST_ROWS, random_state=0)
    names = [name for name in unknown if _may_name_sites(sample[name])]
    if not names:
        return ""
    sample = sample.sort_index().sort_values(
        [key for key in schema.WHERE_FROM if key in rows], kind="stable"
    )
    groups = grouping.labels(rows, roles.places, roles.inputs, roles.target).loc[sample.index]
    likely = [name for name in names if _lies_as_sites_do(sample, name, groups, roles)]
    # A table has more sites than rocks or regions, as a rule.
    for name in sorted(likely, key=lambda name: -sample[name].nunique())[:_MOST_COLUMNS]:
        # Another such column could stand in for this one, as its owner does for a mine.
        others = [
            each
            for each in roles.inputs
            if each != name and (is_numeric(rows[each]) or each not in names)
        ]
        if _changes_score(sample[name], groups, sample[others], sample[roles.target]):
            return name
    return ""


def _may_name_sites(column: pd.Series) -> bool:
    """Whether values name sets of rows, and are no rocks, grades or amounts."""
    values = column.dropna().drop_duplicates()
    if column.count() < _LEAST_FILLED * len(column) or len(values) == column.count():
        return False
    if not is_numeric(column):
        return len(values) > 1 and not are_classes(str(column.name), values)
    # Codes are whole numbers with few left out between them.
    return bool(
        len(values) > FOLDS
        and (values % 1 == 0).all()
        and values.max() - values.min() < 2 * len(values)
        and not are_classes(str(column.name), [])
    )


def _lies_as_sites_do(rows: pd.DataFrame, name: str, groups: pd.Series, roles: Roles) -> bool:
    """Whether a column of rows in their files' order is laid out as sites are, and not as rock.

    Rock changes down a hole and along a drive.
    """
    assert roles.grouping
    column, rule = rows[name], roles.grouping.rule
    are_many_words = column.nunique() >= FOLDS and not is_numeric(column)
    are_words_of_holes = (
        rule == "holes" and not is_numeric(column) and _has_whole_groups(column, groups)
    )
    # Two values are more often dry and wet than two sites, but one hole's cores would have both.
    if column.nunique() == 2 and not are_words_of_holes:
        return False
    if rule == "stretches":
        chainage = roles.places.get("chainage_m")
        if not are_many_words or (chainage and _are_zones(column, rows[chainage])):
            return False
    elif rule in ("identical", "neighbours"):
        if are_many_words:
            return True
    elif _has_whole_groups(column, groups) and (are_many_words or not are_words_of_holes):
        return are_many_words  # whole groups are held out already, so weaker signs do not count
    # A few words, or numbers, or sites that each have a BH1, must come one after another.
    filled = column.dropna()
    return bool((filled != filled.shift()).sum() <= 1.25 * filled.nunique())


def _are_zones(column: pd.Series, chainage: pd.Series) -> bool:
    """Whether values follow each other along one drive. Two sites' chainages would overlap."""
    spans = chainage.groupby(column).agg(["min", "max"]).sort_values("min")
    return not (spans["min"] < spans["max"].shift()).any()


def _has_whole_groups(column: pd.Series, groups: pd.Series) -> bool:
    """Whether each group lies within one value, but for a few slips."""
    counts = column.groupby(groups).agg(["nunique", "count"])
    return bool((counts["nunique"] > 1).sum() <= 0.1 * (counts["count"] > 1).sum())


def _changes_score(
    column: pd.Series, groups: pd.Series, inputs: pd.DataFrame, target: pd.Series
) -> bool:
    """Whether a quick linear model errs much less at a site that it knows than at a new one."""
    sites, group_codes = (
        pd.factorize(labels, sort=True, use_na_sentinel=False)[0] for labels in (column, groups)
    )
    y = _encoded(target)
    errors = _errors_at_new_sites(_predictors(inputs, y), y, sites)
    if is_numeric(column) and _acts_smoothly(errors, sites):
        return False
    gain = _gain_at_known_sites(errors, sites, group_codes)
    share = max(_LEAST_ERROR_SHARE, _CHANCE_ROWS / len(errors))
    return bool(gain > max(_LEAST_GAIN * (y**2).sum(), share * (errors**2).sum()))


def _acts_smoothly(errors: Floats, levels: Ints) -> bool:
    """Whether neighbouring numbers have like errors, as those of a count or a rating do.

    This is von Neumann's ratio, which is near 2 for codes that were given in no order.
    """
    means = pd.DataFrame(errors).groupby(levels).mean().to_numpy()
    return bool((np.diff(means, axis=0) ** 2).sum() < ((means - means.mean(axis=0)) ** 2).sum())


def _encoded(column: pd.Series) -> Floats:
    """Centred ranks of numbers, or an indicator of each common class: rows × columns."""
    if is_numeric(column):
        values = column.rank(pct=True).to_numpy(float)[:, None]
    else:
        levels = column.value_counts().index[:_MOST_LEVELS]
        values = pd.get_dummies(column.where(column.isin(levels))).to_numpy(float)
    return np.nan_to_num(values - pd.DataFrame(values).mean().to_numpy())


def _predictors(inputs: pd.DataFrame, y: Floats) -> Floats:
    """The encoded inputs that go most with the target, each with a deviation of one."""
    x = np.hstack([y[:, :0], *(_encoded(column) for _, column in inputs.items())])
    x = x / np.maximum(x.std(axis=0), 1e-9)
    return x[:, np.argsort(-np.abs(x.T @ y).sum(axis=1), kind="stable")[:_MOST_PREDICTORS]]


def _errors_at_new_sites(x: Floats, y: Floats, sites: Ints) -> Floats:
    """A ridge regression's errors, with each fifth of the sites held out in turn."""
    errors = np.empty_like(y)
    for fold in range(FOLDS):
        held_out = sites % FOLDS == fold
        centred, level = x - x[~held_out].mean(axis=0), y[~held_out].mean(axis=0)
        gram = centred[~held_out].T @ centred[~held_out] + x.shape[1] * np.eye(x.shape[1])
        slopes = np.linalg.solve(gram, centred[~held_out].T @ y[~held_out])
        errors[held_out] = y[held_out] - level - centred[held_out] @ slopes
    return errors


def _gain_at_known_sites(errors: Floats, sites: Ints, groups: Ints) -> float:
    """The squared error that is saved by each site's mean error in the row's other groups."""
    table = pd.DataFrame(np.column_stack([np.ones(len(errors)), errors]))
    others = table.groupby(sites).transform("sum") - table.groupby([sites, groups]).transform("sum")
    count, total = np.split(others.to_numpy(), [1], axis=1)
    offsets = total / (count + 1)  # drawn towards zero where the site has few rows
    return float((errors**2).sum() - ((errors - offsets) ** 2).sum())
