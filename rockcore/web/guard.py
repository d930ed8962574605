"""Who may use a server: no web page from another origin, and nobody without the password."""

import base64
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from rockcore.web.addresses import is_loopback


class SameOrigin:
    """Refuses requests from web pages of other origins.

    CORS would hide the answers from such a page, but still let its requests act. With no
    password the host must be loopback too, or a page could point its own name here.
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


class Password:
    """Asks for the password, with any user name, on every route but `/health`."""

    def __init__(self, app: ASGIApp, password: str) -> None:
        self.app, self.password = app, password.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http" and scope["path"] != "/health" and not self._allows(scope):
            challenge = {"WWW-Authenticate": 'Basic realm="rockcore", charset="UTF-8"'}
            app = JSONResponse({"detail": "The password is missing or wrong."}, 401, challenge)
        await app(scope, receive, send)

    def _allows(self, scope: Scope) -> bool:
        scheme, _, encoded = Headers(scope=scope).get("authorization", "").partition(" ")
        try:
            password = base64.b64decode(encoded).partition(b":")[2]
        except ValueError:
            return False
        return scheme.lower() == "basic" and secrets.compare_digest(password, self.password)
