"""Sending files: their preview, and from there a landing or a new study."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from rockcore import schema
from rockcore.errors import BadInput
from rockcore.flows.wording import for_form
from rockcore.frames import describe_columns
from rockcore.names import as_name, checked_name
from rockcore.pipeline.check import try_study
from rockcore.pipeline.ingest.arrivals import Arrival, list_arrivals
from rockcore.pipeline.ingest.destination import Undecided, fitting_table
from rockcore.pipeline.ingest.run import read
from rockcore.pipeline.inspect import Inspection
from rockcore.pipeline.request import TrainRequest
from rockcore.pipeline.runner import LocalRunner
from rockcore.read.results import FileReport
from rockcore.store.catalog import Catalog
from rockcore.store.history import study_names
from rockcore.store.objects import Store
from rockcore.web import uploads
from rockcore.web.site_pages import Text, ThisSite
from rockcore.web.templating import go_to, page

_MOST_TABLES = 12
router = APIRouter(include_in_schema=False)


@dataclass(frozen=True)
class Preview:
    """What `inspect` finds in an upload: its files, and each table's count of rows and columns."""

    files: list[FileReport]
    tables: dict[str, tuple[int, list[dict[str, str]]]]
    notes: list[str]


@lru_cache(maxsize=8)  # an upload's path changes with its content
def _preview(path: str, table: str, sheet: str) -> Preview:
    seen = Inspection([path], table or None, sheet or None)
    tables = {
        name: (len(seen.rows(name)), describe_columns(seen.rows(name)))
        for name in seen.tables()[:_MOST_TABLES]
    }
    notes = dict.fromkeys(note for file in seen.files if not file.refused for note in file.notes)
    return Preview(seen.files, tables, list(notes))


def _campaign_for(path: str, upload: str) -> str:
    """Return the name of an upload's one file or folder, or else today's date."""
    if (place := PurePosixPath(path)).name == upload:
        return f"upload-{datetime.now(UTC):%Y-%m-%d}"
    return place.stem if place.suffix[1:].isalpha() else place.name


def _table_that_fits(catalog: Catalog, found: Preview) -> str:
    """Return the one table whose columns all of an upload's plain files have, if there is one.

    Left to itself a plain file makes a table of its own name, which no study would learn from.
    """
    if any(file.table for file in found.files):
        return ""
    try:
        fitting = {
            fitting_table(catalog, name, [column["column"] for column in columns])
            for name, (_, columns) in found.tables.items()
        }
    except Undecided:
        return ""
    return fitting.pop() if len(fitting) == 1 else ""


def _free_name(store: Store, target: str) -> str:
    """Return a name for a study of a target, numbered if another study has it."""
    taken, stem = study_names(store), as_name(target)
    names = (stem, *(f"{stem[:50]}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)


def _columns_by_table(catalog: Catalog, arrivals: list[Arrival]) -> dict[str, list[str]]:
    """Return the columns of arrivals' tables. Logs, and files that have landed, have no frame."""
    known, columns = catalog.plain_tables() | schema.COLUMNS, dict[str, list[str]]()
    for staged in (staged for arrival in arrivals for staged in arrival.staged):
        for file in (*staged.fresh, *staged.unchanged):
            tables = [name for name in file.rows if name in known and name != schema.REJECTED]
            columns |= {name: list(known[name]) for name in tables}
        for name, rows in (staged.records | staged.plain).items():
            columns[name] = schema.own_columns(rows.dropna(axis="columns", how="all"))
    return columns


def _in_words(error: BadInput, store: Store) -> str:
    return for_form(error, ("table", "sheet", "group", "classes", "ignore"), store.url)


@router.get("/upload")
def choose() -> Response:
    """Show the form that takes files."""
    return page("upload", limits=uploads.LIMITS, most_bytes=uploads.MAX_UPLOAD_BYTES)


@router.post("/upload")
async def receive(site: ThisSite, request: Request) -> Response:
    """Keep an upload, and go to its preview."""
    async with uploads.uploaded_form(request) as form:
        upload = await run_in_threadpool(uploads.keep, site.store, uploads.named_files(form))
    await run_in_threadpool(uploads.delete_old, site.store)
    return go_to(f"/uploads/{upload}")


@router.get("/uploads/{upload}")
def preview(site: ThisSite, upload: str, table: str = "", sheet: str = "") -> Response:
    """Show what would be read from an upload, and where it would go."""
    path, table, sheet = uploads.path_of(site.store, upload), table.strip(), sheet.strip()
    found, error = Preview([], {}, []), ""
    try:
        found = _preview(site.store.where(path), table, sheet)
    except BadInput as refusal:
        error = _in_words(refusal, site.store)
    catalog, campaign = Catalog(site.store), _campaign_for(path, upload)
    return page(
        "preview",
        upload=upload,
        preview=found,
        error=error,
        table=table,
        sheet=sheet,
        campaign=campaign,
        destination=table or _table_that_fits(catalog, found),
        is_known=campaign in catalog.campaigns,
        known_tables=[*schema.RECORDS, *catalog.plain_tables()],
    )


@router.post("/uploads/{upload}/land")
def land(
    site: ThisSite, upload: str, campaign: Text = "", table: Text = "", sheet: Text = ""
) -> Response:
    """Ingest an upload."""
    path = uploads.path_of(site.store, upload)
    campaign = campaign.strip() or _campaign_for(path, upload)
    return site.start("ingest", path=path, campaign=campaign, table=table, sheet=sheet)


@router.get("/uploads/{upload}/study")
def proposal(
    site: ThisSite,
    upload: str,
    target: Annotated[str, Query(min_length=1)],
    table: str = "",
    sheet: str = "",
    group: str = "",
    classes: str = "",
) -> Response:
    """Show the inputs and group that a study of an upload would have."""
    path = uploads.path_of(site.store, upload)
    name, campaign = _free_name(site.store, target), _campaign_for(path, upload)
    answer: dict[str, Any] = {}
    arrivals: list[Arrival] = []
    try:
        options = {"target": target, "name": name, "table": table, "sheet": sheet, "group": group}
        options["classes"] = classes
        request = TrainRequest.of(site.store.where(path), campaign=campaign, **options)
        assert request.delivery
        with LocalRunner(1) as runner:
            listed = list_arrivals(site.store, request.delivery)
            arrivals = [read(runner, None, arrival) for arrival in listed]
        answer = try_study(site.store, request.study, arrivals)._asdict()
    except BadInput as refusal:
        answer["error"] = _in_words(refusal, site.store)
    columns = _columns_by_table(Catalog(site.store), arrivals)
    return page(
        "proposal",
        422 if "error" in answer else 200,
        **answer,
        upload=upload,
        target=target,
        table=table,
        sheet=sheet,
        group=group,
        classes=classes,
        name=name,
        campaign=campaign,
        has_logs="samples" in columns,
        columns=dict.fromkeys(column for names in columns.values() for column in names),
    )


@router.post("/uploads/{upload}/train")
def train(
    site: ThisSite,
    upload: str,
    target: Text,
    name: Text = "",
    campaign: Text = "",
    table: Text = "",
    sheet: Text = "",
    group: Text = "",
    classes: Text = "",
    ignore: Annotated[list[str] | None, Form()] = None,
    effort: Annotated[Literal["quick", "standard", "thorough"], Form()] = "standard",
) -> Response:
    """Start a study from an upload."""
    path = uploads.path_of(site.store, upload)
    return site.start(
        "train",
        target=target,
        name=checked_name(name.strip() or as_name(target), "study"),
        path=path,
        campaign=campaign.strip() or _campaign_for(path, upload),
        table=table,
        sheet=sheet,
        group=group,
        classes=classes,
        ignore=",".join(ignore or []),
        effort=effort,
    )
