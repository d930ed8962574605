"""The HTTP service: the pages, and an API for models, predictions and reports."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version as release
from typing import TYPE_CHECKING, Annotated, Any
from uuid import UUID

import pandas as pd
from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic import TypeAdapter, ValidationError
from starlette.exceptions import HTTPException as StarletteHTTPException

from rockcore.common.errors import BadInput, Damaged, RockcoreError
from rockcore.common.formatting import listed
from rockcore.flows.wording import for_form
from rockcore.pipeline.solve.answers import ENDS
from rockcore.pipeline.solve.run import Solver
from rockcore.pipeline.views.listing import list_studies
from rockcore.pipeline.views.report import current_report
from rockcore.read import limits
from rockcore.read.tabular.detect import PACKED_MARKS
from rockcore.report.page import resource
from rockcore.store.objects import Store
from rockcore.study.champion import Champion
from rockcore.study.questions import Questions
from rockcore.web import site_pages, solve_page, study_pages, upload_pages
from rockcore.web.champions import Champions
from rockcore.web.guard import Password
from rockcore.web.reader_process import in_reader_process
from rockcore.web.templating import page, sandboxed
from rockcore.web.upload_reading import predictions_csv, solved_csv
from rockcore.web.uploads import limited

if TYPE_CHECKING:
    from rockcore.web.runs import Runs

MAX_REQUEST_BYTES = 32 * 2**20
_MAX_JSON_CELLS = 20_000_000
Row = dict[str, float | str | None]
_ROWS: TypeAdapter[list[Row] | dict[str, list[Row]] | Row] = TypeAdapter(
    list[Row] | dict[str, list[Row]] | Row
)
_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {"type": "array", "items": {"type": "object"}},
            "example": [{"porosity_pct": 4.2, "rock_type": "granite"}],
        },
        "text/csv": {"schema": {"type": "string"}},
    },
}
_API_ROUTES = ("/models", "/predicted", "/solve")
_TITLES = {404: "Not found", 413: "Too large", 503: "Not available"}


def create_service(store: Store, password: str = "", runs: "Runs | None" = None) -> FastAPI:
    """Return the service of a store.

    A `password` guards all but `/health`. Without `runs`, the pages show and can change nothing.
    """
    app = FastAPIOffline(title="rockcore", version=release("rockcore"), redoc_url=None)
    champions = Champions(store)
    app.state.site = site_pages.Site(store, champions, runs)
    for pages in (site_pages, solve_page, study_pages, upload_pages):
        app.include_router(pages.router)
    for error in (RockcoreError, OSError, StarletteHTTPException, RequestValidationError):
        app.add_exception_handler(error, _explain)
    if password:
        app.add_middleware(Password, password)

    @app.get("/static/page.css", include_in_schema=False)
    def report_style() -> Response:
        return Response(resource("page.css"), media_type="text/css")

    app.mount("/static", StaticFiles(packages=[("rockcore.web", "static")]))

    @app.get("/health")
    async def health() -> bool:
        return True

    @app.get("/models")
    def models() -> list[dict[str, Any]]:
        """Each study, with its champion's number and scores."""
        return list_studies(store)

    @app.get("/models/{name}")
    def model(name: str) -> dict[str, Any]:
        """A study's versions and decisions, and the inputs of its champion."""
        history = champions.history(name)
        shown = champions.get(name, history.shown().number)
        return history.describe() | {
            "inputs": shown.inputs,
            "optional_inputs": shown.optional_inputs,
        }

    @app.post("/models/{name}/predict", openapi_extra={"requestBody": _BODY})
    async def predict(
        name: str,
        request: Request,
        version: int | None = None,
        confidence: Annotated[float, Query(gt=0, lt=1)] = 0.9,
        limit: Annotated[
            float | None, Query(description="Adds `p_above`, the chance of more than this.")
        ] = None,
        quantile: Annotated[
            list[float] | None, Query(description="Adds the quantile at each level, such as 0.95.")
        ] = None,
    ) -> Response:
        """Rows as JSON give JSON, and CSV gives CSV. `Rockcore-Version` names the version used."""
        body, is_json = await _body(request)

        def work() -> Response:
            champion = champions.get(name, version).asked(Questions.of(limit, quantile))
            if is_json:
                response = _predictions_json(champion, body, confidence)
            else:
                response = _csv(partial(predictions_csv, champion, confidence=confidence), body)
            response.headers["Rockcore-Version"] = str(champion.version)
            if champion.warning:
                response.headers["Rockcore-Warning"] = "This version is not the champion."
            return response

        return await run_in_threadpool(work)

    @app.post("/solve", openapi_extra={"requestBody": _BODY})
    async def solve(
        request: Request,
        vary: Annotated[str, Query(description="The control, such as the charge per delay.")],
        limit: Annotated[list[str], Query(description="On a study, such as `ppv<5`. May repeat.")],
        confidence: float = 0.95,
    ) -> Response:
        """The range of a control that meets every limit. JSON gives JSON, and CSV gives CSV."""
        body, is_json = await _body(request)

        def work() -> Response:
            solver = Solver.of(champions.history, vary, limit, confidence)
            return (
                _solved_json(solver, body) if is_json else _csv(partial(solved_csv, solver), body)
            )

        return await run_in_threadpool(work)

    @app.get("/models/{name}/reports/{version}", response_class=HTMLResponse)
    def report(name: str, version: int) -> Response:
        """A version's report, which says where that version stands today."""
        history = champions.history(name)
        if not 0 < version <= len(history.versions):
            raise HTTPException(404, f"Study {name!r} has no version {version}.")
        return sandboxed(current_report(history, version))

    @app.get("/predicted/{run}.csv", response_class=Response)
    def predicted(run: UUID) -> Response:
        """What a run of the `predict` deployment gave."""
        return Response(_stored(store, f"predicted/{run}.csv"), media_type="text/csv")

    return app


async def _explain(request: Request, error: Exception) -> Response:
    """Answer with an error: as JSON in the API, and else as a page."""
    detail: Any = str(error)
    status = 422 if isinstance(error, BadInput | RequestValidationError) else 503
    if isinstance(error, StarletteHTTPException):
        detail, status = error.detail, error.status_code
    elif not isinstance(error, RockcoreError | RequestValidationError):
        detail = f"The store cannot be used: {getattr(error, 'strerror', None) or 'it failed'}."
    is_api = request.url.path.startswith(_API_ROUTES)
    if isinstance(error, RequestValidationError):
        fields = listed(str(fault["loc"][-1]) for fault in error.errors())
        detail = jsonable_encoder(error.errors()) if is_api else f"Fill in or correct: {fields}."
    if is_api:
        return JSONResponse({"detail": detail}, status)
    told = error if isinstance(error, RockcoreError) else detail
    message = for_form(told, folder=request.app.state.site.store.url)
    title = "The store is damaged" if isinstance(error, Damaged) else _TITLES.get(status)
    return page("error", status, title=title or "That cannot be done", message=message)


def _stored(store: Store, key: str) -> bytes:
    try:
        return store.get(key)
    except FileNotFoundError:
        raise HTTPException(404, "There is no such file.") from None


async def _body(request: Request) -> tuple[bytes, bool]:
    """Return the rows that a request sends, and whether they are JSON."""
    kind = request.headers.get("content-type", "")
    if kind.startswith("multipart/"):
        raise HTTPException(415, "Send the file as the body, as `curl --data-binary @FILE` does.")
    refusal = f"A request is {MAX_REQUEST_BYTES >> 20} MiB at most. Send it in parts."
    return await limited(request, MAX_REQUEST_BYTES, refusal).body(), "json" in kind


def _csv(answer: Callable[[bytes], str], body: bytes) -> Response:
    # Text is no larger than it looks, and a script's call should not wait behind a preview.
    csv = in_reader_process(answer, body) if body.startswith(PACKED_MARKS) else answer(body)
    return Response(csv, media_type="text/csv")


def _json_rows(body: bytes) -> pd.DataFrame:
    try:
        rows: Any = _ROWS.validate_json(body)
    except ValidationError:
        raise BadInput(
            "Send a list of objects, each with a number, text or null for every input."
        ) from None
    if isinstance(rows, dict):
        rows = rows["rows"] if isinstance(rows.get("rows"), list) else [rows]
    if not rows:
        raise BadInput("The request has no rows.")
    limits.check_shape("The request", len(rows), len(set().union(*rows)), _MAX_JSON_CELLS)
    return pd.DataFrame(rows)


def _as_objects(rows: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        dict(zip(rows, row, strict=True))
        for row in zip(*(column.tolist() for _, column in rows.items()), strict=True)
    ]


def _solved_json(solver: Solver, body: bytes) -> Response:
    rows, control, _ = solver.solve_frame(_json_rows(body))
    answers = rows[[*ENDS, "in_domain", "note"]]
    return JSONResponse(
        {
            "vary": control.name,
            "unit": control.unit,
            "versions": {champion.study: champion.version for champion in solver.champions},
            "simulated": any(champion.is_simulated for champion in solver.champions),
            "answers": _as_objects(answers.astype(object).where(answers.notna(), None)),
        }
    )


def _predictions_json(champion: Champion, body: bytes, confidence: float) -> Response:
    answers = _as_objects(champion.assess(_json_rows(body), confidence))
    return JSONResponse(
        {
            "study": champion.study,
            "version": champion.version,
            "simulated": champion.is_simulated,
            **({"warning": champion.warning} if champion.warning else {}),
            "predictions": answers,
        }
    )
