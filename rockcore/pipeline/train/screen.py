"""Keeping suspect campaigns out of a study, so that later ones still get through."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rockcore.analysis.drift import Incumbent
from rockcore.analysis.screening import LARGEST_CHANGE
from rockcore.columns.slips import Slip
from rockcore.common import schema
from rockcore.common.errors import BadInput, Damaged
from rockcore.common.formatting import listed
from rockcore.pipeline.results import Decision
from rockcore.pipeline.train.holds import (
    CAMPAIGN_COLUMNS,
    hold_rows,
    holds_in_force,
    restored_rows,
    without,
    without_held,
)
from rockcore.pipeline.train.suspects import Suspects
from rockcore.store.catalog import Catalog
from rockcore.study.definition import Study
from rockcore.study.evidence import LEAST_PIECES, pieces_of
from rockcore.study.history import History, Version
from rockcore.study.selection import take_snapshot
from rockcore.study.slipped_rows import describe_slip, slips_in
from rockcore.study.snapshot import Roles, Snapshot
from rockcore.study.terms.settle import Terms
from rockcore.tables.stored import Tables


@dataclass(frozen=True, eq=False)
class Selection:
    """A study's rows, before any are held.

    Attributes
    ----------
    definition, is_new
        The key of the study's definition, and whether this run makes it the current one.
    by_name
        Whether the user named the files. The check has refused any slip, and nothing is held.
    terms
        In a retrain, the inputs, units, group and order that the study started with.
    resting
        Why there are no rows that can answer the study, if there are none.
    """

    history: History
    tables: Tables
    study: Study
    definition: str
    is_new: bool
    by_name: bool
    terms: Terms | None = None
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: list[str] = field(default_factory=list)
    resting: str = ""

    def why_resting(self, error: BadInput) -> str:
        """Explain why a retrain has too little to learn from. For a new study, raise `error`."""
        if self.is_new:
            raise error
        latest = self.history.run_of(self.history.latest_followed)
        campaigns = self.tables.catalog.campaigns
        withdrawn = [name for name in latest.summary.campaigns if campaigns[name].withdrawn]
        if not withdrawn:
            return str(error)
        is_empty = self.rows.empty and withdrawn == latest.summary.campaigns
        rest = "" if is_empty else f" {error}"
        return f"Its rows from {listed(map(repr, withdrawn))} are withdrawn.{rest}"


@dataclass(frozen=True)
class Screened:
    """The rows that passed the screen.

    Attributes
    ----------
    snapshot
        None if too little is left, and `resting` then says why.
    held
        Why each campaign that is left out is.
    new_holds, let_in
        What to announce: this run's decisions, and those of an earlier try that did not finish.
    """

    snapshot: Snapshot | None
    held: dict[str, str] = field(default_factory=dict)
    resting: str = ""
    new_holds: list[Decision] = field(default_factory=list)
    let_in: list[Decision] = field(default_factory=list)


def screen(selection: Selection) -> Screened:
    """Hold slipped rows and campaigns that cannot be explained, and take a snapshot of the rest."""
    if selection.resting:
        return Screened(None, resting=selection.resting)
    if selection.by_name:
        return Screened(take_snapshot(selection.rows, selection.study, selection.notes))
    history = selection.history
    history.ledger.refresh()  # an earlier try may have held a campaign
    screened = _without_held(selection)
    slipped = _slipped_rows(selection, screened.snapshot.roles) if screened.snapshot else []
    # A few slipped rows must not cost their campaign its sound ones, so they go first.
    first = [each for each in slipped if not (each.may_be_all or each.may_be_ground)]
    if _hold_slipped(selection, first):
        screened = _without_held(selection)
    if snapshot := screened.snapshot:
        suspects = _suspects(selection, snapshot, bool(screened.held))
        is_decided = suspects is not None and suspects.judge()
        if first or is_decided:
            slipped = _slipped_rows(selection, snapshot.roles)
        rest = [each for each in slipped if each.has_evidence(suspects)]
        if _hold_slipped(selection, rest) or is_decided:
            screened = _without_held(selection)
        if suspects:
            suspects.remember()
    recent = {hold.campaign for hold in history.recent_holds}
    holds = [
        Decision("campaign.held", campaign, why)
        for campaign, why in screened.held.items()
        if campaign in recent
    ]
    let_in = [Decision("campaign.let_in", *each) for each in history.recently_let_in.items()]
    return replace(screened, new_holds=holds, let_in=let_in)


def _without_held(selection: Selection) -> Screened:
    history, catalog = selection.history, selection.tables.catalog
    passed, held = without_held(selection.rows, history, catalog, selection.definition)
    try:
        snapshot = take_snapshot(passed, selection.study, selection.notes, selection.terms)
        return Screened(snapshot, held)
    except BadInput as error:
        return Screened(None, held, str(error) if held else selection.why_resting(error))


def _suspects(selection: Selection, snapshot: Snapshot, has_held: bool) -> Suspects | None:
    """Gather the rows to be judged. None if no champion can judge them."""
    history, catalog = selection.history, selection.tables.catalog
    incumbent = load_incumbent(history, catalog, snapshot)
    if incumbent is None or not incumbent.answers(snapshot):
        return None
    holds = holds_in_force(history, catalog, selection.definition)
    if has_held and any(hold.may_be_ground for hold in holds):
        for_good = [hold for hold in holds if not hold.may_be_ground]
        rows = without(for_good, selection.rows, catalog)[0]
        snapshot = take_snapshot(rows, selection.study, selection.notes, selection.terms)
    return Suspects(history, catalog, selection.definition, incumbent, snapshot)


class _Slipped(NamedTuple):
    """One campaign's rows that have a slip.

    If the slip `may_be_all` of the campaign, the campaign is judged as a whole first. A target that
    is only two or three times off, as between kilograms and pounds, `may_be_ground`.
    """

    campaign: str
    found: Snapshot
    why: str
    may_be_all: bool
    may_be_ground: bool

    @classmethod
    def of(cls, campaign: str, slips: list[Slip], rows: pd.DataFrame, roles: Roles) -> "_Slipped":
        wrong = np.any([slip.rows for slip in slips], axis=0)
        share = wrong[(rows.filter(CAMPAIGN_COLUMNS) == campaign).any(axis=1)].mean()
        may_be_all = share == 1 or (any(slip.may_hide for slip in slips) and share > 0.5)
        why = ". ".join(describe_slip(slip, rows, roles) for slip in slips)
        may_be_ground = all(_is_modest(slip, rows, roles) for slip in slips)
        return cls(campaign, Snapshot(rows[wrong], roles), why, may_be_all, may_be_ground)

    def has_evidence(self, suspects: Suspects | None) -> bool:
        """Whether it is clear enough to hold. What may be ground takes several new rounds."""
        if not (self.may_be_ground and suspects):
            return True
        is_new = suspects.are_new(self.found.rows)
        return len(np.unique(pieces_of(self.found)[is_new])) >= LEAST_PIECES


def _is_modest(slip: Slip, rows: pd.DataFrame, roles: Roles) -> bool:
    """Whether a slip is in the target alone, and no larger than a change of ground can be."""
    if slip.columns != (roles.target,) or not slip.may_hide:
        return False
    ratio = rows[roles.target][slip.rows].median() / rows[roles.target][slip.others].median()
    return bool(1 / LARGEST_CHANGE < ratio < LARGEST_CHANGE)


def _slipped_rows(selection: Selection, roles: Roles) -> list[_Slipped]:
    """Find the slips among the rows that are not held, unless the user has restored such rows."""
    history, catalog = selection.history, selection.tables.catalog
    rows = without_held(selection.rows, history, catalog, selection.definition)[0]
    restored = restored_rows(rows, history, catalog)
    learned = []
    if history.champion:
        with suppress(Damaged):  # `load_incumbent` decides whether that stops the run
            learned = history.run_of(history.version()).summary.campaigns
    trusted = rows.filter(CAMPAIGN_COLUMNS).isin(learned).all(axis=1).to_numpy() & ~restored
    found: dict[str, list[Slip]] = {}
    for slip in slips_in(rows, selection.study, roles, trusted):
        if (slip.rows & restored).any():
            continue
        # A slip in the target is that of the record which gave it.
        is_of_record = roles.target in slip.columns and schema.TARGET_FROM in rows
        origin = rows[schema.TARGET_FROM if is_of_record else schema.CAMPAIGN]
        for campaign in origin[slip.rows].unique():
            its_rows = slip.rows & (origin == campaign).to_numpy()
            found.setdefault(campaign, []).append(replace(slip, rows=its_rows))
    return [_Slipped.of(campaign, slips, rows, roles) for campaign, slips in found.items()]


def _hold_slipped(selection: Selection, slipped: list[_Slipped]) -> bool:
    """Hold these rows, and return whether there are any."""
    history, catalog = selection.history, selection.tables.catalog
    for campaign, found, why, _, may_be_ground in slipped:
        reason = (
            f"Rows of campaign {campaign!r} are held. {why}. Correct them, or let them in with "
            "`restore`."
        )
        rows = found.rows[[found.roles.target, *found.roles.inputs]]
        hold_rows(
            history, catalog, selection.definition, campaign, rows, reason, None, may_be_ground
        )
    return bool(slipped)


def as_incumbent(history: History, version: Version) -> Incumbent:
    """Load a version, to set newer rows against."""
    run = history.run_of(version)
    held_out, headline = run.table("predictions"), run.summary.headline
    return Incumbent(version.number, run.model, run.snapshot, held_out, headline, run.past)


def load_incumbent(history: History, catalog: Catalog, snapshot: Snapshot) -> Incumbent | None:
    """The champion, unless a withdrawal has taken rows that it learned from: it is no yardstick."""
    if history.champion is None:
        return None
    try:
        incumbent = as_incumbent(history, version := history.version())
        learned_from = history.run_of(version).summary.campaigns
    except Damaged:
        if not history.is_set_aside(history.champion):
            raise
        return None
    withdrawn = {name for name, campaign in catalog.campaigns.items() if campaign.withdrawn}
    if withdrawn & set(learned_from) and not incumbent.is_within(snapshot):
        return None
    return incumbent
