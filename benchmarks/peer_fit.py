"""Run peers on tables with `fold` and `group` columns, inside the peers' own environment.

Usage: python peer_fit.py METHOD OUT_FOLDER TABLE.csv...
"""

import json
import os
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def cpu_s() -> float:
    children = os.times()
    return time.process_time() + children.children_user + children.children_system


def fit_autogluon(rows: pd.DataFrame, target: str, folder: str, **options: Any) -> Any:
    from autogluon.tabular import TabularPredictor

    is_number = rows[target].dtype.kind in "fi"
    problem = {"problem_type": "regression"} if is_number else {"eval_metric": "log_loss"}
    predictor = TabularPredictor(target, path=folder, verbosity=0, **problem)
    return predictor.fit(rows, num_cpus=1, **options)


def fit_bagged(rows: pd.DataFrame, target: str, folder: str) -> Any:
    one_process = {"fold_fitting_strategy": "sequential_local"}
    return fit_autogluon(
        rows, target, folder, num_bag_folds=5, time_limit=120, ag_args_ensemble=one_process
    )


def fit_flaml(rows: pd.DataFrame, target: str, folder: str) -> Any:
    from flaml import AutoML

    search = AutoML(task="regression", metric="rmse", time_budget=10, n_jobs=1, verbose=0, seed=0)
    search.fit(dataframe=rows, label=target)
    return search


def mapie_intervals(table: pd.DataFrame) -> dict[str, Any]:
    """CV+ around a 300-tree forest, on folds that respect the groups."""
    from mapie.regression import CrossConformalRegressor
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.model_selection import GroupKFold

    x, y = pd.get_dummies(table.iloc[:, 2:-1], dtype=float), table.iloc[:, -1]
    bounds = np.empty((len(table), 2))
    for fold in range(5):
        held_out = (table["fold"] == fold).to_numpy()
        filled = x.fillna(x[~held_out].median()).fillna(0.0).to_numpy()
        groups = table["group"][~held_out].to_numpy()
        splits = GroupKFold(min(5, len(set(groups))))
        forest = RandomForestRegressor(300, random_state=0)
        model = CrossConformalRegressor(forest, confidence_level=0.9, method="plus", cv=splits)
        model.fit_conformalize(filled[~held_out], y[~held_out], groups=groups)
        bounds[held_out] = model.predict_interval(filled[held_out])[1][:, :, 0]
    return {"bounds": bounds.tolist()}


def autogluon_quantiles(table: pd.DataFrame) -> dict[str, Any]:
    """AutoGluon's default in quantile mode."""
    from autogluon.tabular import TabularPredictor

    rows, target = table.iloc[:, 2:], table.columns[-1]
    levels = [0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95]
    quantiles = np.empty((len(table), len(levels)))
    for fold in range(5):
        held_out = (table["fold"] == fold).to_numpy()
        with tempfile.TemporaryDirectory() as folder:
            model = TabularPredictor(
                target, problem_type="quantile", quantile_levels=levels, path=folder, verbosity=0
            ).fit(rows[~held_out], num_cpus=1)
            quantiles[held_out] = model.predict(rows[held_out].drop(columns=target))
    return {"quantiles": quantiles.tolist()}


def cross_validate(method: str, table: pd.DataFrame) -> dict[str, Any]:
    rows, target = table.iloc[:, 2:], table.columns[-1]
    classes = [] if table[target].dtype.kind in "fi" else sorted(set(table[target]))
    predicted = np.empty((len(table), len(classes)) if classes else len(table))
    times: dict[str, list[float]] = {"fit_s": [], "one_row_s": [], "many_rows_s": []}
    for fold in range(5):
        held_out = (table["fold"] == fold).to_numpy()
        inputs = rows[held_out].drop(columns=target)
        with tempfile.TemporaryDirectory() as folder:
            start = cpu_s()
            model = FITS[method](rows[~held_out], target, folder)
            times["fit_s"].append(cpu_s() - start)
            if classes:
                probabilities = model.predict_proba(inputs)
                predicted[held_out] = probabilities.reindex(columns=classes, fill_value=0.0)
            else:
                predicted[held_out] = model.predict(inputs)
            if method == "autogluon":  # on every fold, since what it blends differs widely
                model.persist()  # as its manual advises for quick answers
                many = rows.drop(columns=target)
                many = many.sample(100_000, replace=True, random_state=0, ignore_index=True)
                for name, sample, calls in (("one_row_s", many[:1], 20), ("many_rows_s", many, 1)):
                    model.predict(many[:1])
                    start = cpu_s()
                    for _ in range(calls):
                        model.predict(sample)
                    times[name].append((cpu_s() - start) / calls)
    means = {name: float(np.mean(values)) for name, values in times.items() if values}
    return {"predicted": predicted.tolist(), **means}


FITS = {"autogluon": fit_autogluon, "autogluon_bagged": fit_bagged, "flaml": fit_flaml}
BOUNDS = {"mapie": mapie_intervals, "autogluon_quantiles": autogluon_quantiles}


def main() -> None:
    warnings.simplefilter("ignore")
    method, out, *paths = sys.argv[1:]
    if method.startswith("autogluon"):  # so that no fit is charged for imports
        warm = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=["a", "b", "y"])
        with tempfile.TemporaryDirectory() as folder:
            fit_autogluon(warm, "y", folder)
    for path in map(Path, paths):
        table = pd.read_csv(path)
        result = BOUNDS[method](table) if method in BOUNDS else cross_validate(method, table)
        (Path(out) / f"{path.stem}.{method}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main()
