"""Judging each campaign once, as they landed: hold it, or pass it and those that it bears out."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from rockcore.analysis.drift import Incumbent
from rockcore.analysis.screening import Fault, Judge
from rockcore.common import schema
from rockcore.common.arrays import Ints, Mask
from rockcore.common.errors import Damaged
from rockcore.common.formatting import listed
from rockcore.pipeline.train.holds import (
    CAMPAIGN_COLUMNS,
    hold_rows,
    holds_in_force,
    restored_rows,
    rows_under,
)
from rockcore.store.catalog import Catalog
from rockcore.store.encoding import from_parquet, to_sealed_parquet
from rockcore.study.evidence import LEAST_PIECES
from rockcore.study.held_ground import HeldGround
from rockcore.study.history import History, Hold
from rockcore.study.snapshot import Snapshot, row_hashes

_FARTHEST_WITNESS = 20  # rounds; along a drive, ground further on says nothing of a held campaign


class Suspects:
    """A study's rows that are yet to be judged, and the held ones that they may bear out.

    The `snapshot` has the rows that no hold is on, and those whose hold `may_be_ground`.

    Attributes
    ----------
    columns
        Those by which a row is known to have been judged, or to be held.
    is_new
        Which rows are yet to be judged.
    """

    def __init__(
        self,
        history: History,
        catalog: Catalog,
        definition: str,
        incumbent: Incumbent,
        snapshot: Snapshot,
    ) -> None:
        self.history, self.catalog, self.definition = history, catalog, definition
        self.incumbent, self.snapshot = incumbent, snapshot
        rows, roles = snapshot.rows, snapshot.roles
        self.columns = [roles.target, *roles.inputs, *rows.filter([schema.ROW_ID])]
        self._hashes, self._passed = row_hashes(rows, self.columns), self._load_passed()
        is_learned = incumbent.matches(snapshot, unchanged=True) >= 0
        passed_at = self._passed.reindex(self._hashes).to_numpy()
        self._accepted = is_learned | ~np.isnan(passed_at) | restored_rows(rows, history, catalog)
        # The event at which each row landed, so far as that matters; 0 for the oldest.
        landings = np.where(is_learned, 0, _latest_landings(rows, catalog))
        self._landings = np.where(np.isnan(passed_at), landings, passed_at).astype(np.int64)
        self._held: list[tuple[Hold, Mask]] = []
        for hold in holds_in_force(history, catalog, definition):
            if hold.may_be_ground and (under := rows_under(hold, rows, catalog)).any():
                self._held.append((hold, under))
                self._accepted &= ~under
                self._landings[under] = np.minimum(self._landings[under], hold.catalog)
        self.is_new = ~self._accepted & ~self._is_held

    def judge(self) -> bool:
        """Hold campaigns, and let others in. Return whether either was done."""
        decided = len(self.history.ledger.events)
        for names, new in self._campaigns():
            fault = self._judge.fault(new, self._accepted)
            if fault and not (fault.may_be_ground and self._follows_on(new)):
                self._hold(fault, new, *names)
            else:
                self._accepted |= new
                self._let_in_those_borne_out_by(new)
        return len(self.history.ledger.events) > decided

    def are_new(self, rows: pd.DataFrame) -> Mask:
        """Return which of some of the study's rows had not been judged before."""
        return np.isin(row_hashes(rows, self.columns), self._hashes[self.is_new])

    def remember(self) -> None:
        """Store which rows have passed. It is a cache: without it they are judged again."""
        if (passed := self.is_new & self._accepted).any():
            now = pd.Series(self._landings[passed], self._hashes[passed])
            table = pd.concat([self._passed, now]).rename_axis("hash").reset_index(name="landing")
            self.history.store.put(self._key, to_sealed_parquet(table.drop_duplicates("hash")))

    @property
    def _key(self) -> str:
        return f"cache/screened/{self.history.name}.parquet"

    def _load_passed(self) -> pd.Series:
        with suppress(Damaged):
            return self.history.store.read(self._key, from_parquet).set_index("hash")["landing"]
        return pd.Series([], pd.Index([], np.uint64), np.int64)

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self.incumbent, self.snapshot)

    @property
    def _is_held(self) -> Mask:
        return np.any([np.zeros_like(self._accepted), *(rows for _, rows in self._held)], axis=0)

    def _campaigns(self) -> list[tuple[list[str], Mask]]:
        """List the new rows by campaign, with its name and that of the one that gave the target."""
        new = np.flatnonzero(self.is_new)
        names = self.snapshot.rows.filter(CAMPAIGN_COLUMNS).iloc[new]
        found = []
        for at in names.groupby(list(names), sort=False, observed=True).indices.values():
            rows = np.zeros_like(self.is_new)
            rows[new[at]] = True
            found.append((names.iloc[at[0], [0, -1]].tolist(), rows))
        return sorted(found, key=lambda campaign: self._landings[campaign[1]].max())

    def _alongside(self, rows: Mask) -> Mask:
        """Return the other rows that may bear witness to some: along a drive, their headings'."""
        others = (self._accepted | self._is_held) & ~rows
        if not self.snapshot.roles.ordering:
            return others
        sequences = self.snapshot.timeline.sequence[self._judge.pieces]
        return others & np.isin(sequences, sequences[rows])

    def _latest(self, rows: Mask) -> Mask:
        """Return those of some rows that landed last, and enough before them to be evidence."""
        landings, pieces = self._landings, self._judge.pieces
        if not (last := landings[rows].max(initial=0)):
            return np.zeros_like(rows)
        in_turn = pieces[rows][np.lexsort((pieces[rows], landings[rows]))]
        return rows & (
            (landings == last) | np.isin(pieces, pd.unique(in_turn[::-1])[:LEAST_PIECES])
        )

    def _follows_on(self, new: Mask) -> bool:
        """Whether a campaign agrees with those just before it, held or not."""
        earlier = self._latest(self._alongside(new))
        last = earlier & (self._landings == self._landings[earlier].max(initial=0))
        return self._judge.agrees(new, earlier, self._accepted) or (
            (last & self._is_held).any() and self._judge.carries_on(new, last, self._accepted)
        )

    def _let_in_those_borne_out_by(self, new: Mask) -> None:
        landed, standing = self._landings[new].max(), []
        for hold, rows in self._held:
            others = self._alongside(rows) & (self._landings <= landed)
            witnesses = self._latest(others)
            since = others & self._accepted & ~new & (self._landings > self._landings[rows].max())
            is_near = not self.snapshot.roles.ordering or (
                self._judge.count(since) <= _FARTHEST_WITNESS
            )
            if (
                is_near
                and (new & others).any()
                and self._judge.agrees(rows, witnesses, self._accepted)
            ):
                self._let_in(hold, new)
                self._accepted |= rows
            else:
                standing.append((hold, rows))
        self._held = standing

    def _let_in(self, hold: Hold, witnesses: Mask) -> None:
        names = self.snapshot.rows.filter(CAMPAIGN_COLUMNS).iloc[:, -1][witnesses].unique()
        reason = (
            f"Campaign {hold.campaign!r} is let in: later rows, from {listed(map(repr, names))}, "
            "agree with it, so the ground has changed. If it is a slip after all, `withdraw` it."
        )
        self.history.let_in(hold, reason, self.catalog.length)

    def _hold(self, fault: Fault, new: Mask, of_rows: str, of_target: str) -> None:
        rows, roles = self.snapshot.rows[new], self.snapshot.roles
        campaign, why = of_target if fault.is_of_target else of_rows, fault.why
        if campaign != of_target:
            why += f", with its {roles.target} from campaign {of_target!r}"
        reason = f"Campaign {campaign!r} is held: {why}. Correct it, or let it in with `restore`."
        hold_rows(
            self.history, self.catalog, self.definition, campaign, rows[self.columns], reason,
            HeldGround.describe(rows, roles), fault.may_be_ground,
        )  # fmt: skip
        if fault.may_be_ground:
            self._held.append((self.history.holds[-1], new))


def _latest_landings(rows: pd.DataFrame, catalog: Catalog) -> Ints:
    """Return for each row the last event at which one of its campaigns landed."""
    landings = []
    for _, names in rows.filter(CAMPAIGN_COLUMNS).items():
        codes, distinct = pd.factorize(names, use_na_sentinel=False)
        states = (catalog.campaigns.get(name) for name in distinct)
        latest = [max(each.file_lists, default=0) if each else 0 for each in states]
        landings.append(np.array(latest)[codes])
    return np.max(landings, axis=0)
