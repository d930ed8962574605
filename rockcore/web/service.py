"""The HTTP service: models, predictions and reports. It only reads the store."""

import io
import threading
from collections.abc import AsyncIterator
from functools import lru_cache
from importlib.metadata import version as release
from typing import Annotated, Any
from uuid import UUID

import pandas as pd
from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from fastapi_offline import FastAPIOffline
from pydantic import TypeAdapter, ValidationError

from rockcore.errors import BadInput, RockcoreError
from rockcore.pipeline.listing import list_studies
from rockcore.pipeline.predict import predict_table
from rockcore.pipeline.versions import load_version
from rockcore.read import limits
from rockcore.store.history import History
from rockcore.store.objects import Store
from rockcore.store.runs import report_key
from rockcore.study.champion import Champion
from rockcore.web.guard import Password
from rockcore.write import as_csv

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
# A report runs its own scripts, but as a stranger to this origin.
_SANDBOX = {"Content-Security-Policy": "sandbox allow-scripts allow-downloads"}


class _Champions:
    """Each request looks at the ledger, so a new champion is used at once."""

    def __init__(self, store: Store) -> None:
        self.store, self._lock = store, threading.Lock()
        self._histories: dict[str, History] = {}
        self._load = lru_cache(maxsize=16)(load_version)

    def history(self, name: str) -> History:
        with self._lock:
            if name in self._histories:
                self._histories[name].ledger.refresh()
            else:
                try:
                    self._histories[name] = History.of(self.store, name)
                except BadInput as error:
                    raise HTTPException(404, str(error)) from None
            return self._histories[name]

    def get(self, name: str, version: int | None) -> Champion:
        history = self.history(name)
        return self._load(history, history.version(version)["version"])


def create_service(store: Store, password: str = "") -> FastAPI:
    """Return the service of a store, behind `password` if there is one."""
    app = FastAPIOffline(title="rockcore", version=release("rockcore"), redoc_url=None)
    champions = _Champions(store)
    if password:
        app.add_middleware(Password, password)

    @app.exception_handler(RockcoreError)
    async def explain(_: Request, error: RockcoreError) -> Response:
        return JSONResponse({"detail": str(error)}, 422 if isinstance(error, BadInput) else 503)

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return RedirectResponse("docs")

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
        shown = champions.get(name, history.shown()["version"])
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
    ) -> Response:
        """Rows as JSON give JSON, and CSV gives CSV. `Rockcore-Version` names the version used."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise HTTPException(
                415, "Send the file as the body, as `curl --data-binary @FILE` does."
            )
        body = b"".join([chunk async for chunk in _limited(request)])
        answer = _from_json if "json" in request.headers.get("content-type", "") else _from_csv

        def work() -> Response:
            response = answer(champion := champions.get(name, version), body, confidence)
            response.headers["Rockcore-Version"] = str(champion.version)
            return response

        return await run_in_threadpool(work)

    @app.get("/models/{name}/reports/{version}", response_class=HTMLResponse)
    def report(name: str, version: int) -> Response:
        history, key = champions.history(name), report_key(name, version)
        if 0 < version <= len(history.versions) and not store.exists(key):
            from rockcore.pipeline.report import draw_report

            return HTMLResponse(draw_report(history, version), headers=_SANDBOX)
        return HTMLResponse(_stored(store, key), headers=_SANDBOX)

    @app.get("/predicted/{run}.csv", response_class=Response)
    def predicted(run: UUID) -> Response:
        """What a run of the `predict` deployment gave."""
        return Response(_stored(store, f"predicted/{run}.csv"), media_type="text/csv")

    return app


async def _limited(request: Request) -> AsyncIterator[bytes]:
    size, declared = 0, int(request.headers.get("content-length", 0))
    async for chunk in request.stream():
        if max(declared, size := size + len(chunk)) > MAX_REQUEST_BYTES:
            raise HTTPException(
                413, f"A request is {MAX_REQUEST_BYTES >> 20} MiB at most. Send it in parts."
            )
        yield chunk


def _stored(store: Store, key: str) -> bytes:
    try:
        return store.get(key)
    except FileNotFoundError:
        raise HTTPException(404, "There is no such file.") from None


def _from_csv(champion: Champion, body: bytes, confidence: float) -> Response:
    parts = predict_table(champion, "the request", io.BytesIO(body), confidence, None, [])
    return Response(as_csv(pd.concat(parts)), media_type="text/csv")


def _from_json(champion: Champion, body: bytes, confidence: float) -> Response:
    try:
        given: Any = _ROWS.validate_json(body)
    except ValidationError:
        raise BadInput(
            "Send a list of objects, each with a number, text or null for every input."
        ) from None
    rows = (
        given
        if isinstance(given, list)
        else given["rows"]
        if isinstance(given.get("rows"), list)
        else [given]
    )
    if not rows:
        raise BadInput("The request has no rows.")
    limits.check_shape("The request", len(rows), len(set().union(*rows)), _MAX_JSON_CELLS)
    assessed = champion.assess(pd.DataFrame(rows), confidence)
    answers = [
        dict(zip(assessed, row, strict=True))
        for row in zip(*(each.tolist() for _, each in assessed.items()), strict=True)
    ]
    return JSONResponse(
        {
            "study": champion.study,
            "version": champion.version,
            "simulated": champion.is_simulated,
            "predictions": answers,
        }
    )
