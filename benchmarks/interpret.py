"""Time and memory of `rockcore interpret`, from simulated IREDES files to tables and a page.

    python -m benchmarks.interpret [FOLDER]

The files are kept in FOLDER, if one is given, for the next run.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rockcore.simulate.rounds import Conditions
from rockcore.simulate.tunnel import write_campaign

# Rounds, holes a round, samples a hole, and metres between samples.
LAYOUTS = [(1, 100, 250, 0.02), (40, 100, 250, 0.02), (200, 100, 50, 0.1)]


def measure(folder, rounds, holes, samples, sample_m):
    logs = folder / f"{rounds}-{holes}-{samples}"
    if not logs.exists():
        size = {"holes_per_round": holes, "samples_per_hole": samples}
        conditions = Conditions("planted", True, sample_m=sample_m)
        write_campaign(logs, 1, rounds, conditions=conditions, **size)
    outputs = ["--out", "indices.csv", "--zones", "zones.csv", "--report", f"{logs.name}.html"]
    started = time.perf_counter()
    command = [sys.executable, "-m", "rockcore", "interpret", logs.name, *outputs]
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed in {folder}")
    print(
        f"{rounds * holes * samples:>9,} samples in {rounds * holes:>6,} files: "
        f"{time.perf_counter() - started:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), "
        f"{usage.ru_maxrss / 2**20:.2f} GiB, "
        f"a page of {(folder / outputs[-1]).stat().st_size / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for layout in LAYOUTS:
            measure(Path(sys.argv[1] if sys.argv[1:] else scratch), *layout)
