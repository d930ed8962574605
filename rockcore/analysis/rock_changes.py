"""How soon a change of rock is caught ahead of the face, and how often an alarm is false.

Most rounds are in the rock of the round before, so accuracy alone would hide a model that only
ever repeats it.
"""

import numpy as np
import pandas as pd

from rockcore.analysis.repeats import BLEND, HeldOut
from rockcore.common.arrays import Ints, Mask
from rockcore.learn.forecasting.timeline import Timeline
from rockcore.study.snapshot import Snapshot
from rockcore.study.summary import Results


def score_changes(snapshot: Snapshot, held_out: HeldOut) -> Results:
    """Return the table `rock_changes`, with a row for each of the leaderboard's.

    It scores the `held_out` forecasts ahead of the face, and is empty for a number.
    """
    if not snapshot.roles.classes:
        return Results({}, {})
    timeline, everything = snapshot.timeline, np.ones(len(snapshot.y), np.bool_)
    indicators = snapshot.y[:, None] == np.arange(len(snapshot.roles.classes))
    mapped = timeline.round_means(indicators.astype(np.float64), everything)[1].argmax(axis=1)
    of_held_out = Timeline(timeline.round_of_row[held_out.rows], timeline.sequence, timeline.clock)
    rows = []
    for name, predicted in held_out.predicted.items():
        rounds, means = of_held_out.round_means(predicted, everything[held_out.rows])
        scores = change_scores(mapped, timeline.sequence, rounds, means.argmax(axis=1))
        rows.append({"family": name, **scores})
    table = pd.DataFrame(rows).set_index("family")

    rounds, sets = of_held_out.round_means(
        held_out.bounds.astype(np.float64), everything[held_out.rows]
    )
    is_change = _changes(mapped, timeline.sequence)[rounds]
    in_set = sets[np.arange(len(rounds)), mapped[rounds]] >= 0.5
    is_wide = (sets >= 0.5).sum(axis=1) > 1
    summary = table.loc[[BLEND]].to_dict("records")[0] | {
        "changes_in_set": int(in_set[is_change].sum()),
        "steady_wide_sets": int(is_wide[_steady(mapped, timeline.sequence)[rounds]].sum()),
    }
    return Results({"rock_changes": summary}, {"rock_changes": table.reset_index()})


def change_scores(mapped: Ints, sequence: Ints, rounds: Ints, predicted: Ints) -> dict[str, float]:
    """Count the changes among some rounds, those caught, and the false alarms.

    Parameters
    ----------
    mapped, sequence : array
        Every round's class, and its site or heading, in order.
    rounds, predicted : array
        The rounds that were forecast, and the class that each was given.

    Returns
    -------
    dict
        `changes`; those `caught_at_once`, in their first round; those `caught` before the rock
        changed again, and their mean `delay_rounds`; `steady_rounds`, in the rock of the round
        before; and the `false_alarms` among them, where a change was forecast.
    """
    is_change, is_first = _changes(mapped, sequence), np.diff(sequence, prepend=-1) != 0
    starts = np.flatnonzero(is_change | is_first)
    start = starts[np.searchsorted(starts, rounds, side="right") - 1]
    is_right, is_steady = predicted == mapped[rounds], _steady(mapped, sequence)[rounds]
    counted = is_right & np.isin(start, rounds[is_change[rounds]])
    delays = pd.Series(rounds - start)[counted].groupby(start[counted]).min()
    return {
        "changes": int(is_change[rounds].sum()),
        "caught_at_once": int((delays == 0).sum()),
        "caught": len(delays),
        "delay_rounds": float(delays.mean()),
        "steady_rounds": int(is_steady.sum()),
        "false_alarms": int((is_steady & ~is_right).sum()),
    }


def _changes(mapped: Ints, sequence: Ints) -> Mask:
    return np.append(False, (np.diff(mapped) != 0) & (np.diff(sequence) == 0))


def _steady(mapped: Ints, sequence: Ints) -> Mask:
    return np.append(False, (np.diff(mapped) == 0) & (np.diff(sequence) == 0))
