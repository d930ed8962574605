"""A study's page: its verdict and history, predictions, and the choice of champion."""

from contextlib import suppress
from functools import lru_cache
from tempfile import TemporaryDirectory
from typing import Annotated, Any, BinaryIO, Literal

from fastapi import APIRouter, Form, Request, Response
from fastapi.concurrency import run_in_threadpool

from rockcore.analysis.design.effects import effect_warnings
from rockcore.common.errors import BadInput
from rockcore.flows.wording import for_form
from rockcore.pipeline.predict.versions import as_trained
from rockcore.pipeline.track.monitor import live_figures, record_for_pages
from rockcore.report.first_screen import first_screen
from rockcore.report.rounds import asked_facts
from rockcore.report.version_status import VersionStatus, warning_on
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.study.questions import Questions
from rockcore.web import uploads, what_if
from rockcore.web.champions import Champions
from rockcore.web.reader_process import TooLarge, in_reader_process
from rockcore.web.site_pages import Text, ThisSite, checked_reason
from rockcore.web.templating import page, sandboxed
from rockcore.web.track_chart import track_chart
from rockcore.web.upload_reading import predictions_page

_CONFIDENCE = 0.9
_MOST_ROWS_OF_HISTORY = 50
router = APIRouter(prefix="/studies/{name}", include_in_schema=False)


@lru_cache(maxsize=16)
def _unchanging(champions: Champions, name: str, version: int) -> dict[str, Any]:
    """Return what the page shows of a version, whatever lands or is decided after it."""
    history = champions.history(name)
    made = history.version(version)
    run = history.run_of(made)
    model = as_trained(history, made, run)
    return first_screen(run.summary, made, run.table("predictions"), run.table("importance")) | {
        "version": version,
        "target": model.target,
        "is_number": not model.classes,
        "reads_logs": bool(model.table_for_logs),
        "fields": what_if.fields(model),
        "campaigns": run.summary.campaigns,
    }


@lru_cache(maxsize=256)
def _effect_warning(champions: Champions, name: str, version: int, varied: str) -> str:
    """Return why a what-if curve must not be read as cause and effect, if it must not."""
    history = champions.history(name)
    return effect_warnings(history.run_of(history.version(version)), varied).get(varied, "")


@router.get("")
def study(
    site: ThisSite,
    name: str,
    request: Request,
    version: int | None = None,
    vary: str = "",
    limit: str = "",
    quantiles: str = "",
    by: Literal["", "campaign", "week", "month"] = "",
) -> Response:
    """Show a study's verdict, track record and history, and the prediction for any typed values."""
    history = site.champions.history(name)
    version, query = history.shown(version).number, request.query_params
    shown = _unchanging(site.champions, name, version)
    typed = what_if.typed_values(query)
    answer: dict[str, Any] = {}
    if typed:
        model = site.champions.get(name, version)
        try:
            row = what_if.typed_row(model, typed)
            asked = model.asked(Questions.typed(limit, quantiles))
            answer["prediction"] = assessed = asked.assess(row, _CONFIDENCE).iloc[0].to_dict()
            answer["answers"] = asked_facts(assessed, model.target, asked.questions)
            with suppress(StopIteration):
                varied = next(
                    field for field in shown["fields"] if field.name == vary and field.span
                )
                answer["curve"] = what_if.what_if(model, row, varied)
                answer["effect_warning"] = _effect_warning(site.champions, name, version, vary)
        except BadInput as error:
            answer["error"] = str(error)
    record = record_for_pages(history, catalog := Catalog(site.store))
    live = live_figures(history, version, record)
    return page(
        "study",
        422 if "error" in answer else 200,
        **shown,
        **answer,
        standing=VersionStatus.of(history, version, catalog, shown["campaigns"], live),
        chart=track_chart(record.lines, history.shown(), by),
        warning=warning_on(history, version),
        history=history,
        decisions=history.decisions[::-1][:_MOST_ROWS_OF_HISTORY],
        typed=typed,
        vary=vary,
        asked={"limit": limit, "quantiles": quantiles},
        limits=uploads.LIMITS,
        most_bytes=uploads.MAX_UPLOAD_BYTES,
    )


@router.post("/predict")
async def predict(
    site: ThisSite, name: str, request: Request, version: int | None = None
) -> Response:
    def work(files: dict[str, BinaryIO], limit: str, quantiles: str) -> Response:
        questions = Questions.typed(limit, quantiles, by_round=True)
        model = site.champions.get(name, version).asked(questions)
        with TemporaryDirectory(prefix="rockcore-") as folder:
            scratch = Store(folder)
            key = uploads.path_of(scratch, uploads.keep(scratch, files))
            path = scratch.where(key)
            try:
                shown = in_reader_process(predictions_page, model, path, _CONFIDENCE)
            except TooLarge as error:
                raise BadInput(f"{error} Send it in parts, or use `rockcore predict`.") from None
            except BadInput as error:
                raise BadInput(for_form(error, folder=scratch.url, path=key)) from None
        return sandboxed(shown)

    async with uploads.uploaded_form(request) as form:
        asked = (str(form.get(field, "")) for field in ("limit", "quantiles"))
        return await run_in_threadpool(work, uploads.named_files(form), *asked)


@router.post("/promote")
def promote(
    site: ThisSite, name: str, version: Annotated[int, Form()], reason: Text = "", by: Text = ""
) -> Response:
    """Make a version the champion."""
    site.champions.history(name).version(version)
    return site.start("promote", name=name, version=version, reason=checked_reason(reason), by=by)


@router.post("/rollback")
def rollback(
    site: ThisSite,
    name: str,
    reason: Text = "",
    from_version: Annotated[int, Form()] = 0,
    by: Text = "",
) -> Response:
    """Undo the champion that the page showed, if it still is the champion."""
    site.champions.history(name)
    reason = checked_reason(reason)
    return site.start("rollback", name=name, reason=reason, from_version=from_version, by=by)


@router.post("/retrain")
def retrain(site: ThisSite, name: str) -> Response:
    """Run a study again."""
    site.champions.history(name)
    return site.start("retrain", name=name)
