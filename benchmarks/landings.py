"""What a landing, a forecast and a page cost late in a site's life, beside what they cost early.

Usage: python -m benchmarks.landings [--late 600] [--keep FOLDER] [--command] [SITE ...]

Simulated blast records land one row at a time. Each job is then done in turn in a copy of the store
after 30 landings and in one after `--late`. The sites are those of `SITES`, and `logs`.
"""

import argparse
import itertools
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from starlette.testclient import TestClient

from benchmarks.timing import cpu_seconds, print_table
from rockcore import Project
from rockcore.common.errors import BadInput
from rockcore.pipeline.ingest import run
from rockcore.pipeline.ingest.request import IngestRequest
from rockcore.pipeline.runner import LocalRunner
from rockcore.pipeline.train.definitions import changed_studies
from rockcore.simulate.tunnel import write_campaign
from rockcore.store.disk import Folder
from rockcore.store.memory import forget_all
from rockcore.web.service import create_service

EARLY, TIMES, STUDY = 30, 7, "blast"
Rows = Iterator[dict[str, object]]


class Habit(NamedTuple):
    """Where a site sends its records, and what it calls each file."""

    table: str
    campaign: str | None = None
    name: str = "r{}.csv"


SITES = {
    "plain": Habit("blasts"),
    "rounds": Habit("rounds", "tunnel"),
    "daily": Habit("blasts", name="daily.csv"),
}


def blast_record(number: int) -> str:
    """Return a file of one simulated round. A twentieth of some columns' cells are empty."""
    rng = np.random.default_rng(number)
    cells = {
        "round": number,
        "date": np.datetime64("2020-01-13") + number // 2,
        "chainage_m": f"{1000 + 4.5 * number:g}",
        "rock_type": rng.choice(["granite", "gneiss"]),
        "explosives_kg": f"{rng.normal(300, 20):.4g}",
        "advance_m": f"{rng.normal(4.5, 0.2):.2g}",
        "overbreak_m3": f"{12 + 2 * np.sin(number / 9) + rng.normal():.3g}",
    }
    cells |= {name: "" for name in list(cells)[3:6] if number > 3 and rng.random() < 0.05}
    return f"{','.join(cells)}\n{','.join(map(str, cells.values()))}\n"


class Site:
    """A store that has had `rounds` rounds, and the jobs that are timed in it."""

    target = "overbreak_m3"

    def __init__(self, store: Path, rounds: int, habit: Habit) -> None:
        self.store, self.habit, self.numbers = store, habit, itertools.count(rounds + 1)
        self.pages = TestClient(create_service(self.project.store))

    @property
    def project(self) -> Project:
        return Project(self.store, workers=1)

    def next_file(self, folder: Path | None = None) -> Path:
        number, folder = next(self.numbers), folder or self.store.parent / "sent"
        folder.mkdir(exist_ok=True)
        (path := folder / self.habit.name.format(number)).write_text(blast_record(number))
        return path

    def grow(self, rounds: int) -> None:
        for _ in range(rounds):
            self.land()

    def land(self) -> None:
        self.project.ingest(self.next_file(), table=self.habit.table, campaign=self.habit.campaign)

    def land_from_inbox(self) -> None:
        request = IngestRequest([str(self.next_file(self.store / "inbox"))], unattended=True)
        with LocalRunner(1) as runner:
            store = self.project.store
            run.refuse_if_none_landed(
                run.ingest(runner, store, run.list_and_read(runner, store, request))
            )

    def land_by_command(self) -> float:
        """Return the CPU seconds of the command, with the processes that it starts."""
        words = ["ingest", self.next_file(), "--table", self.habit.table, "--store", self.store]
        words += ["--campaign", self.habit.campaign] if self.habit.campaign else []
        before = sum(os.times()[2:4])
        subprocess.run([sys.executable, "-m", "rockcore", *words], check=True, capture_output=True)
        return sum(os.times()[2:4]) - before

    def train(self) -> None:
        options = {"table": self.habit.table, "families": ["linear"], "repeats": 2}
        self.project.train(target=self.target, name=STUDY, **options)
        with suppress(BadInput):  # it is the champion already
            self.project.promote(STUDY, 1, reason="To be timed.")

    def jobs_with_champion(self) -> dict[str, Callable[[], object]]:
        path = self.next_file()
        return {
            "land, with an ordered champion": self.land,
            "load the champion": lambda: self.project.champion(STUDY),
            "predict a round": lambda: self.project.predict(STUDY, path),
            "see which studies changed": lambda: changed_studies(self.project.store),
            "home page": lambda: self.pages.get("/").raise_for_status(),
            "study page": lambda: self.pages.get(f"/studies/{STUDY}").raise_for_status(),
        }


class LoggedSite(Site):
    """Each round has ten logs. All but those that are timed land twenty rounds at a time."""

    target = "explosives_kg"

    def next_file(self, folder: Path | None = None, rounds: int = 1) -> Path:
        first, *_ = itertools.islice(self.numbers, rounds)
        path = self.store.parent / "sent" / f"R{first}-{rounds}"
        write_campaign(path, first, rounds, holes_per_round=10, log_format="boomer")
        return path

    def grow(self, rounds: int) -> None:
        for done in range(0, rounds, 20):
            self.project.ingest(self.next_file(rounds=min(20, rounds - done)))

    def land(self) -> None:
        self.project.ingest(self.next_file())


def requests(job: Callable[[], object]) -> int:
    """Count the requests that a job would make of S3, which lists 1,000 objects at a time."""
    count = 0

    def counting(name: str) -> Callable[..., object]:
        method = getattr(Folder, name)

        def counted(folder: Folder, asked: list[str], *more: object) -> object:
            nonlocal count
            answer = method(folder, asked, *more)
            pages = math.ceil(len(answer) / 1000) if name in ("names", "entries") else 1
            count += len(asked) if name.endswith("_many") else max(pages, 1)
            return answer

        return counted

    names = ("exists", "names", "entries", "get_many", "put_many", "create")
    with patch.multiple(Folder, **{name: counting(name) for name in names}):
        job()
    return count


def compared(job: str, early: float, late: float) -> dict[str, object]:
    return {"job": job, "early": early, "late": late, "ratio": late / early}


def side_by_side(name: str, jobs: list[Callable[[], object]]) -> dict[str, object]:
    """Compare the median CPU times of two jobs that take turns, after a first turn to warm up."""
    times = [[cpu_seconds(job)[0] for job in jobs] for _ in range(TIMES + 1)][1:]
    return compared(f"{name}, ms", *(1000 * statistics.median(t) for t in zip(*times, strict=True)))


def copies_of(kind: str, late: int, kept: Path, scratch: Path) -> list[Site]:
    """Return an early and a late site. Their stores are built in `kept`, unless they are there."""
    make, habit = (LoggedSite, Habit("sdf")) if kind == "logs" else (Site, SITES[kind])
    sites = []
    for rounds in (EARLY, late):
        if not (built := kept / f"{kind}-{rounds}").exists():
            shutil.rmtree(unfinished := kept / "unfinished", ignore_errors=True)
            make(unfinished, 0, habit).grow(rounds)
            unfinished.rename(built)
        copy = shutil.copytree(built, scratch / f"copy-of-{built.name}", copy_function=os.link)
        sites.append(make(copy, rounds, habit))
    return sites


def measure(sites: list[Site], has_command: bool) -> Rows:
    def in_a_new_process(site: Site) -> int:
        forget_all()
        return requests(site.land)

    sizes = (sum(path.stat().st_size for path in site.store.rglob("*")) / 1e6 for site in sites)
    yield compared("store, MB", *sizes)
    yield compared("requests of a landing, in a new process", *map(in_a_new_process, sites))
    yield side_by_side("land", [site.land for site in sites])
    yield compared("requests of the next landing", *(requests(site.land) for site in sites))
    if sites[0].habit.table == "blasts":  # only a plain table is found by its columns
        yield side_by_side("land from the inbox", [site.land_from_inbox for site in sites])
    if has_command and not isinstance(sites[0], LoggedSite):
        sites[0].land_by_command()  # the first makes Prefect's database
        yield compared("land by the command, s", *(site.land_by_command() for site in sites))
    for site in sites:
        site.train()
    early, late = (site.jobs_with_champion() for site in sites)
    for name in early:
        yield side_by_side(name, [early[name], late[name]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", default=list(SITES), metavar="SITE")
    parser.add_argument("--late", type=int, default=600)
    parser.add_argument("--keep", type=Path, help="a folder for the stores, to use them again")
    parser.add_argument("--command", action="store_true", help="also time `rockcore ingest`")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.keep) as folder:
        os.environ["ROCKCORE_HOME"] = f"{folder}/home"
        for kind in options.sites:
            sites = copies_of(kind, options.late, options.keep or Path(folder), Path(folder))
            print_table({"site": kind} | row for row in measure(sites, options.command))


if __name__ == "__main__":
    main()
