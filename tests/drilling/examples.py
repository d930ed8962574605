"""Small logs and records with known answers."""

import zlib
from functools import cache

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.drilling.clean import flag_samples
from rockcore.read.files import read_files
from rockcore.read.sources import gather, load
from rockcore.read.stacking import stack
from rockcore.tables.built_in import BuiltIn

LEVELS = np.array([3.0, 160, 45, 46, 190, 44, 69, 16])


def log(hole="1", round="1", site="north", rows=11, step_m=0.1, first_m=0.5, **columns):
    """A sound log that starts below the collar, with times cut to whole seconds."""
    name = f"{site}/{round}/{hole}"
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    frame = pd.DataFrame(LEVELS * rng.lognormal(0, 0.04, (rows, 8)), columns=schema.CHANNELS)
    seconds = np.floor(np.cumsum(60 * step_m / frame[schema.CHANNELS[0]]))
    return frame.assign(
        site=site,
        round=round,
        hole=hole,
        log_id=name,
        depth_m=(first_m + step_m * np.arange(rows)).round(3),
        time=pd.Timestamp("2024-03-01 10:00") + pd.to_timedelta(seconds, unit="s"),
    ).assign(**columns)


def landed(files):
    """Stack frames, or lists of rows, as files that landed in that order."""
    frames = [
        pd.DataFrame(rows).assign(
            **{schema.CAMPAIGN: "c", schema.FILE: f"f{n}", schema.LINE: np.arange(len(rows)) + 2}
        )
        for n, rows in enumerate(files)
    ]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def table(name, window=5, **files):
    raw = {kind: landed(files.get(kind, [])) for kind in schema.RECORDS}
    raw["samples"] = flag_samples(raw["samples"])
    return BuiltIn(raw.__getitem__).read(name, window)


def read(*paths, table=None):
    """The records of files and folders, each landed as a campaign."""
    parts = {}
    for campaign in gather(paths):
        reading = read_files(load(campaign.files), table, campaign.mapping)
        assert not [each.refused for each in reading.files if each.refused]
        for kind, frame in reading.records.items():
            frame = flag_samples(frame) if kind == "samples" else frame
            parts.setdefault(kind, []).append(frame.assign(**{schema.CAMPAIGN: campaign.name}))
    return {kind: stack(frames, kind) for kind, frames in parts.items()}


def tables_of(raw):
    return cache(BuiltIn(lambda kind: raw.get(kind, pd.DataFrame())).read)


def values(frame):
    return frame.drop(columns=[schema.CAMPAIGN, schema.FILE, schema.LINE])
