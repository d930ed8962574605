"""The rows that a study leaves out because their campaign is held."""

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.arrays import Mask
from rockcore.common.names import digest
from rockcore.store.catalog import Catalog
from rockcore.store.encoding import from_parquet, to_parquet
from rockcore.study.held_ground import INPUTS_HASH, HeldGround
from rockcore.study.history import History, Hold
from rockcore.study.snapshot import row_hashes

# A joined row has the campaign of its logs, and that of the record which gave its target.
CAMPAIGN_COLUMNS = [schema.CAMPAIGN, schema.TARGET_FROM]
_HASH = "hash"


def hold_rows(
    history: History,
    catalog: Catalog,
    definition: str,
    campaign: str,
    rows: pd.DataFrame,
    reason: str,
    ground: pd.DataFrame | None = None,
    may_be_ground: bool = False,
) -> None:
    """Leave some of a campaign's rows out of a study, until it is restored or they are corrected.

    `rows` has their target, then their inputs and ids. With `ground`, from `HeldGround.describe`,
    predictions there are out of domain meanwhile. Rows that `may_be_ground` are let in if later
    campaigns agree with them.
    """
    content = to_parquet(pd.DataFrame(ground).assign(**{_HASH: row_hashes(rows, list(rows))}))
    history.store.put(key := f"studies/{history.name}/held/{digest(content)}.parquet", content)
    history.hold(
        campaign, reason, rows=key, columns=list(rows), catalog=catalog.length, under=definition,
        may_be_ground=may_be_ground,
    )  # fmt: skip


def rows_under(hold: Hold, rows: pd.DataFrame, catalog: Catalog) -> Mask:
    """Return which rows a hold is on. One that has been corrected since is judged afresh."""
    under = (rows.filter(CAMPAIGN_COLUMNS) == hold.campaign).any(axis=1).to_numpy().copy()
    if under.any():
        hashes = catalog.store.read(hold.rows, from_parquet)[_HASH]
        under[under] = np.isin(row_hashes(rows[under], hold.columns), hashes)
    return under


def restored_rows(rows: pd.DataFrame, history: History, catalog: Catalog) -> Mask:
    """Return which rows were held, and then let in by a person or by the screen."""
    restored = np.zeros(len(rows), np.bool_)
    for hold in history.holds:
        if hold.is_lifted(catalog):
            restored |= rows_under(hold, rows, catalog)
    return restored


def holds_in_force(history: History, catalog: Catalog, definition: str) -> list[Hold]:
    """List the holds that were made under a definition, and have not been lifted."""
    return [
        hold
        for hold in history.holds
        if hold.under == definition and hold.catalog <= catalog.length
        if not hold.is_lifted(catalog)
    ]


def without_held(
    rows: pd.DataFrame, history: History, catalog: Catalog, definition: str
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the rows that no standing hold is on, and why each campaign that lost any is held."""
    return without(holds_in_force(history, catalog, definition), rows, catalog)


def without(
    holds: list[Hold], rows: pd.DataFrame, catalog: Catalog
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Do as `without_held` does, for some of a study's holds."""
    kept, held = np.ones(len(rows), np.bool_), {}
    for hold in holds:
        if (under := rows_under(hold, rows, catalog)).any():
            kept &= ~under
            held[hold.campaign] = hold.reason
    return rows[kept].reset_index(drop=True), held


def held_ground(history: History, catalog: Catalog) -> list[HeldGround]:
    """Return the ground of each campaign that the study's latest run left out, and still would."""
    found = []
    for hold in (hold for hold in history.holds if hold.campaign in history.held):
        if hold.catalog > catalog.length or hold.is_lifted(catalog):
            continue
        if catalog.campaigns[hold.campaign].withdrawn:
            continue
        if INPUTS_HASH in (rows := catalog.store.read(hold.rows, from_parquet)):
            ids = rows.drop(columns=[_HASH, INPUTS_HASH])
            hashes = rows[INPUTS_HASH].to_numpy()
            inputs = [name for name in hold.columns[1:] if name != schema.ROW_ID]
            found.append(HeldGround(hold.campaign, ids, inputs, hashes))
    return found
