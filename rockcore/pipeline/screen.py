"""Keeping suspect campaigns out of a study, so that later ones still get through."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from rockcore import schema
from rockcore.analysis.drift import Incumbent
from rockcore.analysis.screening import why_held
from rockcore.arrays import Mask
from rockcore.errors import BadInput
from rockcore.names import digest
from rockcore.store.catalog import Catalog
from rockcore.store.encoding import from_parquet, to_parquet
from rockcore.store.history import History
from rockcore.store.ledger import Event
from rockcore.store.runs import Run
from rockcore.study.snapshot import Snapshot, row_hashes

_CAMPAIGNS = [schema.CAMPAIGN, schema.TARGET_FROM]


class Screened(NamedTuple):
    """`held` says why each campaign that is left out is. With too little left, no `snapshot`."""

    snapshot: Snapshot | None
    held: dict[str, str]
    newly_held: list[str]


def screened_snapshot(
    history: History,
    catalog: Catalog,
    definition: str,
    rows: pd.DataFrame,
    take: Callable[[pd.DataFrame], Snapshot],
) -> Screened:
    """`take` a snapshot without the rows held under a definition, holding more if need be."""

    def without_held() -> tuple[Snapshot | None, dict[str, str]]:
        kept, held = np.ones(len(rows), np.bool_), {}
        for hold in history.holds:
            stands = hold["under"] == definition and not catalog.has_lifted(hold)
            if stands and (under := _rows_under(hold, rows, catalog)).any():
                kept &= ~under
                held[hold["campaign"]] = hold["reason"]
        try:
            return take(rows[kept].reset_index(drop=True)), held
        except BadInput as error:
            if not held:
                raise
            last, why = held.popitem()
            return None, held | {last: f"{why} The rest give no new version. {error}"}

    snapshot, held = without_held()
    if snapshot and (newly_held := _screen(history, catalog, definition, snapshot)):
        return Screened(*without_held(), newly_held)
    return Screened(snapshot, held, [])


def load_incumbent(history: History, catalog: Catalog, snapshot: Snapshot) -> Incumbent | None:
    """The champion, unless a withdrawal has taken rows that it learned from: it is no yardstick."""
    if history.champion is None:
        return None
    run = Run(history.store, history.name, history.version()["run"])
    incumbent = Incumbent(history.champion, run.model, run.snapshot, run.table("predictions"))
    withdrawn = {name for name, campaign in catalog.campaigns.items() if campaign.withdrawn}
    if withdrawn & set(run.summary["campaigns"]) and not incumbent.is_within(snapshot):
        return None
    return incumbent


def _rows_under(hold: Event, rows: pd.DataFrame, catalog: Catalog) -> Mask:
    """A hold is on values, so rows that are corrected or added later are judged afresh."""
    under = (rows.filter(_CAMPAIGNS) == hold["campaign"]).any(axis=1).to_numpy().copy()
    if under.any():
        hashes = from_parquet(catalog.store.get(hold["rows"]))["hash"]
        under[under] = np.isin(row_hashes(rows[under], hold["columns"]), hashes)
    return under


def _screen(history: History, catalog: Catalog, definition: str, snapshot: Snapshot) -> list[str]:
    """Hold, and name, each campaign whose new rows cannot be explained."""
    incumbent = load_incumbent(history, catalog, snapshot)
    if incumbent is None or not incumbent.answers(snapshot):
        return []
    rows, known = snapshot.rows, incumbent.twins(snapshot, by_ids=False) >= 0
    new = ~known
    for hold in filter(catalog.has_lifted, history.holds):
        new &= ~_rows_under(hold, rows, catalog)
    columns, held = [snapshot.roles.target, *snapshot.roles.inputs], []
    for names, at in rows.groupby(list(rows.filter(_CAMPAIGNS)), sort=False).indices.items():
        own = np.zeros(len(rows), np.bool_)
        own[at] = new[at]
        if own.any() and (fault := why_held(incumbent, snapshot, own, known)):
            of_rows, of_target = np.atleast_1d(names)[[0, -1]].tolist()
            campaign, why = of_target if fault.is_of_target else of_rows, fault.why
            if campaign != of_target:
                why += f", with its {snapshot.roles.target} from campaign {of_target!r}"
            content = to_parquet(pd.DataFrame({"hash": row_hashes(rows[own], columns)}))
            key = f"studies/{history.name}/held/{digest(content)}.parquet"
            catalog.store.put(key, content)
            reason = (
                f"Campaign {campaign!r} is held: {why}. Correct it, or let it in with `restore`."
            )
            history.hold(
                campaign,
                reason,
                rows=key,
                columns=columns,
                catalog=catalog.length,
                under=definition,
            )
            held.append(campaign)
    return list(dict.fromkeys(held))
