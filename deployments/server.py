"""Starting and stopping rockcore's own Prefect server."""

import os
import secrets
import shutil
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rockcore.common.errors import BadInput, RockcoreError
from rockcore.deployments.children import Child
from rockcore.deployments.settings import USER, prefect_home, use_own_prefect
from rockcore.web.addresses import url_of

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient

_START_S = 300.0
_LEAST_FREE_BYTES = 2**23


@dataclass
class OwnServer:
    """A Prefect server in a child process, and its address."""

    process: Child
    url: str
    is_up: bool = False

    @classmethod
    @contextmanager
    def started(cls, kind: str, host: str, port: int, password: str) -> Iterator["OwnServer"]:
        """Begin to start it, and point this process's Prefect at it. `wait` says when it is up."""
        use_own_prefect(f"{USER}:{password}" if password else "")
        with (prefect_home() / f"{kind}.log").open("w") as log:
            options = {"cwd": prefect_home(), "stdout": subprocess.PIPE, "stderr": log}
            process = Child("rockcore.deployments.server_process", kind, host, str(port), **options)
        assert process.stdout
        server = cls(process, "")
        try:
            if not (answer := process.stdout.readline().strip()).isdigit():
                raise BadInput(answer) if answer else server._failure()
            server.url = url_of(host, int(answer))
            os.environ["PREFECT_API_URL"] = f"{server.url}/api"
            yield server
        except Exception as error:
            # Prefect says only that its server failed.
            is_full = shutil.disk_usage(prefect_home()).free < _LEAST_FREE_BYTES
            if is_full and not isinstance(error, BadInput):
                raise RockcoreError(
                    f"The disk of {prefect_home()} is full. Make room, and try again."
                ) from None
            raise
        finally:
            process.stop(20.0 if server.is_up else 0.0)

    @classmethod
    def embedded(cls) -> AbstractContextManager["OwnServer"]:
        """Start one for a single command, with no UI and a password that nobody else knows."""
        return cls.started("embedded", "127.0.0.1", 0, secrets.token_urlsafe())

    def wait(self) -> None:
        """Return once the server answers."""
        # It listens from its first moment, so one request is answered as soon as it is up.
        try:
            urllib.request.urlopen(f"{self.url}/api/health", timeout=_START_S).close()
        except OSError:
            raise self._failure() from None
        self.is_up = True

    def check_running(self) -> None:
        """Raise if the server's process has ended."""
        if self.process.poll() is not None:
            raise self._failure()

    def _failure(self) -> RockcoreError:
        return RockcoreError(f"Prefect's server has stopped. Its log is in {prefect_home()}.")


@contextmanager
def impatient_client() -> Iterator["SyncPrefectClient"]:
    """Open a Prefect client that does not wait out an outage."""
    from prefect import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    with (
        temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
        get_client(sync_client=True, httpx_settings={"timeout": 10}) as client,
    ):
        yield client


def check_answers() -> None:
    """Say in one message why the server in `PREFECT_API_URL` cannot be used, if it cannot."""
    try:
        with impatient_client() as client:
            client.read_flows(limit=1)
    except Exception as error:
        denied = getattr(getattr(error, "response", None), "status_code", 0) in (401, 403)
        why = (
            "refuses access. Check PREFECT_API_AUTH_STRING"
            if denied
            else f"does not answer ({type(error).__name__})"
        )
        raise RockcoreError(f"The Prefect server in PREFECT_API_URL {why}.") from None
