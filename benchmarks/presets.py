"""The three lab presets, against the same protocol in plain scikit-learn, torch and Optuna.

Usage: python -m benchmarks.presets [PRESET... [--all-splits] | --blast-mwd]

rockcore is timed whole: 30 repeats, Prefect, the final model and the report. The plain protocol
only searches and scores the families. It is timed on the first five of the same splits, and
credited with six times that, spread perfectly over the cores. Both errors are on those five,
or on all 30 with `--all-splits`. Their difference is paired by split, with its standard error.
`--blast-mwd` times that preset alone, on a simulated tunnel of study C's size.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.svm import SVR

from benchmarks.commands import rockcore
from benchmarks.plain_shallow import PlainELM, PlainRBF, PlainTanh
from benchmarks.plain_torch import MODULES, PlainNetwork
from benchmarks.timing import cpu_seconds, print_table
from rockcore.learn.encoder import Encoder
from rockcore.learn.recipe import family_settings
from rockcore.learn.search import make_sampler
from rockcore.learn.splits import Split
from rockcore.models import find_family
from rockcore.pipeline.workers import worker_count
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from rockcore.store.objects import Store
from rockcore.study.definition import Study
from rockcore.study.runs import Run

TABLES = {
    "core-ucs": lab.cores(134)[
        ["water_content_pct", "porosity_pct", "bulk_density_g_cm3", "ucs_mpa"]
    ].dropna(),
    "drilling-ucs": lab.rotary_drilling(),
    "dynamic-strength": lab.dynamic_tests(),
}


def estimator(family: str, settings: dict[str, Any]) -> BaseEstimator:
    makers: dict[str, Callable[[], BaseEstimator]] = {
        "linear": lambda: RidgeCV(np.logspace(-4, 3, 15)),
        "random_forest": lambda: RandomForestRegressor(
            settings["trees"],
            min_samples_leaf=settings["leaf_rows"],
            max_features=settings["input_share"],
            random_state=0,
        ),
        **dict.fromkeys(("svr", "pso_svr"), lambda: SVR(**settings)),
        "elm": lambda: PlainELM(settings["hidden_units"]),
        "rbf": lambda: PlainRBF(settings),
        **dict.fromkeys(("lm", "br", "scg"), lambda: PlainTanh(family, settings)),
        **dict.fromkeys(MODULES, lambda: PlainNetwork(family, settings)),
    }
    return makers[family]()


def searched(
    family: str, study: Study, x: np.ndarray, y: np.ndarray, groups: np.ndarray
) -> tuple[float, BaseEstimator]:
    """The inner error of the best settings, and a model with them on all the rows."""
    ours, settings = find_family(family), family_settings(family, study)
    space = {
        name: span
        for name, span in ours.space.items()
        if name not in study.settings.get(family, {})
    }
    trials = study.trials.get(family, ours.trials) if space else 1
    folds = GroupKFold(min(study.inner_folds, len(set(groups))))

    def error(trial: optuna.Trial) -> float:
        tried = {name: trial._suggest(name, span) for name, span in space.items()}
        return float(
            np.mean(
                (
                    cross_val_predict(
                        estimator(family, settings | tried), x, y, groups=groups, cv=folds
                    )
                    - y
                )
                ** 2
            )
        )

    sampler, trials = (
        make_sampler(study.sampler or ours.sampler, space, trials, 0) if space else (None, 1)
    )
    search = optuna.create_study(sampler=sampler)
    search.optimize(error, trials)
    return search.best_value, estimator(family, settings | search.best_params).fit(x, y)


def plain_errors(run: Run, study: Study, splits: int) -> list[float]:
    snapshot, errors = run.snapshot, []
    x, y = snapshot.rows[snapshot.roles.inputs].to_numpy(float), snapshot.y
    for number in range(splits):
        trained, held_out = snapshot.sides(Split("repeat", number), study.seed)
        encoder = Encoder.fit(x[trained], [False] * x.shape[1], study.scaler, study.straighten)
        scaled = encoder.encode(x)
        level, spread = y[trained].mean(), y[trained].std()
        found = [
            searched(
                name,
                study,
                scaled[trained],
                (y[trained] - level) / spread,
                snapshot.groups[trained],
            )
            for name in study.families
        ]
        weights = np.array([error for error, _ in found]) ** -6
        predicted = np.average(
            [model.predict(scaled[held_out]) for _, model in found], axis=0, weights=weights
        )
        errors.append(float(np.mean((level + spread * predicted - y[held_out]) ** 2) ** 0.5))
    return errors


def compare(preset: str, table: pd.DataFrame, folder: Path, splits: int) -> dict[str, object]:
    table.to_csv(folder / f"simulated-{preset}.csv", index=False)
    cost = rockcore(
        "train",
        f"simulated-{preset}.csv",
        "--preset",
        preset,
        "--name",
        preset,
        "--store",
        ".",
        "--json",
        cwd=folder,
    )
    run = Run(Store(folder), preset, cost.json["run"])
    study = run.summary.study
    seconds, errors = cpu_seconds(lambda: plain_errors(run, study, splits))
    seconds *= study.repeats / splits
    plain_s = seconds / worker_count()
    blend = next(row for row in run.summary.leaderboard if row["family"] == "blend")
    ours = np.array(blend["rmse_by_repeat"][:splits])
    return {
        "preset": preset,
        "rows": len(table),
        "s": cost.wall_s,
        "plain s": plain_s,
        "RMSE": float(ours.mean()),
        "plain RMSE": float(np.mean(errors)),
        "difference": float(np.mean(ours - errors)),
        "its SE": float(np.std(ours - errors, ddof=1) / splits**0.5),
        "times as fast": plain_s / cost.wall_s,
        "in CPU time, without Prefect's": seconds / (cost.cpu_s - cost.orchestration_cpu_s),
    }


def blast_mwd(folder: Path) -> dict[str, object]:
    write_campaign(folder / "tunnel", 1, 163, holes_per_round=39, log_format="boomer")
    cost = rockcore("train", "tunnel", "--preset", "blast-mwd", "--name", "c", cwd=folder)
    print(cost.out, rockcore("export", "datasets", "--study", "c", cwd=folder).out)
    return {"preset": "blast-mwd", "minutes": cost.wall_s / 60, "MiB": cost.memory_mib}


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        if "--blast-mwd" in sys.argv:
            print_table([blast_mwd(Path(scratch))])
        else:
            splits = 30 if "--all-splits" in sys.argv else 5
            print_table(
                compare(preset, table, Path(scratch), splits)
                for preset, table in TABLES.items()
                if preset in (TABLES.keys() & sys.argv or TABLES)
            )
