"""Sending files: their preview, and from there a landing or a new study."""

from collections import defaultdict
from functools import lru_cache
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.names import as_name
from rockcore.flows.train import request_of_form
from rockcore.flows.wording import for_form
from rockcore.pipeline.ingest.destination import Undecided, fitting_table
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.study.history import study_names
from rockcore.study.options import OPTIONS
from rockcore.tables.conventions import date_orders
from rockcore.web import upload_reading, uploads
from rockcore.web.reader_process import TooLarge, in_reader_process
from rockcore.web.site_pages import Text, ThisSite
from rockcore.web.templating import go_to, page
from rockcore.web.upload_campaigns import Hashes, UploadCampaigns, revisable, usual_name
from rockcore.web.upload_reading import Preview

router = APIRouter(include_in_schema=False)
_CAMPAIGNS_OF_STORE: dict[str, UploadCampaigns] = defaultdict(UploadCampaigns)
_TABLES_OF_LOGS = {
    "rounds": "a row for each round",
    "sdf": "a row for each hole",
    "df": "a row for each sample",
    "cores": "a row for each core",
}


@lru_cache(maxsize=8)  # an upload's path changes with its content
def _preview(path: str, table: str, sheet: str, orders: tuple[str, ...] = ()) -> Preview:
    return in_reader_process(upload_reading.preview, path, table, sheet, orders)


def _preview_by_table(catalog: Catalog, path: str, table: str, sheet: str) -> Preview:
    """Return an upload's preview, with any unclear dates read as their table's are."""
    found = _preview(path, table, sheet)
    joined = {
        file.table or _table_that_fits(catalog, found)
        for file in found.files
        if file.name in found.with_unclear_dates
    }
    orders = date_orders(catalog, catalog.table_named(joined.pop())) if len(joined) == 1 else ()
    return _preview(path, table, sheet, orders) if orders else found


@lru_cache(maxsize=8)
def _hashes(path: str) -> Hashes:
    try:
        return in_reader_process(upload_reading.file_hashes, path)
    except BadInput:  # the page, or the run, says why
        return None


def _campaign(catalog: Catalog, path: str, upload: str, typed: str = "", take: bool = False) -> str:
    """Return a campaign that is free for an upload, and `take` it if the upload is to land now."""
    campaigns, hashes = _CAMPAIGNS_OF_STORE[catalog.store.url], _hashes(catalog.store.where(path))
    choose_name = campaigns.take_name if take else campaigns.free_name
    return choose_name(catalog, typed.strip() or usual_name(path, upload), upload, hashes)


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


async def _chosen_options(request: Request) -> dict[str, str]:
    """Return the text of each option in the proposal's form. `ignore` is also ticked off."""
    sent = await request.form() if request.method == "POST" else request.query_params
    return {
        name: ",".join(filter(None, (str(text).strip() for text in sent.getlist(name))))
        for name in OPTIONS
    }


ChosenOptions = Annotated[dict[str, str], Depends(_chosen_options)]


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
    catalog, found, error, is_too_large = Catalog(site.store), Preview(), "", False
    try:
        found = _preview_by_table(catalog, site.store.where(path), table, sheet)
    except BadInput as refusal:
        error = for_form(refusal, ("table", "sheet"), site.store.url, path)
        is_too_large = isinstance(refusal, TooLarge)
    return page(
        "preview",
        upload=upload,
        preview=found,
        error=error,
        is_too_large=is_too_large,
        table=table,
        sheet=sheet,
        campaign=_campaign(catalog, path, upload),
        destination=table or _table_that_fits(catalog, found),
        revisable=revisable(catalog, usual_name(path, upload), _hashes(site.store.where(path))),
        known_tables=[*schema.RECORDS, *catalog.plain_tables()],
    )


@router.post("/uploads/{upload}/land")
def land(
    site: ThisSite,
    upload: str,
    campaign: Text = "",
    revises: Text = "",
    table: Text = "",
    sheet: Text = "",
) -> Response:
    """Ingest an upload: into the campaign whose files it `revises`, or else beside all others."""
    path = uploads.path_of(site.store, upload)
    campaign = revises or _campaign(Catalog(site.store), path, upload, campaign, take=True)
    return site.start("ingest", path=path, campaign=campaign, table=table, sheet=sheet)


@router.get("/uploads/{upload}/study")
def proposal(site: ThisSite, upload: str, chosen: ChosenOptions) -> Response:
    """Show the terms that a study of an upload would have, and the options that change them."""
    store, path = site.store, uploads.path_of(site.store, upload)
    chosen["name"] = chosen["name"] or _free_name(store, chosen["target"])
    chosen["campaign"] = _campaign(Catalog(store), path, upload, chosen["campaign"])
    try:
        request = request_of_form(store, path, chosen)
        checked, by_table = in_reader_process(upload_reading.proposal, store, request)
    except BadInput as refusal:
        checked, by_table = refusal, {}
    answer: dict[str, Any] = (
        {"error": for_form(checked, OPTIONS, store.url, path)}
        if isinstance(checked, BadInput)
        else checked._asdict()
    )
    columns = [name for names in by_table.values() for name in names if name != chosen["target"]]
    return page(
        "proposal",
        422 if "error" in answer else 200,
        **answer,
        is_too_large=isinstance(checked, TooLarge),
        upload=upload,
        options=OPTIONS,
        chosen=chosen,
        tables=_TABLES_OF_LOGS if "samples" in by_table else {},
        columns={name: name for name in [*columns, "none"] if columns},
    )


@router.post("/uploads/{upload}/train")
def train(site: ThisSite, upload: str, chosen: ChosenOptions) -> Response:
    """Start a study from an upload, with only the options that were set."""
    path = uploads.path_of(site.store, upload)
    study = request_of_form(site.store, path, chosen).study  # a bad option starts no run
    chosen["name"] = study.name
    chosen["campaign"] = _campaign(Catalog(site.store), path, upload, chosen["campaign"], take=True)
    given = {
        name: getattr(study, name) if OPTIONS[name].is_number else value
        for name, value in chosen.items()
        if value
    }
    return site.start("train", path=path, **given)
