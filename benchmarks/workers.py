"""How a default run on 3,000 simulated cores spreads over workers.

Usage: python -m benchmarks.workers

Orchestration is the CPU time of the command and of Prefect's server, beside that of the workers.
The figure for 32 workers is an estimate: the tasks' times in the run on one worker are dealt out,
in the order that the flow submits them, to whichever worker is free.
"""

import heapq
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd

from benchmarks.commands import rockcore
from benchmarks.timing import print_table
from rockcore.simulate import lab


def fit_seconds(home: Path) -> list[float]:
    """On one worker, a task takes the time from the end of the one before it to its own."""
    with closing(sqlite3.connect(home / "prefect" / "prefect.db")) as history:
        query = (
            "select start_time, end_time from task_run where name like 'fit %' order by end_time"
        )
        tasks = pd.read_sql(query, history, parse_dates=["start_time", "end_time"])
    return (
        (tasks["end_time"] - tasks["end_time"].shift(fill_value=tasks["start_time"].min()))
        .dt.total_seconds()
        .tolist()
    )


def busy_share(times: list[float], workers: int) -> float:
    free_at = [0.0] * workers
    for each in times:
        heapq.heapreplace(free_at, free_at[0] + each)
    return sum(times) / workers / max(free_at)


def main(folder: Path) -> None:
    lab.cores(3_000, 5).to_csv(folder / "simulated.csv", index=False)
    home = {"ROCKCORE_HOME": str(folder / "home")}
    rockcore(
        "ingest", "simulated.csv", cwd=folder, **home
    )  # so that no run pays for Prefect's first start
    train = ["train", "simulated.csv", "--target", "ucs_mpa"]
    one = rockcore(*train, "--workers", 1, "--store", "one", cwd=folder, **home)
    times = fit_seconds(folder / "home")
    two = rockcore(*train, "--workers", 2, "--store", "two", cwd=folder, **home)
    print_table(
        [
            {
                "one worker, s": one.wall_s,
                "two, s": two.wall_s,
                "times as fast": one.wall_s / two.wall_s,
                "orchestration, % of CPU": 100 * two.orchestration_cpu_s / two.cpu_s,
                "32 workers busy, %": 100 * busy_share(times, 32),
                "fit tasks": len(times),
            }
        ]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
