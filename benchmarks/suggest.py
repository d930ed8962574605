"""Whether the specimens that `suggest` picks teach more than random ones, on real tables.

Usage: python -m benchmarks.suggest [REPLAYS]

Each replay holds out one fold, and starts from 15 random rows of the others. It adds 15 more,
picked or random, without seeing their targets. The figure is the held-out RMSE of a blend of
`linear` and `gaussian_process` after the picks, over that after the random rows.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.rock_tables import REAL
from benchmarks.timing import print_table
from rockcore.ground.suggestion import Specimens, pick
from rockcore.learn.recipe import fit_recipe, prepare
from rockcore.learn.settings import Recipe

TABLES = ("forth", "seybaplaya", "taupo", "intact_young", "concrete", "kaitak_rqd")
START = ADDED = 15
RECIPE = Recipe(families=["linear", "gaussian_process"], effort="quick")


def held_out_error(table: pd.DataFrame, rows: np.ndarray, held_out: np.ndarray) -> float:
    inputs, y = table.iloc[:, 2:-1], table.iloc[:, -1].to_numpy(float)
    training = prepare(inputs.iloc[rows], y[rows], table["group"].to_numpy()[rows], RECIPE, 0)
    predicted = fit_recipe(training, RECIPE)[0].predict(inputs.iloc[held_out])
    return float(np.sqrt(np.mean((predicted - y[held_out]) ** 2)))


def log_ratios(table: pd.DataFrame, replays: int) -> list[float]:
    inputs, ratios = table.iloc[:, 2:-1], []
    numbers, classes = inputs.select_dtypes("number"), inputs.select_dtypes(exclude="number")
    specimens = Specimens.of(numbers, classes, table["group"].to_numpy())
    for replay in range(replays):
        is_held_out = table["fold"] == replay % 5
        rest = np.random.default_rng([1, replay]).permutation(np.flatnonzero(~is_held_out))
        start, pool = rest[:START], rest[START:]
        picked = pool[pick(specimens.take(start), specimens.take(pool), ADDED)[0]]
        ours, random = (
            held_out_error(table, np.append(start, added), np.flatnonzero(is_held_out))
            for added in (picked, pool[:ADDED])
        )
        ratios.append(np.log(ours / random))
    return ratios


def main(replays: int = 40) -> None:
    ratios = {name: log_ratios(pd.read_csv(REAL / f"{name}.csv"), replays) for name in TABLES}
    ratios["all"] = [each for name in TABLES for each in ratios[name]]
    print_table(
        [
            {
                "table": name,
                "RMSE over random's": f"{np.exp(np.mean(each)):.3f}",
                "standard error": f"{np.std(each, ddof=1) / len(each) ** 0.5:.3f}",
                "better in": f"{np.mean(np.less(each, 0)):.0%}",
            }
            for name, each in ratios.items()
        ]
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
