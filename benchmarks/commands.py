"""Timing `rockcore` as users run it, with all the processes that it starts."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import psutil


@dataclass
class Cost:
    """`memory_mib` is the peak of the processes' proportional sizes together."""

    wall_s: float
    cpu_s: float
    orchestration_cpu_s: float
    memory_mib: float
    largest_process_mib: float
    out: str

    @property
    def json(self) -> Any:
        return json.loads(self.out)


def rockcore(*arguments: object, cwd: Path, **settings: str) -> Cost:
    return measure([Path(sys.executable).with_name("rockcore"), *arguments], cwd, **settings)


def measure(command: list[object], cwd: Path, **settings: str) -> Cost:
    with TemporaryFile("w+") as out, TemporaryFile("w+") as err:
        start, cpu_s, peak, largest = time.perf_counter(), {}, 0.0, 0.0
        process = subprocess.Popen(
            list(map(str, command)), cwd=cwd, env=os.environ | settings, stdout=out, stderr=err
        )
        orchestrating = set()
        while process.poll() is None:
            sizes = [0.0]
            with suppress(psutil.Error):
                for each in (top := psutil.Process(process.pid), *top.children(recursive=True)):
                    cpu_s[each.pid] = sum(each.cpu_times()[:2])
                    if "multiprocessing" not in " ".join(each.cmdline() or ["multiprocessing"]):
                        orchestrating.add(each.pid)
                    sizes.append(each.memory_full_info().pss / 2**20)
            peak, largest = max(peak, sum(sizes)), max(largest, *sizes)
            with suppress(subprocess.TimeoutExpired):
                process.wait(min(0.05 + (time.perf_counter() - start) / 20, 0.5))
        wall_s = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise RuntimeError(err.read())
        return Cost(
            wall_s,
            sum(cpu_s.values()),
            sum(map(cpu_s.__getitem__, orchestrating)),
            peak,
            largest,
            out.read(10**7),
        )
