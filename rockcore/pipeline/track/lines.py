"""The lines that one moment adds to a track record: new rows, corrected ones, and those gone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.arrays import Ints, Mask
from rockcore.common.frames import texts, times
from rockcore.pipeline.predict.current_rows import id_columns, measured_rows
from rockcore.pipeline.predict.versions import as_trained
from rockcore.pipeline.track.forecasts import RULE_SHARE, UnseenRows
from rockcore.report.metrics import problem_of
from rockcore.store.catalog import Catalog, Part
from rockcore.store.parts import read_table
from rockcore.study.history import History, Version
from rockcore.study.runs import Run
from rockcore.study.snapshot import Snapshot, row_hashes
from rockcore.tables.stored import BOUNDS_COLUMNS, with_one_predicted

ID = "id:"  # before a table's own column name, in the name of a line's column
HELD, WITHDRAWN, DROPPED = "held", "withdrawn", "dropped"
_SOURCES = [schema.CAMPAIGN, schema.TARGET_FROM]
# What a line keeps when logs that land after its record bring it a forecast made from them.
_OF_FIRST_LANDING = ["turn", "landing", "landed", "campaign", "group", "awaits_logs"]
_FIRST_PARTS = 4


@dataclass(frozen=True)
class Moment:
    """A study as it stood when the last event of a catalog was committed.

    Within it, lines are indexed by the positions of their rows among the measured ones.

    Attributes
    ----------
    history, catalog
        The two ledgers as they then were.
    version, run
        The champion.
    stored_forecasts
        The parts of `predictions` that had been made by then, or were made of that landing.
    """

    history: History
    catalog: Catalog
    version: Version
    run: Run
    stored_forecasts: list[Part]

    def changes(self, lines: pd.DataFrame) -> list[pd.DataFrame]:
        """Return the lines to add to a record that is true of the moment before."""
        is_new, changes = ~pd.Index(self._ids).duplicated(), []
        landings = np.zeros(len(self._ids), np.int64)
        if len(lines):
            line_of_row = pd.Index(lines[schema.ROW_ID]).get_indexer(self._ids)
            rows = np.flatnonzero(is_new & (line_of_row >= 0))
            present = lines.iloc[line_of_row[rows]].set_axis(rows)
            is_new[rows], landings[rows] = False, present["landing"]
            changes += [self._absent(lines[~lines[schema.ROW_ID].isin(self._ids)])]
            changes += [self._corrected(present), self._with_late_logs(present, landings)]
        if is_new.any() and (is_new := is_new & self._unseen.mask).any():
            landings[is_new] = self.catalog.length
            changes.append(self._new(np.flatnonzero(is_new), landings, len(lines)))
        return changes

    @cached_property
    def _measured(self) -> Snapshot:
        return measured_rows(self.history, self.version, self.run, self.catalog)

    @cached_property
    def _unseen(self) -> UnseenRows:
        return UnseenRows(self.run, self._measured)

    @cached_property
    def _ids(self) -> np.ndarray:
        return self._measured.rows[schema.ROW_ID].to_numpy()

    @cached_property
    def _definition(self) -> str:
        return self.history.definition_of(self.version)

    def _absent(self, lines: pd.DataFrame) -> pd.DataFrame:
        """Say why the study lacks the rows of some lines. Return those of which that is news."""
        if lines.empty:
            return lines
        holds = list(self.history.standing_holds(self.catalog))
        reasons = {
            WITHDRAWN: lines[_SOURCES].isin(self.catalog.withdrawn).any(axis=1),
            HELD: lines[_SOURCES].isin(holds).any(axis=1),
            DROPPED: lines["definition"] == self._definition,
        }
        # A study that is trained anew on other files does not undo its earlier forecasts.
        otherwise = lines["status"].replace(WITHDRAWN, "").to_numpy(object)
        status = np.select(list(reasons.values()), list(reasons), otherwise)
        return lines.assign(status=pd.array(status, "str"))[status != lines["status"]]

    def _corrected(self, lines: pd.DataFrame) -> pd.DataFrame:
        """Bring up to date the lines of rows that have changed or come back, and return those."""
        if lines.empty:
            return lines
        is_stale = (lines["status"] != "") | (lines["definition"] != self._definition)
        is_stale |= lines["facts"] != self._facts(lines.index.to_numpy())
        if (lines := lines[is_stale]).empty:
            return lines
        lines = lines.assign(**self._measurements(lines.index.to_numpy()))
        is_resent = lines["campaign"].isin(self.catalog.withdrawn)
        lines["campaign"] = lines["campaign"].mask(is_resent, lines[schema.TARGET_FROM])
        return self._scored(lines)

    def _new(self, rows: Ints, landings: Ints, first_turn: int) -> pd.DataFrame:
        """Return the lines of rows that have just been measured."""
        unseen, event = self._unseen, self.catalog.ledger.events[self.catalog.length - 1]
        rows = unseen.in_order(rows)
        has_logs = self._has_logs[rows]
        stored = self._stored(rows[has_logs], self.stored_forecasts)
        lines = self._lines(rows, stored, landings)
        # A group is known by its first row, since the numbers of groups change as rows land.
        _, first_rows, groups = np.unique(unseen.groups, return_index=True, return_inverse=True)
        return lines.assign(
            turn=first_turn + np.arange(len(rows)),
            landing=event["number"],
            landed=pd.Timestamp(event["time"]).tz_localize(None).as_unit("us"),
            campaign=lines[schema.TARGET_FROM],
            group=self._ids[first_rows[groups[rows]]],
            awaits_logs=self._reads_logs & ~has_logs,
        )

    def _with_late_logs(self, lines: pd.DataFrame, landings: Ints) -> pd.DataFrame:
        """Give rounds whose records came before their logs the forecasts made of those logs."""
        parts = [part for part in self.stored_forecasts if part.landing > self.catalog.length]
        rows = lines.index[lines["awaits_logs"]].to_numpy()
        if not (parts and len(rows)):
            return lines[:0]
        if (stored := self._stored(rows[self._unseen.mask[rows]], parts)).empty:
            return lines[:0]
        return self._lines(stored.index.to_numpy(), stored, landings).join(lines[_OF_FIRST_LANDING])

    def _lines(self, rows: Ints, stored: pd.DataFrame, landings: Ints) -> pd.DataFrame:
        """Set rows' measurements against their `stored` forecasts, or else the champion's.

        `landings` has the event at which each row of the study was first measured.
        """
        unseen, forecasts = self._unseen, []
        if len(others := rows[~np.isin(rows, stored.index)]):
            forecasts.append(unseen.forecasts(others).assign(version=self.version.number))
        if len(stored):
            # The rule is given no more rounds than the stored forecast had.
            events = np.unique(np.append(landings, 0))
            last_known = events[np.searchsorted(events, stored["as_of"], side="right") - 1]
            for event, made in stored.drop(columns="as_of").groupby(last_known):
                forecasts.append(made.join(unseen.rule(made.index.to_numpy(), landings > event)))
        error = self.run.summary.headline.error
        usual = {"usual_loss": error if self.version.classes else error**2}
        measured = pd.DataFrame(self._measurements(rows) | usual, rows)
        parts = [measured, pd.concat(forecasts).loc[rows], unseen.drift(rows)]
        return self._scored(pd.concat(parts, axis=1))

    @cached_property
    def _reads_logs(self) -> bool:
        """Whether the champion forecasts the rows of its own table when their logs land."""
        version = self.version
        return as_trained(self.history, version, self.run).table_for_logs == version.table

    @cached_property
    def _has_logs(self) -> Mask:
        rows = self._measured.rows
        if self._reads_logs and self.version.table == "rounds":
            return rows.reindex(columns=["samples"])["samples"].notna().to_numpy()
        return np.full(len(rows), self._reads_logs)

    def _stored(self, rows: Ints, parts: list[Part]) -> pd.DataFrame:
        """Return the latest forecast in some parts of each row that has one there."""
        wanted, found = pd.Series(rows, self._ids[rows]), []
        question = [self.history.name, self.version.table, self.version.target]
        end, count = len(parts), _FIRST_PARTS
        while len(wanted) and end > 0:  # most are in the last few
            made = read_table(self.catalog, parts[max(end - count, 0) : end])
            end, count = end - count, 4 * count
            if len(made):
                made = made[made[schema.ROW_ID].isin(wanted.index)]
                made = made[(made[["study", "table", "target"]] == question).all(axis=1)]
            if len(made):
                made = made.drop_duplicates(schema.ROW_ID, keep="last")
                found.append(made.set_axis(wanted.loc[made[schema.ROW_ID]].to_numpy()))
                wanted = wanted.drop(made[schema.ROW_ID])
        if not found:
            return pd.DataFrame()
        made = with_one_predicted(pd.concat(found)).dropna(axis="columns", how="all")
        bounds = made.filter(regex=BOUNDS_COLUMNS).columns
        # Release 0.2.0 did not say how much of the store a forecast knew.
        made["as_of"] = made.reindex(columns=["as_of"])["as_of"].fillna(0)
        kept = made[["predicted", *bounds, "in_domain", "version", "as_of"]]
        return kept.infer_objects().astype({"in_domain": bool})

    @cached_property
    def _id_columns(self) -> list[str]:
        return id_columns(self._measured.roles, self._measured.rows)

    def _facts(self, rows: Ints) -> np.ndarray:
        """Return a hash of all that `_measurements` gives of each row."""
        ids = schema.own_columns(self._id_columns)  # a row that only moves in its file is the same
        table = self._measured.rows.filter([*ids, *_SOURCES]).iloc[rows]
        # A class that the champion does not know has no number, and a limit has no cell.
        table[self.version.target] = self._measured.rows[self.version.target].iloc[rows]
        table[schema.ROW] = self._measured.recorded[rows]
        return row_hashes(table, list(table))

    def _measurements(self, rows: Ints) -> dict[str, Any]:
        """Return what the table now says of some rows."""
        measured, roles = self._measured, self._measured.roles
        table = measured.rows.iloc[rows]
        of_target = schema.TARGET_FROM if schema.TARGET_FROM in table else schema.CAMPAIGN
        columns = {
            schema.ROW_ID: table[schema.ROW_ID],
            **{ID + name: table[name] for name in self._id_columns},
            "date": times(table, roles.places.get("date", "")),
            schema.CAMPAIGN: texts(table, schema.CAMPAIGN),
            schema.TARGET_FROM: texts(table, of_target),
        }
        target = texts(table, roles.target).array if roles.classes else measured.recorded[rows]
        return {name: column.array for name, column in columns.items()} | {
            "measured": target,
            "status": "",
            "definition": self._definition,
            "facts": self._facts(rows),
        }

    def _scored(self, lines: pd.DataFrame) -> pd.DataFrame:
        """Add how far each line's two forecasts were from what is measured."""
        scores = []
        for number, made in lines.groupby("version"):
            problem = problem_of(version := self.history.version(int(number)))
            predicted, bounds = problem.from_columns(made)
            if version.classes:
                y = problem.read(made["measured"])
                shares = made.reindex(columns=[RULE_SHARE + name for name in version.classes])
                rule = shares.fillna(0.0).to_numpy()
                has_place = version.classes_ordered & (y >= 0)
                miss = np.where(has_place, predicted.argmax(axis=1) - y, np.nan)
            else:  # a limit is scored as in training, against a plausible value beyond it
                y, rule = self._measured.y[made.index], made["rule"].to_numpy()
                miss = predicted - y
            columns = {"loss": problem.loss(y, predicted), "rule_loss": problem.loss(y, rule)}
            columns |= {"miss": miss, "covered": problem.covered(y, bounds)}
            scores.append(pd.DataFrame(columns, made.index))
        return lines.assign(**pd.concat(scores))
