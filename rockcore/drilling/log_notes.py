"""What cleaning did to whole logs and holes, in words."""

import pandas as pd

from rockcore.common.formatting import figure, listed
from rockcore.common.frames import numbers, texts
from rockcore.drilling.clean import DEAD_GAUGE
from rockcore.drilling.columns import KNOWN_CHANNELS, LOGGED_RATE, RATE
from rockcore.drilling.examples import hole_name
from rockcore.drilling.ids import HOLE, in_order
from rockcore.drilling.logs import FEWEST_SAMPLES


def log_notes(samples: pd.DataFrame) -> list[str]:
    """Say which holes of some flagged samples are lost, and whose readings were changed."""
    if samples.empty:
        return []
    return [*_dead_gauges(samples), *_replaced_rates(samples), *_losses(samples)]


def _dead_gauges(samples: pd.DataFrame) -> list[str]:
    marked = samples.loc[texts(samples, "event").str.contains(DEAD_GAUGE, regex=False)]
    if marked.empty:
        return []
    events, notes = marked[[*HOLE, "event"]].drop_duplicates(), []
    for channel in KNOWN_CHANNELS:
        holes = events[events["event"].str.contains(DEAD_GAUGE + channel)].drop_duplicates(HOLE)
        if len(holes):
            notes.append(
                f"The gauge of {channel} is dead, with impossible or unmoving readings, in "
                f"{listed(map(hole_name, holes['round'], holes['hole']))}. These are left as "
                "gaps, and the other channels count."
            )
    return notes


def _replaced_rates(samples: pd.DataFrame) -> list[str]:
    replaced = samples[numbers(samples, LOGGED_RATE) > 0]
    if replaced.empty:
        return []
    factors = (replaced[RATE] / replaced[LOGGED_RATE]).groupby([replaced[part] for part in HOLE])
    holes = [
        f"{hole_name(round_, hole)} ({figure(factor, 2)} times the logged rate)"
        for (_, round_, hole), factor in factors.median().items()
    ]
    return [
        "The logged penetration rate is out by a steady factor, as it is when its unit is wrong, "
        f"so the rate was taken from depth and time in {listed(holes)}."
    ]


def lost_holes(samples: pd.DataFrame) -> pd.DataFrame:
    """List the holes that have too few sound samples to be used, with `why`."""
    sound = (samples["flag"] == "").groupby([samples[part] for part in HOLE]).transform("sum")
    lost = samples.loc[sound < FEWEST_SAMPLES, [*HOLE, "flag"]]
    is_short = lost.groupby(HOLE)["flag"].transform("size") < FEWEST_SAMPLES
    flags = lost[is_short | (lost["flag"] != "")].assign(is_short=is_short)
    holes = in_order(flags.value_counts().reset_index().drop_duplicates(HOLE), HOLE)
    why = ("most samples are flagged: " + holes["flag"]).mask(holes["is_short"], "too short")
    return holes[HOLE].assign(why=why)


def _losses(samples: pd.DataFrame) -> list[str]:
    notes = []
    for why, holes in lost_holes(samples).groupby("why"):
        names = listed(map(hole_name, holes["round"], holes["hole"]))
        count = "1 hole is" if len(holes) == 1 else f"{len(holes):,} holes are"
        notes.append(
            f"{count} lost, with fewer than {FEWEST_SAMPLES} sound samples ({why}): {names}."
        )
    return notes
