"""A table of characteristic values, a row for each stratum or rock type."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import ids_of, meaning
from rockcore.columns.censoring import censoring_of, limit_columns
from rockcore.columns.fillers import without_fillers
from rockcore.columns.quantities import QUANTITIES, Quantity
from rockcore.common.arrays import Floats
from rockcore.common.formatting import listed
from rockcore.common.frames import numbers, texts
from rockcore.ground.characteristic import (
    COLUMNS,
    FEW_HOLES,
    LEAST_TESTS,
    Distribution,
    Tail,
    characteristic_values,
    has_too_many_limits,
)
from rockcore.ground.tables import DIAMETRAL, INVALID, NO_IS50, is_invalid
from rockcore.rows.keys import place_key

NOT_GIVEN = "(not given)"
GUIDANCE = (
    "The cautious mean suits what depends on many results together, such as a pile's shaft or a "
    "long slip surface. The 5% fractile suits what one result decides, such as a pile's base or a "
    "single blast. Neither has a partial factor, and a lab's strengths are of intact rock. The "
    "choice stays the engineer's."
)
TAIL_NOTES: dict[Tail, str] = {
    "low": "Low estimates are unsafe where more is worse, as strength is for excavation.",
    "high": "For a high estimate, the fractile is the value that 5% of results exceed.",
}


def unsafe_tail(column_name: str) -> Tail | None:
    """Return the end of a column's range that a design must allow for, if the catalogue knows.

    Examples
    --------
    >>> unsafe_tail("UCS (MPa)"), unsafe_tail("PPV (mm/s)"), unsafe_tail("Density")
    ('low', 'high', None)
    """
    return QUANTITIES.get(meaning(column_name).quantity, Quantity()).unsafe or None


def holes_of(rows: pd.DataFrame, columns: Sequence[str] | None = None) -> pd.Series:
    """Number the rows by hole, or by some other columns. A row that names none stands alone."""
    if columns is None:
        places = [name for thing in ("round", "hole") for name in ids_of(thing, rows)[:1]]
        places = places or [name for name in ("hole",) if name in rows]
        sites = ids_of("site", rows)[:1]
    else:
        places, sites = list(columns), []
    alone = pd.Series(-1 - np.arange(len(rows)), rows.index)
    if not places:
        return alone
    keys = pd.DataFrame({name: place_key(rows[name]) for name in [*sites, *places]})
    return keys.groupby(list(keys)).ngroup().where((keys[places] != "").any(axis=1), alone)


def measured_values(
    rows: pd.DataFrame,
    target: str,
    by: Sequence[str],
    holes: pd.Series,
    distribution: Distribution,
    tail: Tail,
) -> tuple[pd.DataFrame, list[str]]:
    """Return the characteristic values of test results, and notes on how they were taken.

    Parameters
    ----------
    rows : DataFrame
        The tests. Those with no result or a filler are left out, and so are invalid point loads.
    target : str
        The column of results.
    by : list of str
        The columns whose values each get a row. With none, there is one row.
    holes : Series
        From `holes_of`.
    distribution : {"lognormal", "normal"}
        How the results are taken to scatter.
    tail : {"low", "high"}
        The side to err on.
    """
    cells, notes = without_fillers(rows[[target, *limit_columns(rows.columns, target)]])
    limit, side = censoring_of(cells, target)
    # Leaving out the results that were too weak to measure would flatter the rock.
    values = numbers(cells, target).fillna(pd.Series(limit, rows.index))
    if side.any():
        notes.append(
            f"{np.count_nonzero(side):,} results give only a limit. Each is taken to lie somewhere "
            "beyond it, as the other results suggest, and the values allow for that doubt."
        )
    flagged = values.notna() & is_invalid(rows) & (meaning(target).quantity == "is50_mpa")
    if flagged.any():
        notes.append(f"{flagged.sum():,} tests with an invalid failure are left out.")
    results = pd.DataFrame({"value": values.mask(flagged), "side": side, "hole": holes})
    results = results.assign(model_variance=0.0, is_checked=False)
    table, usable, gaps = _tabulate(results, rows[list(by)], target, distribution, tail)

    few, not_positive = [], []
    for name, own in usable:
        if distribution == "lognormal" and own["value"].min() <= 0:
            not_positive.append(name)
        elif len(own) > (count := own["hole"].nunique()) and count <= FEW_HOLES:
            few.append(f"{name} ({count})")
    if few:
        notes.append(
            f"The tests come from few holes in: {listed(few)}. These cannot show how the ground "
            "varies, so the values are the more cautious. Test more holes."
        )
    if not_positive:
        notes.append(
            f"A result of zero or less rules out a lognormal distribution in: "
            f"{listed(not_positive)}. Use the normal one there."
        )
    return table, notes + gaps


def inferred_values(
    predictions: pd.DataFrame,
    measured: Floats,
    by: Sequence[str],
    holes: pd.Series,
    distribution: Distribution,
    tail: Tail,
    confidence: float = 0.9,
) -> tuple[pd.DataFrame, list[str]]:
    """Return the characteristic values of a model's predictions, and notes on them.

    Parameters
    ----------
    predictions : DataFrame
        With `predicted`, the `upper` end of its interval, and `in_domain`.
    measured : numpy.ndarray
        The measured target beside each, or NaN. It shows in how many holes the model was checked.
    by, holes, distribution, tail
        As for `measured_values`.
    confidence : float, default 0.9
        That of the intervals, which show the size of the model's errors.
    """
    predicted, upper = (numbers(predictions, name) for name in ("predicted", "upper"))
    reach = upper - predicted
    if distribution == "lognormal":
        reach = np.log1p(reach / predicted.where(predicted > 0))
    has_no_basis = texts(predictions, "note").str.startswith((INVALID, DIAMETRAL, NO_IS50))
    results = pd.DataFrame({"value": predicted.mask(has_no_basis), "hole": holes}).assign(
        side=_sides_of_predictions(predictions),
        model_variance=(reach / NormalDist().inv_cdf((1 + confidence) / 2)) ** 2,
        is_checked=np.isfinite(measured),
        in_domain=texts(predictions, "in_domain").str.casefold() == "true",
    )
    table, usable, gaps = _tabulate(results, predictions[list(by)], "the whole", distribution, tail)
    notes = ["Inferred values allow for the model's own error, and are no test results."]
    if outside := [name for name, own in usable if own["in_domain"].mean() < 0.5]:
        notes.append(f"Most predictions are out of domain in: {listed(outside)}. Test that rock.")
    return table, notes + gaps


def _sides_of_predictions(predictions: pd.DataFrame) -> pd.Series:
    """A prediction at the limit of an Is50, such as `<0.1`, is itself only a limit."""
    if not limit_columns(predictions.columns, "is50_mpa"):
        return pd.Series(0, predictions.index)
    is50 = numbers(predictions, "is50_mpa")
    sides = censoring_of(predictions.assign(is50_mpa=is50), "is50_mpa").side
    falls_as_is50_rises = is50.cov(numbers(predictions, "predicted"), min_periods=2) < 0
    return pd.Series(-sides if falls_as_is50_rises else sides, predictions.index)


def _tabulate(
    results: pd.DataFrame, by: pd.DataFrame, whole: str, distribution: Distribution, tail: Tail
) -> tuple[pd.DataFrame, list[tuple[str, pd.DataFrame]], list[str]]:
    """Work out the characteristic values of each group of results that `by` names alike.

    Return their table; the name and results of each group with enough measured ones; and notes on
    the table's gaps. With no column in `by` there is one group, whose name is `whole`.
    """
    lines, usable, unmeasured, notes = [], [], [], []
    for names, members in _by_name(by[results["value"].notna()]):
        own, name = results.loc[members], ", ".join(names.values()) or whole
        values, holes, sides = (own[column].to_numpy() for column in ("value", "hole", "side"))
        variance, checked = own["model_variance"].mean(), own["hole"][own["is_checked"]].nunique()
        found = characteristic_values(
            values, holes, distribution, variance, checked, sides=sides, tail=tail
        )
        lines.append(names | found)
        if has_too_many_limits(sides):
            unmeasured.append(name)
        else:
            usable.append((name, own))
    if unmeasured:
        notes.append(
            f"Too many results are limits to give any value in: {listed(unmeasured)}. At least "
            f"{LEAST_TESTS}, and one in five, must be measured."
        )
    table = pd.DataFrame(lines, columns=[*by, *COLUMNS])
    if (table["n"] < LEAST_TESTS).any():
        notes.append("A single test gives no characteristic value, and two give no fractile.")
    return table, usable, notes


def _by_name(rows: pd.DataFrame) -> list[tuple[dict[str, str], pd.Index]]:
    """Each combination of names, whatever their letter case and spacing, and its rows."""
    if not (by := list(rows.columns)):
        return [({}, rows.index)] if len(rows) else []
    spelled = pd.DataFrame({name: texts(rows, name).str.strip() for name in by})
    spelled = spelled.replace(r"^(\d+)\.0$", r"\1", regex=True).replace("", NOT_GIVEN)
    keys = [spelled[name].str.casefold().str.split().str.join(" ") for name in by]
    groups = [
        ({name: str(members[name].iloc[0]) for name in by}, members.index)
        for _, members in spelled.groupby(keys)
    ]
    return sorted(groups, key=lambda group: NOT_GIVEN in group[0].values())
