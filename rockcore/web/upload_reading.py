"""All that the pages read from an upload. Call each function through `in_reader_process`."""

import hashlib
import io
from dataclasses import dataclass, field

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.frames import describe_columns
from rockcore.common.write import as_csv
from rockcore.pipeline.ingest.incoming import IncomingCampaign, list_incoming
from rockcore.pipeline.ingest.inspect import Inspection
from rockcore.pipeline.ingest.run import read
from rockcore.pipeline.predict.files import predict_paths, predict_table
from rockcore.pipeline.runner import LocalRunner
from rockcore.pipeline.solve.run import Solver
from rockcore.pipeline.train.check import CheckedStudy, check_study
from rockcore.pipeline.train.request import TrainRequest
from rockcore.read.results import FileReport
from rockcore.read.sources import SourceFile, batches, gather, load, unpacked_size
from rockcore.read.tabular.conventions import Conventions
from rockcore.report.prediction_page import prediction_page
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.study.champion import Champion
from rockcore.web.reader_process import TooLarge

MAX_UNPACKED_BYTES = 200 * 2**20
_MOST_TABLES = 12


@dataclass(frozen=True)
class Preview:
    """What `inspect` finds in an upload: its files, and each table's count of rows and columns.

    `with_unclear_dates` names the files whose days and months could be either way around.
    """

    files: list[FileReport] = field(default_factory=list)
    tables: dict[str, tuple[int, list[dict[str, str]]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    with_unclear_dates: list[str] = field(default_factory=list)


def preview(path: str, table: str, sheet: str, date_orders: tuple[str, ...] = ()) -> Preview:
    """Return what would be read from an upload, into a table with these orders of day and month."""
    _files_within_limit(path)
    seen = Inspection([path], table or None, sheet or None, conventions=Conventions(date_orders))
    tables = {
        name: (len(seen.rows(name)), describe_columns(seen.rows(name)))
        for name in seen.tables()[:_MOST_TABLES]
    }
    notes = dict.fromkeys(note for file in seen.files if not file.refused for note in file.notes)
    return Preview(seen.files, tables, list(notes), seen.with_unclear_dates)


def file_hashes(path: str) -> dict[str, str]:
    """Return the SHA-256 of each of an upload's files, by the name that it would land under."""
    return {
        name: hashlib.sha256(content).hexdigest()
        for batch in batches(_files_within_limit(path))
        for name, content in load(batch)
    }


def proposal(
    store: Store, request: TrainRequest
) -> tuple[CheckedStudy | BadInput, dict[str, list[str]]]:
    """Return the terms of a study of an upload or why it has none, and its columns by table."""
    assert request.ingest
    _files_within_limit(*request.ingest.paths)
    with LocalRunner(1) as runner:
        campaigns = [read(runner, None, each) for each in list_incoming(store, request.ingest)]
    columns = _columns_by_table(Catalog(store), campaigns)
    try:
        return check_study(store, request.study, campaigns)._replace(join=None), columns
    except BadInput as refusal:
        return refusal, columns


def predictions_page(champion: Champion, path: str, confidence: float) -> bytes:
    """Return the page of a champion's predictions for an upload."""
    _files_within_limit(path)
    notes: list[str] = []
    found = predict_paths(champion, [path], confidence, None, notes)
    parts = list(found.parts)
    notes += [f"Refused: {why}" for why in found.refused]
    return prediction_page(champion, parts, found.of_logs, confidence, notes)


def predictions_csv(champion: Champion, table_file: bytes, confidence: float) -> str:
    """Return a table's rows beside a champion's predictions."""
    parts = predict_table(champion, "the request", io.BytesIO(table_file), confidence, None, [])
    return as_csv(pd.concat(parts))


def solved_csv(solver: Solver, table_file: bytes) -> str:
    """Return a table's rows beside the ranges that a solver finds."""
    return as_csv(solver.solve_file("the request", io.BytesIO(table_file), None, []).rows)


def _files_within_limit(*paths: str) -> list[SourceFile]:
    """Return an upload's files, or refuse at once what is plainly too much."""
    files = [file for campaign in gather(paths) for file in campaign.files]
    if (size := sum(map(unpacked_size, files))) > MAX_UNPACKED_BYTES:
        raise TooLarge(
            f"This is {size >> 20:,} MiB when unpacked, and the limit for a page is "
            f"{MAX_UNPACKED_BYTES >> 20} MiB."
        )
    return files


def _columns_by_table(catalog: Catalog, campaigns: list[IncomingCampaign]) -> dict[str, list[str]]:
    """Return the columns of new files' tables. Logs, and files that have landed, have no frame."""
    known, columns = catalog.plain_tables() | schema.COLUMNS, dict[str, list[str]]()
    for staged in (staged for incoming in campaigns for staged in incoming.staged):
        for file in (*staged.fresh, *staged.unchanged):
            tables = [name for name in file.rows if name in known and name != schema.REJECTED]
            columns |= {name: list(known[name]) for name in tables}
        for name, rows in (staged.records | staged.plain).items():
            columns[name] = schema.own_columns(rows.dropna(axis="columns", how="all"))
    return columns
