"""Errors that are meant for users: each message names the cause and, if there is one, the fix."""


class UserError(Exception):
    code = "failed"
    status = 500


class BadRequest(UserError):
    code = "bad_request"
    status = 422


class NotFound(UserError):
    code = "not_found"
    status = 404


class Conflict(UserError):
    code = "conflict"
    status = 409


class Unavailable(UserError):
    code = "unavailable"
    status = 503


class ArchiveDamage(UserError):
    code = "archive_damaged"
    status = 409
