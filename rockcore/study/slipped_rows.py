"""Finding and wording the slips in a study's rows: values in a wrong unit, or swapped columns."""

import numpy as np
import pandas as pd

from rockcore.columns.derived import source_columns
from rockcore.columns.matching import find_columns
from rockcore.columns.slips import Slip, find_slips
from rockcore.common import schema
from rockcore.common.arrays import Mask
from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.common.wording import Option, Sentence
from rockcore.study.definition import Study
from rockcore.study.snapshot import Roles

_MOST_NAMED = 50


def slips_in(
    rows: pd.DataFrame, study: Study, roles: Roles, trusted: Mask | None = None
) -> list[Slip]:
    """Find the slips in the columns that a study uses, but for those that it says to `trust`.

    `rows` has all its table's columns. `trusted` is as for `find_slips`.
    """
    # Logs are cleaned as they land, and their statistics may well lie decades apart.
    used = [roles.target] if roles.table in schema.OF_LOGS else [roles.target, *roles.inputs]
    own = [name for name in schema.own_columns(rows) if name not in roles.derived]
    vouched = find_columns(study.trust, schema.own_columns(rows))
    columns = [name for name in source_columns(used, roles.derived) if name in own]
    if roles.table in schema.OF_LOGS:
        own = columns
    vouched = source_columns(vouched, roles.derived)
    return find_slips(rows[[name for name in own if name not in vouched]], columns, trusted)


def refuse_slips(rows: pd.DataFrame, study: Study, roles: Roles) -> None:
    """Raise BadInput, naming the rows and the choices, if the rows of a new study have slips."""
    if slips := slips_in(rows, study, roles):
        found = " ".join(f"{describe_slip(slip, rows, roles)}." for slip in slips)
        names = dict.fromkeys([*study.trust, *(name for slip in slips for name in slip.columns)])
        raise BadInput(
            f"{found} Correct or remove those rows.",
            Sentence("If they are right, say so with {}.", Option("trust", list(names))),
        )


def describe_slip(slip: Slip, rows: pd.DataFrame, roles: Roles) -> str:
    """Say where a slip's rows are, and what is wrong in them."""
    if roles.table in schema.OF_LOGS and "round" in rows:  # their lines would be the logs'
        rounds = listed(map(str, rows["round"][slip.rows].unique()), _MOST_NAMED)
        return f"Rounds {rounds}: {slip.describe(rows)}"
    return describe_by_lines(slip, rows)


def describe_by_lines(slip: Slip, rows: pd.DataFrame) -> str:
    """Name a slip's files and lines, what is wrong in them, and whether it may reach further."""
    words = f"{_lines(rows[slip.rows])}: {slip.describe(rows)}"
    files = rows.groupby(list(rows.filter(schema.SOURCE_FILE)), observed=True).ngroup()
    if slip.may_hide and files[slip.others].isin(files[slip.rows]).any():
        return f"{words}. Check the other lines too, since such a slip can give plausible values"
    return words


def _lines(rows: pd.DataFrame) -> str:
    """Name rows by their files and lines.

    Examples
    --------
    >>> _lines(pd.DataFrame({"_file": "lab.csv", "_line": [2, 7, 8, 9]}))
    'lab.csv, lines 2, 7 to 9'
    """
    files = []
    for file, of_file in rows.groupby(schema.FILE, observed=True)[schema.LINE]:
        lines = np.unique(of_file.to_numpy(np.int64))
        breaks = np.diff(lines) > 1
        runs = zip(lines[np.r_[True, breaks]], lines[np.r_[breaks, True]], strict=True)
        named = (f"{first} to {last}" if last > first else str(first) for first, last in runs)
        files.append(f"{file}, line{'s' * (len(lines) > 1)} {listed(named, _MOST_NAMED)}")
    return listed(files)
