"""Forecast each new round with the current champions, which know nothing of its results."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.frames import texts
from rockcore.drilling.few_logs import is_among, thinned
from rockcore.drilling.ids import ROUND
from rockcore.pipeline.predict.current_rows import is_of_rounds
from rockcore.pipeline.predict.logs import LogPredictions
from rockcore.pipeline.predict.versions import load_version, studies_of_built_in_tables
from rockcore.pipeline.train.definitions import Definition
from rockcore.read.stacking import stack
from rockcore.store.catalog import Catalog
from rockcore.store.ledger import Event
from rockcore.store.objects import Store
from rockcore.store.parts import encode_part, read_by_layout, save_packs, widen_tables
from rockcore.study.champion import Champion
from rockcore.study.definition import Study
from rockcore.study.history import History
from rockcore.study.selection import filtered
from rockcore.tables.stored import FORECAST, PREDICTED_CLASS, Tables


def forecast(store: Store, campaign: str) -> dict[str, int]:
    """Add to `predictions` a campaign's logs that have no forecast. Count the rows by study."""
    catalog = Catalog(store)
    since, through, tables = catalog.campaign(campaign).forecast_at, catalog.length, Tables(catalog)
    frames: dict[str, pd.DataFrame] = {}
    for history in studies_of_built_in_tables(store):
        if len(rows := _forecasts_of(history, tables, campaign, since)):
            frames[history.name] = rows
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

    save_packs(catalog, event := catalog.ledger.append(decide))
    return {name: len(rows) for name, rows in frames.items()} if event else {}


def _forecasts_of(history: History, tables: Tables, campaign: str, since: int) -> pd.DataFrame:
    """Return one study's rows of `predictions`, for the logs that landed after event `since`."""
    catalog, trained_at = tables.catalog, history.version().events_seen(tables.catalog)
    of_campaign = [part for part in catalog.parts("samples") if part.campaign == campaign]
    # Logs that landed before the champion was trained would be hindsight.
    new = [part for part in of_campaign if part.landing > max(since, trained_at)]
    if not new or not (champion := load_version(history)).table_for_logs:
        return pd.DataFrame()
    # A log that is sent again is no news, and the champion may have learned from it.
    earlier = Tables(Catalog(catalog.store, trained_at)).records("holes")
    samples = stack(read_by_layout(catalog, new), "samples")
    if (samples := samples[~is_among(samples["log_id"], texts(earlier, "log_id"))]).empty:
        return pd.DataFrame()
    found = _of_new_samples(champion, tables, samples)
    found = replace(found, rows=_within_filter(found.rows, Definition.current(history).study))
    if found.rows.empty:
        return found.rows
    now = datetime.now(UTC).replace(microsecond=0, tzinfo=None)
    made = (champion.study, champion.version, now, found.table, champion.target)
    assessed = found.assessed.assign(as_of=champion.as_of or catalog.length)
    if champion.classes:  # a stored column holds numbers or text, never both
        assessed = assessed.rename(columns={"predicted": PREDICTED_CLASS})
    by_whom = pd.DataFrame(dict(zip(FORECAST, made, strict=True)), found.rows.index)
    return pd.concat([by_whom, found.places, assessed, found.rows[[schema.ROW_ID]]], axis=1)


def _of_new_samples(champion: Champion, tables: Tables, new: pd.DataFrame) -> LogPredictions:
    """Predict for new samples or their holes, or for their rounds, whose earlier logs count too."""
    samples, is_by_round, holes = new, champion.table_for_logs == "rounds", tables.records("holes")
    if is_by_round:
        rounds = new["round"].unique()
        samples = tables.samples_of(holes["log_id"][holes["round"].isin(rounds)].dropna())
        samples = samples[samples["round"].isin(rounds)]
    if "ucs_mpa" not in champion.inputs + champion.optional_inputs:  # any log may place a core
        holes = thinned(holes, new["log_id"])
    of_new = tables.with_records(samples=samples, holes=holes).built_in
    found = LogPredictions.of(champion, of_new, schema.FORECAST_CONFIDENCE)
    if not is_by_round:
        return found
    logged, rows = of_new.joined.raw["samples"], found.rows
    drilled = pd.MultiIndex.from_frame(logged.loc[logged["log_id"].isin(new["log_id"]), ROUND])
    has_samples = rows.reindex(columns=["samples"])["samples"].notna()
    return replace(found, rows=rows[is_of_rounds(rows, drilled) & has_samples])


def _within_filter(rows: pd.DataFrame, study: Study) -> pd.DataFrame:
    kept = np.ones(len(rows), np.bool_)
    for column, wanted in study.filter.items():
        with suppress(BadInput):  # such as a rock type, which is recorded only after the blast
            kept &= filtered(rows, column, wanted)[1]
    return rows[kept]
