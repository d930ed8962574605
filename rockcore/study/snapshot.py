"""A study's rows at one moment, with the part that each column plays."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rockcore.columns.censoring import censoring_of, limit_columns
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.frames import from_arrow
from rockcore.common.names import digest
from rockcore.common.schema import CAMPAIGN, HOLE_KEY
from rockcore.learn.classification import problem_with
from rockcore.learn.encoder import Encoder
from rockcore.learn.forecasting.timeline import Timeline
from rockcore.learn.inputs import Inputs, as_numbers
from rockcore.learn.model import Constants
from rockcore.learn.problem import Problem
from rockcore.learn.splits import Split
from rockcore.store.parts import arrow_to_parquet
from rockcore.study.terms.groups import Grouping
from rockcore.study.terms.ordering import Ordering

GROUP, GROUP_NAME, PROGRESS, LABEL = "_group", "_group_name", "_progress", "_label"
# Only in a champion's rows that are scored again: the fold of another run that each is in.
FOLD = "_fold"


@dataclass(frozen=True)
class Roles:
    """The part that each column plays in a run.

    Attributes
    ----------
    left
        Why each other column is no input.
    index_needs
        The columns that drilling indices are made from; empty where there are none.
    order
        The column that orders the score ahead of the face, if any.
    collinear
        Sets of inputs that nearly determine one another.
    rock_type
        The column that names each row's rock, whether an input or not. Empty if there is none.
    grouping
        The rule that `grouped_by` describes. None in a run of release 0.2.0.
    places
        The columns for `site`, `round`, `hole`, `specimen`, `chainage_m` and `date`, so far as
        the rows have them.
    derived
        The formulas of the derived columns, with exact column names.
    ordering
        How rows follow each other, if the study learns from earlier rounds.
    classes, classes_ordered
        The target's classes, and whether they run from best to worst. Empty for a number.
    constants
        The values of the columns that are left out as constant.
    """

    table: str
    target: str
    inputs: list[str]
    left: dict[str, str]
    grouped_by: str
    order: str = ""
    index_needs: list[str] = field(default_factory=list)
    collinear: list[list[str]] = field(default_factory=list)
    simulated: bool = False
    notes: list[str] = field(default_factory=list)
    rock_type: str = ""
    grouping: Grouping | None = None
    places: dict[str, str] = field(default_factory=dict)
    derived: dict[str, str] = field(default_factory=dict)
    ordering: Ordering | None = None
    classes: list[str] = field(default_factory=list)
    classes_ordered: bool = False
    constants: Constants = field(default_factory=dict)

    def fitted_columns(self, names: list[str]) -> list[str]:
        """List the columns that fits and scores read, of a snapshot whose columns are `names`."""
        used = list(dict.fromkeys([self.target, *self.inputs, *self.index_needs, GROUP, PROGRESS]))
        used += [*limit_columns(names, self.target), *(name for name in names if name == FOLD)]
        return used + (self.ordering.columns if self.ordering else [])

    def evaluated_columns(self, names: list[str]) -> list[str]:
        """List those that a run's tables of scores read. Only a censored target needs inputs."""
        unread = set() if limit_columns(names, self.target) else {*self.inputs, *self.index_needs}
        used = [name for name in self.fitted_columns(names) if name not in unread]
        used += self.ordering.columns if self.ordering else []
        return [*used, *HOLE_KEY, self.rock_type, LABEL, GROUP_NAME, CAMPAIGN]


Columns = Callable[[Roles, list[str]], list[str]]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`rows` has the inputs, the target, places, provenance and this module's four columns."""

    rows: pd.DataFrame
    roles: Roles

    @property
    def problem(self) -> Problem:
        return problem_with(self.roles.classes, self.roles.classes_ordered)

    @cached_property
    def censored(self) -> Ints:
        """-1 where the target is known only to be less than a limit, 1 where more, and else 0."""
        return censoring_of(self.rows, self.roles.target).side

    @cached_property
    def recorded(self) -> Floats:
        """Each row's measured target or, if it is censored, its limit. Fits start from this."""
        limits, sides = censoring_of(self.rows, self.roles.target)
        return np.where(sides == 0, self.problem.read(self.rows[self.roles.target]), limits)

    @cached_property
    def y(self) -> Floats:
        """What scores are taken against. A censored row has a plausible value beyond its limit.

        Counting every prediction beyond the limit as exact would flatter the error.
        """
        if not self.censored.any():
            return self.recorded
        from rockcore.learn.censored import impute_censored  # SciPy is slow to import

        inputs = Inputs.of(self.rows[self.roles.inputs])
        values = inputs.read(self.rows)
        encoder = Encoder.fit(values, [name in inputs.levels for name in inputs.names])
        return impute_censored(encoder.encode(values), self.recorded, self.censored, seed=0)

    def as_read_by(self, problem: Problem, y: Floats) -> Floats:
        """Return some of its targets for an earlier model, which may know fewer classes."""
        return problem.read(pd.Series(self.problem.shown(y)))

    @cached_property
    def groups(self) -> Ints:
        return self.rows[GROUP].to_numpy(np.int64)

    @cached_property
    def timeline(self) -> Timeline:
        """The rounds of an ordered study's rows."""
        ordering = self.roles.ordering
        assert ordering
        return ordering.rounds_of(self.rows).timeline

    @cached_property
    def key(self) -> str:
        """Changes when, and only when, something that a fit depends on does."""
        roles, used = self.roles, self.roles.fitted_columns(list(self.rows))
        classes = [roles.classes, roles.classes_ordered] if roles.classes else []
        return digest(used, roles.inputs, row_hashes(self.rows, used).tobytes(), *classes)

    def sides(self, split: Split, seed: int) -> tuple[Mask, Mask]:
        """The rows that a split trains on, and those that it holds out."""
        if FOLD in self.rows:
            held_out = self.rows[FOLD].to_numpy() == split.number
            return ~held_out, held_out
        strata = self.problem.strata(self.recorded)
        return split.rows(self.groups, self.rows[PROGRESS].to_numpy(), seed, strata)

    def to_parquet(self) -> bytes:
        table = pa.Table.from_pandas(self.rows, preserve_index=False)
        metadata = {**table.schema.metadata, b"roles": json.dumps(asdict(self.roles))}
        return arrow_to_parquet(table.replace_schema_metadata(metadata))

    @classmethod
    def from_parquet(
        cls, content: bytes, columns: Columns | None = None, compact: bool = False
    ) -> "Snapshot":
        """Decode a snapshot: whole, or the `columns` that a function picks from its names.

        If it is `compact`, text other than the target's is categorical.
        """
        file = pq.ParquetFile(pa.BufferReader(content))
        fields = json.loads(file.schema_arrow.metadata[b"roles"])
        if fields.get("grouping"):
            fields["grouping"] = Grouping(**fields["grouping"])
        if fields.get("ordering"):
            fields["ordering"] = Ordering(**fields["ordering"])
        roles, names = Roles(**fields), file.schema_arrow.names
        wanted = columns(roles, names) if columns else names
        if compact:
            text = {column.name for column in file.schema_arrow if column.type == pa.large_string()}
            coded = [name for name in wanted if name in text and name != roles.target]
            file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=coded)
        table = file.read([name for name in names if name in wanted], use_threads=False)
        return cls(from_arrow(table, ignore_metadata=compact), roles)


def row_hashes(rows: pd.DataFrame, columns: list[str]) -> np.ndarray:
    """Equal for rows with equal values in these columns, whether typed as 3 or as 3.0."""
    given = rows.reindex(columns=columns)
    total = np.zeros(len(rows), np.uint64)
    for _, column in given.items():
        numeric = column.dtype.kind in "fiubM"
        values = pd.Series(as_numbers(column)) if numeric else column.astype("str")
        hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
        total = total * np.uint64(1_000_003) + np.where(column.isna(), np.uint64(0), hashes)
    return total
