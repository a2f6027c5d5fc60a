"""Decides who may ask. The Unix socket is guarded by its mode; TCP is open to every local user."""

import hmac
import re

from fastapi import Response
from starlette.datastructures import Headers, QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from recalld.api.replies import error_reply
from recalld.web.shell import shell
from recalld.web.sign_in import LINK_PATH, PAGE_ROOT, SignIns, is_other_user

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
        self._sign_ins = SignIns()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["sign_ins"] = self._sign_ins
        answer = None if is_on_unix_socket(scope) else self._answer_at_the_door(scope)
        await (answer or self._app)(scope, receive, send)

    def _answer_at_the_door(self, scope: Scope) -> Response | None:
        """Return None to let the request in."""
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
        if scheme.lower() == "bearer" and self._opens(token.strip(), scope["path"]):
            return None
        if (scope["method"], scope["path"]) == ("GET", LINK_PATH):
            return self._sign_in(scope)
        if _is_visit_to_the_page(scope, headers):
            return shell()
        refusal = error_reply(401, "unauthorized", "send Authorization: Bearer <the token file>")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal

    def _opens(self, token: str, path: str) -> bool:
        """A browser's credential opens the page's views, and nothing of `/v1`."""
        return hmac.compare_digest(token.encode(), self._token) or (
            path.startswith(PAGE_ROOT) and self._sign_ins.knows(token)
        )

    def _sign_in(self, scope: Scope) -> Response:
        client = scope.get("client")
        if not client or is_other_user(client[1], scope["server"][1]):
            return error_reply(403, "other_user", "open the link as the user who runs recall")
        return shell(self._sign_ins.redeem(QueryParams(scope["query_string"]).get("code", "")))


def _is_visit_to_the_page(scope: Scope, headers: Headers) -> bool:
    is_page = scope["path"] in ("/", "/ui") or scope["path"].startswith(PAGE_ROOT)
    return is_page and scope["method"] == "GET" and "text/html" in headers.get("accept", "")
