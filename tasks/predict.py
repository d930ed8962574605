"""The task of predicting from a form."""

import io
import json
from typing import Any

import pandas as pd

from rockcore.errors import BadInput
from rockcore.pipeline.predict import predict_paths, predict_table
from rockcore.pipeline.versions import load_version
from rockcore.store.history import History
from rockcore.store.objects import Store
from rockcore.tasks.running import step_task
from rockcore.write import as_csv

_ROWS_SHOWN = 100


@step_task("predict", lambda name: f"predict with {name}")
def predict_to_store(
    name: str,
    store: Store,
    path: str,
    pasted: str,
    version: int | None,
    confidence: float,
    key: str,
) -> tuple[list[dict[str, Any]], list[str]]:
    """Write CSV to `key`, and give its first rows and any notes."""
    if bool(path) == bool(pasted):
        raise BadInput("Give either a path in the store or pasted rows.")
    champion = load_version(History.of(store, name), version)
    notes = [f"By version {champion.version}{', from simulated data' * champion.is_simulated}."]
    if path:
        found = predict_paths(champion, [store.where(path)], confidence, None, notes)
        parts = list(found.parts)
        notes += [f"Refused: {why}" for why in found.refused]
    else:
        parts = list(
            predict_table(champion, "rows", io.BytesIO(pasted.encode()), confidence, None, notes)
        )
    store.put(key, as_csv(pd.concat(parts)).encode())
    return json.loads(
        parts[0][:_ROWS_SHOWN].to_json(orient="records", double_precision=4, date_format="iso")
    ), notes
