"""DDF against pandas' grouped rolling correlation, on simulated logs of study C's size.

python -m benchmarks.ddf [--times 10] [--pandas-share 0.1]
"""

import argparse
from itertools import combinations

import numpy as np
import pandas as pd

from benchmarks.timing import cpu_seconds, print_table
from rockcore.common import schema
from rockcore.drilling.datasets import window_correlations
from rockcore.simulate.rounds import simulate_round

HOLES, SAMPLES, WINDOW = 6357, 72474, 5


def simulated_logs(times: int) -> pd.DataFrame:
    """Holes of 11 or 12 samples, without the planted faults that cleaning would take out."""
    holes = HOLES * times
    rounds = [simulate_round(n, 100, 20, seed=0) for n in range(1, holes // 100 + 2)]
    readings = np.concatenate([each.readings for each in rounds])[:holes]
    sound = np.concatenate([each.faults == "" for each in rounds])[:holes]
    lengths = np.diff(np.arange(holes + 1) * SAMPLES // HOLES)
    kept = sound & (sound.cumsum(axis=1) <= lengths[:, None])
    return pd.DataFrame(readings[kept], columns=schema.CHANNELS).assign(hole=np.nonzero(kept)[0])


def with_pandas(logs: pd.DataFrame) -> np.ndarray:
    r = logs.groupby("hole")[list(schema.CHANNELS)].rolling(WINDOW).corr()
    means = r.where(np.isfinite(r)).groupby(level=[0, 2]).mean().unstack().fillna(0)
    return means[list(combinations(schema.CHANNELS, 2))].to_numpy()


def with_rockcore(logs: pd.DataFrame) -> np.ndarray:
    values = logs[list(schema.CHANNELS)].to_numpy()
    return window_correlations(values, logs["hole"].to_numpy(), WINDOW)


def measure(times: int, pandas_share: float) -> dict[str, object]:
    logs = simulated_logs(times)
    ours_s, ours = cpu_seconds(lambda: with_rockcore(logs), best_of=3)
    shared = logs[logs["hole"] < pandas_share * len(ours)]
    theirs_s, theirs = cpu_seconds(lambda: with_pandas(shared))
    theirs_s *= len(ours) / len(theirs)
    return {
        "holes": f"{len(ours):,}",
        "samples": f"{len(logs):,}",
        "rockcore, s": ours_s,
        "pandas, s": theirs_s,
        "holes pandas ran on": f"{len(theirs):,}",
        "times as fast": theirs_s / ours_s,
        "largest difference": float(np.abs(ours[: len(theirs)] - theirs).max()),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=1, help="multiple of study C's size")
    parser.add_argument(
        "--pandas-share", type=float, default=1.0, help="time pandas on this share, and scale up"
    )
    options = parser.parse_args()
    print_table([measure(options.times, options.pandas_share)])
