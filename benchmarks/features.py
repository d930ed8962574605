"""Each feature through each interface, on simulated inputs from small to ten times the usual size.

Usage: python -m benchmarks.features [python] [command] [logs] [served] [history]
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1

from benchmarks.commands import rockcore
from benchmarks.timing import print_table
from rockcore import Project, RockRegressor, load_champion
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from rockcore.store.objects import Store
from rockcore.study.history import History
from tests.processes import environment, serving

Rows = Iterator[dict[str, object]]
SEED = 78


def wide(rows: int) -> pd.DataFrame:
    """100 inputs, with a tenth of their cells empty."""
    x, y = make_friedman1(rows, 100, noise=1.0, random_state=SEED)
    x[np.random.default_rng(SEED).random(x.shape) < 0.1] = np.nan
    return (
        pd.DataFrame(x).add_prefix("x").assign(hole=lambda frame: frame.index // 5, ucs_mpa=y + 5)
    )


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def row(interface: str, job: str, wall_s: float, memory_mib: float | str = "") -> dict[str, object]:
    return {"interface": interface, "job": job, "s": wall_s, "MiB": memory_mib}


def command(folder: Path, job: str, words: str) -> dict[str, object]:
    cost = rockcore(*words.split(), cwd=folder)
    return row("command", job, cost.wall_s, cost.memory_mib if cost.wall_s > 0.5 else "")


def in_python(folder: Path) -> Rows:
    tables = {
        f"{rows:,} rows": lab.cores(rows, SEED).drop(columns="specimen")
        for rows in (100, 1_000, 10_000, 100_000)
    }
    for name, table in [
        ("", tables["100 rows"]),
        *tables.items(),
        ("1,000 rows of 100 inputs", wide(1_000)),
    ]:
        fitting = table.drop(columns=["hole", "ucs_mpa"]), table["ucs_mpa"], table["hole"]
        took = seconds(lambda: RockRegressor(random_state=0).fit(*fitting))
        if name:  # the first fit pays for the imports
            yield row("Python", f"fit, {name}", took)
    champion = load_champion("ucs", folder / "rockcore-store")
    champion.assess(tables["100 rows"])
    for rows in (tables["100 rows"][:1], tables["100,000 rows"]):
        yield row(
            "Python",
            f"predict with intervals, {len(rows):,} rows",
            seconds(lambda: champion.assess(rows)),
        )


def as_commands(folder: Path) -> Rows:
    lab.cores(100_000, SEED).to_csv(folder / "100000.csv", index=False)
    pd.concat([lab.cores(100_000, SEED)] * 10).to_csv(folder / "1000000.csv", index=False)
    lab.cores(10_000, SEED).to_csv(folder / "10000.csv", index=False)
    wide(300).to_csv(folder / "wide.csv", index=False)
    for job, words in {
        "--help": "--help",
        "train again, unchanged": "train 150.csv --target ucs_mpa --name ucs",
        "retrain, nothing new": "retrain",
        "train, 10,000 rows, 5 repeats": "train 10000.csv --target ucs_mpa --name long --repeats 5",
        "train, 100,000 rows, 5 repeats": "train 100000.csv --target ucs_mpa --repeats 5",
        "train, 300 rows of 100 inputs, 5 repeats": (
            "train wide.csv --target ucs_mpa --name wide --repeats 5"
        ),
        "inspect, 100,000 rows": "inspect 100000.csv",
        "ingest, 100,000 rows": "ingest 100000.csv --table many",
        "export, 100,000 rows": "export many --out out.csv",
        "predict, 150 rows": "predict ucs 150.csv",
        "predict, 100,000 rows": "predict ucs 100000.csv --out out.csv",
        "predict, 1,000,000 rows": "predict ucs 1000000.csv --out out.csv",
    }.items():
        yield command(folder, job, words)
    (folder / "rockcore-store/studies/long/reports/v1.html").unlink()
    yield command(folder, "report, drawn afresh for 10,000 rows", "report long")


def of_logs(folder: Path) -> Rows:
    train = "--table df --target explosives_kg --families linear --repeats 2"
    for rounds in (20, 200):
        size = {"holes_per_round": 100, "samples_per_hole": 50, "seed": SEED}
        write_campaign(folder / (name := f"rounds-{rounds}"), 1, rounds, **size)
        job = f"train linear, 2 repeats, {rounds * 5_000:,} samples of raw logs"
        yield command(folder, job, f"train {name} {train} --store {name}-store")
    write_campaign(folder / "next", 201, 1, records=False, **size)
    words = f"predict explosives_kg next --report next.html --store {name}-store"
    yield command(folder, "predict and draw a round of 5,000 samples", words)


def served(folder: Path) -> Rows:
    one, many = (
        lab.cores(6, SEED).dropna().iloc[0].to_dict(),
        lab.cores(100_000, SEED).to_csv(index=False),
    )
    Store(folder / "rockcore-store").put(
        "uploads/cores.csv", lab.cores(150, SEED + 1).to_csv(index=False).encode()
    )
    start = time.perf_counter()
    with serving(folder, environment()) as site:
        yield row("command", "serve, until it is up", time.perf_counter() - start)

        def post(**body: object) -> None:
            site.service.post("/models/ucs/predict", **body).raise_for_status()

        def deploy(flow: str, **parameters: object) -> None:
            assert site.ended(site.submit(flow, **parameters))["type"] == "COMPLETED"

        post(content=many)
        yield row(
            "HTTP",
            "predict, 1 row of JSON",
            min(seconds(lambda: post(json=[one])) for _ in range(20)),
        )
        yield row("HTTP", "predict, 100,000 rows of CSV", seconds(lambda: post(content=many)))
        yield row(
            "deployment",
            "predict, 150 rows",
            seconds(lambda: deploy("predict", name="ucs", path="uploads/cores.csv")),
        )
        yield row(
            "deployment",
            "train, 150 rows",
            seconds(
                lambda: deploy("train", target="ucs_mpa", name="form", path="uploads/cores.csv")
            ),
        )


def long_history(folder: Path) -> Rows:
    store = Store(folder / "rockcore-store")
    history, cores = History(store, "ucs"), lab.cores(1_000, SEED + 2)
    first = {
        key: value for key, value in history.ledger.events[0].items() if key not in ("number", "id")
    }
    for number in range(1, 1_000):
        history.ledger.append(lambda: first | {"version": number + 1})
        cores[number : number + 1].to_csv(path := folder / f"day-{number}.csv", index=False)
        Project(store.url, workers=1).ingest(path, table="other")
    for words in ("models ucs", "campaigns", "retrain", "export other --out out.csv"):
        yield command(folder, f"{words.split()[0]}, with 1,000 campaigns and versions", words)


PARTS = {
    "python": in_python,
    "command": as_commands,
    "logs": of_logs,
    "served": served,
    "history": long_history,
}


def everything(folder: Path, parts: list[str]) -> Rows:
    lab.cores(150, SEED).to_csv(folder / "150.csv", index=False)
    yield command(folder, "train, 150 rows", "train 150.csv --target ucs_mpa --name ucs")
    for name in parts or PARTS:
        yield from PARTS[name](folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(everything(Path(scratch), sys.argv[1:]))
