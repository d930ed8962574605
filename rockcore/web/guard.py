"""Who may use a server: no web page from another origin, and nobody without the password."""

import base64
import secrets
from unicodedata import normalize
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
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
        is_same = origin in (None, f"http://{host}", f"https://{host}")
        return is_same and (self.has_password or is_local)


class Password:
    """Asks for the password, with any user name, on every route but `/health`."""

    def __init__(self, app: ASGIApp, password: str) -> None:
        self.app, self.password = app, password

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http" and scope["path"] != "/health" and not self._allows(scope):
            challenge = {"WWW-Authenticate": 'Basic realm="rockcore", charset="UTF-8"'}
            app = JSONResponse({"detail": "The password is missing or wrong."}, 401, challenge)
        await app(scope, receive, send)

    def _allows(self, scope: Scope) -> bool:
        login = _login_of(scope)
        return login is not None and is_same_password(login.partition(":")[2], self.password)


class Utf8Login:
    """Passes each login on in UTF-8, which is all that Prefect's server reads."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (login := _login_of(scope)):
            encoded = base64.b64encode(login.encode()).decode()
            MutableHeaders(scope=scope)["authorization"] = f"Basic {encoded}"
        await self.app(scope, receive, send)


def is_same_password(given: str, wanted: str) -> bool:
    """Compare in constant time. Keyboards give `ü` as one character or as two, and both count."""
    one, other = (normalize("NFC", text).encode(errors="surrogatepass") for text in (given, wanted))
    return secrets.compare_digest(one, other)


def _login_of(scope: Scope) -> str | None:
    """Return the `USER:PASSWORD` of a request, or None if it has no Basic login."""
    scheme, _, encoded = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return None
    try:
        return (login := base64.b64decode(encoded)).decode()
    except UnicodeDecodeError:  # Prefect's UI and Python's `requests` send Latin-1
        return login.decode("latin-1")
    except ValueError:
        return None
