"""Sends the client's reply types as JSON, and describes them in the OpenAPI document."""

from typing import Any

import msgspec
from fastapi import Response
from starlette.types import Receive, Scope, Send

from recallctl.types.base import ErrorDetail, ErrorReply, Reply
from recalld.api.outbound import masked_names, printable_json
from recalld.index.text import printable

_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
_REFERENCE = "#/components/schemas/{name}"
_documented: dict[type[Reply], None] = {ErrorReply: None}


class _SafeResponse(Response):
    media_type = "application/json"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.body = masked_names(bytes(self.body), scope["app"].state.services.clean)
        self.headers["content-length"] = str(len(self.body))
        await super().__call__(scope, receive, send)


def reply(value: Reply, status: int = 200) -> Response:
    return _SafeResponse(printable_json(value), status, _HEADERS)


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
