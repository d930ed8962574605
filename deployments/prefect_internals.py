"""Every use of Prefect's private or undocumented parts. Check each when Prefect is upgraded.

Prefect reads its settings when it is imported, so each function imports what it needs.
"""

import asyncio
import runpy
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prefect.client.schemas import FlowRun
    from starlette.types import ASGIApp

# The UI's login calls `btoa`, which takes only Latin-1. With this, other text goes as UTF-8.
_LOGIN_IN_ANY_SCRIPT = """<script>{
  const ofLatin1 = btoa.bind(window);
  window.btoa = text => ofLatin1(
    /[^\\x00-\\xff]/.test(text) ? String.fromCharCode(...new TextEncoder().encode(text)) : text);
}</script>"""


def run_engine() -> None:
    """Execute the flow run that the worker has named in the environment."""
    runpy.run_module("prefect.engine", run_name="__main__")


def import_engines() -> None:
    """Import what Prefect would as a flow begins, so that it overlaps a server's start."""
    import fastapi  # noqa: F401
    import prefect.flow_engine
    import prefect.task_engine  # noqa: F401


def drain() -> None:
    """Wait for events and logs, which are sent in the background, to reach the server."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    for service in (EventsWorker, APILogWorker):
        service.drain_all(timeout=10)


def worker_of(run: "FlowRun") -> str | None:
    """Return the name of the worker that took a run, or None if it has not said yet."""
    # A worker labels a run between Pending and Submitting. A retry has its old label until then.
    if run.state_name == "Pending" or not (name := run.labels.get("prefect.worker.name")):
        return None
    return str(name)


def server_app(with_ui: bool) -> "ASGIApp":
    """Return Prefect's server as an ASGI application."""
    from prefect.server.api import server

    return server.create_app(ephemeral=not with_ui)


def compare_passwords_with(is_same: Callable[[str, str], bool]) -> None:
    """Replace the server's `hmac.compare_digest`, which raises on any text that is not ASCII."""
    from prefect.server.api import server
    from prefect.server.utilities import subscriptions

    for module in (server, subscriptions):
        vars(module)["hmac"] = SimpleNamespace(compare_digest=is_same)


def let_ui_send_any_password(static_folder: Path) -> None:
    """Mend the login in the copy of the UI that `server_app` has made in `static_folder`."""
    index = static_folder / "v2" / "index.html"
    if _LOGIN_IN_ANY_SCRIPT not in (page := index.read_text("utf-8")):
        index.write_text(page.replace("</head>", f"{_LOGIN_IN_ANY_SCRIPT}</head>"), "utf-8")


def migrate_database() -> None:
    """Create the server's database, or bring it up to this release of Prefect."""
    from prefect.server.database import provide_database_interface

    asyncio.run(provide_database_interface().create_db())


def forget_old_runs() -> None:
    """Delete the runs that are past their retention, as a server with its services does hourly."""
    from prefect.server.database import provide_database_interface
    from prefect.server.services import db_vacuum

    async def vacuum() -> None:
        database = provide_database_interface()
        await db_vacuum.vacuum_old_flow_runs(db=database)
        await db_vacuum.vacuum_stale_artifact_collections(db=database)

    asyncio.run(vacuum())


def queue_sqlite_writers() -> None:
    """Make the server's SQLite transactions take the write lock first, in order of arrival.

    Most of Prefect's transactions are deferred: they read, and ask for the lock at their first
    write. If anyone else has written since the read, SQLite fails at once, whatever its busy
    timeout, and the server answers 503. An immediate transaction waits for the lock instead.
    """
    from prefect.server.database import provide_database_interface
    from prefect.server.database.configurations import SQLITE_BEGIN_MODE, AioSqliteConfiguration
    from prefect.server.database.dependencies import set_database_config

    # SQLite's own waiters poll, each holding one of a few connections, so they could starve.
    turn = asyncio.Lock()

    class QueuedWriters(AioSqliteConfiguration):
        @asynccontextmanager
        async def begin_transaction(
            self, session: Any, with_for_update: bool = False
        ) -> AsyncIterator[Any]:
            async with asyncio.timeout(self.timeout):
                await turn.acquire()
            try:
                async with super().begin_transaction(session, with_for_update=True) as transaction:
                    # Prefect keeps the mode in a context variable. A session that is opened within
                    # this one only to read would inherit it, and wait for the lock that we hold.
                    await session.connection()  # sends the BEGIN
                    SQLITE_BEGIN_MODE.set(None)
                    yield transaction
            finally:
                turn.release()

    default = provide_database_interface().database_config
    if isinstance(default, AioSqliteConfiguration):
        set_database_config(QueuedWriters(default.connection_url))
