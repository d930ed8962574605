"""`RockRegressor` beside AutoGluon, FLAML and MAPIE, on the same folds and one thread each.

Usage: python -m benchmarks.peers [--tables T] [--peers A,B] [--effort E] [--train]

The peers are installed in `.venv-peers`. Their results are kept there; delete them to measure anew.
`--peers recorded` installs nothing, and takes AutoGluon's scores and times from `peers.csv` beside
the real tables. Those times are from another machine. `--peers ""` compares with nothing.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import rockcore
from benchmarks.rock_tables import REAL, long_tables, other_tables, real_tables, retargeted_tables
from benchmarks.timing import cpu_seconds, print_table
from rockcore import RockRegressor
from rockcore.learn.problem import REGRESSION
from rockcore.pipeline.workers import ONE_THREAD

VENV = Path(__file__).resolve().parents[1] / ".venv-peers"
RESULTS = VENV / "results"
PEERS = ("autogluon", "autogluon_bagged", "flaml", "mapie")
TABLES = {
    "real": real_tables,
    "retargeted": retargeted_tables,
    "other": other_tables,
    "long": long_tables,
}
_PACKAGES = ("autogluon.tabular[lightgbm,catboost,fastai]", "xgboost-cpu==3.2.*", "flaml", "mapie")


def peer_results(peer: str, tables: dict[str, pd.DataFrame]) -> dict[str, dict]:
    if peer == "recorded":
        recorded = pd.read_csv(REAL.parent / "peers.csv").query("method == 'autogluon'")
        return recorded.set_index("table").loc[list(tables)].to_dict("index")
    python = str(VENV / "bin" / "python")
    if not RESULTS.exists():
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
        for packages in (["torch==2.13.0"], ["torch==2.13.0", *_PACKAGES]):
            subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
        RESULTS.mkdir()
    missing = [name for name in tables if not (RESULTS / f"{name}.{peer}.json").exists()]
    for name in missing:
        tables[name].to_csv(RESULTS / f"{name}.csv", index=False)
    if missing:
        script = Path(__file__).with_name("peer_fit.py")
        paths = [RESULTS / f"{name}.csv" for name in missing]
        command = [python, "-P", script, peer, RESULTS, *paths]
        subprocess.run(command, check=True, env=os.environ | ONE_THREAD, stdout=sys.stderr)
    return {name: json.loads((RESULTS / f"{name}.{peer}.json").read_text()) for name in tables}


def train_cost(table: pd.DataFrame) -> dict:
    """The CPU time of the whole command, with Prefect and all its workers."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "table.csv"), index=False)
        return {
            "train_s": rockcore(
                "train", "table.csv", "--target", table.columns[-1], cwd=Path(folder)
            ).cpu_s
        }


def cross_validate(table: pd.DataFrame, effort: str) -> dict:
    x, y = table.iloc[:, 2:-1], table.iloc[:, -1]
    predicted, bounds, times = np.empty(len(y)), np.empty((len(y), 2)), []
    many = x.sample(100_000, replace=True, random_state=0, ignore_index=True)
    for fold in range(5):
        held_out = (table["fold"] == fold).to_numpy()
        model = RockRegressor(effort=effort, random_state=0)
        fitting = x[~held_out], y[~held_out], table["group"][~held_out]
        fit_s = cpu_seconds(lambda: model.fit(*fitting))[0]
        predicted[held_out], bounds[held_out] = (
            model.predict(x[held_out]),
            model.predict_interval(x[held_out]),
        )
        one_row_s = cpu_seconds(lambda: [model.predict(many[:1]) for _ in range(20)])[0] / 20
        many_rows_s = cpu_seconds(lambda: model.predict(many))[0]
        times.append({"fit_s": fit_s, "one_row_s": one_row_s, "many_rows_s": many_rows_s})
    return {"predicted": predicted, "bounds": bounds, **pd.DataFrame(times).mean()}


def compare(table: pd.DataFrame, ours: dict, theirs: dict[str, dict]) -> dict[str, float]:
    y = table.iloc[:, -1].to_numpy()

    def rmse(result: dict) -> float:
        return float(np.mean((y - result["predicted"]) ** 2) ** 0.5)

    row = {"RMSE": rmse(ours), "fit, CPU s": float(ours["fit_s"])}
    row |= {
        f"RMSE ÷ {peer}": rmse(ours) / rmse(each)
        for peer, each in theirs.items()
        if "predicted" in each
    }
    if recorded := theirs.get("recorded"):
        row["RMSE ÷ recorded"] = rmse(ours) / recorded["rmse"]
        row["fit: times as fast as recorded"] = recorded["cpu_s_per_fit"] / ours["fit_s"]
    row["100,000 rows, CPU s"] = ours["many_rows_s"]
    if default := theirs.get("autogluon"):
        times = {"fit": "fit_s", "1 row": "one_row_s", "100,000 rows": "many_rows_s"}
        row |= {f"{name}: times as fast": default[key] / ours[key] for name, key in times.items()}
    row["coverage, %"] = 100 * float(REGRESSION.covered(y, ours["bounds"]).mean())
    if default and "train_s" in ours:
        row["train ÷ 30 fits"] = ours["train_s"] / (30 * default["fit_s"])
    if mapie := theirs.get("mapie"):
        scores = [
            REGRESSION.bounds_metrics(y, np.array(each["bounds"]), 0.9)["interval_score"]
            for each in (ours, mapie)
        ]
        row["interval score ÷ mapie"] = scores[0] / scores[1]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", choices=list(TABLES), default="real")
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--train", action="store_true", help="time `rockcore train` too")
    options = parser.parse_args()
    tables = TABLES[options.tables]()
    if not tables:
        sys.exit("The real tables in ../shared/data/benchmark are absent. Try --tables other.")
    peers = {peer: peer_results(peer, tables) for peer in options.peers.split(",") if peer}
    warm = next(iter(tables.values()))[:60]  # as for the peers, no fit is charged for imports
    model = RockRegressor(effort=options.effort).fit(warm.iloc[:, 2:-1], warm.iloc[:, -1])
    model.predict(warm.iloc[:, 2:-1].sample(5_000, replace=True))  # nor for compiling loops
    rows = pd.DataFrame.from_dict(
        {
            name: compare(
                table,
                cross_validate(table, options.effort)
                | (train_cost(table) if options.train else {}),
                {peer: each[name] for peer, each in peers.items()},
            )
            for name, table in tables.items()
        },
        orient="index",
    )
    means = np.exp(np.log(rows).mean())
    means["coverage, %"] = rows["coverage, %"].mean()
    rows.loc["geometric mean"] = means
    print_table(rows.reset_index(names="table").to_dict("records"))


if __name__ == "__main__":
    main()
