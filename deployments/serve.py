"""Everything that a site needs to run unattended, started together and stopped together."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from socket import socket
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from uuid import UUID

from rockcore.common.errors import BadInput, RockcoreError
from rockcore.deployments.children import Child
from rockcore.deployments.server import OwnServer, check_answers, impatient_client
from rockcore.deployments.settings import QUIET_CLIENT, TELEMETRY_OFF
from rockcore.pipeline.ingest.inbox import Inbox
from rockcore.store.objects import Store
from rockcore.web.addresses import listen, url_of

if TYPE_CHECKING:
    from fastapi import FastAPI

    from rockcore.deployments.register import ServedStore

_LOOK_EVERY_S = 2.0


@dataclass(frozen=True)
class Serving:
    """The options of `rockcore serve`."""

    store: Store
    host: str
    port: int
    service_port: int
    site: str
    nightly: str | None
    settle_s: float


def serve(asked: Serving, tell: Callable[[list[str]], None]) -> None:
    """Serve a store until Ctrl-C or SIGTERM. `tell` is given the lines that say where."""
    password, inbox = _password(), Inbox(asked.store)
    os.environ.update(TELEMETRY_OFF | QUIET_CLIENT)
    with suppress(PermissionError):  # keys that can only read still serve predictions
        asked.store.check_commits()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with ExitStack() as stack:
        listener = stack.enter_context(listen(asked.host, asked.service_port, password))
        service_url = url_of(asked.host, listener.getsockname()[1])
        server = None
        if not os.environ.get("PREFECT_API_URL"):
            server = stack.enter_context(
                OwnServer.started("serve", asked.host, asked.port, password)
            )
        # Prefect reads its settings when it is imported.
        from prefect import get_client

        from rockcore.deployments.register import ServedStore, register, what_is_paused
        from rockcore.tasks.cluster import check_cluster
        from rockcore.web.runs import Runs
        from rockcore.web.service import create_service  # slow, so done while the server starts

        site = ServedStore(
            asked.store,
            asked.site,
            asked.nightly,
            os.environ.get("ROCKCORE_SERVICE_URL", service_url),
        )
        check_cluster()
        server.wait() if server else check_answers()
        deployments = register(site, may_replace=bool(server))
        ui_url = os.environ["PREFECT_API_URL"].rstrip("/").removesuffix("/api")
        # Browsers reach rockcore's own server by whatever name they reach the pages by.
        linked = f"http://{{host}}:{urlsplit(ui_url).port}" if server else ui_url
        client = stack.enter_context(get_client(sync_client=True))
        runs = Runs(client, deployments, os.environ.get("ROCKCORE_UI_URL") or linked)
        service = create_service(asked.store, password, runs)
        stack.enter_context(_in_thread(service, bool(password), listener))
        if asked.store.is_local:
            Path(inbox.where()).mkdir(parents=True, exist_ok=True)
        tell(
            [
                f"Pages:        {service_url}/",
                f"Prefect UI:   {ui_url}",
                f"Prefect API:  {os.environ['PREFECT_API_URL']}",
                f"HTTP service: {service_url}/docs",
                f"Inbox:        {inbox.where()}/CAMPAIGN/",
                f"Deployments:  {', '.join(map(site.called, deployments))}",
                *(f"Paused:       {each}" for each in what_is_paused(client, site, deployments)),
                "Serving. Stop with Ctrl-C.",
            ]
        )
        _look_after(site, deployments, asked.settle_s, server)


def _password() -> str:
    password = os.environ.get("ROCKCORE_PASSWORD", "")
    try:
        password.encode()
    except UnicodeEncodeError:
        raise BadInput(
            "ROCKCORE_PASSWORD has bytes that are not text in this system's encoding. If it comes "
            "from a file, save that as UTF-8."
        ) from None
    return password


@contextmanager
def _in_thread(service: "FastAPI", has_password: bool, listener: socket) -> Iterator[None]:
    """Serve the pages and the API from a thread."""
    import uvicorn

    from rockcore.web.guard import SameOrigin

    app = SameOrigin(service, has_password)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)


def _look_after(
    site: "ServedStore", deployments: dict[str, UUID], settle_s: float, server: OwnServer | None
) -> None:
    """Keep a worker going, watch the inbox and recover runs, until interrupted."""
    from prefect import get_client

    from rockcore.deployments.recovery import SERVE_STOPPED, Recovery
    from rockcore.deployments.watching import InboxWatch, name_waiting_runs

    recovery = Recovery(site, deployments)
    watches: list[Callable[..., None]] = [
        recovery.look,
        InboxWatch(Inbox(site.store), deployments["inbox"], settle_s).look,
        partial(name_waiting_runs, deployments=deployments),
    ]
    worker, complaints = None, dict.fromkeys(watches, "")
    try:
        with get_client(sync_client=True) as client:
            recovery.catch_up(client)
            while True:
                began = time.monotonic()
                if server:
                    server.check_running()
                needs_worker = worker is None or worker.poll() is not None
                for watch in watches:
                    complaint = ""
                    try:
                        watch(client)
                    except Exception as error:  # an outage must not end the watch
                        why = error if isinstance(error, RockcoreError) else type(error).__name__
                        complaint = f"Waiting out an outage: {why}"
                        if complaint != complaints[watch]:
                            print(complaint, file=sys.stderr, flush=True)
                    complaints[watch] = complaint
                # After the recovery, so that a resumed run is still ahead of those that waited.
                if needs_worker:
                    worker = _worker(site.pool)
                time.sleep(_LOOK_EVERY_S + min(5 * (time.monotonic() - began), 20))
    finally:
        if worker:
            worker.stop()
        # On a shared server, other workers can then go on at once. Else the next start does this.
        with suppress(Exception), impatient_client() as client:
            recovery.look(client, SERVE_STOPPED)


def _worker(pool: str) -> Child:
    quick = {"PREFECT_WORKER_QUERY_SECONDS": "1"}
    return Child(
        "rockcore.deployments.worker_process", pool, env=quick | os.environ, stdout=sys.stderr
    )
