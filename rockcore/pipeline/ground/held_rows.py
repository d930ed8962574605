"""The rows of any table that are in doubt, because some study holds their campaign."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rockcore.columns.censoring import limit_columns
from rockcore.common import schema
from rockcore.common.arrays import Mask
from rockcore.drilling.value_campaigns import campaigns_giving
from rockcore.pipeline.predict.current_rows import measured_rows
from rockcore.pipeline.train.holds import CAMPAIGN_COLUMNS
from rockcore.store.catalog import Catalog
from rockcore.study.history import History, study_names
from rockcore.tables.built_in import BuiltIn


class _Hold(NamedTuple):
    """A study's hold on a campaign, and the ids of the rows of its table that it still accepts."""

    study: str
    campaign: str
    reason: str
    table: str
    accepted: pd.Series


class HeldRows:
    """The standing holds of all a store's studies. With no catalog, as for files, there are none.

    All of a held campaign is in doubt, but for the rows that the study itself accepts: those that
    it had before, and those that were corrected since.

    Attributes
    ----------
    notes
        A sentence for each hold under which `among` has found results.
    """

    def __init__(self, catalog: Catalog | None) -> None:
        self.notes: list[str] = []
        self._holds: list[_Hold] = []
        if catalog:
            for name in study_names(catalog.store):
                self._holds += _holds_of(History(catalog.store, name), catalog)

    def among(self, rows: pd.DataFrame, table: str, column: str, built_in: BuiltIn) -> Mask:
        """Return which rows of a table have a result in `column` that is in doubt."""
        held = np.zeros(len(rows), np.bool_)
        if not self._holds or column not in rows:
            return held
        if table in (*schema.DATASETS, "rounds"):
            giving = campaigns_giving(column, rows, built_in.joined)
            rows = rows.assign(**{schema.TARGET_FROM: giving})
        has_result = rows[[column, *limit_columns(rows.columns, column)]].notna().any(axis=1)
        for hold in self._holds:
            under = has_result & (rows.filter(CAMPAIGN_COLUMNS) == hold.campaign).any(axis=1)
            if hold.table == table:
                under &= ~rows[schema.ROW_ID].isin(hold.accepted)
            if under.any():
                held |= under.to_numpy()
                self.notes.append(
                    f"{under.sum():,} results of {column} are left out, since study "
                    f"{hold.study!r} doubts them. {hold.reason}"
                )
        return held


def _holds_of(history: History, catalog: Catalog) -> list[_Hold]:
    if not (standing := history.standing_holds(catalog)):
        return []
    version = history.latest_followed
    run = history.run_of(version)
    accepted = measured_rows(history, version, run, catalog)
    return [
        _Hold(history.name, campaign, reason, accepted.roles.table, accepted.rows[schema.ROW_ID])
        for campaign, reason in standing.items()
    ]
