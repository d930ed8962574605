"""Loading a study's stored versions, to predict with."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from rockcore.columns.catalogue import meaning
from rockcore.columns.quantities import Kind
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.frames import is_numeric
from rockcore.pipeline.predict.current_rows import measured_rows
from rockcore.pipeline.train.definitions import Definition, sources_key
from rockcore.pipeline.train.holds import held_ground
from rockcore.report.version_status import warning_on
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.study.champion import Champion
from rockcore.study.history import History, Version
from rockcore.study.known_rounds import PastRounds
from rockcore.study.runs import Run
from rockcore.study.snapshot import Snapshot
from rockcore.study.terms.ordering import Ordering
from rockcore.tables.conventions import conventions_of


def load_version(
    history: History, version: int | None = None, as_of: int | None = None
) -> Champion:
    """Load a version, and tell it of the rounds measured and the campaigns held since its run.

    By default it is the champion, and knows the whole store. With `as_of` it knows only that many
    of the catalog's events.
    """
    chosen = history.version(version)
    run = history.run_of(chosen)
    champion = as_trained(history, chosen, run)
    dated = [name for name in champion.numeric_inputs if meaning(name).kind == Kind.DATE]
    reads_positions = any(meaning(name).kind == Kind.POSITION for name in champion.inputs)
    if not (run.past or history.held or dated or reads_positions):
        return champion
    catalog = Catalog(history.store, as_of)
    if as_of is not None and not 0 <= as_of == catalog.length:
        raise BadInput(f"The store has no event {as_of}. Take it from a forecast's `as_of`.")
    if run.past:
        measured = _measured_rows(history, chosen, run, catalog)
        known = in_order_of_values(run.past, measured).knowing(run.model, measured)
        champion = replace(champion, known=known, as_of=catalog.length)
        read = measured.rows.filter(dict.fromkeys([*known.example, *dated]))
    else:
        read = run.snapshot.rows.filter(dated) if dated else pd.DataFrame()
    # The dates and chainages of rows to predict are read as the table's own were.
    conventions = replace(conventions_of(catalog, champion.table, read), is_for_prediction=True)
    return replace(champion, held=held_ground(history, catalog), conventions=conventions)


def as_trained(history: History, version: Version, run: Run) -> Champion:
    """Return a version without the records and holds that its predictions need. That is quick."""
    return Champion(
        history.name,
        version=version.number,
        table=version.table,
        target=version.target,
        window=version.window,
        is_simulated=version.simulated,
        derived=version.derived,
        model=run.model,
        warning=warning_on(history, version.number),
    )


def load_champion(
    name: str, store: str | Path | None = None, version: int | None = None, as_of: int | None = None
) -> Champion:
    """Load a study's champion, or another of its versions.

    That of an ordered study knows the records that have landed when it is loaded.

    Parameters
    ----------
    name : str
        The study.
    store : str or path, optional
        A folder or `s3://` prefix. By default `ROCKCORE_STORE`, or else `./rockcore-store`.
    version : int, optional
        A version other than the champion.
    as_of : int, optional
        Know only what a stored forecast with this `as_of` knew.
    """
    return load_version(History.of(Store(store).checked(), name), version, as_of)


def studies_of_built_in_tables(store: Store) -> list[History]:
    """List the studies whose champion may read logs, without loading any model."""
    histories = History.of_all(store)
    return [each for each in histories if each.champion and each.version().table in schema.BUILT_IN]


def _measured_rows(history: History, version: Version, run: Run, catalog: Catalog) -> Snapshot:
    """Return `measured_rows`, or for speed the snapshot of a run that saw the same files."""
    definition = Definition.load(history.store, key := history.definition_of(version))
    sources = sources_key(catalog, history, key, definition.study.table, definition.scope)
    for other in reversed(history.versions):
        if other.sources == sources and not history.is_set_aside(other.number):
            same = run if other is version else history.run_of(other)
            if not _is_ordered_by_unread_text(same.snapshot):
                return same.snapshot
    return measured_rows(history, version, run, catalog)


def _is_ordered_by_unread_text(snapshot: Snapshot) -> bool:
    """Return whether a run had its dates or chainages as text, which its table may now read."""
    order, places = snapshot.roles.order, snapshot.roles.places
    is_place = order in (places.get("date"), places.get("chainage_m"))
    return is_place and not is_numeric(snapshot.rows[order])


def in_order_of_values(past: PastRounds, measured: Snapshot) -> PastRounds:
    """Let a version that had its dates or chainages as text follow them, now that they are read."""
    rows, roles, order = measured.rows, measured.roles, past.ordering.order
    if past.ordering.by_value or order == roles.places.get("round") or not is_numeric(rows[order]):
        return past
    ordering = Ordering.choose(rows, order, roles.places, roles.inputs, roles.target)
    return replace(past, ordering=ordering or past.ordering)
