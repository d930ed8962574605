"""A published model, ready to predict."""

from dataclasses import dataclass, field

import pandas as pd

from rockcore.arrays import Floats
from rockcore.columns.derived import source_columns, with_derived
from rockcore.columns.fillers import without_fillers
from rockcore.columns.matching import align_columns, matching_headings
from rockcore.drilling.columns import KNOWN_CHANNELS, OTHER_CHANNEL
from rockcore.learn.model import Model
from rockcore.read.tabular.dataframe import with_numbers


@dataclass(frozen=True)
class Champion:
    """Columns are found by name, in any order and letter case, and their units are converted."""

    study: str
    version: int
    table: str
    target: str
    window: int
    is_simulated: bool
    model: Model
    derived: dict[str, str] = field(default_factory=dict)

    @property
    def inputs(self) -> list[str]:
        """The columns that it must be given. A derived input is worked out from these."""
        return source_columns(self.model.features.inputs.names, self.derived)

    @property
    def numeric_inputs(self) -> list[str]:
        """Those of the inputs that hold numbers."""
        return [name for name in self.inputs if name not in self.model.features.inputs.levels]

    @property
    def optional_inputs(self) -> list[str]:
        """Further columns that the drilling indices read where they are given."""
        indices = self.model.features.indices
        return [name for name in indices.needs if name not in self.inputs] if indices else []

    @property
    def table_for_logs(self) -> str:
        """The table that logs are made into for this model. Empty if it reads no logs."""
        if not any(
            name.startswith((*KNOWN_CHANNELS, OTHER_CHANNEL, "corr_")) for name in self.inputs
        ):
            return ""
        return "df" if self.table == "cores" else self.table

    def assess_table(self, rows: pd.DataFrame, confidence: float = 0.9) -> pd.DataFrame:
        """For rows of a built-in table, where an input that is absent was not recorded."""
        rows = rows.reindex(columns=self.inputs + self.optional_inputs)
        return self.model.assess(self._with_derived(rows), confidence)

    def predict(self, X: pd.DataFrame) -> Floats:
        return self.model.predict(self._aligned(X))

    def predict_interval(self, X: pd.DataFrame, confidence: float = 0.9) -> Floats:
        """Lower and upper bounds, as rows × 2."""
        return self.model.predict_interval(self._aligned(X), confidence)

    def assess(self, X: pd.DataFrame, confidence: float = 0.9) -> pd.DataFrame:
        """`predicted`, `lower`, `upper`, `in_domain` and `note` for each row."""
        return self.model.assess(self._aligned(X), confidence)

    def _aligned(self, X: pd.DataFrame) -> pd.DataFrame:
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
        wanted = [*self.inputs, *matching_headings(frame.columns, self.optional_inputs)]
        frame = with_numbers(frame, self.numeric_inputs)
        # Fillers go first, since -999 in another unit is no longer known for one.
        inputs = frame.filter(matching_headings(frame.columns, wanted).values())
        if inputs.columns.is_unique and (cleaned := without_fillers(inputs))[1]:
            frame = frame.assign(**cleaned[0])
        return self._with_derived(align_columns(frame, wanted, "X"))

    def _with_derived(self, rows: pd.DataFrame) -> pd.DataFrame:
        return with_derived(rows, self.derived, "X", self.model.features.inputs.names)


def beside(own: pd.DataFrame, assessed: pd.DataFrame) -> pd.DataFrame:
    """A column of the user's with the name of one of ours, as `note` may be, gets a suffix."""
    return own.rename(columns={name: f"{name}_given" for name in assessed}).join(assessed)
