"""Answers a request that found the index damaged, once the index has been replaced."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from recalld.api.replies import error_reply
from recalld.index.database import IndexDamaged


class RetryAfterRebuild:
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
