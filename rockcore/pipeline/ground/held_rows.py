"""The rows of any table that are in doubt, because some study holds their campaign."""

import numpy as np
import pandas as pd

from rockcore.columns.censoring import limit_columns
from rockcore.common import schema
from rockcore.common.arrays import Mask
from rockcore.drilling.value_campaigns import campaigns_giving
from rockcore.pipeline.ground.sources import Source
from rockcore.pipeline.predict.current_rows import measured_rows
from rockcore.pipeline.train.holds import CAMPAIGN_COLUMNS
from rockcore.study.history import History
from rockcore.study.snapshot import Snapshot


class HeldRows:
    """The standing holds of all a store's studies. Files that are not stored have none.

    All of a held campaign is in doubt, but for the rows that the study itself accepts: those that
    it had before, and those that were corrected since.

    Attributes
    ----------
    notes
        A sentence for each hold under which `among` has found results.
    """

    def __init__(self, source: Source) -> None:
        self.notes: list[str] = []
        self._built_in = source.built_in
        # The study, the campaign that it holds and why, and the rows that it still accepts.
        self._holds: list[tuple[str, str, str, Snapshot]] = []
        if not (catalog := source.catalog):
            return
        for history in History.of_all(catalog.store):
            if standing := history.standing_holds(catalog):
                version = history.latest_followed
                accepted = measured_rows(history, version, history.run_of(version), catalog)
                self._holds += [(history.name, *hold, accepted) for hold in standing.items()]

    def among(self, rows: pd.DataFrame, table: str, column: str) -> Mask:
        """Return which rows of a table have a result in `column` that is in doubt."""
        held = np.zeros(len(rows), np.bool_)
        if not self._holds or column not in rows:
            return held
        if table in (*schema.DATASETS, "rounds"):
            giving = campaigns_giving(column, rows, self._built_in.joined)
            rows = rows.assign(**{schema.TARGET_FROM: giving})
        has_result = rows[[column, *limit_columns(rows.columns, column)]].notna().any(axis=1)
        for study, campaign, reason, accepted in self._holds:
            under = has_result & (rows.filter(CAMPAIGN_COLUMNS) == campaign).any(axis=1)
            if accepted.roles.table == table:
                under &= ~rows[schema.ROW_ID].isin(accepted.rows[schema.ROW_ID])
            if under.any():
                held |= under.to_numpy()
                self.notes.append(
                    f"{under.sum():,} results of {column} are left out, since study "
                    f"{study!r} doubts them. {reason}"
                )
        return held
