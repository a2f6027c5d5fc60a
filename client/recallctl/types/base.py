"""What all replies share."""

from typing import Any

from msgspec import Struct, to_builtins

Json = dict[str, Any]


class Reply(Struct, rename="camel"):
    pass


class ErrorDetail(Reply):
    code: str
    message: str


class ErrorReply(Reply):
    error: ErrorDetail


def as_json(reply: Reply) -> Json:
    """Return the object that the API sent, and that `--json` prints."""
    return dict(to_builtins(reply))
