"""Keeping suspect campaigns out of a study, so that later ones still get through."""

import numpy as np
import pandas as pd

from rockcore import schema
from rockcore.analysis.field import Incumbent
from rockcore.analysis.screening import why_held
from rockcore.arrays import Mask
from rockcore.names import digest
from rockcore.store.catalog import Catalog
from rockcore.store.encoding import from_parquet, to_parquet
from rockcore.store.history import History
from rockcore.store.ledger import Event
from rockcore.store.runs import Run
from rockcore.study.snapshot import Snapshot, row_hashes


def load_incumbent(history: History, catalog: Catalog) -> Incumbent | None:
    """The champion, unless it learned from a campaign since withdrawn: that is no yardstick."""
    if history.champion is None:
        return None
    run = Run(history.store, history.name, history.version()["run"])
    if any(
        name in catalog.campaigns and catalog.campaigns[name].withdrawn
        for name in run.summary["campaigns"]
    ):
        return None
    return Incumbent(history.champion, run.model, run.snapshot, run.table("predictions"))


def rows_under(hold: Event, rows: pd.DataFrame, catalog: Catalog) -> Mask:
    """A hold is on values, so rows that are corrected or added later are judged afresh."""
    under = (rows[schema.CAMPAIGN] == hold["campaign"]).to_numpy().copy()
    if under.any():
        hashes = from_parquet(catalog.store.get(hold["rows"]))["hash"]
        under[under] = np.isin(row_hashes(rows[under], hold["columns"]), hashes)
    return under


def screen(history: History, catalog: Catalog, definition: str, snapshot: Snapshot) -> list[str]:
    """Hold, and name, each campaign whose new rows cannot be explained."""
    incumbent = load_incumbent(history, catalog)
    if incumbent is None or not incumbent.answers(snapshot):
        return []
    rows, known = snapshot.rows, incumbent.twins(snapshot) >= 0
    new = ~known
    for hold in filter(catalog.has_lifted, history.holds):
        new &= ~rows_under(hold, rows, catalog)
    columns, held = [snapshot.roles.target, *snapshot.roles.inputs], []
    campaigns, names = rows[schema.CAMPAIGN].factorize()
    for number in np.unique(campaigns[new]):
        own, campaign = new & (campaigns == number), names[number]
        if why := why_held(incumbent, snapshot, own, known):
            content = to_parquet(pd.DataFrame({"hash": row_hashes(rows[own], columns)}))
            catalog.store.put(
                key := f"studies/{history.name}/held/{digest(content)}.parquet", content
            )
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
    return held
