"""Which columns are a study's inputs, and which of those say nearly the same."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import Meaning
from rockcore.columns.derived import ingredients
from rockcore.columns.matching import find_columns
from rockcore.columns.quantities import Stage
from rockcore.columns.roles import (
    INGREDIENT,
    powder_factor_by_values,
    reasons_left_out,
    same_test_by_values,
    why_it_leaks,
)
from rockcore.common import schema
from rockcore.common.arrays import thinning
from rockcore.common.errors import BadInput
from rockcore.common.frames import is_numeric
from rockcore.drilling import columns as made
from rockcore.drilling.indices import DrillIndices, fit_columns
from rockcore.drilling.tables import dataset_columns
from rockcore.learn.encoder import Encoder
from rockcore.learn.inputs import Inputs
from rockcore.study.definition import Study
from rockcore.study.snapshot import Roles

# Fewer values than both of these teach a model nothing, and would be asked of every prediction.
_LEAST_FILLED_SHARE, _LEAST_FILLED_ROWS = 0.1, 10
_LEAST_CORRELATION = 0.9
_LEAST_INFLATION = 10.0  # the usual limit for a variance inflation factor
_MOST_ROWS = 5_000
_TERMS = ("charge_per_delay_kg", "blast_distance_m")


def columns_left_out(
    rows: pd.DataFrame,
    study: Study,
    found: Mapping[str, Meaning],
    target: str,
    derived: Mapping[str, str],
    unknown: list[str],
) -> dict[str, str]:
    """Return the columns that are no inputs, each with the reason.

    `found` says what each column means, and `derived` has the derived columns' formulas. The
    `unknown` columns, whose names say nothing, are judged by their values.
    """
    others = [name for name in found if name != target]
    if study.inputs or study.logs_only:
        wanted = find_columns(study.inputs or dataset_columns(study.table), found)
        for name in wanted:
            if target in ingredients([name], derived):
                source = "" if name == target else f" {name!r} is worked out from it."
                raise BadInput(f"The target {target!r} cannot be an input as well.{source}")
        left = {name: "not asked for" for name in others if name not in wanted}
    else:
        found = _without_blank_terms(rows, found, target)
        left = same_test_by_values(rows, found, target, unknown)
        left |= powder_factor_by_values(rows, found, target) | reasons_left_out(found, target)
        if study.table in schema.OF_LOGS:  # its model must work on logs that have no record yet
            left = _not_in_new_logs(study.table, found, target) | left
        left |= _leaks_through_formulas(found, target, derived)
    left |= dict.fromkeys(find_columns(study.ignore, found), "ignored")
    for name in (column for column in others if column not in left):
        column, filled = rows[name], rows[name].count()
        if column.nunique() < 2 and (filled in (0, len(rows)) or is_numeric(column)):
            left[name] = "constant" if filled else "empty"
        elif not study.inputs and filled < min(_LEAST_FILLED_SHARE * len(rows), _LEAST_FILLED_ROWS):
            left[name] = "nearly empty"
    left.pop(target, None)
    return left


def _without_blank_terms(
    rows: pd.DataFrame, found: Mapping[str, Meaning], target: str
) -> dict[str, Meaning]:
    """The meanings, less those of a law's terms that are too blank to replace another."""
    return {
        name: replace(column, quantity="")
        if column.quantity in _TERMS and name != target and rows[name].isna().mean() > 0.5
        else column
        for name, column in found.items()
    }


def _not_in_new_logs(table: str, found: Mapping[str, Meaning], target: str) -> dict[str, str]:
    """The columns that a table of logs has only by its join to the records."""
    # A log's own unknown channels are in `samples`, and marked as channels in the datasets.
    from_logs = (Stage.LOGS, Stage.UNKNOWN) if table == "samples" else (Stage.LOGS,)
    return {
        name: "from the records, which new logs come without"
        for name, column in found.items()
        if column.known not in from_logs and name not in (target, "length_m")
    }


def _leaks_through_formulas(
    found: Mapping[str, Meaning], target: str, derived: Mapping[str, str]
) -> dict[str, str]:
    """A derived target's ingredients and what leaks them, and what is derived from any leak."""
    parts = [name for name in ingredients([target], derived) if name in found]
    leaks = dict.fromkeys(parts, INGREDIENT)
    for name in (column for column in found if column not in parts):
        if why := next(filter(None, (why_it_leaks(name, part, found) for part in parts)), ""):
            leaks[name] = why
    for name in (column for column in derived if column not in leaks):
        if leaked := [part for part in ingredients([name], derived) if part in leaks]:
            leaks[name] = f"worked out from {leaked[0]}"
    return {
        name: why for name, why in leaks.items() if name in (*parts, *derived) or len(parts) > 1
    }


def index_needs(rows: pd.DataFrame, roles: Roles) -> list[str]:
    """List the columns that drilling indices are made from; none if no index can be made.

    Only channels that are inputs themselves are used, so an index brings in no leak.
    """
    barred = [roles.target, *(name for name, why in roles.left.items() if why == "ignored")]
    barred += [
        name
        for name, why in roles.left.items()
        if name.startswith(made.KNOWN_CHANNELS) and why != "constant"
    ]
    barred += [
        variance
        for channel, variance in made.VARIANCES.items()
        if not {channel, f"{channel}_mean"} & set(roles.inputs)
    ]
    allowed = rows.drop(columns=barred, errors="ignore")
    return fit_columns(allowed) if DrillIndices.fit(allowed) else []


def collinear_sets(frame: pd.DataFrame) -> list[list[str]]:
    """List the sets of numeric inputs that nearly determine one another.

    They are linked by a strong correlation, or by a near-exact relation among several. No method
    can say which of a set matters.
    """
    from scipy.sparse.csgraph import connected_components  # slow to import

    frame = frame.iloc[thinning(len(frame), _MOST_ROWS)]
    inputs = Inputs(Inputs.of(frame).numeric, {})
    values = inputs.read(frame)
    encoder = Encoder.fit(values, [False] * len(inputs.numeric))
    if len(encoder.measured) < 2:
        return []
    covariance = np.cov(encoder.standardise(values), rowvar=False)
    spreads = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(spreads, spreads)
    linked = np.abs(correlation) >= _LEAST_CORRELATION
    if len(values) > 3 * len(correlation):
        precision = np.linalg.inv(correlation + 1e-6 * np.eye(len(correlation)))
        inflation = precision.diagonal()
        partial = np.abs(precision) / np.sqrt(np.outer(inflation, inflation))
        inflated = inflation >= _LEAST_INFLATION
        linked |= np.outer(inflated, inflated) & (partial >= 0.5)
    count, component = connected_components(linked)
    names = np.array(inputs.numeric, object)[encoder.measured]
    sets = [names[component == number].tolist() for number in range(count)]
    return [members for members in sets if len(members) > 1]
