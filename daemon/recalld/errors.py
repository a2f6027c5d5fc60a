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


class StoreError(UserError):
    """Nothing more can be done in this pass with a sync or team store."""

    code = "sync_failed"
    status = 503


class BadObject(UserError):
    """One object in a store cannot be used. The rest of the pass goes on."""

    code = "sync_bad_object"
    status = 409
