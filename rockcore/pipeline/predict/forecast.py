"""Score each new round with the current champions, before anything is measured there."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.drilling.ids import ROUND
from rockcore.drilling.tables import place_columns
from rockcore.pipeline.predict.versions import load_version
from rockcore.pipeline.train.definitions import Definition
from rockcore.read.stacking import stack
from rockcore.rows.rounds import with_round_names
from rockcore.store.catalog import Catalog
from rockcore.store.ledger import Event
from rockcore.store.objects import Store
from rockcore.store.parts import encode_part, read_parts, widen_tables
from rockcore.study.history import History, study_names
from rockcore.study.selection import filtered
from rockcore.tables.built_in import BuiltIn
from rockcore.tables.stored import FORECAST, PREDICTED_CLASS, Tables


def forecast(store: Store, campaign: str) -> dict[str, int]:
    """Add to `predictions` the campaign's logs that are not scored yet. Count them by study."""
    catalog = Catalog(store)
    since, through, tables = catalog.campaign(campaign).forecast_at, catalog.length, Tables(catalog)
    frames: dict[str, pd.DataFrame] = {}
    for name in study_names(store):
        history = History(store, name)
        if history.champion and history.version()["table"] in schema.BUILT_IN:
            # Logs that landed before the champion was trained would be hindsight.
            scored = _scored(history, tables, campaign, max(since, history.version()["catalog"]))
            frames |= {name: scored} if len(scored) else {}
    if not frames:
        return {}
    rows = pd.concat(frames.values(), ignore_index=True).assign(**{schema.CAMPAIGN: campaign})
    part, content = encode_part(schema.PREDICTIONS, rows, 1)
    store.put(part.key, content)

    def decide() -> Event | None:
        catalog.catch_up()
        if catalog.campaigns[campaign].forecast_at != since:
            return None
        column_types, first_parts = widen_tables(catalog, [part])
        store.put_many(first_parts)
        event = {"kind": "forecast", "campaign": campaign, "through": through}
        return event | {"parts": [part.listed()], "column_types": column_types}

    return (
        {name: len(rows) for name, rows in frames.items()} if catalog.ledger.append(decide) else {}
    )


def _scored(history: History, tables: Tables, campaign: str, since: int) -> pd.DataFrame:
    catalog = tables.catalog
    of_campaign = [part for part in catalog.parts("samples") if part.campaign == campaign]
    if not (new := [part for part in of_campaign if part.landing > since]):
        return pd.DataFrame()
    champion = load_version(history)
    if not (table := champion.table_for_logs):
        return pd.DataFrame()
    # A log that is sent again is no news, and the champion may have learned from it.
    earlier = Tables(Catalog(catalog.store, history.version()["catalog"])).records("holes")
    samples = stack(read_parts(catalog, new), "samples")
    if (samples := samples[~samples["log_id"].isin(earlier.get("log_id", []))]).empty:
        return pd.DataFrame()
    new_logs = samples["log_id"].unique()
    if table == "rounds":  # whose earlier logs count as well
        rounds, holes = samples["round"].unique(), tables.records("holes")
        logs = holes["log_id"][holes["round"].isin(rounds)].dropna()
        samples = Tables(catalog, logs=logs).records("samples")
        samples = samples[(samples[schema.CAMPAIGN] == campaign) & samples["round"].isin(rounds)]
    of_new = BuiltIn(lambda kind: samples if kind == "samples" else tables.records(kind))
    rows = of_new.read(table, champion.window)
    kept = np.ones(len(rows), np.bool_)
    if table == "rounds":
        logged = of_new.joined.raw["samples"]
        drilled = pd.MultiIndex.from_frame(logged.loc[logged["log_id"].isin(new_logs), ROUND])
        kept &= pd.MultiIndex.from_frame(with_round_names(rows)[ROUND]).isin(drilled)
        kept &= rows.reindex(columns=["samples"])["samples"].notna()
    for column, wanted in Definition.current(history).study.filter.items():
        try:
            kept &= filtered(rows, column, wanted)[1]
        except BadInput:  # such as a rock type, which is recorded only after the blast
            continue
    if (rows := rows[kept]).empty:
        return rows
    now = datetime.now(UTC).replace(microsecond=0, tzinfo=None)
    made = dict(
        zip(FORECAST, (champion.study, champion.version, now, table, champion.target), strict=True)
    )
    assessed = champion.assess_table(rows)
    if champion.classes:  # a stored column holds numbers or text, never both
        assessed = assessed.rename(columns={"predicted": PREDICTED_CLASS})
    parts = [
        pd.DataFrame(made, rows.index),
        rows[place_columns(table, rows)],
        assessed.assign(as_of=champion.as_of or catalog.length),
    ]
    return pd.concat([*parts, rows[[schema.ROW_ID]]], axis=1)
