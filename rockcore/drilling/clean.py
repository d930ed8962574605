"""Flag the samples that say more about the rig than about the rock."""

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.frames import numbers, texts, times
from rockcore.drilling.columns import FLOW, KNOWN_CHANNELS, LOGGED_RATE, PERCUSSION, RATE, SPEED
from rockcore.drilling.ids import copy_numbers
from rockcore.drilling.log_arrays import blocks, by_group, nearest, run_numbers, starts, step

# A sample takes the first reason that applies.
IMPOSSIBLE = "impossible value"
NOT_ADVANCING = "duplicate or reversed depth"
COLLARING = "collaring"
STOP = "rod change or stop"
GAP = "gap"
STUCK = "stuck sensor"
WRONG_RATE = "rate disagrees with depth over time"
REASONS = (IMPOSSIBLE, NOT_ADVANCING, COLLARING, STOP, GAP, STUCK, WRONG_RATE)
# With a channel's name after it, the `event` of a sample whose reading was taken out.
DEAD_GAUGE = "dead gauge: "

# Beyond any rig's rating. They are not percentiles, since a spike may be a fracture.
_HIGHEST = dict.fromkeys(KNOWN_CHANNELS, 600.0) | {
    RATE: 60.0,
    SPEED: 3000.0,
    FLOW: 5000.0,
    "thrust_kn": 2000.0,
    "torque_n_m": 500_000.0,
}
# An idle gauge may read a little below zero. Exactly -1 is a logger's filler.
_LOWEST = dict.fromkeys(KNOWN_CHANNELS, -0.999) | {RATE: 0.0}
_DEEPEST_M = 5000.0
_SENTINELS = (999.0, 999.9, 999.25, 9999.0, 99999.0)
_LONGEST_FILLED_GAP = 2  # rows
_FEWEST_DEAD = 5  # readings
# Below this, a percussion gauge shows its own noise: the hammer is off.
HAMMER_ON_BAR = 20.0
_STOP_MARGIN_M = 0.095
_PAUSE_S = 10.0
_DISAGREEMENT_FACTOR = 3.0
_BLOCK_ROWS = 50_000


def flag_samples(samples: pd.DataFrame) -> pd.DataFrame:
    """Flag the samples that should not be taken as readings of the rock.

    Each log is judged on its own rows alone, so a batch may hold any whole logs in any order.

    Parameters
    ----------
    samples : DataFrame
        Rows of whole logs. A `flag` that a row already has is kept.

    Returns
    -------
    DataFrame
        The same rows with `flag`: "" for a sound sample, else one of `REASONS`. Where a
        whole log's rate is out by a steady factor, it is scaled to the log's depth over
        time, and the rig's own is kept in `logged_rate_m_min`. A gauge that is dead for most of a
        log leaves gaps in its channel, which `event` names, and costs no sample.
    """
    log, reason = copy_numbers(samples), np.zeros(len(samples), np.int64)
    readings = samples.filter(["depth_m", "time", "event", *KNOWN_CHANNELS])
    factor = np.ones(len(samples))
    dead = {name: np.zeros(len(samples), bool) for name in KNOWN_CHANNELS if name in samples}
    for rows in filter(len, blocks(log, _BLOCK_ROWS)):
        reason[rows], factor[rows], gauges = _reasons(readings.iloc[rows], log[rows] - log[rows[0]])
        for name, is_dead in gauges.items():
            dead[name][rows] = is_dead
    for name, is_dead in dead.items():
        if is_dead.any():
            samples = _without_readings(samples, name, is_dead)
    if (factor != 1).any():
        logged = numbers(samples, RATE)
        samples = samples.assign(**{RATE: logged * factor, LOGGED_RATE: logged.where(factor != 1)})
    flag = pd.array([*REASONS, ""], dtype="str").take(reason)
    existing = texts(samples, "flag")
    return samples.assign(flag=existing.where(existing != "", flag))


def _without_readings(samples: pd.DataFrame, channel: str, is_dead: Mask) -> pd.DataFrame:
    marked = (texts(samples, "event") + f", {DEAD_GAUGE}{channel}").str.removeprefix(", ")
    return samples.assign(
        **{channel: numbers(samples, channel).mask(is_dead)},
        event=marked.where(is_dead, samples.get("event")),
    )


def short_gaps(missing: Mask, log: Ints) -> tuple[Mask, Ints, Ints]:
    """Return which missing readings can be interpolated, and the rows read before and after."""
    before, after = nearest(~missing, log)
    bridged = (before >= 0) & (after >= 0) & (after - before <= _LONGEST_FILLED_GAP + 1)
    return missing & bridged, before, after


def _reasons(samples: pd.DataFrame, log: Ints) -> tuple[Ints, Floats, dict[str, Mask]]:
    """Return each sample's position in `REASONS`, or one past the last if it is sound.

    Also return the factor by which depth and time correct its rate, and by channel the readings
    of gauges that are dead.
    """
    depth = numbers(samples, "depth_m").to_numpy()
    seconds = (times(samples, "time") - pd.Timestamp(0, unit="s")).dt.total_seconds().to_numpy()
    channels = {
        name: numbers(samples, name).to_numpy() for name in KNOWN_CHANNELS if name in samples
    }
    placed = (depth >= 0) & (depth <= _DEEPEST_M)
    rows = _drilling_order(np.flatnonzero(placed), log, depth, seconds)
    rows = rows[_advancing(log[rows], depth[rows])]
    drilled = log[rows], depth[rows], seconds[rows]
    advance_m = step(depth[rows], log[rows])

    logged_rate = numbers(samples, RATE).to_numpy()
    frozen_rate = _frozen_rate(log, logged_rate, rows)
    working_rate = np.where(frozen_rate, np.nan, logged_rate)
    factor = _rate_factors(*drilled, working_rate[rows], log.max() + 1)[log]
    impossible, stuck, dead = ~placed, np.zeros(len(rows), bool), dict[str, Mask]()
    for name, logged in channels.items():
        values = logged * factor if name == RATE else logged
        wrong = (values < _LOWEST[name]) | (values > _HIGHEST[name]) | np.isin(logged, _SENTINELS)
        wrong |= frozen_rate & (name == RATE)
        values, unmoving = np.where(wrong, np.nan, values), np.zeros(len(log), bool)
        unmoving[rows] = _stuck(log[rows], values[rows], advance_m)
        if wrong.any() or unmoving.any():
            dead[name] = _dead(log, wrong, unmoving, np.isnan(values))
            impossible |= wrong & ~dead[name]
            stuck |= (unmoving & ~dead[name])[rows]
            values = np.where(dead[name], np.nan, values)
        channels[name] = values
    if dead:  # a sample must be left with some reading
        impossible |= np.any([*dead.values()], 0) & np.isnan([*channels.values()]).all(0)

    marked = texts(samples, "event").str.contains("rod|stop", case=False).to_numpy()
    collaring, stop, gap, wrong_rate = _find_faults(
        *drilled, {name: channel[rows] for name, channel in channels.items()}, marked[rows]
    )
    reason = np.where(impossible, 0, 1)
    faults = [impossible[rows], collaring, stop, gap, stuck, wrong_rate]
    reason[rows] = np.select(faults, [0, 2, 3, 4, 5, 6], len(REASONS))
    return reason, factor, dead


def _dead(log: Ints, wrong: Mask, unmoving: Mask, missing: Mask) -> Mask:
    """Mark a channel's bad readings in the logs where its gauge is dead: most of them are bad.

    Those become gaps, since flagging their samples would lose most of the log.
    """
    is_dead = _is_over(1 / 2, np.bincount(log, missing)[log], log)
    is_dead |= _is_over(2 / 3, np.bincount(log, missing | unmoving)[log], log)
    return (wrong | unmoving) & is_dead


def _is_over(share: float, count: Ints, log: Ints) -> Mask:
    """Mark the rows whose `count` is `_FEWEST_DEAD` or more, and over a share of their log."""
    return (count >= _FEWEST_DEAD) & (count > share * np.bincount(log)[log])


def _frozen_rate(log: Ints, rate: Floats, advancing: Ints) -> Mask:
    """Mark a rate that stays at zero, or at one impossible value, for most of a hole's advance.

    Neither is a stop, nor a rate in another unit.
    """
    frozen = np.zeros(len(log), bool)
    log, rate = log[advancing], rate[advancing]
    if (suspect := (rate == 0) | (rate > _HIGHEST[RATE])).any():
        run = run_numbers(log, rate)
        frozen[advancing] = suspect & _is_over(1 / 2, np.bincount(run)[run], log)
    return frozen


def _tick_s(log: Ints, seconds: Floats) -> Floats:
    """Return the resolution of each log's clock: a spreadsheet may cut times to whole minutes."""
    return np.where(by_group(~(seconds % 60 > 0), log, "all"), 60.0, 1.0)


def _disagree(needed_s: Floats, took_s: Floats, slack_s: Floats) -> Mask:
    """Mark where the time that a rate implies is far from the time on the clock."""
    too_fast = took_s - slack_s > _DISAGREEMENT_FACTOR * needed_s
    return too_fast | (needed_s > _DISAGREEMENT_FACTOR * (took_s + slack_s))


def _rate_factors(log: Ints, depth: Floats, seconds: Floats, rate: Floats, logs: int) -> Floats:
    """Return what to multiply each log's rate by: 1, unless it is out by a steady factor.

    The factor makes the rate agree with depth over time. Dividing each step's depth by its time
    would turn the ticks of the clock into jumps that look like fractures.
    """
    took_s, tick_s = step(seconds, log), _tick_s(log, seconds)
    needed_s = (
        60 * step(depth, log) / np.where((rate > 0) & ~np.isin(rate, _SENTINELS), rate, np.nan)
    )
    timed = np.isfinite(needed_s) & (took_s >= 0)
    # Pauses and wild readings are left out, or a few of them would decide for the whole log.
    for interval_s, slack_s in ((took_s, tick_s), (needed_s, 0)):
        timed &= (
            interval_s <= 5 * by_group(np.where(timed, interval_s, np.nan), log, "median") + slack_s
        )
    third = 3 * (np.arange(len(log)) - np.searchsorted(log, log)) // np.bincount(log)[log]
    needed, took, ticks = (
        np.bincount(3 * log + third, np.where(timed, seconds, 0), 3 * logs).reshape(logs, 3)
        for seconds in (needed_s, took_s, tick_s)
    )
    slack = 2 * ticks.sum(axis=1) / np.maximum(np.bincount(log, timed, logs), 1)
    by_third = needed / np.where(took > 0, took, np.nan)
    is_steady = by_third.max(axis=1) < _DISAGREEMENT_FACTOR * by_third.min(axis=1)
    needed, took = needed.sum(axis=1), took.sum(axis=1)
    is_wrong = is_steady & _disagree(needed, took, slack)
    return np.divide(needed, took, out=np.ones(logs), where=is_wrong)


def _drilling_order(rows: Ints, log: Ints, depth: Floats, seconds: Floats) -> Ints:
    """Sort rows as they were drilled: by depth, or by time in a timed log whose depth falls."""
    rows = rows[np.argsort(log[rows], kind="stable")]
    log, depth, seconds = log[rows], depth[rows], seconds[rows]
    by_time = by_group(step(depth, log) < 0, log, "any") & by_group(seconds > -np.inf, log, "all")
    return rows[np.lexsort((depth, np.where(by_time, seconds, 0), log))]


def _advancing(log: Ints, depth: Floats) -> Mask:
    """Mark the samples that are deeper than all before them, ignoring a single outlying depth."""
    next_step_m = np.roll(step(depth, log), -1)
    outlier = (
        (next_step_m < -0.5)
        & (np.roll(next_step_m, -1) >= 0)
        & ~(step(depth, log) + next_step_m < 0)
    )
    deepest = by_group(np.where(outlier, -1.0, depth), log, "cummax")
    return ~outlier & (starts(log) | (step(deepest, log) > 0))


def _find_faults(
    log: Ints, depth: Floats, seconds: Floats, channels: dict[str, Floats], marked: Mask
) -> list[Mask]:
    """Return masks of collaring, stops, gaps and wrong rates, in drilling order."""
    absent = np.full(len(log), np.nan)
    rate, percussion = channels.get(RATE, absent), channels.get(PERCUSSION, absent)
    advance_m, took_s = step(depth, log), step(seconds, log)
    needed_s = 60 * advance_m / np.where(rate > 0, rate, np.nan)
    tick_s = _tick_s(log, seconds)
    full_percussion = by_group(percussion, log, "median")
    full_percussion = np.where(full_percussion >= HAMMER_ON_BAR, full_percussion, np.nan)

    unsettled = by_group(percussion < 0.8 * full_percussion, log, "cummin") & (depth <= 0.5)
    collaring = unsettled | (depth < np.minimum(0.3, 0.15 * by_group(depth, log, "max")))

    usual_s = np.fmax(needed_s, by_group(took_s, log, "median"))
    paused = took_s - tick_s > _DISAGREEMENT_FACTOR * usual_s + _PAUSE_S
    # A long spell without the hammer is soft ground, not a rod change.
    idle = percussion < 0.5 * full_percussion
    dip = idle & (by_group(advance_m, run_numbers(log, idle), "sum") < 0.5)
    jumped = advance_m > np.maximum(0.25, 3.5 * by_group(advance_m, log, "median"))
    halted = (paused & ~jumped) | marked | ((rate == 0) | dip) & ~collaring
    before, after = nearest(halted, log)
    padded = np.append(depth, np.nan)
    stop = np.fmin(depth - padded[before], padded[after] - depth) < _STOP_MARGIN_M

    gap = jumped
    for values in channels.values():
        gap = gap | _long_gaps(log, values)

    steady = ~(collaring | stop | gap) & (by_group(took_s, log, "max") > 0)
    wrong_rate = _wrong_rate(log, np.where(steady, needed_s, np.nan), took_s, tick_s)
    return [collaring, stop, gap, wrong_rate]


def _long_gaps(log: Ints, values: Floats) -> Mask:
    """Mark missing readings that cannot be interpolated, in a channel that the log mostly has."""
    missing = np.isnan(values)
    if missing.all() or not missing.any():
        return np.zeros(len(log), bool)
    return missing & ~short_gaps(missing, log)[0] & (by_group(missing, log, "mean") < 0.5)


def _stuck(log: Ints, values: Floats, advance_m: Floats) -> Mask:
    """Mark runs of one reading that are too long to be chance, for how often the log repeats.

    Coarse gauges and regulated channels repeat all the time, and zero means switched off.
    """
    run = run_numbers(log, values)
    repeats = np.bincount(run)[run] - 1
    suspect = (repeats >= 4) & (values > 0)
    if not suspect.any():
        return suspect
    other_steps = np.bincount(log)[log] - 1 - repeats
    other_repeats = np.bincount(log, ~starts(run))[log] - repeats
    repeating = (other_repeats + 0.5) / (other_steps + 1)
    unlikely = (other_steps >= 3) & (repeating < 0.5) & (other_steps * repeating**repeats < 1e-3)
    length_m = np.bincount(run, np.where(starts(run), 0, advance_m))[run]
    return suspect & unlikely & (length_m >= 0.2)


def _wrong_rate(log: Ints, needed_s: Floats, took_s: Floats, tick_s: Floats) -> Mask:
    """Mark samples, or whole logs, whose rate does not match the time that they took."""
    timed = ~np.isnan(needed_s) & (took_s >= 0)
    alone = timed & _disagree(needed_s, took_s, tick_s)
    # Steps shorter than a tick tell nothing alone, so they are added up. A few outliers
    # must not condemn the log, so they are left out of the sums unless they are the most.
    few = np.bincount(log, alone) <= np.bincount(log, timed) / 2
    summed = timed & ~(alone & few[log])
    totals = [np.bincount(log, np.where(summed, seconds, 0))[log] for seconds in (needed_s, took_s)]
    return alone | _disagree(totals[0].astype(float), totals[1].astype(float), 2 * tick_s)
