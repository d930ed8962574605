"""Pages for a version and for new predictions."""

from collections.abc import Iterable, Sequence

import pandas as pd

from rockcore.report import prediction_page as prediction
from rockcore.report.drilling import some_logs
from rockcore.report.run_page import run_page
from rockcore.steps.inspecting import Inspection
from rockcore.store.champion import Champion
from rockcore.store.history import History
from rockcore.store.objects import Store
from rockcore.store.runs import Run, report_key


def write_report(store: Store, name: str, version: int) -> None:
    if not store.exists(key := report_key(name, version)):
        versions = History(store, name).versions[:version]
        store.put(key, run_page(name, versions, Run(store, name, versions[-1]["run"])))


def prediction_page(
    champion: Champion,
    parts: Iterable[pd.DataFrame],
    paths: Sequence[str],
    confidence: float,
    sheet: str | None,
) -> bytes:
    logs = cores = pd.DataFrame()
    if champion.table_for_logs:
        read = Inspection(paths, "samples", sheet)
        cores = read.rows("cores")
        logs = some_logs(read.rows("samples"), cores)
    return prediction.prediction_page(
        champion, pd.concat(parts, ignore_index=True), logs, cores, confidence
    )
