"""What every request passes on its way to a route: limits on its body, and one retry."""

from itertools import accumulate

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from recallctl.protocol.limits import BODY_TOO_LARGE, MAX_BODY_BYTES, MAX_BODY_NESTING
from recalld.api.replies import error_reply
from recalld.index.database import IndexDamaged
from recalld.transcripts.jsonl import JSON_STRING

_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"[]{}")
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


class BodyLimits:
    """Refuses a body that is too large or too deeply nested, before any route parses it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        size, body, more = int(Headers(scope=scope).get("content-length", 0)), bytearray(), True
        while more and size <= MAX_BODY_BYTES:
            message = await receive()
            if message["type"] != "http.request":
                return None  # the client left
            body += message.get("body", b"")
            size, more = max(size, len(body)), message.get("more_body", False)

        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        answer = self._app
        if size > MAX_BODY_BYTES:
            answer = error_reply(413, "too_large", BODY_TOO_LARGE)
        elif _is_too_deep(unread[0]["body"]):
            answer = error_reply(
                422, "too_deep", f"the request is nested over {MAX_BODY_NESTING} levels deep"
            )
        return await answer(scope, replay, send)


def _is_too_deep(json: bytes) -> bool:
    if json.count(b"[") + json.count(b"{") <= MAX_BODY_NESTING:
        return False
    brackets = JSON_STRING.sub(b"", json).translate(None, _NOT_BRACKETS)
    return max(accumulate(map(_STEPS.__getitem__, brackets)), default=0) > MAX_BODY_NESTING


class RetryAfterRebuild:
    """Answers a request that found the index damaged, once the index has been replaced."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received: list[Message] = []

        async def record() -> Message:
            received.append(await receive())
            return received[-1]

        async def replay() -> Message:
            return received.pop(0) if received else await receive()

        try:
            try:
                await self._app(dict(scope), record, send)
            except IndexDamaged:
                await self._app(scope, replay, send)
        except IndexDamaged as error:
            message = f"{error}, and cannot be rebuilt yet; see the daemon's log"
            await error_reply(503, "unavailable", message)(scope, receive, send)
