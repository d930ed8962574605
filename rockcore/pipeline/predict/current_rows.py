"""An ordered study's rows as they now stand, for a version to forecast from."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import meaning
from rockcore.columns.derived import source_columns
from rockcore.columns.quantities import Kind
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.drilling.ids import ROUND, in_order
from rockcore.drilling.joined import Joined
from rockcore.drilling.logs import DESCRIPTIONS
from rockcore.pipeline.train.definitions import Definition
from rockcore.pipeline.train.holds import CAMPAIGN_COLUMNS, without_held
from rockcore.pipeline.train.study_rows import rows_of
from rockcore.rows.cells import id_role
from rockcore.rows.rounds import with_round_names
from rockcore.store.catalog import Catalog
from rockcore.store.parts import read_table
from rockcore.study.history import History, Version
from rockcore.study.runs import Run, load_snapshot
from rockcore.study.snapshot import Roles, Snapshot, row_hashes
from rockcore.study.terms.settle import Terms
from rockcore.tables.stored import Tables

_FEW_LOGS = 1_000  # are joined as quickly as their changes are found


def measured_rows(history: History, version: Version, run: Run, catalog: Catalog) -> Snapshot:
    """Return the study's rows as they stand in the catalog, but for those that are held.

    The rounds that nothing has touched since the version's run are taken from its snapshot.
    """
    definition = Definition.load(history.store, key := history.definition_of(version))
    trained = load_snapshot(history.store, run.summary.snapshot, _read_columns)
    terms, tables = Terms.of(trained), Tables(catalog, definition.scope)
    study = definition.study.model_copy(update={"target": terms.roles.target})

    def rows_in(tables: Tables) -> pd.DataFrame:
        try:
            rows = rows_of(tables, study, terms)[0]
        except BadInput:  # every campaign is withdrawn, say
            return trained.rows[:0]
        return rows.filter(_read_columns(terms.roles, list(rows)))

    if _can_reuse_snapshot(history, version, trained, tables):
        earlier = Tables(Catalog(history.store, version.catalog), definition.scope)
        changed, logs = _changes(earlier, tables)
        fresh = rows_in(Tables(catalog, definition.scope, logs))
        kept = trained.rows[~is_of_rounds(trained.rows, changed)]
        rows = _in_order_of_rounds([kept, fresh[is_of_rounds(fresh, changed)]])
    else:
        rows = rows_in(tables)
    return Snapshot(without_held(rows, history, catalog, key)[0], terms.roles)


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


def _can_reuse_snapshot(
    history: History, version: Version, trained: Snapshot, tables: Tables
) -> bool:
    """Return whether a round's rows in the snapshot hold until its own logs or records change."""
    catalog, since = tables.catalog, version.catalog
    return (
        trained.roles.table in (*schema.DATASETS, "samples", "rounds")
        and since is not None
        and catalog.format_1_length <= since <= catalog.length
        and set(ROUND) <= set(trained.rows)
        and len(tables.records("holes")) > _FEW_LOGS
        # A core may be paired with another round's log, and a stretch spans rounds.
        and not {"ucs_mpa", "stretch"} & set(trained.rows)
        # What samples say of their holes may rename a column for the whole site.
        and not DESCRIPTIONS & set(catalog.column_types.get("samples", DESCRIPTIONS))
        # The snapshot lacks the rows that were held then.
        and not any(hold.catalog <= since and hold.is_lifted(catalog) for hold in history.holds)
    )


def _changes(earlier: Tables, later: Tables) -> tuple[pd.MultiIndex, pd.Series]:
    """Return the rounds whose logs or records differ, and the ids of all their logs now."""
    before, after = (
        Joined({kind: tables.records(kind) for kind in ("holes", "rounds")})
        for tables in (earlier, later)
    )
    changed = []
    for sides in zip(_by_round(before), _by_round(after), strict=True):
        both = pd.concat(sides, ignore_index=True).drop(columns="stretch", errors="ignore")
        changed.append(both[ROUND][~pd.Series(row_hashes(both, list(both))).duplicated(keep=False)])
    # A log's id does not cover its other channels, which a file that is sent again may correct.
    logs, seen = after.raw["holes"], {part.key for part in earlier.catalog.parts("samples")}
    logs = logs.reindex(columns=[*ROUND, "log_id"]).query("log_id.notna() and log_id != ''")
    landed = [part for part in later.catalog.parts("samples") if part.key not in seen]
    for part in landed:
        if len(samples := read_table(later.catalog, [part], later.scope)):
            changed.append(logs[ROUND][logs["log_id"].isin(samples["log_id"].unique())])
    rounds = pd.MultiIndex.from_frame(pd.concat(changed).drop_duplicates())
    return rounds, logs["log_id"][is_of_rounds(logs, rounds)]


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
