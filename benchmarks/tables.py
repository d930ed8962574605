"""Reading and writing tables, beside pandas on the same simulated rows."""

import io
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import cpu_seconds, print_table
from rockcore.common import schema
from rockcore.common.write import write_table
from rockcore.read.tabular.prediction import read_for_prediction
from rockcore.read.tabular.table import read_table

Work = Callable[[], object]


def simulated_log(rows: int) -> pd.DataFrame:
    """Holes of 200 samples, with eight channels to two decimals."""
    readings = np.random.default_rng(0).uniform(0, 200, (rows, len(schema.CHANNELS))).round(2)
    frame = pd.DataFrame(readings, columns=schema.CHANNELS)
    frame.insert(0, "depth_m", (np.arange(rows) % 200 * 0.02).round(2))
    frame.insert(0, "hole", "H" + pd.Series(np.arange(rows) // 200).astype("str"))
    return frame


def cases(folder: Path) -> Iterator[tuple[str, Work, Work]]:
    """Each job, our way and pandas' default way."""
    out = folder / "log.csv"
    large = simulated_log(1_000_000)
    write_table([large], out)
    plain = out.read_bytes()
    commas = plain.replace(b",", b";").replace(b".", b",")
    small = simulated_log(20).to_csv(index=False).encode()
    yield (
        "read 1,000,000 × 10 CSV",
        lambda: read_table("log.csv", plain),
        lambda: pd.read_csv(io.BytesIO(plain)),
    )
    yield (
        "the same with decimal commas",
        lambda: read_table("log.csv", commas),
        lambda: pd.read_csv(io.BytesIO(commas), sep=";", decimal=","),
    )
    yield (
        "the same in parts, to predict",
        lambda: sum(
            1 for _ in read_for_prediction("log.csv", out.open("rb"), schema.CHANNELS, ["hole"])
        ),
        lambda: sum(1 for _ in pd.read_csv(out, chunksize=65_536)),
    )
    yield (
        "read 200 CSV files of 20 × 10",
        lambda: [read_table("log.csv", small) for _ in range(200)],
        lambda: [pd.read_csv(io.BytesIO(small)) for _ in range(200)],
    )
    yield (
        "write 200,000 × 10 CSV",
        lambda: write_table([large[:200_000]], out),
        lambda: large[:200_000].to_csv(out, index=False),
    )
    book = folder / "log.xlsx"
    yield (
        "write 5,000 × 10 Excel",
        lambda: write_table([large[:5000]], book),
        lambda: large[:5000].to_excel(book, index=False, engine="openpyxl"),
    )
    yield (
        "read 5,000 × 10 Excel",
        lambda: read_table("log.xlsx", book.read_bytes()),
        lambda: pd.read_excel(book),
    )


def measure(folder: Path) -> Iterator[dict[str, object]]:
    """CPU seconds, the best of two runs."""
    for job, ours, theirs in cases(folder):
        own, peer = cpu_seconds(ours, 2)[0], cpu_seconds(theirs, 2)[0]
        yield {"job": job, "rockcore, s": own, "pandas, s": peer, "times as fast": peer / own}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(measure(Path(scratch)))
