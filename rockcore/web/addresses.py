"""Listening safely: on loopback, or else behind a password."""

import errno
import ipaddress
import os
import socket

from rockcore.common.errors import BadInput

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def is_loopback(host: str) -> bool:
    """Return whether only this machine can reach the host."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def listen(host: str, port: int, password: str) -> socket.socket:
    """Return a listening socket, or refuse an address that needs a password or is in use."""
    if not (password or is_loopback(host)):
        raise BadInput(
            f"Listening on {host} lets other machines in, so it needs ROCKCORE_PASSWORD."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        in_use = error.errno == errno.EADDRINUSE
        why = (
            "the port is in use. If rockcore is not serving already, choose another"
            if in_use
            else error.strerror
        )
        raise BadInput(f"Cannot listen on {host}, port {port}: {why}.") from None
    # Connections inherit this. Without it each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(host: str, port: int) -> str:
    """Return a server's URL. Other machines call back by `ROCKCORE_OWN_NAME`, where it is set."""
    if host in _EVERY_ADDRESS:
        host = os.environ.get("ROCKCORE_OWN_NAME") or _EVERY_ADDRESS[host]
    return f"http://{bracketed(host)}:{port}"


def bracketed(host: str) -> str:
    """Return a host as it is written in a URL."""
    return f"[{host}]" if ":" in host else host
