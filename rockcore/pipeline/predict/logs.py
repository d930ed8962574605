"""From raw logs to predictions. `predict`, `interpret` and a landing's forecasts all come here."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.drilling.ids import HOLE, ROUND
from rockcore.drilling.tables import place_columns
from rockcore.rows.rounds import with_round_names
from rockcore.study.champion import Champion
from rockcore.tables.built_in import BuiltIn


def table_to_predict(champion: Champion, tables: BuiltIn) -> str:
    """Return the table that a champion makes of logs or, if there are none, its own."""
    reads_logs = champion.table_for_logs and len(tables.joined.raw["samples"])
    return champion.table_for_logs if reads_logs else champion.table


@dataclass(frozen=True)
class LogPredictions:
    """A champion's predictions for `rows`, which are logs made into `table` as in training."""

    champion: Champion
    table: str
    rows: pd.DataFrame
    confidence: float

    @classmethod
    def of(cls, champion: Champion, tables: BuiltIn, confidence: float = 0.9) -> "LogPredictions":
        """Make the rows. Nothing is predicted until it is asked for."""
        table = table_to_predict(champion, tables)
        return cls(champion, table, tables.read(table, champion.window), confidence)

    @property
    def has_inputs(self) -> bool:
        """Whether any row has any of the champion's inputs."""
        return bool(self.rows.filter(self.champion.inputs).notna().any(axis=None))

    def check_has_inputs(self) -> None:
        """Raise BadInput unless `has_inputs`."""
        if not self.has_inputs:
            raise BadInput(
                f"These files give no row of table {self.table!r} with any input of study "
                f"{self.champion.study!r}, such as {self.champion.inputs[0]!r}. `rockcore inspect` "
                "shows what they hold."
            )

    @property
    def places(self) -> pd.DataFrame:
        """The columns that say where each row is."""
        return self.rows[place_columns(self.table, self.rows)]

    @cached_property
    def assessed(self) -> pd.DataFrame:
        """Each row's `predicted`, its bounds, `in_domain` and `note`."""
        return self.champion.assess_table(self.rows, self.confidence)

    def by_sample(self, sound: pd.DataFrame) -> pd.DataFrame:
        """Give each sound sample the `predicted` and `in_domain` of itself, its hole or round."""
        key = {"df": [schema.ROW_ID], "rounds": ROUND}.get(self.table, HOLE)
        keyed = with_round_names(self.rows)[key].join(self.assessed[["predicted", "in_domain"]])
        return with_round_names(sound)[key].merge(keyed.drop_duplicates(key), how="left")

    def with_flagged(self, samples: pd.DataFrame) -> pd.DataFrame:
        """Return `assessed` of the table `df` for all samples, sound or not.

        A flagged sample says nothing of the rock, so it takes a sound neighbour's prediction.
        """
        of_sound = self.assessed.set_axis(self.rows[schema.ROW_ID])
        assessed = of_sound.reindex(samples[schema.ROW_ID]).set_axis(samples.index)
        unsound, values = assessed["predicted"].isna(), assessed.columns.drop(["in_domain", "note"])
        holes = with_round_names(samples).groupby(list(schema.HOLE_KEY), dropna=False).ngroup()
        assessed[values] = assessed[values].groupby(holes).ffill().groupby(holes).bfill()
        why = (samples["flag"].astype("str") + ": taken from the sound sample beside it").where(
            assessed["predicted"].notna(), "the hole has too few sound samples"
        )
        return assessed.assign(
            in_domain=assessed["in_domain"].eq(True), note=assessed["note"].mask(unsound, why)
        )
