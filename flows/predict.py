"""Predicting from a form."""

import io
import json
from typing import Any

import pandas as pd
from prefect.runtime import flow_run

from rockcore.common.errors import BadInput
from rockcore.common.write import as_csv
from rockcore.flows.base import rock_flow
from rockcore.flows.wording import path_in
from rockcore.pipeline.predict.files import predict_paths, predict_table
from rockcore.pipeline.predict.versions import load_version
from rockcore.pipeline.runner import step
from rockcore.store.objects import Store
from rockcore.study.history import History
from rockcore.study.questions import Questions
from rockcore.tasks.notices import link, show_table, show_text
from rockcore.tasks.runner import PrefectRunner

_ROWS_SHOWN = 100


@rock_flow("predict", lambda form: form["name"])
def predict(
    name: str,
    path: str = "",
    rows: str = "",
    version: int = 0,
    confidence: float = 0.9,
    limit: float | None = None,
    quantiles: str = "",
) -> str:
    """Predict with a study's champion. The result is kept in the store, under predicted/.

    Args:
        name: The study.
        path: A table of inputs, or raw logs, in the store.
        rows: In place of a path, a table pasted as CSV with its header.
        version: A version other than the champion, which is 0.
        confidence: How often the interval should hold.
        limit: Add `p_above`, the chance of more than this, in the target's unit.
        quantiles: Add the quantiles at these levels, such as 0.5, 0.95.
    """
    store, key = Store(), f"predicted/{flow_run.id}.csv"
    questions = Questions.of(limit, Questions.typed("", quantiles).levels)
    request = name, store, path, rows, version or None, confidence, questions, key
    with PrefectRunner(store) as runner:
        first_rows, notes = runner.run(step(f"predict with {name}", predict_to_store, *request))
    show_text(
        f"predicted-{name}",
        f"Predictions of {name}",
        notes,
        link("All rows, as CSV", key, store.where(key)),
    )
    show_table(f"predictions-{name}", f"The first predictions of {name}", first_rows)
    return key


def predict_to_store(
    name: str,
    store: Store,
    path: str,
    pasted: str,
    version: int | None,
    confidence: float,
    questions: Questions,
    key: str,
) -> tuple[list[dict[str, Any]], list[str]]:
    """Write CSV to `key`, and give its first rows and any notes."""
    if bool(path) == bool(pasted):
        raise BadInput("Fill in either the field “path” or the field “rows”.")
    champion = load_version(History.of(store, name), version).asked(questions)
    origin = ", from simulated data" if champion.is_simulated else ""
    notes = [f"By version {champion.version}{origin}."]
    if path:
        found = predict_paths(champion, [path_in(store, path)], confidence, None, notes)
        parts = list(found.parts)
        notes += [f"Refused: {why}" for why in found.refused]
    else:
        notes += filter(None, [champion.warning])
        parts = list(
            predict_table(champion, "rows", io.BytesIO(pasted.encode()), confidence, None, notes)
        )
    store.put(key, as_csv(pd.concat(parts)).encode())
    return json.loads(
        parts[0][:_ROWS_SHOWN].to_json(orient="records", double_precision=4, date_format="iso")
    ), notes
