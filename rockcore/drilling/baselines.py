"""Indices along a drive, in which no round's values depend on a later round.

The first round of a site is its reference rock. A rig, boom or bit that comes later is tied to
those that drilled beside it or just before it, so that all are on one scale.
"""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rockcore.common.arrays import Floats, Ints
from rockcore.common.frames import numbers, texts
from rockcore.drilling.columns import BIT
from rockcore.drilling.indices import log_signals, without_trends
from rockcore.drilling.log_arrays import starts
from rockcore.drilling.trends import FEWEST_HOLES, Readings, fit_slopes, log_controls, raw_controls

# So many comparisons settle how a rig, boom or bit differs from those before it.
_MOST_TIES = 15


@dataclass(frozen=True)
class Adjusted:
    """Samples with the driller's doing taken out.

    Attributes
    ----------
    departures
        Samples × `indices.log_signals`, each as its departure from the reference rock.
    controls
        Samples × `trends.CONTROLS`.
    slopes
        Holes × (rate, flush pressure) × controls: the trends that were taken out.
    drift
        Holes × (rate, flush pressure): any trend with depth that was left in.
    """

    departures: NDArray[np.float32]
    controls: NDArray[np.float32]
    slopes: Floats
    drift: Floats


def adjust(readings: Readings, hole: Ints, holes: pd.DataFrame) -> Adjusted:
    """Take depth, settings, rig, boom and bit out of sound samples.

    Parameters
    ----------
    readings
        The samples' channels, with each hole's together and by depth.
    hole
        Each sample's row in `holes`.
    holes
        Their `site`, `round`, `rig`, `boom` and bit, and the round's place in time as `stage`.
    """
    stage = holes["stage"].to_numpy()
    labels = pd.DataFrame({name: texts(holes, name) for name in ("site", "rig", "boom")})
    rig = labels.groupby(["site", "rig"]).ngroup().to_numpy()
    setup = labels.assign(bit=_bits(holes, labels)).groupby([*labels, "bit"]).ngroup().to_numpy()
    peers = pd.factorize(stage * len(holes) + setup)[0]

    signals, controls = log_signals(readings), raw_controls(readings)
    slopes = np.zeros((len(holes), 2, controls.shape[1]))
    drift = np.zeros((len(holes), 2))
    for rows in pd.Series(hole).groupby(rig[hole]).indices.values():
        row_holes = hole[rows]
        nth = np.unique(stage[row_holes], return_inverse=True)[1]
        # Each control is centred on its value in the first round that logged it.
        by_stage = pd.DataFrame(controls[rows]).groupby(nth).median()
        usual = by_stage.where(by_stage > 0).bfill().iloc[0].to_numpy()
        is_logged = (by_stage > 0).cummax().to_numpy()
        controls[rows] = log_controls(controls[rows], usual) * is_logged[nth]
        fitted = fit_slopes(
            signals[rows, :2], controls[rows], usual, row_holes, peers[row_holes], nth
        )
        is_few = np.cumsum(np.bincount(nth[starts(row_holes)])) < FEWEST_HOLES
        drift[row_holes] = (fitted[:, :, 0] * is_few[:, None])[nth]
        fitted[is_few, :, 0] = 0
        slopes[row_holes] = fitted[nth]
        signals[rows] = without_trends(signals[rows], controls[rows], fitted[nth])

    groups = (
        labels.assign(stage=stage, setup=setup, in_round=holes["round"] != "")
        .groupby(peers)
        .first()
    )
    groups["samples"] = np.bincount(peers[hole])
    medians = pd.DataFrame(signals).groupby(peers[hole]).median()
    for signal, values in medians.items():
        signals[:, signal] -= _levels(groups.assign(median=values))[peers[hole]]
    return Adjusted(signals.astype(np.float32), controls.astype(np.float32), slopes, drift)


def _bits(holes: pd.DataFrame, labels: pd.DataFrame) -> pd.Series:
    """Return each hole's bit. A log whose report has yet to land takes its boom's last one."""
    bit = numbers(holes, BIT).round().where(lambda diameter_mm: diameter_mm > 0)
    boom = [labels[name] for name in labels]
    usual = bit.groupby([*boom, holes["stage"]]).transform("median")
    by_stage = usual.iloc[np.argsort(holes["stage"].to_numpy(), kind="stable")]
    return bit.fillna(by_stage.groupby(boom).ffill()).fillna(0)


def _levels(groups: pd.DataFrame) -> Floats:
    """Return what each round's setup (rig, boom and bit) would read in the site's reference rock.

    `groups` has the `median` of one signal for each round (`stage`) and `setup`. In each round, the
    setup that came to the site first leads: it says what the rock is like, and the others are
    compared with it. A leader that is newer than that of the round before is itself compared with
    that round. Holes in no round may lie anywhere, so there a new setup is its own reference.
    """
    levels = np.full(len(groups), np.nan)
    known = groups.dropna(subset="median").sort_values(
        ["stage", "samples"], ascending=[True, False]
    )
    known = known.assign(rank=pd.factorize(known["setup"])[0]).sort_values(["stage", "rank"])
    ties: dict[int, list[float]] = defaultdict(list)
    leaders: dict[str, tuple[int, int, float]] = {}  # by site: stage, rank and the rock it saw
    rows = known[["site", "stage", "in_round", "rank", "median"]].itertuples()
    for row, site, stage, in_round, rank, value in rows:
        led_at, leader, rock = leaders.get(site, (-1, -1, 0.0))
        if stage != led_at and not in_round:
            leader, rock = (len(groups) if ties[rank] else -1), 0.0
        if rank > leader and len(ties[rank]) < _MOST_TIES:
            ties[rank].append(value - rock)
        levels[row] = median(ties[rank])
        if stage != led_at:
            leaders[site] = stage, rank, value - levels[row]
    return levels
