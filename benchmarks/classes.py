"""`RockClassifier` beside AutoGluon and a 300-tree forest, on the same folds and one thread each.

Usage: python -m benchmarks.classes [--tables real|other] [--effort E] [--autogluon]

AutoGluon's scores and times are read from class_peers.csv, which was measured on another machine.
`--autogluon` measures them here, in the environment that `benchmarks.peers` makes.
"""

import argparse
import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.peers import peer_results
from benchmarks.rock_tables import REAL, other_class_tables, real_tables
from benchmarks.timing import cpu_seconds, print_table
from rockcore import RockClassifier


def cross_validate(table: pd.DataFrame, effort: str) -> dict[str, float]:
    x, y = table.iloc[:, 2:-1], table.iloc[:, -1]
    classes, plain = np.unique(y), pd.get_dummies(x, dtype=float)
    truth = y.to_numpy()[:, None] == classes
    ours, theirs, sets = np.zeros(truth.shape), np.zeros(truth.shape), np.zeros_like(truth)
    fit_s = []
    for fold in range(5):
        held_out = (table["fold"] == fold).to_numpy()
        model = RockClassifier(effort=effort, random_state=0)
        fit_s.append(
            cpu_seconds(lambda: model.fit(x[~held_out], y[~held_out], table["group"][~held_out]))[0]
        )
        forest = RandomForestClassifier(300, random_state=0).fit(plain[~held_out], y[~held_out])
        cells = np.ix_(held_out, np.searchsorted(classes, model.classes_))
        ours[cells], sets[cells] = model.predict_proba(x[held_out]), model.predict_set(x[held_out])
        theirs[cells] = forest.predict_proba(plain[held_out])
    return {
        "Brier": brier(ours, truth),
        "accuracy": float(np.mean(classes[ours.argmax(axis=1)] == y)),
        "÷ forest": brier(ours, truth) / brier(theirs, truth),
        "fit, CPU s": float(np.mean(fit_s)),
        "coverage, %": 100 * float(sets[truth].mean()),
        "set size": float(sets.sum(axis=1).mean()),
    }


def brier(probabilities: np.ndarray, truth: np.ndarray) -> float:
    return float(np.square(probabilities - truth).sum(axis=1).mean())


def measure_autogluon(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    rows = {}
    for name, result in peer_results("autogluon", tables).items():
        truth = pd.get_dummies(tables[name].iloc[:, -1]).to_numpy()
        score = brier(np.array(result["predicted"]), truth)
        rows[name] = {"brier": score, "cpu_s_per_fit": result["fit_s"]}
    return pd.DataFrame.from_dict(rows, orient="index")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", choices=["real", "other"], default="real")
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--autogluon", action="store_true", help="fit AutoGluon here")
    options = parser.parse_args()
    tables = real_tables("classes") if options.tables == "real" else other_class_tables()
    if not tables:
        sys.exit("The real tables in ../shared/data/classes are absent. Try --tables other.")
    warm = min(tables.values(), key=len)  # as for the peers, no fit is charged for imports
    RockClassifier(effort=options.effort).fit(warm.iloc[:, 2:-1], warm.iloc[:, -1])
    scores = {name: cross_validate(table, options.effort) for name, table in tables.items()}
    rows = pd.DataFrame.from_dict(scores, orient="index")
    if options.autogluon or options.tables == "real":
        peer = measure_autogluon(tables) if options.autogluon else recorded_autogluon()
        rows.insert(2, "÷ AutoGluon", rows["Brier"] / peer["brier"])
        rows.insert(5, "fit: times as fast", peer["cpu_s_per_fit"] / rows["fit, CPU s"])
    means = np.exp(np.log(rows).mean())
    means["coverage, %"] = rows["coverage, %"].mean()
    rows.loc["geometric mean"] = means
    print_table(rows.reset_index(names="table").to_dict("records"))


def recorded_autogluon() -> pd.DataFrame:
    peers = pd.read_csv(REAL.parent / "class_peers.csv")
    return peers[peers["method"] == "autogluon"].set_index("table")


if __name__ == "__main__":
    main()
