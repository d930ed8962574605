"""What the benchmarks share: a CPU clock and a Markdown table."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from threadpoolctl import threadpool_limits

Result = TypeVar("Result")


def cpu_seconds(work: Callable[[], Result], best_of: int = 1) -> tuple[float, Result]:
    """The least CPU time of some runs on one thread, and the last run's result."""
    times = []
    with threadpool_limits(1):
        for _ in range(best_of):
            start = time.process_time()
            result = work()
            times.append(time.process_time() - start)
    return min(times), result


def print_table(rows: Iterable[Mapping[str, object]]) -> None:
    """Print each row as soon as it is measured."""
    for number, row in enumerate(rows):
        if number == 0:
            print("| " + " | ".join(row) + " |\n|" + "---|" * len(row))
        cells = [
            (f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}")
            if isinstance(value, float)
            else str(value)
            for value in row.values()
        ]
        print("| " + " | ".join(cells) + " |", flush=True)
