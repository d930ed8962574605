"""Keeping suspect campaigns out of a study, so that later ones still get through."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rockcore.analysis.drift import Incumbent
from rockcore.analysis.screening import why_held
from rockcore.columns.slips import Slip
from rockcore.common import schema
from rockcore.common.errors import BadInput, Damaged
from rockcore.common.formatting import listed
from rockcore.pipeline.results import Decision
from rockcore.pipeline.train.holds import CAMPAIGN_COLUMNS, hold_rows, restored_rows, without_held
from rockcore.store.catalog import Catalog
from rockcore.study.definition import Study
from rockcore.study.held_ground import HeldGround
from rockcore.study.history import History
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
    new_holds
        Those to announce: this run's, and those of an earlier try that did not finish.
    """

    snapshot: Snapshot | None
    held: dict[str, str] = field(default_factory=dict)
    resting: str = ""
    new_holds: list[Decision] = field(default_factory=list)


def screen(selection: Selection) -> Screened:
    """Hold slipped rows and campaigns that cannot be explained, and take a snapshot of the rest."""
    if selection.resting:
        return Screened(None, resting=selection.resting)
    if selection.by_name:
        return Screened(take_snapshot(selection.rows, selection.study, selection.notes))
    history, catalog = selection.history, selection.tables.catalog
    history.ledger.refresh()  # an earlier try may have held a campaign
    screened = _without_held(selection)
    slipped = _slipped_rows(selection, screened.snapshot.roles) if screened.snapshot else []
    # A few slipped rows must not cost their campaign its sound ones, so they go first.
    if _hold_slipped(selection, [each for each in slipped if not each.may_be_all]):
        screened = _without_held(selection)
    if screened.snapshot:
        suspects = _hold_suspects(history, catalog, selection.definition, screened.snapshot)
        rest = [each for each in slipped if each.may_be_all and each.campaign not in suspects]
        if _hold_slipped(selection, rest) or suspects:
            screened = _without_held(selection)
    recent = {hold.campaign for hold in history.recent_holds}
    holds = [
        Decision("campaign.held", campaign, why)
        for campaign, why in screened.held.items()
        if campaign in recent
    ]
    return replace(screened, new_holds=holds)


def _without_held(selection: Selection) -> Screened:
    history, catalog = selection.history, selection.tables.catalog
    passed, held = without_held(selection.rows, history, catalog, selection.definition)
    try:
        snapshot = take_snapshot(passed, selection.study, selection.notes, selection.terms)
        return Screened(snapshot, held)
    except BadInput as error:
        return Screened(None, held, str(error) if held else selection.why_resting(error))


class _Slipped(NamedTuple):
    """One campaign's rows that have a slip, with the columns that a hold knows them by.

    If the slip `may_be_all` of the campaign, the campaign is judged as a whole first.
    """

    campaign: str
    rows: pd.DataFrame
    why: str
    may_be_all: bool

    @classmethod
    def of(cls, campaign: str, slips: list[Slip], rows: pd.DataFrame, roles: Roles) -> "_Slipped":
        wrong = np.any([slip.rows for slip in slips], axis=0)
        share = wrong[(rows.filter(CAMPAIGN_COLUMNS) == campaign).any(axis=1)].mean()
        may_hide = any(slip.may_hide for slip in slips)
        why = ". ".join(describe_slip(slip, rows, roles) for slip in slips)
        values = rows.loc[wrong, [roles.target, *roles.inputs]]
        return cls(campaign, values, why, share == 1 or (may_hide and share > 0.5))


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
    for campaign, rows, why, _ in slipped:
        reason = (
            f"Rows of campaign {campaign!r} are held. {why}. Correct them, or let them in with "
            "`restore`."
        )
        hold_rows(history, catalog, selection.definition, campaign, rows, reason)
    return bool(slipped)


def load_incumbent(history: History, catalog: Catalog, snapshot: Snapshot) -> Incumbent | None:
    """The champion, unless a withdrawal has taken rows that it learned from: it is no yardstick."""
    if history.champion is None:
        return None
    run = history.run_of(history.version())
    try:
        incumbent = Incumbent(
            history.champion,
            run.model,
            run.snapshot,
            run.table("predictions"),
            run.summary.headline,
            run.past,
        )
    except Damaged:
        if not history.is_set_aside(history.champion):
            raise
        return None
    withdrawn = {name for name, campaign in catalog.campaigns.items() if campaign.withdrawn}
    if withdrawn & set(run.summary.campaigns) and not incumbent.is_within(snapshot):
        return None
    return incumbent


def _hold_suspects(
    history: History, catalog: Catalog, definition: str, snapshot: Snapshot
) -> list[str]:
    """Hold, and name, each campaign whose new rows cannot be explained."""
    incumbent = load_incumbent(history, catalog, snapshot)
    if incumbent is None or not incumbent.answers(snapshot):
        return []
    rows, known = snapshot.rows, incumbent.matches(snapshot, unchanged=True) >= 0
    new = ~known & ~restored_rows(rows, history, catalog)
    columns = [snapshot.roles.target, *snapshot.roles.inputs, *rows.filter([schema.ROW_ID])]
    held = []
    for names, at in rows.groupby(list(rows.filter(CAMPAIGN_COLUMNS)), sort=False).indices.items():
        in_campaign = np.zeros(len(rows), np.bool_)
        in_campaign[at] = new[at]
        if in_campaign.any() and (fault := why_held(incumbent, snapshot, in_campaign, known)):
            of_rows, of_target = np.atleast_1d(names)[[0, -1]].tolist()
            campaign, why = of_target if fault.is_of_target else of_rows, fault.why
            if campaign != of_target:
                why += f", with its {snapshot.roles.target} from campaign {of_target!r}"
            reason = (
                f"Campaign {campaign!r} is held: {why}. Correct it, or let it in with `restore`."
            )
            ground = HeldGround.describe(rows[in_campaign], snapshot.roles)
            hold_rows(
                history,
                catalog,
                definition,
                campaign,
                rows.loc[in_campaign, columns],
                reason,
                ground,
            )
            held.append(campaign)
    return list(dict.fromkeys(held))
