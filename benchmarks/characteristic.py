"""How often a characteristic value is on the unsafe side of the truth. It should be 5% at most.

Usage: python -m benchmarks.characteristic [TRIALS]

The results are simulated: lognormal, with a deviation of 0.5 in their logarithms. Each figure is
the worst over three shares of that variance that lie between holes. With limits, the 30% of results
beyond one are given only as that limit.
"""

import sys

import numpy as np
from scipy.special import ndtr, ndtri

from benchmarks.timing import print_table
from rockcore.ground.characteristic import Tail, characteristic_values

DEVIATION = 0.5
SHARES = (0.0, 0.5, 0.9)
LIMIT = DEVIATION * ndtri(0.7)
TESTS_BY_HOLE = ([3], [10], [5, 5], [4, 4, 4], [20, 2, 1, 1], [3] * 5, [1] * 6, [4] * 6)
CASES: dict[str, tuple[Tail, int]] = {
    "low": ("low", 0),
    "low, `<` limits": ("low", -1),
    "low, `>` limits": ("low", 1),
    "high": ("high", 0),
    "high, `>` limits": ("high", 1),
}


def failures(sizes: list[int], share: float, tail: Tail, side: int, trials: int) -> np.ndarray:
    """Return how often the true mean, and a test in a new hole, are beyond their values.

    A trial that gives no value is no failure.
    """
    rng, holes = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    # On the low side the cautious mean is judged by the median, which is the stricter.
    sign, true_mean = (1, 0.0) if tail == "low" else (-1, DEVIATION**2 / 2)
    failed = np.zeros(2)
    for _ in range(trials):
        between, within = rng.normal(size=len(sizes))[holes], rng.normal(size=len(holes))
        logs = DEVIATION * (share**0.5 * between + (1 - share) ** 0.5 * within)
        sides = side * (side * logs > LIMIT)
        values = np.exp(np.where(sides, side * LIMIT, logs))
        found = characteristic_values(values, holes, sides=sides, tail=tail)
        mean, fractile = np.log([found["cautious_mean"], found["fractile_5"]])
        if not np.isnan(fractile):
            failed += sign * (mean - true_mean) > 0, ndtr(sign * fractile / DEVIATION)
    return failed / trials


def main() -> None:
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 500

    def worst(sizes: list[int], tail: Tail, side: int) -> str:
        rates = np.max([failures(sizes, share, tail, side, trials) for share in SHARES], axis=0)
        return " / ".join(f"{100 * rate:.1f}" for rate in rates)

    print("Failures of the cautious mean / of the fractile, %\n")
    print_table(
        {"tests by hole": ", ".join(map(str, sizes))}
        | {name: worst(sizes, *case) for name, case in CASES.items()}
        for sizes in TESTS_BY_HOLE
    )


if __name__ == "__main__":
    main()
