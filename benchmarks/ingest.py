"""Ingesting simulated logs, against a plain per-file pandas loop to Parquet.

Usage: python -m benchmarks.ingest [--large]

The loop reads only the samples, checks nothing and keeps no originals. It is timed at study C's
size, and credited with ten times that at ten times the size. `--large` ingests ten million samples.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.commands import rockcore
from benchmarks.timing import cpu_seconds, print_table
from rockcore import Project
from rockcore.simulate.tunnel import write_campaign
from rockcore.store.objects import Store

ROUNDS, HOLES = 163, 39  # 6,357 holes


def plain_xml(path: Path) -> pd.DataFrame:
    samples = pd.read_xml(
        path, xpath="//d:Sample", namespaces={"d": "http://www.iredes.org/xml/DrillRig"}
    )
    values = samples["Val"].str.split(expand=True).astype(float).rename(columns=str)
    return values.assign(time=pd.to_datetime(samples["TiStamp"]))


def plain_text(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", skiprows=19)


def plain_loop(folder: Path) -> None:
    frames = [plain_xml(path).assign(file=path.name) for path in folder.glob("MW-*.xml")]
    frames += [plain_text(path).assign(file=path.name) for path in folder.glob("*.MWD")]
    pd.concat(frames).to_parquet(folder.with_suffix(".parquet"))


def write_logs(folder: Path, rounds: int, log_format: str, samples: int = 12) -> None:
    for path in write_campaign(
        folder,
        1,
        rounds,
        holes_per_round=HOLES,
        samples_per_hole=samples,
        log_format=log_format,
        records=False,
    ):
        if path.name.startswith(("DP-", "DQ-")):
            path.unlink()


def compare(scratch: Path, log_format: str) -> Iterator[dict[str, object]]:
    for times in (1, 10):
        write_logs(folder := scratch / f"{log_format}-{times}", times * ROUNDS, log_format)
        if times == 1:
            plain_s = cpu_seconds(lambda: plain_loop(folder))[0]
            store = Store(scratch / f"step-{log_format}")
            step_s = cpu_seconds(lambda: Project(store.url, workers=1).ingest(folder))[0]
        cost = rockcore("ingest", folder, "--store", f"store-{folder.name}", cwd=scratch)
        yield {
            "logs": log_format,
            "holes": times * ROUNDS * HOLES,
            "loop, s": times * plain_s,
            "in Python on one core, s": step_s if times == 1 else "",
            "command, s": cost.wall_s,
            "times as fast: Python": plain_s / step_s if times == 1 else "",
            "command": times * plain_s / cost.wall_s,
            "Parquet files": len(Store(scratch / f"store-{folder.name}").stamps("tables")),
        }
        shutil.rmtree(folder)


def ten_million(scratch: Path) -> dict[str, object]:
    write_logs(scratch / "large", 513, "boomer", samples=500)
    cost = rockcore("ingest", "large", "--json", cwd=scratch)
    write_campaign(scratch / "next", 600, 1, log_format="boomer")
    return {
        "samples": cost.json[0]["rows"]["samples"],
        "s": cost.wall_s,
        "largest process, MiB": cost.largest_process_mib,
        "one more round, s": rockcore("ingest", "next", cwd=scratch).wall_s,
        "the same in an empty store, s": rockcore(
            "ingest", "next", "--store", "empty", cwd=scratch
        ).wall_s,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        if "--large" in sys.argv:
            print_table([ten_million(Path(name))])
        else:
            print_table(
                row
                for log_format in ("iredes", "boomer")
                for row in compare(Path(name), log_format)
            )
