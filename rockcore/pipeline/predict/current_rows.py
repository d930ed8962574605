"""An ordered study's rows as they now stand, for a version to forecast from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import meaning
from rockcore.columns.derived import source_columns
from rockcore.columns.quantities import Kind
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.frames import texts
from rockcore.drilling.few_logs import is_among, of_same_rounds, thinned
from rockcore.drilling.ids import ROUND, in_order
from rockcore.drilling.joined import Joined
from rockcore.drilling.logs import DESCRIPTIONS
from rockcore.pipeline.train.definitions import Definition, sources_key
from rockcore.pipeline.train.holds import CAMPAIGN_COLUMNS, without_held
from rockcore.pipeline.train.study_rows import rows_of
from rockcore.rows.cells import id_role
from rockcore.rows.rounds import with_round_names
from rockcore.store.catalog import Catalog
from rockcore.store.ledger import Event
from rockcore.store.memory import Memory
from rockcore.store.parts import read_table
from rockcore.study.definition import Study
from rockcore.study.history import History, Version
from rockcore.study.runs import Run, load_snapshot
from rockcore.study.snapshot import Roles, Snapshot, row_hashes
from rockcore.study.terms.settle import Terms
from rockcore.tables.stored import Tables

_FEW_LOGS = 1_000  # are joined as quickly as their changes are found


@dataclass(frozen=True)
class _KnownRows:
    """A study's rows at one moment. They may lack those that were held at its version's run.

    Attributes
    ----------
    event
        The catalog's last event at that moment. None if the rows are no ground to build on.
    sources
        The `sources_key` at that moment; or empty, if the rows are as a run took them.
    """

    terms: Terms
    rows: pd.DataFrame
    event: Event | None
    sources: str = ""

    @property
    def size_bytes(self) -> int:
        return int(self.rows.memory_usage().sum())

    def are_before(self, catalog: Catalog) -> bool:
        """Return whether a catalog has come through their moment."""
        number = self.event["number"] if self.event else 0
        return 0 < number <= catalog.length and catalog.ledger.events[number - 1] == self.event


# By store, definition, snapshot and lifted holds.
_remembered = Memory[_KnownRows](256 * 2**20, lambda known: max(known.size_bytes, 2**20))


def measured_rows(history: History, version: Version, run: Run, catalog: Catalog) -> Snapshot:
    """Return the study's rows as they stand in the catalog, but for those that are held.

    Only the rounds that have changed are joined again. The others are as this process last found
    them, or else as the version's snapshot has them.
    """
    definition = Definition.load(history.store, key := history.definition_of(version))
    sources = sources_key(catalog, history, key, definition.study.table, definition.scope)
    lifted = [hold for hold in history.holds if hold.is_lifted(catalog)]
    place = history.store.url, key, run.summary.snapshot, *(hold.number for hold in lifted)
    if not ((known := _remembered.recall(place)) and known.are_before(catalog)):
        trained = load_snapshot(history.store, run.summary.snapshot, _read_columns)
        events, since = catalog.ledger.events, version.catalog or 0
        # The snapshot lacks the rows that were held then.
        is_whole = 0 < since <= len(events) and not any(hold.catalog <= since for hold in lifted)
        known = _KnownRows(Terms.of(trained), trained.rows, events[since - 1] if is_whole else None)
    if known.sources != sources:
        rows = _rows_now(known, definition.study, Tables(catalog, definition.scope))
        last = catalog.ledger.events[catalog.length - 1] if catalog.length else None
        _remembered.keep(place, known := _KnownRows(known.terms, rows, last, sources))
    return Snapshot(without_held(known.rows, history, catalog, key)[0], known.terms.roles)


def _rows_now(known: _KnownRows, study: Study, tables: Tables) -> pd.DataFrame:
    """Return a study's rows, taking from the known ones the rounds that nothing has touched."""
    terms, catalog = known.terms, tables.catalog
    study = study.model_copy(update={"target": terms.roles.target})

    def rows_in(tables: Tables) -> pd.DataFrame:
        try:
            rows = rows_of(tables, study, terms)[0]
        except BadInput:  # every campaign is withdrawn, say
            return known.rows[:0]
        return rows.filter(_read_columns(terms.roles, list(rows)))

    if not (known.event and _holds_by_round(known, tables)):
        return rows_in(tables)
    earlier = Catalog(catalog.store, events=catalog.ledger.events[: known.event["number"]])
    changed, logs = _changes(Tables(earlier, tables.scope), tables)
    holes = thinned(tables.records("holes"), logs)
    fresh = rows_in(tables.with_records(samples=tables.samples_of(logs), holes=holes))
    kept = known.rows[~is_of_rounds(known.rows, changed)]
    return _in_order_of_rounds([kept, fresh[is_of_rounds(fresh, changed)]])


def _read_columns(roles: Roles, names: list[str]) -> list[str]:
    """List the columns that forecasts, holds and the track record read."""
    sources = source_columns([roles.target, *roles.inputs], roles.derived)
    read = [*roles.fitted_columns(names), *sources, *ROUND, *CAMPAIGN_COLUMNS, schema.FILE]
    read += [schema.ROUND_NAME, schema.ROW_ID, *id_columns(roles, names), "samples"]
    return list(dict.fromkeys(read))


def id_columns(roles: Roles, names: Iterable[str]) -> list[str]:
    """List the columns that say which row is which; or else those of its file and line."""
    named = {*roles.places.values(), roles.order, roles.grouping.column if roles.grouping else ""}
    names = schema.own_columns(names)
    if roles.table in schema.BUILT_IN:
        known = schema.COLUMNS.get(roles.table, (*schema.HOLE_KEY, "depth_m"))
        named.update(filter(id_role, known))
    else:
        named.update(name for name in names if id_role(name) or meaning(name).kind == Kind.ID)
    # Stretches are cut afresh as rounds are added.
    ids = [name for name in names if name in named - {roles.target, "stretch"}]
    return ids or [schema.FILE, schema.LINE]


def _holds_by_round(known: _KnownRows, tables: Tables) -> bool:
    """Return whether a round's known rows hold until its own logs or records change."""
    catalog = tables.catalog
    return (
        known.terms.roles.table in (*schema.DATASETS, "samples", "rounds")
        and known.event is not None
        and known.event["number"] >= catalog.format_1_length
        and known.are_before(catalog)
        and set(ROUND) <= set(known.rows)
        # A core may be paired with another round's log, and a stretch spans rounds.
        and not {"ucs_mpa", "stretch"} & set(known.rows)
        # What samples say of their holes may rename a column for the whole site.
        and not DESCRIPTIONS & set(catalog.column_types.get("samples", DESCRIPTIONS))
        and len(tables.records("holes")) > _FEW_LOGS
    )


def _changes(earlier: Tables, later: Tables) -> tuple[pd.MultiIndex, pd.Series]:
    """Return the rounds whose logs or records differ, and the ids of all their logs now."""
    touched = _touched_logs(earlier, later)
    before, after = (
        Joined({"holes": thinned(side.records("holes"), touched), "rounds": side.records("rounds")})
        for side in (earlier, later)
    )
    changed = []
    for sides in zip(_by_round(before), _by_round(after), strict=True):
        both = pd.concat(sides, ignore_index=True).drop(columns="stretch", errors="ignore")
        changed.append(both[ROUND][~pd.Series(row_hashes(both, list(both))).duplicated(keep=False)])
    logs = after.raw["holes"].reindex(columns=[*ROUND, "log_id"])
    logs = logs.query("log_id.notna() and log_id != ''")
    changed.append(logs[ROUND][is_among(logs["log_id"], touched)])
    rounds = pd.MultiIndex.from_frame(pd.concat(changed).drop_duplicates())
    holes, of_changed = later.records("holes"), logs["log_id"][is_of_rounds(logs, rounds)]
    log_ids = texts(holes, "log_id")[of_same_rounds(holes, of_changed)]
    return rounds, log_ids[log_ids != ""]


def _touched_logs(earlier: Tables, later: Tables) -> pd.Series:
    """Return the ids of the logs that have landed, or that have ceased to count."""
    before, after = (texts(side.records("holes"), "log_id") for side in (earlier, later))
    touched = [before[~is_among(before, after)]]
    # A log's id does not cover its other channels, which a file that is sent again may correct.
    seen = {(part.key, part.landing) for part in earlier.catalog.parts("samples")}
    for part in later.catalog.parts("samples", later.scope):
        if (part.key, part.landing) not in seen:
            samples = read_table(later.catalog, [part], later.scope)
            touched.append(texts(samples, "log_id").drop_duplicates())
    log_ids = pd.concat(touched)
    return log_ids[log_ids != ""]


def _by_round(joined: Joined) -> list[pd.DataFrame]:
    """List all that is known of rounds without their samples."""
    return [joined.raw["holes"], joined.holes, joined.rounds, joined.round_totals]


def is_of_rounds(rows: pd.DataFrame, rounds: pd.MultiIndex) -> np.ndarray:
    """Return whether each row is of one of some rounds, given by their `ROUND` ids."""
    return pd.MultiIndex.from_frame(with_round_names(rows)[ROUND]).isin(rounds)


def _in_order_of_rounds(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Put rows as the whole table has them, since a long one is thinned by position."""
    rows = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    places = with_round_names(rows)[ROUND].assign(position=rows.index)
    return rows.iloc[in_order(places, ROUND, ["position"])["position"]].reset_index(drop=True)
