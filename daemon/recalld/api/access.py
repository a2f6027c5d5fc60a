"""Decides who may ask. The Unix socket is guarded by its mode; TCP is open to every local user."""

import hmac
import re

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from recalld.api.replies import error_reply

OPEN_PATH = "/v1/health"

_LOOPBACK_HOST = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?::\d{1,5})?", re.I)


def is_on_unix_socket(scope: Scope) -> bool:
    """Goes by our own address: a TCP peer that resets its connection has none, like a Unix one."""
    server = scope.get("server")
    return server is not None and server[1] is None


class AccessControl:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if is_on_unix_socket(scope) else self._refusal(scope)
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # A foreign Host means DNS rebinding; a foreign Origin, a page on another site or port.
        if not _LOOPBACK_HOST.fullmatch(host):
            return error_reply(403, "foreign_host", "the Host must be localhost or 127.0.0.1")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return error_reply(403, "foreign_origin", "requests from other origins are refused")
        if (scope["method"], scope["path"]) == ("GET", OPEN_PATH):
            return None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode(), self._token):
            return None
        refusal = error_reply(401, "unauthorized", "send Authorization: Bearer <the token file>")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal
