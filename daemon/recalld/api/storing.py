"""Keeps forgotten, frozen and excluded sessions out of `state.db`."""

from recalld.api.services import Services
from recalld.errors import Conflict


def require_storable(daemon: Services, folder: str, session: str) -> None:
    """Call it inside the write, so that a `forget` comes wholly before or after."""
    if not daemon.memory.may_store(folder, session):
        raise Conflict(
            f"nothing was saved: session {session} is forgotten or excluded, or capture was off "
            "during it; save it from another session, or from a terminal"
        )
