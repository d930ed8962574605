"""A site's life with nobody watching, by the real ingest, screen, retrain and gate.

Usage: python -m benchmarks.life [year|changes|cost] [NAME...] [--quick] [--by-name]

year
    Each sequence is trained on its first 40%, and the rest lands as 16 campaigns. Each is forecast
    one round ahead before it lands. The ninth lands ten times too large, and is then corrected.
    NAME is a sequence, `choose` or `confirm`.
changes
    Rounds land singly. After ten ordinary ones, the charge changes for good. NAME is a table or
    a factor.
cost
    What a landing costs, with 320 rounds of logs in the store.

Each landing is followed by `retrain`, or with --by-name by `retrain NAME`. --quick trains at quick
effort with five repeats.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.life_sites import Drive, Site
from benchmarks.sequences import sequences, tuned_moving_average
from benchmarks.timing import print_table

TRAINED_SHARE, LANDINGS, SLIPPED = 0.4, 16, 8
LATE = (3, 11)  # on a drive with late records, these campaigns land after the next one
TRAINED_ROUNDS, ORDINARY_ROUNDS, CHANGED_ROUNDS = 60, 10, 12
Row = dict[str, object]


def drives(wanted: list[str]) -> Iterator[tuple[Drive, bool]]:
    """Yield each drive of `year`, and whether some of its records are late."""
    for sequence in sequences(wanted):
        yield Drive.of(sequence, TRAINED_SHARE), False
    if not wanted or {"logs", "confirm"} & set(wanted):
        drive = Drive.logged("simulated logs, late, charge up 60%", "sdf", 11, 100, 40)
        yield drive.scaled(drive.rows["step"] >= 70, 1.6), True


def losses(forecast: pd.DataFrame, y: pd.Series) -> pd.Series:
    """Return each row's squared error: for a class, that of its probabilities."""
    if "lower" in forecast:
        return (forecast["predicted"] - y) ** 2
    given = forecast.filter(regex="^p_").fillna(0.0)
    return given.sub(pd.get_dummies(y, prefix="p", dtype=float), fill_value=0.0).pow(2).sum(axis=1)


def live_a_year(drive: Drive, has_late_records: bool, site: Site) -> Row:
    later = drive.of_steps(range(drive.trained, drive.rounds))
    y, never = later[drive.target], site.forecast(later)
    parts = np.array_split(np.arange(drive.trained, drive.rounds), LANDINGS)
    campaigns = [range(part[0], part[-1] + 1) for part in parts]
    forecasts, sound_held, tenfold_held, is_number = [], 0, np.nan, "lower" in never
    for number, steps in enumerate(campaigns):
        forecasts.append(site.forecast(drive.of_steps(steps)))
        if is_number and number == SLIPPED:
            tenfold_held = site.land(drive.scaled(drive.rows["step"].isin(steps), 10), steps)
        if has_late_records and number in LATE:
            continue
        sound_held += site.land(drive, steps)
        if has_late_records and number - 1 in LATE:
            sound_held += site.land(drive, campaigns[number - 1])
    site.project.prune()
    forecast = pd.concat(forecasts)
    error, of_average, coverage = losses(forecast, y).mean() ** 0.5, np.nan, np.nan
    if is_number:
        by_round = drive.rows.drop_duplicates("step").set_index("step")
        average = tuned_moving_average(by_round, drive.trained, drive.heading)
        of_average = error / ((later["step"].map(average) - y) ** 2).mean() ** 0.5
        coverage = y.between(forecast["lower"], forecast["upper"]).mean()
    return {
        "of moving average": float(of_average),
        "of never retraining": float(error / losses(never, y).mean() ** 0.5),
        "sound held": sound_held,
        "tenfold held": float(tenfold_held),
        "coverage": float(coverage),
        "versions": len(site.versions),
        "published": int(site.versions["published"].sum()),
        "store, MB": site.megabytes,
    }


def year(wanted: list[str], settings: dict[str, Any], by_name: bool) -> None:
    results = []

    def rows() -> Iterator[Row]:
        for drive, has_late_records in drives(wanted):
            with TemporaryDirectory() as folder:
                site = Site(drive, Path(folder), settings, by_name)
                results.append(live_a_year(drive, has_late_records, site))
            yield {"sequence": drive.name} | results[-1]

    print_table(rows())
    table = pd.DataFrame(results)
    of_never, tenfold, store = (
        table[name] for name in ("of never retraining", "tenfold held", "store, MB")
    )
    print(f"\nRMSE over a tuned moving average's: {table['of moving average'].mean():.3f}")
    print(f"Over that of never retraining: {of_never.mean():.3f}; worst {of_never.max():.3f}")
    print(f"Sound campaigns held: {table['sound held'].sum()} of {LANDINGS * len(table)}")
    print(f"Tenfold campaigns held: {tenfold.sum():.0f} of {tenfold.count()}")
    print(f"Least coverage of the 90% interval: {table['coverage'].min():.0%}")
    print(f"Store after prune: {store.min():.1f} to {store.max():.1f} MB")


def changed_drives() -> Iterator[tuple[Drive, float, str]]:
    """Yield simulated drives, the factor by which the charge changes, and in which heading."""
    rounds = TRAINED_ROUNDS + ORDINARY_ROUNDS + CHANGED_ROUNDS

    def plain(name: str, *seeds: int) -> Drive:
        """A heading for each seed. They take turns."""
        logged = [Drive.logged("", "rounds", seed, rounds + CHANGED_ROUNDS, 0) for seed in seeds]
        tables = [each.rows.filter(regex="_mean$|^explosives_kg$") for each in logged]
        rows = pd.concat(tables, keys=["A", "B"][: len(seeds)], names=["heading", "round"])
        rows = rows.sort_index(level="round").reset_index()
        rows = rows.drop(columns=["heading"] * (len(seeds) == 1))
        rows.insert(0, "step", rows.index)
        rows = rows[: rounds + CHANGED_ROUNDS * (len(seeds) - 1)]
        return Drive(name, rows, TRAINED_ROUNDS, {"order": "round", "ignore": ["step"]})

    for seed, factor in enumerate((1.6, 0.6, 1.25, 2.2, 3.0, 0.35), 20):
        yield plain("plain", seed), factor, ""
    yield plain("headings", 30, 31), 1.6, "A"
    for seed, table, factor in ((32, "sdf", 1.6), (33, "df", 1.6), (34, "rounds", 0.6)):
        yield Drive.logged(table, table, seed, rounds, TRAINED_ROUNDS), factor, ""


def follow_a_change(drive: Drive, factor: float, heading: str, site: Site) -> Row:
    changes = drive.rows["step"] >= TRAINED_ROUNDS + ORDINARY_ROUNDS
    if heading:
        changes &= drive.rows["heading"] == heading
    drive, ordinary_held, ratios = drive.scaled(changes, factor), 0, []
    for step in range(drive.trained, drive.rounds):
        rows = drive.of_steps(steps := range(step, step + 1))
        if is_changed := changes[rows.index].any():
            ratios.append(site.forecast(rows)["predicted"].mean() / rows[drive.target].mean())
        ordinary_held += site.land(drive, steps) and not is_changed
    misses = 100 * (np.array(ratios) - 1)
    return {
        "ordinary held": ordinary_held,
        "left held": len(site.held),
        "versions": len(site.versions),
        "from the fifth: mean, %": float(misses[4:].mean()),
        "worst, %": float(np.abs(misses[4:]).max()),
        "by round, %": " ".join(f"{miss:+.0f}" for miss in misses),
    }


def changes(wanted: list[str], settings: dict[str, Any], by_name: bool) -> None:
    def rows() -> Iterator[Row]:
        for drive, factor, heading in changed_drives():
            if not wanted or {drive.name, str(factor)} & set(wanted):
                with TemporaryDirectory() as folder:
                    site = Site(drive, Path(folder), settings, by_name)
                    result = follow_a_change(drive, factor, heading, site)
                yield {"table": drive.name, "factor": factor} | result

    print_table(rows())


def cost(wanted: list[str], settings: dict[str, Any], by_name: bool) -> None:
    """Land rounds singly up to and with the first fit, which is one whole cycle."""
    drive = Drive.logged("sdf", "sdf", 12, 400, 320)
    with TemporaryDirectory() as folder:
        site = Site(drive, Path(folder), settings, by_name)
        site.project.prune()
        before, seconds = site.megabytes, []
        while len(site.versions) == 1:
            step, start = drive.trained + len(seconds), time.process_time()
            site.land(drive, range(step, step + 1))
            seconds.append(time.process_time() - start)
        grown = site.megabytes - before
        site.project.prune()
        row = {
            "landings to a fit": len(seconds),
            "CPU s, with the fit": seconds[-1],
            "usual": float(np.median(seconds)),
            "mean": float(np.mean(seconds)),
            "MB a landing": grown / len(seconds),
            "after prune": (site.megabytes - before) / len(seconds),
        }
    print_table([row])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (year, changes, cost)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, default="year")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--by-name", action="store_true")
    asked = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # that version 1 is no champion
    quick = {"effort": "quick", "repeats": 5} if asked.quick else {}
    parts[asked.part](asked.names, quick, asked.by_name)
