"""From flagged samples to the sound ones that datasets are made of."""

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.arrays import Floats, Ints
from rockcore.common.frames import numbers, texts
from rockcore.drilling import columns
from rockcore.drilling.clean import short_gaps
from rockcore.drilling.ids import HOLE, copy_numbers, in_order, row_ids
from rockcore.drilling.log_arrays import by_group, run_numbers, step

FEWEST_SAMPLES = 5
_VARIANCE_REACH_MM = 150
# What a flat table of logs may say of the hole, the blast or the rock beside its readings.
DESCRIPTIONS = {name for kind in schema.DRILLING[1:] for name in schema.COLUMNS[kind]} - {
    *schema.COLUMNS["samples"]
}
HOLE_DESCRIPTIONS = {"rig", "boom", *DESCRIPTIONS} - {*columns.POSITION, "source"}


def first_copies(records: pd.DataFrame) -> pd.DataFrame:
    """Keep one copy of each log that landed twice: the first that names its site, or the first."""
    log_id = texts(records, "log_id")
    rank = copy_numbers(records) + (records["site"] == "") * len(records)
    return records[(log_id == "") | (rank == rank.groupby(log_id).transform("min"))]


def order_samples(samples: pd.DataFrame, copies: pd.DataFrame) -> pd.DataFrame:
    """Sort by hole, log and depth, and number the first two in `_hole` and `_log`.

    `copies` has the ids of each `_copy` of a log that counts; the other samples are dropped.
    """
    copy, depth = samples["_copy"].to_numpy(), numbers(samples, "depth_m")
    by_log = copies.assign(depth_m=depth.groupby(copy).min().reindex(copies.index)).groupby(
        [*HOLE, "log_id"], sort=False
    )
    logs = by_log["depth_m"].min().reset_index().reset_index()
    logs = in_order(logs, HOLE, ["depth_m", "log_id"])
    log_of_copy = np.full(copy.max(initial=0) + 1, -1)
    log_of_copy[copies.index] = np.argsort(logs["index"].to_numpy())[by_log.ngroup()]
    log = log_of_copy[copy]
    order = np.lexsort((samples[schema.LINE], depth, log))[(log < 0).sum() :]
    samples, log = samples.assign(depth_m=depth).iloc[order].reset_index(drop=True), log[order]
    nth = np.arange(len(log)) - np.searchsorted(log, log)
    return samples.assign(
        _log=log,
        _hole=logs.groupby(HOLE, sort=False).ngroup().to_numpy()[log],
        **{schema.ROW_ID: row_ids(samples, [], row_ids(logs, HOLE, logs["log_id"])[log], nth)},
    )


def sound_samples(samples: pd.DataFrame) -> pd.DataFrame:
    """Return the unflagged samples of holes that have enough, with short gaps interpolated.

    Takes what `order_samples` gives. Adds the moving variances, and `_weight` for means.
    """
    sound = (samples["flag"] == "").to_numpy()
    hole = samples["_hole"].to_numpy()
    kept = sound & (np.bincount(hole, sound)[hole] >= FEWEST_SAMPLES)
    # A logger that runs on while the bit stands still breaks no run.
    log, depth = samples["_log"].to_numpy(), samples["depth_m"].to_numpy()
    broken = np.cumsum(~sound & (step(depth, log) != 0))
    run = run_numbers(log[kept], broken[kept])
    log, depth = log[kept], depth[kept]

    others = {
        name: columns.OTHER_CHANNEL + name
        for name in samples.select_dtypes("number")
        if name not in {*schema.COLUMNS["samples"], *DESCRIPTIONS, columns.LOGGED_RATE}
        and not name.startswith("_")
    }
    frame = samples.drop(columns="flag")[kept].reset_index(drop=True).rename(columns=others)
    for name in columns.KNOWN_CHANNELS:
        if name in frame or name in schema.CHANNELS:
            frame[name] = _interpolated(numbers(frame, name).to_numpy(), depth, log)
    for channel, name in columns.VARIANCES.items():
        frame[name] = _moving_variance(frame[channel].to_numpy(), depth, run)
    return frame.assign(**{columns.LOG_DEPTH: depth}, _weight=_weights(depth, log, run))


def channels_of(sound: pd.DataFrame) -> list[str]:
    """List the eight standard channels, and then any others that the logs have."""
    others = sorted(name for name in sound if name.startswith(columns.OTHER_CHANNEL))
    more = [name for name in (*columns.KNOWN_CHANNELS, *others) if name not in schema.CHANNELS]
    return [*schema.CHANNELS, *(name for name in more if numbers(sound, name).notna().any())]


def _interpolated(values: Floats, depth: Floats, log: Ints) -> Floats:
    """Fill short gaps in a channel linearly with depth."""
    missing = np.isnan(values)
    if missing.all() or not missing.any():
        return values
    rows, before, after = short_gaps(missing, log)
    before, after, values = before[rows], after[rows], values.copy()
    share = (depth[rows] - depth[before]) / (depth[after] - depth[before])
    values[rows] = values[before] + share * (values[after] - values[before])
    return values


def _moving_variance(values: Floats, depth: Floats, run: Ints) -> Floats:
    """Return the variance of the readings near each sample, its two neighbours at least."""
    rows = np.arange(len(run))
    along = run * 10**8 + np.round(depth * 1000).astype(np.int64)
    low = np.minimum(np.searchsorted(along, along - _VARIANCE_REACH_MM), rows - 1)
    high = np.maximum(np.searchsorted(along, along + _VARIANCE_REACH_MM, "right") - 1, rows + 1)
    low = np.maximum(low, np.searchsorted(run, run))
    high = np.minimum(high, np.searchsorted(run, run, "right") - 1)

    def window_sums(terms: Floats) -> Floats:
        running = by_group(terms, run, "cumsum")
        return running[high] - running[low] + terms[low]

    centred = np.nan_to_num(values - by_group(values, run, "first"))
    count = window_sums(np.isfinite(values).astype(float))
    count[count < 2] = np.nan
    squares = window_sums(centred**2) - window_sums(centred) ** 2 / count
    return np.maximum(squares, 0) / (count - 1)


def _weights(depth: Floats, log: Ints, run: Ints) -> Floats:
    """Weight samples by length drilled, or slow rock counts too often in a log sampled by time."""
    length = step(depth, run)
    relative = length / by_group(length, log, "mean")
    uneven = by_group(np.abs(relative - 1), log, "median") > 0.15
    return np.where(uneven & np.isfinite(relative), relative, 1.0)
