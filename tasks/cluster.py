"""Whether the workers of a Dask cluster can reach the Prefect server, as their tasks must."""

import ipaddress
import socket
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

import psutil
from prefect.settings import get_current_settings

from rockcore.common.errors import BadInput
from rockcore.tasks.fork_server import dask_address

_CONNECT_S = 5


def check_cluster() -> None:
    """Refuse a cluster on other machines if it would be sent a loopback address for Prefect."""
    if not (scheduler := dask_address()):
        return
    api_host = _host_of(get_current_settings().api.url or "")
    if not any(map(_is_loopback, _addresses_of(api_host))):
        return
    for host in _hosts_of_cluster(scheduler):
        if not is_this_machine(host):
            raise BadInput(
                f"The Dask cluster in ROCKCORE_DASK_ADDRESS runs on another machine, {host}, which "
                f"cannot reach a Prefect server at {api_host}. Set PREFECT_API_URL to an address "
                "that the workers can reach; or give `rockcore serve` such an address with --host "
                "and ROCKCORE_OWN_NAME. To work on this machine alone, unset ROCKCORE_DASK_ADDRESS."
            )


def is_this_machine(host: str) -> bool:
    """Return whether a name or address is loopback, or one of this machine's network interfaces."""
    own = {each.address for interface in psutil.net_if_addrs().values() for each in interface}
    return any(address in own or _is_loopback(address) for address in _addresses_of(host))


def _hosts_of_cluster(scheduler: str) -> Iterator[str]:
    """Yield the scheduler's host, and then those of the workers that it has now."""
    yield _host_of(scheduler)
    from distributed import Client

    workers: dict[str, int] = {}
    # A scheduler that does not answer is an outage, which the run itself waits for or reports.
    with suppress(OSError), Client(scheduler, timeout=_CONNECT_S, set_as_default=False) as client:
        workers = client.nthreads()
    yield from map(_host_of, workers)


def _host_of(url: str) -> str:
    return urlsplit(url if "://" in url else f"//{url}").hostname or "localhost"


def _addresses_of(host: str) -> set[str]:
    try:
        return {str(found[4][0]) for found in socket.getaddrinfo(host, None)}
    except OSError:
        return set()


def _is_loopback(address: str) -> bool:
    """To connect to 0.0.0.0 is also to connect to oneself."""
    parsed = ipaddress.ip_address(address)
    return parsed.is_loopback or parsed.is_unspecified
