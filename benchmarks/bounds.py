"""How often a 90% interval holds with inputs missing, in each rock type, and past a gauge's limit.

Usage: python -m benchmarks.bounds

Each figure is over models fitted on different sets of 240 simulated cores.
"""

import itertools

import numpy as np
import pandas as pd

from benchmarks.timing import print_table
from rockcore.learn.model import Model
from rockcore.learn.problem import REGRESSION
from rockcore.learn.recipe import fit_recipe, prepare
from rockcore.learn.settings import Recipe
from rockcore.simulate import lab

INPUTS = ["rock_type", "porosity_pct", "is50_mpa", "vp_m_s"]
MODELS = 8
GAUGE_MPA = 40.0


def fit(cores: pd.DataFrame, limit: float = 0.0) -> Model:
    """Fit the default recipe, with results below `limit` known only to be below it."""
    y, recipe = cores["ucs_mpa"].to_numpy(), Recipe()
    sides = -(y < limit).astype(np.int64)
    groups = cores["hole"].to_numpy()
    training = prepare(cores[INPUTS], np.maximum(y, limit), groups, recipe, 0, censored=sides)
    return fit_recipe(training, recipe)[0]


def main() -> None:
    fresh, records = lab.cores(1_800, seed=99).dropna(), []

    def record(case: str, model: Model, rows: pd.DataFrame) -> None:
        bounds = model.predict_interval(rows)
        covered = REGRESSION.covered(rows["ucs_mpa"].to_numpy(), bounds).mean()
        records.append(
            {"case": case, "covered, %": 100 * covered, "width, MPa": np.diff(bounds).mean()}
        )

    for seed in range(MODELS):
        cores = lab.cores(240, seed)
        model = fit(cores)
        for count in range(len(INPUTS) + 1):
            for missing in itertools.combinations(INPUTS, count):
                record(f"{count} missing", model, fresh.assign(**dict.fromkeys(missing, np.nan)))
        for rock, rows in fresh.groupby("rock_type"):
            record(str(rock), model, rows)
        weak = fresh[fresh["ucs_mpa"] < GAUGE_MPA]
        record("weak cores, all measured", model, weak)
        record("weak cores, learned as bounds", fit(cores, GAUGE_MPA), weak)
        record("weak cores, dropped", fit(cores[cores["ucs_mpa"] >= GAUGE_MPA]), weak)
    by_case = pd.DataFrame(records).groupby("case", sort=False)
    table = by_case.mean().assign(**{"covered at worst, %": by_case["covered, %"].min()})
    print_table(table.reset_index().to_dict("records"))


if __name__ == "__main__":
    main()
