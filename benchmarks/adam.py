"""30 Adam-trained networks at once, against scikit-learn and plain torch one at a time.

Both sides have the same rows, architecture, batch size, rate and rule for stopping. Each network
has its own simulated table (Friedman's first function, 8 inputs); the error is the mean RMSE on
fresh rows, in standard deviations of the target.
"""

import argparse
import json
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from benchmarks.plain_torch import COUNTERPARTS, PlainNetwork
from benchmarks.timing import cpu_seconds, print_table
from rockcore.models.family import Job
from rockcore.models.scaling import Scaler

NETWORKS = 30
FRESH_ROWS = 1000
BEST_OF = 2
CASES = [("mlp", 150, 8), ("mlp", 1000, 2.5), ("cnn", 200, 4), ("lstm", 200, 4)]
CASES += [("transformer", 200, 4)]


def fit_peer(family: str, job: Job) -> Any:
    settings = job.settings
    if family != "mlp":
        return PlainNetwork(family, dict(settings), job.seed).fit(job.x, job.y)
    peer = MLPRegressor(
        hidden_layer_sizes=COUNTERPARTS[family].architecture(settings).sizes,
        batch_size=min(
            settings["batch_size"], int(len(job.y) * (1 - settings["validation_share"]))
        ),
        learning_rate_init=settings["learning_rate"],
        max_iter=settings["epochs"],
        early_stopping=True,
        validation_fraction=settings["validation_share"],
        n_iter_no_change=settings["patience"] - 1,  # it stops once this is exceeded
        random_state=job.seed,
    )
    return peer.fit(job.x.astype(np.float32), job.y.astype(np.float32))


def compare(family: str, rows: int, peers: int, changes: dict[str, Any]) -> dict[str, object]:
    x, y = make_friedman1(NETWORKS * rows + FRESH_ROWS, 8, noise=1.0, random_state=0)
    x, y = Scaler.fit(x).apply(x), Scaler.fit(y).apply(y)
    kind, each = COUNTERPARTS[family], np.arange(rows)
    settings = kind(**changes).settings()
    jobs = [
        Job(x[seed * rows + each], y[seed * rows + each], each, each % 5, settings, seed)
        for seed in range(NETWORKS)
    ]

    def error(fitted: Sequence[Any]) -> float:
        errors = [one.predict(x[-FRESH_ROWS:]) - y[-FRESH_ROWS:] for one in fitted[:peers]]
        return float(np.sqrt(np.square(errors).mean(axis=1)).mean())

    kind.fit_jobs(jobs[:1]), fit_peer(family, jobs[0])  # neither pays for its imports
    seconds, fits = cpu_seconds(lambda: kind.fit_jobs(jobs), BEST_OF)
    peer_seconds, peer_fits = cpu_seconds(
        lambda: [fit_peer(family, job) for job in jobs[:peers]], BEST_OF
    )
    peer_seconds *= NETWORKS / peers
    return {
        "family": family,
        "rows": rows,
        "peer": "scikit-learn" if family == "mlp" else "plain torch",
        "CPU s": seconds,
        "peer CPU s": peer_seconds,
        "RMSE": error([fit.predictor for fit in fits]),
        "peer RMSE": error(peer_fits),
        "epochs": float(np.mean([fit.details["epochs"] for fit in fits])),
        "peer epochs": float(np.mean([peer.n_iter_ for peer in peer_fits])),
        "times as fast": peer_seconds / seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help="default: all four")
    parser.add_argument(
        "--peers",
        type=int,
        choices=range(1, NETWORKS + 1),
        default=NETWORKS,
        metavar="N",
        help="time only N of the peer's networks and scale up; both errors are over those N",
    )
    parser.add_argument("--settings", type=json.loads, default={}, help='such as {"width": 32}')
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", ConvergenceWarning)
    print_table(
        compare(family, rows, options.peers, options.settings) | {"goal": goal}
        for family, rows, goal in CASES
        if family in options.families or not options.families
    )


if __name__ == "__main__":
    main()
