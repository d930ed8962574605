"""What known signs and laws cost or gain, in held-out error and in time.

Usage: python -m benchmarks.signs [--seeds N]

Each table is fitted with and without its signs, on the same five folds. Where the catalogue knows
the signs and the law, they are withheld by leaving the target unnamed.
"""

import argparse
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.rock_tables import real_tables, with_folds
from benchmarks.timing import cpu_seconds, print_table
from rockcore import RockRegressor
from rockcore.simulate.vibration import Quarry

# No signs are given for a table whose signs the catalogue knows.
REAL_SIGNS: list[tuple[str, dict[str, int]]] = [
    ("ppv_quarry", {}),
    ("fragmentation", {}),
    ("concrete", {"cement": 1, "age_days": 1}),
    ("concrete", {"cement": 1, "age_days": 1, "water": -1}),
    ("forth", {"is50_mpa": 1}),
    ("seybaplaya", {"porosity_pct": -1, "density_g_cm3": 1}),
    ("intact_young", {"Is50 (MPa)": 1, "Porosity (%)": -1, "P-wave velocity(km/s)": 1}),
    ("taupo", {"porosity_pct": -1}),
]
ROUNDS = 240


def simulated_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    """Blasts of known effects, with inputs that do nothing. The catalogue knows every sign."""
    readings = Quarry().readings(ROUNDS, seed=7)
    for name, target in (("vibration", "PPV (mm/s)"), ("overpressure", "Air overpressure (dB)")):
        columns = ["Blast", "Distance (m)", "MIC (kg)", "Total charge (kg)", target]
        yield name, with_folds(readings[columns], "Blast")

    rng = np.random.default_rng(7)
    ucs_mpa, broken, per_hole_kg = rng.uniform([40, 0, 40], [200, 1, 160], (ROUNDS, 3)).T
    factor = 0.06 * ucs_mpa**0.5 * rng.lognormal(0, 0.2, ROUNDS)
    rounds = pd.DataFrame({"UCS (MPa)": ucs_mpa, "Broken": broken, "Powder factor": factor})
    rounds["Charge per hole (kg)"] = per_hole_kg
    overcharge = factor / (0.06 * ucs_mpa**0.5)
    results = {
        "overbreak": ("Overbreak (m3)", (2 + 6 * broken) * overcharge, 0.18),
        "pull": ("Pull length (m)", 4 * np.tanh(1.5 * overcharge), 0.04),
        "fragment size": ("X50 (cm)", ucs_mpa**0.4 * factor**-0.8 * per_hole_kg ** (1 / 6), 0.15),
    }
    for name, (target, median, scatter) in results.items():
        measured = {target: median * rng.lognormal(0, scatter, ROUNDS)}
        yield name, with_folds(rounds.assign(**measured), None)


def held_out_rmse(table: pd.DataFrame, y: pd.Series, signs: dict[str, int], seeds: int) -> float:
    X, errors = table.iloc[:, 2:-1], []
    for seed in range(seeds):
        for _, new in table.groupby("fold"):
            known = table.index.difference(new.index)
            model = RockRegressor(random_state=seed, monotonic_cst=signs)
            model.fit(X.loc[known], y[known], table["group"][known])
            errors.append(model.predict(new) - y[new.index])
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def compared(seeds: int) -> Iterator[dict]:
    real = real_tables()
    cases = [(name, real[name], signs) for name, signs in REAL_SIGNS if name in real]
    cases += [(f"simulated {name}", table, {}) for name, table in simulated_tables()]
    held_out_rmse(last := cases[-1][1], last.iloc[:, -1], {}, 1)  # loads the compiled loops
    for name, table, signs in cases:
        y = table.iloc[:, -1]
        free = partial(held_out_rmse, table, y if signs else y.rename(""), {}, seeds)
        free_seconds, free_rmse = cpu_seconds(free)
        seconds, rmse = cpu_seconds(partial(held_out_rmse, table, y, signs, seeds))
        yield {
            "table": name,
            "signs given": ", ".join(signs),
            "RMSE": rmse,
            "÷ with no signs": f"{rmse / free_rmse:.3f}",
            "time ÷ with no signs": seconds / free_seconds,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    print_table(compared(parser.parse_args().seeds))


if __name__ == "__main__":
    main()
