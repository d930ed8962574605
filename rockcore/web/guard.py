"""Keeps web pages from other origins away from a server."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from rockcore.web.addresses import is_loopback


class SameOrigin:
    """CORS hides answers from such a page, but would still let its requests act.

    With no password the host must be loopback too, or a page could point its own name here.
    """

    def __init__(self, app: ASGIApp, has_password: bool) -> None:
        self.app, self.has_password = app, has_password

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] != "lifespan" and not self._allows(Headers(scope=scope)):
            refusal = PlainTextResponse("Requests from other origins are refused.", 403)
            app = refusal if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, send)

    def _allows(self, headers: Headers) -> bool:
        host, origin = headers.get("host", ""), headers.get("origin")
        try:
            is_local = is_loopback(urlsplit(f"//{host}").hostname or "")
        except ValueError:
            return False
        return (self.has_password or is_local) and origin in (
            None,
            f"http://{host}",
            f"https://{host}",
        )
