"""Stacking many files' records into one frame for each table, with fixed column types."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.frames import as_frame, concat_in_order
from rockcore.read.formats import logs
from rockcore.read.formats.logs import Channel, Log
from rockcore.rows.rounds import heading_columns

TIMES = {"time", "started", "date"}
TEXTS = {
    *schema.HOLE_KEY, schema.FILE, "log_id", "rig", "boom", "event", "flag", "source", "hole_type",
    "status", "rock_type", "support_class", "specimen", "reason", "text", "direction", "stratum",
    "description",
}  # fmt: skip
# The rig that a mapping gives a table of samples waits here until the logs have their ids.
MAPPED_RIG = "_mapped_rig"
_COLUMNS = {
    **schema.COLUMNS,
    "samples": tuple(name for name in schema.COLUMNS["samples"] if name != "flag"),
    "holes": tuple(dict.fromkeys((*schema.COLUMNS["holes"], "log_id"))),
    schema.REJECTED: ("reason", "text"),
}
_OF_THE_LOG = (*schema.HOLE_KEY, "log_id", "rig", "boom", schema.FILE)
# Stored fingerprints depend on this order.
_READINGS = sorted(logs.UNITS)
# A log with no date counts its seconds from 1970.
_UNDATED = np.datetime64("1971", "us")


def _dates(seconds: np.ndarray) -> np.ndarray:
    return np.round(seconds * 1e6).astype("timedelta64[us]") + np.datetime64(0, "us")


def _typed(name: str, column: pd.Series) -> pd.Series:
    if name in TIMES:
        dates = _dates(column.to_numpy()) if column.dtype.kind == "f" else column
        return pd.Series(dates, index=column.index, dtype="datetime64[us]")
    if name in TEXTS:
        text = column if column.dtype == "str" else column.astype("str")
        return text.fillna("") if name in schema.HOLE_KEY and text.hasnans else text
    dtype = "int64" if name == schema.LINE else "float64"
    return column if column.dtype == dtype else column.astype(dtype)  # even an idle cast is slow


def conform(frame: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Give a frame every known column of its kind, in order and type; its own columns follow."""
    known, last = _COLUMNS[kind], (schema.FILE, schema.LINE)
    columns = {}
    for name in (*known, *(name for name in frame if name not in known + last), *last):
        if name not in frame:
            gap = "" if name in schema.HOLE_KEY else None
            column = pd.Series(gap, index=frame.index, dtype="str" if name in TEXTS else float)
        else:
            column = frame[name]
        if name in known + last:
            column = _typed(name, column)
        columns[name] = column.astype("str") if column.dtype == object else column
    return as_frame(columns)


def stack(frames: Sequence[pd.DataFrame], kind: str) -> pd.DataFrame:
    """One frame from several. An own column that is numbers here and text there becomes text."""
    if len(frames) > 1:  # a column with nothing in it has no say in the type
        columns = list(dict.fromkeys(chain.from_iterable(frames)))
        filled = [frame.dropna(axis="columns", how="all") for frame in frames]
        frames = [concat_in_order(filled).reindex(columns=columns)]
    return conform(frames[0].reset_index(drop=True), kind)


def _fingerprints(
    samples: dict[str, np.ndarray], log: np.ndarray, headers: pd.DataFrame
) -> list[str]:
    """Each log's id, from its rig, hole, start and readings.

    `log` gives each sample's row in `headers`: the holes as files name them. Single precision
    hides the last bits, which differ with the unit that a reading came in.
    """
    order = np.lexsort((samples[logs.DEPTH], log))
    readings = np.full((len(log), len(_READINGS)), np.nan, dtype="<f4")
    with np.errstate(over="ignore"):
        for place, name in enumerate(_READINGS):
            readings[:, place] = samples[name][order] + 0.0 if name in samples else np.nan
    readings[np.isnan(readings)] = np.nan  # one bit pattern for every gap
    ends = np.cumsum(np.bincount(log)).tolist()
    starts = _first_times(samples[logs.TIME], log).fillna(headers["started"])
    names = headers["rig"].fillna("") + "\n" + headers["hole"] + "\n"
    # Without a start, only its place tells a log from one with like readings in the next round.
    places = headers["site"] + "\n" + headers["round"]
    names += starts.astype("int64").astype("str").where(starts.notna(), places)
    return [
        blake2b(name.encode() + readings[begin:end].tobytes(), digest_size=8).hexdigest()
        for name, begin, end in zip(names.tolist(), [0, *ends], ends, strict=False)
    ]


def _first_times(times: np.ndarray, log: np.ndarray) -> pd.Series:
    first = pd.Series(times).groupby(log).min()
    return first.where(first > _UNDATED)


def _describe(
    holes: pd.DataFrame, samples: dict[str, np.ndarray], log: np.ndarray, headers: pd.DataFrame
) -> pd.DataFrame:
    """Complete the logs' records in `holes` from their samples."""
    return holes.assign(
        source="log",
        started=holes["started"].fillna(_first_times(samples[logs.TIME], log)),
        length_m=pd.Series(samples[logs.DEPTH]).groupby(log).max(),
        log_id=_fingerprints(samples, log, headers),
    )


def _readings(batch: Sequence[Log], log: np.ndarray) -> dict[str, np.ndarray]:
    """The channels of all logs in our units, converted once for each layout of columns."""
    layouts: dict[tuple[Channel, ...], list[int]] = defaultdict(list)
    for place, hole_log in enumerate(batch):
        layouts[hole_log.channels].append(place)
    columns: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(log), np.nan))
    for channels, places in layouts.items():
        values = np.concatenate([batch[place].values for place in places])
        rows = np.isin(log, places) if len(layouts) > 1 else slice(None)
        for (name, factor), column in zip(channels, values.T, strict=True):
            columns[name][rows] = column * factor
    columns[logs.TIME] = _dates(columns[logs.TIME])
    return dict(columns)


def stack_logs(
    batch: Sequence[Log], placed: Sequence[dict[str, Any]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the `samples` and `holes` of logs that each have a sample or more.

    `placed` has each log's record in `holes`, with the ids that the mapping and the file's name
    add. A log's id depends on neither.
    """
    counts = np.array([len(hole_log.lines) for hole_log in batch])
    log = np.repeat(np.arange(len(batch)), counts)
    readings = _readings(batch, log)
    headers = pd.DataFrame(
        [hole_log.hole for hole_log in batch], columns=[*schema.HOLE_KEY, "rig", "started"]
    )
    headers = pd.DataFrame({name: _typed(name, headers[name]) for name in headers})
    holes = _describe(conform(pd.DataFrame(placed), "holes"), readings, log, headers)
    events = {
        int(end - count) + row: event
        for hole_log, count, end in zip(batch, counts, counts.cumsum(), strict=True)
        for row, event in hole_log.events.items()
    }
    samples = {
        **readings,
        **{name: holes[name].array.take(log) for name in _OF_THE_LOG},
        "event": pd.Series(events, dtype="str").reindex(range(len(log))),
        schema.LINE: np.fromiter(
            chain.from_iterable(hole_log.lines for hole_log in batch), np.int64
        ),
    }
    return as_frame(samples), holes


def identify_logs(samples: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `samples` with log ids, and their `holes`. Each hole of a spreadsheet is one log."""
    headings = heading_columns(samples)
    keys = [name for name in (*_OF_THE_LOG, *headings) if name != "boom"]
    log = samples.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    firsts = samples.iloc[np.unique(log, return_index=True)[1]].reset_index(drop=True)
    stated = [name for name in ("hole_type", *headings, schema.LINE) if name in firsts]
    holes = conform(firsts[[*_OF_THE_LOG, *stated]], "holes")
    readings = {name: samples[name].to_numpy() for name in (logs.TIME, *_READINGS)}
    holes = _describe(holes, readings, log, holes)
    if MAPPED_RIG in samples:
        holes["rig"] = holes["rig"].fillna(firsts[MAPPED_RIG])
        samples["rig"] = samples["rig"].fillna(samples.pop(MAPPED_RIG))
    return samples.assign(log_id=holes["log_id"].array.take(log)), holes
