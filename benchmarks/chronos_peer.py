"""Chronos-2's forecasts one round ahead, on the rows that `ahead` scores.

Usage: python -m benchmarks.chronos_peer OUT.csv [SEQUENCE...]

It needs `chronos-forecasting` beside rockcore, and downloads amazon/chronos-2. The model is used
zero-shot, with the inputs as covariates and the last 256 rows of a row's own heading as context.
Its median is the forecast. `ahead --peer OUT.csv` sets the scores beside rockcore's.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.ahead import TRAINED_SHARE
from benchmarks.sequences import sequences

CONTEXT_ROWS = 256


def task(rows: pd.DataFrame, at: int, heading: str) -> dict[str, Any]:
    past, inputs = rows[:at], rows.columns[:-1].difference(["step", "group", heading])
    past = (past[past[heading] == rows[heading][at]] if heading else past)[-CONTEXT_ROWS:]
    return {
        "target": past.iloc[:, -1].to_numpy(),
        "past_covariates": {name: past[name].to_numpy() for name in inputs},
        "future_covariates": {name: rows[name][at : at + 1].to_numpy() for name in inputs},
    }


def main(out: Path, wanted: list[str]) -> None:
    from chronos import Chronos2Pipeline

    pipeline, scores = Chronos2Pipeline.from_pretrained("amazon/chronos-2"), {}
    for sequence in (each for each in sequences(wanted) if not each.has_classes):
        rows, trained = sequence.rows(TRAINED_SHARE)
        tasks = [task(rows, at, sequence.heading) for at in range(trained, len(rows))]
        quantiles, _ = pipeline.predict_quantiles(tasks, 1, quantile_levels=[0.5], batch_size=64)
        errors = rows.iloc[trained:, -1] - [float(each.ravel()[0]) for each in quantiles]
        scores[sequence.name] = np.sqrt(np.square(errors).mean())
        pd.Series(scores, name="rmse").rename_axis("sequence").to_csv(out)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
