"""What all replies share."""

from msgspec import Struct


class Reply(Struct, rename="camel"):
    pass


class ErrorDetail(Reply):
    code: str
    message: str


class ErrorReply(Reply):
    error: ErrorDetail
