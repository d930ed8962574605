"""30 Levenberg-Marquardt networks at once, against pyrenn and scipy one at a time.

Each network has 15 tanh units and its own simulated table; the error is the mean RMSE on fresh
rows, in standard deviations of the target. rockcore runs with its defaults, and so pays for
finding out when to stop. The peers do not: each is given the lowest iteration cap that brings it
within 2% of rockcore's error or, if none does, the cap that is best for it. They train on the
same rows from the same weights. scipy has the same penalty; pyrenn offers none.
"""

import argparse
import contextlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyrenn
from scipy.optimize import least_squares
from sklearn.datasets import make_friedman1

from benchmarks.timing import cpu_seconds, print_table
from rockcore.common.arrays import Floats
from rockcore.models.family import Job
from rockcore.models.networks.stack import validation_rows
from rockcore.models.networks.tanh_networks import nguyen_widrow, to_dense
from rockcore.models.predictors import Dense, Predictor
from rockcore.models.regressors.lm import LMRegressor
from rockcore.models.scaling import Scaler
from rockcore.simulate.lab import rotary_drilling

NETWORKS = 30
FRESH_ROWS = 1000
TURNS = 3
SETTINGS = LMRegressor().settings()
UNITS = SETTINGS["hidden_units"]
CAPS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 25, 30, 40)


@dataclass(frozen=True)
class Start:
    x: Floats
    y: Floats
    weights: Floats

    @classmethod
    def of(cls, job: Job) -> "Start":
        job = job.on(~validation_rows(job, SETTINGS["validation_share"]))
        return cls(job.x, job.y, nguyen_widrow(job.x, UNITS, np.random.default_rng(job.seed)))


def fit_scipy(start: Start, cap: int) -> Dense:
    rows, count, reg = len(start.y), len(start.weights), SETTINGS["reg"]
    x, root = np.column_stack([start.x, np.ones(rows)]), np.sqrt(reg * rows / ((1 - reg) * count))
    matrix = np.vstack([np.ones((rows, count)), root * np.eye(count)])

    def hidden(w: Floats) -> Floats:
        return np.tanh(x @ w[: -UNITS - 1].reshape(UNITS, -1).T)

    def residuals(w: Floats) -> Floats:
        return np.concatenate([hidden(w) @ w[-UNITS - 1 : -1] + w[-1] - start.y, root * w])

    def jacobian(w: Floats) -> Floats:
        active = hidden(w)
        slopes = w[-UNITS - 1 : -1] * (1 - active**2)
        matrix[:rows, : -UNITS - 1] = (slopes[:, :, None] * x[:, None]).reshape(rows, -1)
        matrix[:rows, -UNITS - 1 : -1] = active
        return matrix

    # Unscaled damping, as rockcore's, needs fewer iterations here than scipy's default scaling.
    found = least_squares(
        residuals, start.weights, jacobian, method="lm", x_scale=1.0, max_nfev=cap + 1
    )
    return to_dense(found.x, UNITS)


def fit_pyrenn(start: Start, cap: int) -> Dense:
    inputs, network = start.x.shape[1], to_dense(start.weights, UNITS)
    (slopes, output), (biases, level) = network.weights, network.biases
    peer = pyrenn.CreateNN([inputs, UNITS, 1])
    peer["w"] = np.concatenate([slopes.ravel(), biases, output[:, 0], level])
    peer["normP"], peer["normY"] = np.ones(inputs), np.ones(1)  # the table is already scaled
    with contextlib.redirect_stdout(io.StringIO()):
        found = pyrenn.train_LM(start.x.T, start.y, peer, k_max=cap)["w"]
    slopes, biases, output, level = np.split(found, [-2 * UNITS - 1, -UNITS - 1, -1])
    return Dense([slopes.reshape(inputs, UNITS), output[:, None]], [biases, level], "tanh")


PEERS = {"pyrenn": fit_pyrenn, "scipy": fit_scipy}


def simulate(table: str, rows: int) -> tuple[Floats, Floats]:
    if table == "friedman":
        x, y = make_friedman1(rows, 5, noise=1.0, random_state=0)
    else:
        values = rotary_drilling(rows).drop(columns="source").sample(frac=1, random_state=0)
        x, y = values.to_numpy()[:, :-1], values.to_numpy()[:, -1]
    return Scaler.fit(x).apply(x), Scaler.fit(y).apply(y)


def lowest_cap(errors: Callable[[int], float], wanted: float) -> tuple[float, int]:
    """The error and cap that first reach `wanted`; else the best, once more do no better."""
    runs = []
    for cap in CAPS:
        runs.append((errors(cap), cap))
        if runs[-1][0] <= wanted or min(runs) not in runs[-3:]:
            break
    return min(runs)


def compare(table: str, rows: int, peer: str, count: int) -> dict[str, object]:
    x, y = simulate(table, NETWORKS * rows + FRESH_ROWS)
    each = np.arange(rows)
    jobs = [
        Job(x[seed * rows + each], y[seed * rows + each], each, each % 5, SETTINGS, seed)
        for seed in range(NETWORKS)
    ]
    starts = [Start.of(job) for job in jobs[:count]]

    def error(networks: Sequence[Predictor]) -> float:
        errors = [one.predict(x[-FRESH_ROWS:]) - y[-FRESH_ROWS:] for one in networks[:count]]
        return float(np.sqrt(np.square(errors).mean(axis=1)).mean())

    def fit_peers(cap: int) -> list[Dense]:
        return [PEERS[peer](start, cap) for start in starts]

    fits = LMRegressor.fit_jobs(jobs)
    ours = error([fit.predictor for fit in fits])
    peer_error, cap = lowest_cap(lambda cap: error(fit_peers(cap)), 1.02 * ours)
    sides = (lambda: LMRegressor.fit_jobs(jobs)), (lambda: fit_peers(cap))
    turns = [[cpu_seconds(side)[0] for side in sides] for _ in range(TURNS)]
    seconds, peer_seconds = np.min(turns, axis=0) * [1, NETWORKS / count]
    return {
        "table": table,
        "rows": rows,
        "peer": peer,
        "CPU s": seconds,
        "peer CPU s": peer_seconds,
        "RMSE": ours,
        "peer RMSE": peer_error,
        "epochs": float(np.mean([fit.details["epochs"] for fit in fits])),
        "peer cap": cap,
        "times as fast": peer_seconds / seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[50, 200, 1000])
    for peer in PEERS:
        parser.add_argument(
            f"--{peer}",
            type=int,
            choices=range(NETWORKS + 1),
            default=NETWORKS,
            metavar="N",
            help="time only N of its networks and scale up; both errors are over those N",
        )
    options = parser.parse_args()
    print_table(
        compare(table, rows, peer, count)
        for table in ("drilling", "friedman")
        for rows in options.rows
        for peer in PEERS
        if (count := getattr(options, peer))
    )


if __name__ == "__main__":
    main()
