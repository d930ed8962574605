"""The process of rockcore's own Prefect server. It prints its port, or why it cannot start."""

import gc
import os
import sys
import time
from importlib.metadata import version

from filelock import FileLock

from rockcore.common.errors import BadInput
from rockcore.deployments import prefect_internals
from rockcore.deployments.children import when_told_to_stop
from rockcore.deployments.settings import history_days, prefect_home
from rockcore.web.addresses import listen

_DAY_S = 24 * 3600
_RETENTION = "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD"
_SETTINGS = {
    "PREFECT_UI_API_URL": "/api",
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    # Task states are written in batches, not one by one.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "2",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "200",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "2",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
}
# Automations and the feed of events come with `serve`, and their services are slow to start.
_NEVER_SERVED = {
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
}
# Blocks hold the channels that automations notify on, so a server with a UI needs their types.
_WITH_UI = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "true",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "true",
}


def main(kind: str, host: str, port: str) -> None:
    """Serve until told to stop. `kind` is "serve", with the UI, or "embedded", for one command."""
    server = None
    when_told_to_stop(lambda: setattr(server, "should_exit", True) if server else os._exit(0))
    auth = os.environ.get("PREFECT_API_AUTH_STRING", "")
    try:
        retention = {_RETENTION: f"P{history_days()}D"}
        listener = listen(host, int(port), auth)
    except BadInput as error:
        print(error)
        return
    print(listener.getsockname()[1], flush=True)
    os.environ.update(_SETTINGS | retention | (_WITH_UI if kind == "serve" else {}))
    if not (prefect_home() / "serve.log").exists():
        os.environ.update(_NEVER_SERVED)
    ui_folder = prefect_home() / "ui"
    os.environ["PREFECT_UI_STATIC_DIRECTORY"] = str(ui_folder)
    if auth:
        os.environ["PREFECT_SERVER_API_AUTH_STRING"] = auth
    if database := os.environ.get("ROCKCORE_DATABASE_URL"):
        os.environ["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = database

    gc.disable()  # start-up makes no garbage, so looking for it is wasted
    import uvicorn

    from rockcore.web.guard import SameOrigin, Utf8Login, is_same_password

    _migrate(is_shared=bool(database))
    if kind != "serve":  # whose services do this
        _forget_old_runs()
    prefect_internals.queue_sqlite_writers()
    prefect_internals.compare_passwords_with(is_same_password)
    app = SameOrigin(Utf8Login(prefect_internals.server_app(with_ui=kind == "serve")), bool(auth))
    if not auth.isascii():
        prefect_internals.let_ui_send_any_password(ui_folder)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3))
    gc.freeze()
    gc.enable()
    server.run([listener])
    os._exit(0)  # all is written, and tidying Python's objects takes a second


def _migrate(is_shared: bool) -> None:
    """Migrate the database once for each release of Prefect, and in one process at a time."""
    home = prefect_home()
    marker = home / f"migrated-{version('prefect')}"
    with FileLock(home / "migration.lock"):
        if is_shared or not (marker.exists() and (home / "prefect.db").exists()):
            marker.unlink(missing_ok=True)
            prefect_internals.migrate_database()
            if not is_shared:
                marker.touch()


def _forget_old_runs() -> None:
    """Bound the run history, at most once a day, so that few commands wait for it."""
    marker = prefect_home() / "history-bounded"
    if not marker.exists():
        marker.touch()
    elif time.time() - marker.stat().st_mtime > _DAY_S:
        marker.touch()
        prefect_internals.forget_old_runs()


if __name__ == "__main__":
    main(*sys.argv[1:])
