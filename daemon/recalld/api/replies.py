"""Sends the client's reply types as JSON, and describes them in the OpenAPI document."""

import asyncio
from collections.abc import Callable
from typing import Any

import msgspec
from fastapi import Response
from starlette.types import Receive, Scope, Send

from recallctl.types.base import ErrorDetail, ErrorReply, Reply, as_json
from recalld.index.text import Cleaner, printable

_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
# Names of files, and errors. Unlike transcript text, they are not masked in the index, because a
# project is looked up by its path.
_MASKED_FIELDS = frozenset(
    ("projectPath", "project", "path", "roots", "problems", "notes", "note", "message", "fix")
)
_REFERENCE = "#/components/schemas/{name}"
_documented: dict[type[Reply], None] = {ErrorReply: None}


class ReplyResponse(Response):
    """It is encoded as it is sent, which is when the secrets to mask are at hand."""

    media_type = "application/json"

    def __init__(self, value: Reply, status: int) -> None:
        super().__init__(b"", status, _HEADERS)
        self.value = value

    def guarded(self, clean: Cleaner) -> Any:
        return _guarded(as_json(self.value), printable, clean)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # In a thread, as a whole session may take a while.
        json = await asyncio.to_thread(self.guarded, scope["app"].state.services.clean)
        self.body = msgspec.json.encode(json)
        self.headers["content-length"] = str(len(self.body))
        await super().__call__(scope, receive, send)


def _guarded(value: object, change: Callable[[str], str], clean: Cleaner) -> object:
    """Make every text printable, and mask those in `_MASKED_FIELDS`."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return [_guarded(item, change, clean) for item in value]
    if isinstance(value, dict):
        return {
            name: _guarded(item, clean if name in _MASKED_FIELDS else printable, clean)
            for name, item in value.items()
        }
    return value


def reply(value: Reply, status: int = 200) -> ReplyResponse:
    return ReplyResponse(value, status)


def error_reply(status: int, code: str, message: str) -> Response:
    return reply(ErrorReply(ErrorDetail(code, " ".join(printable(message).split()))), status)


def replies(*types: type[Reply]) -> dict[int | str, dict[str, Any]]:
    """Return a route's `responses`, given what it answers when it succeeds."""
    _documented.update(dict.fromkeys(types))
    failure = _described("The request was refused, or failed", ErrorReply)
    return {200: _described("Done", *types), "4XX": failure, "5XX": failure}


def reply_schemas() -> dict[str, Any]:
    return msgspec.json.schema_components(_documented, ref_template=_REFERENCE)[1]


def _described(description: str, *types: type[Reply]) -> dict[str, Any]:
    references = [{"$ref": _REFERENCE.format(name=type.__name__)} for type in types]
    schema = references[0] if len(references) == 1 else {"anyOf": references}
    return {"description": description, "content": {"application/json": {"schema": schema}}}
