"""The cases to solve, each a user's row or a whole round, and their rows as a study reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO, NamedTuple

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import column_of
from rockcore.columns.matching import matching_names
from rockcore.common import schema
from rockcore.common.arrays import Floats, Ints
from rockcore.common.errors import BadInput
from rockcore.drilling.tables import place_columns
from rockcore.pipeline.predict.files import as_one_part, read_inputs
from rockcore.pipeline.predict.logs import LogPredictions
from rockcore.read import limits
from rockcore.study.by_round import find_rounds
from rockcore.study.champion import Champion
from rockcore.tables.built_in import BuiltIn

MOST_ROWS = 20_000


class Reader(NamedTuple):
    """A study, and those of its inputs that need not be given, since the search sets them."""

    champion: Champion
    moving: list[str]

    def unread(self, columns: Sequence[str]) -> list[str]:
        """List the inputs to pass over. An ordered study reads what its earlier rounds had."""
        given = matching_names(columns, self.champion.inputs, True) if self.champion.known else {}
        return [name for name in self.moving if name not in given]


@dataclass(frozen=True, eq=False)
class StudyRows:
    """Rows for one study: the `inputs` and `context` of `Champion.assess_table`, and their cases.

    `case_of_row` counts from 0. A case may have no rows.
    """

    inputs: pd.DataFrame
    context: pd.DataFrame
    case_of_row: Ints
    cases: int

    @classmethod
    def of(
        cls, champion: Champion, rows: pd.DataFrame, context: pd.DataFrame, cases: Ints, count: int
    ) -> "StudyRows":
        """Keep what a champion is given of some rows. An absent input is a gap."""
        return cls(
            rows.reindex(columns=champion.inputs + champion.optional_inputs), context, cases, count
        )

    @cached_property
    def counts(self) -> Ints:
        """The number of rows of each case."""
        return np.bincount(self.case_of_row, minlength=self.cases)

    def rows_of(self, cases: Ints) -> Ints:
        """Return the rows of some cases, case by case."""
        by_case = np.argsort(self.case_of_row, kind="stable")
        return by_case[runs((self.counts.cumsum() - self.counts)[cases], self.counts[cases])]

    def means(self, values: Floats) -> Floats:
        """Return each case's mean of a number that each row has."""
        return np.bincount(self.case_of_row, values, self.cases) / np.maximum(self.counts, 1)


def runs(starts: Ints, counts: Ints) -> Ints:
    """Return so many consecutive numbers from each start.

    Examples
    --------
    >>> runs(np.array([7, 2]), np.array([2, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    return np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())


class Cases(NamedTuple):
    """The `lines` to print answers beside, the case of each, and each study's rows."""

    lines: pd.DataFrame
    case_of_line: Ints
    rows: list[StudyRows]


def of_frame(frame: pd.DataFrame, readers: Sequence[Reader]) -> Cases:
    """Read a DataFrame, which is numbered from 0."""
    limits.check("The table", len(frame), MOST_ROWS, "rows")
    read = []
    for reader in readers:
        gaps = dict.fromkeys(reader.unread(list(frame)), np.nan)
        spelled = matching_names(frame.columns, list(gaps)).values()
        inputs = frame.drop(columns=list(spelled)).assign(**gaps)
        read.append((reader.champion.aligned(inputs), frame))
    return _of_table(frame, readers, read)


def of_file(
    name: str,
    file: BinaryIO,
    columns: Sequence[str],
    readers: Sequence[Reader],
    sheet: str | None,
    notes: list[str],
) -> Cases:
    """Read a table file with these `columns`, once for each study."""
    wholes = []
    for reader in readers:
        parts, count = [], 0
        for part in read_inputs(reader.champion, name, file, sheet, notes, reader.unread(columns)):
            if (count := count + len(part.inputs)) > MOST_ROWS:
                raise BadInput(
                    f"{name} has too many rows to solve: the limit is {MOST_ROWS:,}. "
                    "Send it in smaller parts."
                )
            parts.append(part)
        wholes.append(as_one_part(parts))
    # One study may take for a footnote a last line that another reads.
    lines = max((whole.as_given for whole in wholes), key=len)
    read = [
        (whole.inputs.reindex(lines.index), whole.context.reindex(lines.index)) for whole in wholes
    ]
    return _of_table(lines, readers, read)


def _of_table(
    lines: pd.DataFrame, readers: Sequence[Reader], read: list[tuple[pd.DataFrame, pd.DataFrame]]
) -> Cases:
    """Each line is a case, unless it is a hole or a sample: a round has one charge."""
    case_of_line = np.arange(len(lines))
    of_logs = [each.champion for each in readers if each.champion.table in schema.OF_LOGS]
    if of_logs and column_of("round", lines.columns):
        case_of_line = find_rounds(lines, of_logs[0])[0]
    count = int(case_of_line.max(initial=-1)) + 1
    rows = [
        StudyRows.of(reader.champion, *own, case_of_line, count)
        for reader, own in zip(readers, read, strict=True)
    ]
    return Cases(lines, case_of_line, rows)


def of_logs(tables: BuiltIn, readers: Sequence[Reader]) -> Cases:
    """Make raw logs and their records into each study's table. Each round is a case."""
    made = [LogPredictions.of(reader.champion, tables) for reader in readers]
    for found in made:
        found.check_has_inputs()
        limits.check(f"The table {found.table!r} of these logs", len(found.rows), MOST_ROWS, "rows")
    places = [found.rows.filter(place_columns("rounds", found.rows)) for found in made]
    case_of_row, ids, _ = find_rounds(pd.concat(places, join="inner", ignore_index=True), None)
    by_study = np.split(case_of_row, np.cumsum([len(each) for each in places[:-1]], dtype=int))
    rows = []
    for found, cases in zip(made, by_study, strict=True):
        table = found.rows.reset_index(drop=True)
        rows.append(StudyRows.of(found.champion, table, table, cases, len(ids)))
    return Cases(ids, np.arange(len(ids)), rows)
