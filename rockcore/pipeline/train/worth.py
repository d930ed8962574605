"""Whether what has landed since a study's latest version is worth a fit."""

import math

import numpy as np

from rockcore.analysis.drift import Incumbent
from rockcore.analysis.track_record import poor_spell
from rockcore.common.arrays import Mask
from rockcore.pipeline.track.record import track_record
from rockcore.pipeline.train.holds import CAMPAIGN_COLUMNS, restored_rows
from rockcore.pipeline.train.screen import Selection, as_incumbent
from rockcore.study.evidence import LEAST_PIECES, pieces_of
from rockcore.study.snapshot import Snapshot

# Fitting at every landing forecast no better than this, in benchmarks/life.py.
_GROWTH = 0.05


def why_deferred(selection: Selection, snapshot: Snapshot) -> str:
    """Say why a study's changed rows get no fit yet, and what would start one. Empty if they do.

    They are set against the latest version, so that a refused one is not fitted at every landing.
    """
    history = selection.history
    version = history.latest_followed
    if (
        history.resting
        or history.is_set_aside(version.number)
        or history.definition_of(version) != selection.definition
    ):
        return ""
    enough = math.ceil(_GROWTH * version.rows)
    if not 0 < (added := len(snapshot.y) - version.rows) < enough:
        return ""
    latest = as_incumbent(history, version)
    new = latest.matches(snapshot, unchanged=True) < 0
    if (
        new.sum() != added  # rows that it learned were corrected, withdrawn or held
        or not latest.answers(snapshot)
        or _were_let_in(selection, snapshot, new)
        or _are_of_a_new_kind(latest, snapshot, new)
        or _have_gone_badly(selection)
    ):
        return ""
    return (
        f"No fit is made yet: version {version.number} has {version.rows:,} of the "
        f"{len(snapshot.y):,} rows. One starts at {version.rows + enough:,}, or sooner if learned "
        "rows change, a campaign is let in or forecasts turn poor. "
        f"`retrain {history.name}` fits now."
    )


def _were_let_in(selection: Selection, snapshot: Snapshot, new: Mask) -> bool:
    """Whether a hold on any of the new rows has ended, or their withdrawal has."""
    history, catalog, rows = selection.history, selection.tables.catalog, snapshot.rows[new]
    seen = history.latest_followed.events_seen(catalog)
    restored = [name for name, state in catalog.campaigns.items() if state.restored_at > seen]
    return bool(
        rows.filter(CAMPAIGN_COLUMNS).isin(restored).any(axis=None)
        or restored_rows(rows, history, catalog).any()
    )


def _are_of_a_new_kind(latest: Incumbent, snapshot: Snapshot, new: Mask) -> bool:
    """Whether they have a new class, a new rock or the like, or a level too far out to follow."""
    y = snapshot.as_read_by(latest.model.problem, snapshot.y[new])
    if snapshot.roles.classes and not np.isin(y, latest.snapshot.y).all():
        return True
    if latest.past and np.isnan(latest.past.believed(y)).any():
        return True
    rows, pieces = snapshot.rows[new], pieces_of(snapshot)[new]
    for name in latest.model.features.inputs.levels:
        is_unseen = (rows[name].notna() & ~rows[name].isin(latest.snapshot.rows[name])).to_numpy()
        values = rows[name][is_unseen].to_frame("value").assign(piece=pieces[is_unseen])
        if (values.groupby("value", observed=True)["piece"].nunique() >= LEAST_PIECES).any():
            return True
    return False


def _have_gone_badly(selection: Selection) -> bool:
    """Whether the forecasts of the rows that no version has learned are clearly poor."""
    history, catalog = selection.history, selection.tables.catalog
    lines = track_record(history, catalog)
    return bool(poor_spell(lines[lines["landing"] > history.latest_followed.events_seen(catalog)]))
