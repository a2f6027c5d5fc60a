"""What can go wrong with a store, and with one object in it."""

from recalld.errors import UserError


class StoreError(UserError):
    """Nothing more can be done in this pass."""

    code = "sync_failed"
    status = 503


class BadObject(UserError):
    """One object cannot be used. The rest of the pass goes on."""

    code = "sync_bad_object"
    status = 409
