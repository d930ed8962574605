"""Whether intervals, quantiles and chances hold.

Usage: python -m benchmarks.bounds [cores] [quantiles] [law] [--tables T] [--autogluon]

`cores` is a 90% interval's coverage with inputs missing, in each rock type, and past a gauge's
limit, over models fitted on different sets of 240 simulated cores. `quantiles` is the pinball loss
on the benchmark's folds, beside a quantile forest and AutoGluon's quantile mode, whose scores are
those recorded unless `--autogluon` installs and runs it. `law` is the largest charge that the 95%
quantile allows, from 240 simulated blasts.
"""

import argparse
import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

from benchmarks.peers import TABLES, peer_results
from benchmarks.rock_tables import REAL
from benchmarks.timing import print_table
from rockcore import RockRegressor
from rockcore.learn.bounds.distribution import PINBALL_LEVELS, pinball_loss
from rockcore.learn.model import Model
from rockcore.learn.problem import REGRESSION
from rockcore.learn.recipe import fit_recipe, prepare
from rockcore.learn.settings import Recipe
from rockcore.simulate import lab
from rockcore.simulate.vibration import Quarry

INPUTS = ["rock_type", "porosity_pct", "is50_mpa", "vp_m_s"]
MODELS = 8
GAUGE_MPA = 40.0
QUARRIES, LIMIT_MM_S, DISTANCES_M = 40, 5.0, (150, 300, 600, 1_000)


def fit(cores: pd.DataFrame, limit: float = 0.0) -> Model:
    """Fit the default recipe, with results below `limit` known only to be below it."""
    y, recipe = cores["ucs_mpa"].to_numpy(), Recipe()
    sides = -(y < limit).astype(np.int64)
    groups = cores["hole"].to_numpy()
    training = prepare(cores[INPUTS], np.maximum(y, limit), groups, recipe, 0, censored=sides)
    return fit_recipe(training, recipe)[0]


def cores_coverage() -> None:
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


def quantile_forest(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Quantiles of the training rows, weighted by the leaves that they share with each new row."""
    forest = ExtraTreesRegressor(100, min_samples_leaf=4, random_state=0).fit(x, y)
    weights = np.zeros((len(new), len(x)))
    for known, asked in zip(forest.apply(x).T, forest.apply(new).T, strict=True):
        shares_leaf = asked[:, None] == known
        weights += shares_leaf / shares_leaf.sum(axis=1, keepdims=True)
    return np.array(
        [np.quantile(y, PINBALL_LEVELS, weights=row, method="inverted_cdf") for row in weights]
    )


def quantile_scores(tables: dict[str, pd.DataFrame], runs_autogluon: bool) -> Iterator[dict]:
    autogluon = {}
    if runs_autogluon:
        for name, found in peer_results("autogluon_quantiles", tables).items():
            y = tables[name].iloc[:, -1].to_numpy()
            autogluon[name] = pinball_loss(y, np.array(found["quantiles"]))
    elif REAL.exists():
        recorded = pd.read_csv(REAL.parent / "risk_peers.csv").query("task == 'quantiles'")
        autogluon = dict(zip(recorded["table"], recorded["score"], strict=True))
    for name, table in tables.items():
        inputs, target = table.iloc[:, 2:-1], table.iloc[:, -1]
        y, (ours, forests) = target.to_numpy(), np.empty((2, len(table), len(PINBALL_LEVELS)))
        for fold in range(5):
            new = (table["fold"] == fold).to_numpy()
            model = RockRegressor(random_state=0)
            model.fit(inputs[~new], target[~new], table["group"][~new])
            ours[new] = model.predict_quantiles(inputs[new], PINBALL_LEVELS)
            x = model.model_.features.encode(inputs)
            forests[new] = quantile_forest(x[~new], y[~new], x[new])
        yield {
            "table": name,
            "pinball loss": (loss := pinball_loss(y, ours)),
            "÷ AutoGluon": loss / autogluon.get(name, np.nan),
            "÷ quantile forest": loss / pinball_loss(y, forests),
            "above the 95% quantile, %": 100 * float(np.mean(y > ours[:, -1])),
            "covered, %": 100 * float(REGRESSION.covered(y, ours[:, [0, -1]]).mean()),
        }


def largest_charges() -> Iterator[dict]:
    quarry, charges_kg, found = Quarry(), np.geomspace(1, 3_000, 2_000), []
    for seed in range(QUARRIES):
        blasts = quarry.readings(240, seed, monitors=1 + seed % 3)
        model = RockRegressor(random_state=0)
        model.fit(blasts[["Distance (m)", "MIC (kg)"]], blasts["PPV (mm/s)"], blasts["Blast"])
        for distance_m in DISTANCES_M:
            rows = pd.DataFrame({"Distance (m)": distance_m, "MIC (kg)": charges_kg})
            largest_kg = charges_kg[model.predict_quantiles(rows, 0.95)[:, 0] <= LIMIT_MM_S].max()
            ratio = largest_kg / quarry.largest_charge_kg(distance_m, LIMIT_MM_S, 0.95)
            found.append(
                (distance_m, ratio, quarry.chance_above(distance_m, largest_kg, LIMIT_MM_S))
            )
    for distance_m, rows in pd.DataFrame(found, columns=["m", "ratio", "chance"]).groupby("m"):
        yield {
            "distance, m": distance_m,
            "charge ÷ true largest": rows["ratio"].mean(),
            "within 20%, %": 100 * rows["ratio"].between(0.8, 1.2).mean(),
            "limit passed, %": 100 * rows["chance"].mean(),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["cores", "quantiles", "law"])
    parser.add_argument("--tables", choices=list(TABLES), default="real")
    parser.add_argument("--autogluon", action="store_true")
    options = parser.parse_args()
    if "cores" in options.parts:
        cores_coverage()
    if "quantiles" in options.parts:
        print_table(quantile_scores(TABLES[options.tables](), options.autogluon))
    if "law" in options.parts:
        print_table(largest_charges())


if __name__ == "__main__":
    main()
