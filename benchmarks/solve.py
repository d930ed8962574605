"""How near `solve` comes to the true largest charge, and how often its limits are then passed.

Usage: python -m benchmarks.solve [quarries|rounds|tunnels|speed] [SEEDS]

All is simulated, every study has default settings but for two repeats, and the confidence is 95%.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks.timing import cpu_seconds, print_table
from rockcore import Project
from rockcore.pipeline.solve.limits import read_limits
from rockcore.simulate.tunnel import write_campaign
from rockcore.simulate.vibration import Quarry

Figures = Iterator[dict[str, object]]
LAYOUTS = {
    "three seismographs": (Quarry(), {"monitors": 3}),
    "one seismograph": (Quarry(), {"monitors": 1}),
    "charge follows distance": (Quarry(), {"monitors": 3, "follows_distance": 0.9}),
    "cube-root ground": (Quarry(k_mm_s=2250, root=1 / 3), {"monitors": 4}),
}
DISTANCES_M = {"within": np.array([300.0, 400, 500]), "beyond": np.array([120.0, 1500])}


def _site(folder: str, records: pd.DataFrame, **targets: str) -> Project:
    site = Project(Path(folder, "store"), workers=1)
    records.to_csv(path := Path(folder, "simulated.csv"), index=False)
    for name, target in targets.items():
        _train(site, path, target, name)
    return site


def _train(site: Project, source: Path, target: str, name: str) -> None:
    if not site.train(source, target=target, name=name, repeats=2).published:
        site.promote(name, 1, "Two repeats are too few for the gate")


def _houses(records: pd.DataFrame, distances_m: np.ndarray) -> pd.DataFrame:
    """Return rows like the first record, at other distances and with no charge or reading."""
    first = records.drop(columns=["Blast", "Date", "MIC (kg)", "PPV (mm/s)"]).iloc[0]
    return pd.DataFrame({**first, "Distance (m)": distances_m})


def quarries(seeds: int = 5) -> Figures:
    """Yield `at_most` over the true largest charge, and the true chance of passing 5 mm/s there."""
    for layout, (quarry, options) in LAYOUTS.items():
        found: dict[str, list[np.ndarray]] = {where: [] for where in DISTANCES_M}
        for seed in range(seeds):
            with TemporaryDirectory() as folder:
                records = quarry.readings(240, seed, **options)
                site = _site(folder, records, ppv="PPV (mm/s)")
                for where, distances_m in DISTANCES_M.items():
                    solved = site.solve(_houses(records, distances_m), "MIC (kg)", ["ppv<5"])
                    found[where].append(solved["at_most"].to_numpy())
        for where, charges in found.items():
            ratios = np.array(charges) / quarry.largest_charge_kg(DISTANCES_M[where], 5)
            yield {
                "layout": layout,
                "distances": where,
                "charge ÷ true": ratios.mean(),
                "range": f"{ratios.min():.2f} to {ratios.max():.2f}",
                "passed, %": 100 * quarry.chance_above(DISTANCES_M[where], charges, 5).mean(),
            }


def _round_truth(ucs_mpa: np.ndarray, charge_kg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the median overbreak and pull. Their logarithms scatter by 0.15 and 0.03."""
    strength, charge = ucs_mpa / 100, charge_kg / 200
    return 6 * charge * strength**-0.8, 3.5 * charge**0.3 * strength**-0.2


def _rounds(count: int, choice: float, seed: int) -> pd.DataFrame:
    """Simulate a crew that charges hard rock more, with a free scatter of `choice`."""
    rng = np.random.default_rng(seed)
    ucs_mpa = 100 * rng.lognormal(0, 0.3, count)
    charge_kg = 200 * (ucs_mpa / 100) ** 0.7 * rng.lognormal(0, choice, count)
    overbreak, pull = _round_truth(ucs_mpa, charge_kg)
    return pd.DataFrame(
        {
            "UCS (MPa)": ucs_mpa,
            "Charge (kg)": charge_kg,
            "Overbreak (m3)": overbreak * rng.lognormal(0, 0.15, count),
            "Pull (m)": pull * rng.lognormal(0, 0.03, count),
        }
    )


def rounds(seeds: int = 5) -> Figures:
    """Yield the true chance of breaking either of two limits, with known signs and no law."""
    for count, choice in ((240, 0.2), (240, 0.08), (60, 0.2)):
        chances, answered = [], []
        for seed in range(seeds):
            records = _rounds(count + 200, choice, seed)
            with TemporaryDirectory() as folder:
                site = _site(folder, records[:count], over="Overbreak (m3)", pull="Pull (m)")
                solved = site.solve(records[count:], "Charge (kg)", ["over<8.5", "pull>3.2"])
            answered.append(solved["at_most"].notna().mean())
            solved = solved.dropna(subset="at_most")
            for end in ("at_least", "at_most"):
                overbreak, pull = _round_truth(solved["UCS (MPa)"], solved[end])
                chances += list(
                    1 - ndtr(np.log(8.5 / overbreak) / 0.15) * ndtr(np.log(pull / 3.2) / 0.03)
                )
        yield {
            "rounds": count,
            "free scatter of the charge": choice,
            "answered, %": 100 * np.mean(answered),
            "broken at an end, %": 100 * np.mean(chances),
        }


def tunnels(seeds: int = 5) -> Figures:
    """Yield how often overbreak passes its limit, if 200 later rounds are charged at `at_most`.

    The simulator's overbreak is in proportion to the charge, so what it would have been is known.
    """
    passed, is_raised = [], []
    for seed in range(seeds):
        with TemporaryDirectory() as name:
            site, past, later = Project(Path(name, "store"), 1), Path(name, "a"), Path(name, "b")
            for folder, first, count in ((past, 1, 400), (later, 401, 200)):
                write_campaign(
                    folder, first, count, holes_per_round=6, seed=seed, log_format="boomer"
                )
            _train(site, past, "overbreak_m3", "over")
            truth = pd.read_csv(next(later.glob("*-blasts.csv")))
            overbreak = truth["excavated_volume_m3"] - truth["planned_volume_m3"]
            for limit in overbreak.quantile([0.4, 0.6, 0.8]):
                solved = site.solve(later, "explosives_kg", [f"over<{limit}"])
                is_set = solved["at_most"].notna() & ~solved["note"].str.contains("sets.*at_most")
                ratios = (solved["at_most"] / truth["explosives_kg"])[is_set]
                passed += list(overbreak[is_set] * ratios > limit)
                is_raised += list(ratios > 1)
    for name, rows in (("lower", ~np.array(is_raised)), ("higher", np.array(is_raised))):
        yield {
            "than the crew's charge": name,
            "answers": int(rows.sum()),
            "passed, %": 100 * np.array(passed)[rows].mean(),
        }


def speed(count: int = 1_000) -> Figures:
    """Yield the CPU time of a solve, with the loading of its studies, beside that of `predict`."""
    readings, drive = Quarry().readings(240), _rounds(240 + count, 0.2, 0)
    drive = drive.assign(
        Round=drive.index + 1, Date=pd.date_range("2025-01-06", periods=len(drive))
    )
    houses = _houses(readings, np.linspace(200, 1000, count)).assign(**{"MIC (kg)": 50})
    questions = {
        "one law": (readings, houses, "MIC", {"ppv<5": "PPV (mm/s)"}),
        "two ordered studies": (
            drive[:240],
            drive[240:],
            "Charge",
            {"over<8.5": "Overbreak (m3)", "pull>3.2": "Pull (m)"},
        ),
    }
    for question, (records, rows, vary, limits) in questions.items():
        targets = {read_limits(limit)[0].study: target for limit, target in limits.items()}
        with TemporaryDirectory() as folder:
            site = _site(folder, records, **targets)
            predicting = cpu_seconds(partial(site.predict, next(iter(targets)), rows), 3)[0]
            seconds = cpu_seconds(partial(site.solve, rows, vary, list(limits)), 3)[0]
        yield {"limits on": question, "s": seconds, "÷ one predict": seconds / predicting}


def main() -> None:
    parts = {"quarries": quarries, "rounds": rounds, "tunnels": tunnels, "speed": speed}
    print_table(parts[sys.argv[1] if len(sys.argv) > 1 else "quarries"](*map(int, sys.argv[2:])))


if __name__ == "__main__":
    main()
