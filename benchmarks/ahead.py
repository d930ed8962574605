"""Forecasts one round ahead, beside a tuned moving average, the inputs alone and Chronos-2.

Usage: python -m benchmarks.ahead [--peer FILE.csv] [choose | confirm | SEQUENCE...]

Each study is trained on the first 60% of a sequence. It then predicts the rest from one file, in
which each row knows the measured rounds before it. `above` is the share of rows that pass the 95%
quantile, and `stale` the coverage when no later round is known. The moving average is the best on
the first 60% of several spans and smoothings. `chronos_peer` writes the file for `--peer`.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.sequences import DATA, Sequence, sequences, tuned_moving_average
from rockcore import Project

TRAINED_SHARE = 0.6


def measure(sequence: Sequence, folder: Path) -> dict[str, object]:
    rows, trained = sequence.rows(TRAINED_SHARE)
    target, later = rows.columns[-1], rows[trained:]
    rows[:trained].to_csv(folder / "early.csv", index=False)
    site = Project(folder / "store", workers=1)
    run = site.train(
        folder / "early.csv", target=target, name="s", order="step", group="group", repeats=2
    )
    fresh, stale = (
        site.predict("s", each, version=1) for each in (later, later.drop(columns=target))
    )
    y = later[target]
    rmse, average, inputs = (
        np.sqrt(np.square(predicted - y).mean())
        for predicted in (
            fresh["predicted"],
            tuned_moving_average(rows, trained, sequence.heading),
            site.champion("s", 1).model.predict(later),
        )
    )
    return {
        "rmse": rmse,
        "of_average": rmse / average,
        "of_inputs": rmse / inputs,
        "coverage": y.between(fresh["lower"], fresh["upper"]).mean(),
        "above": (y > fresh["upper"]).mean(),
        "stale": y.between(stale["lower"], stale["upper"]).mean(),
        "rule": run.rule,
    }


def peer_errors(file: Path | None) -> pd.Series:
    """Return Chronos-2's RMSE by sequence: as recorded with the data, or else from the file."""
    recorded = pd.read_csv(DATA / "risk_peers.csv").query("task == 'chronos2'")
    errors = recorded.set_index("table")["score"]
    return errors.combine_first(pd.read_csv(file, index_col=0)["rmse"]) if file else errors


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--peer", type=Path)
    parser.add_argument("wanted", nargs="*")
    options, results = parser.parse_args(), {}
    for sequence in sequences(options.wanted):
        if not sequence.has_classes:
            with TemporaryDirectory() as folder:
                results[sequence.name] = measure(sequence, Path(folder))
    table = pd.DataFrame.from_dict(results, orient="index")
    table.insert(3, "of_chronos", table["rmse"] / peer_errors(options.peer))
    print(table.to_string(float_format="{:.3g}".format))
    print("Geometric means:", np.exp(np.log(table.filter(like="of_")).mean()).round(3).to_dict())


if __name__ == "__main__":
    main()
