"""Listing and reading sessions."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from recallctl.types.sessions import SessionList, Transcript
from recalld.api.parameters import MAX_COUNT, Parameters, ScopeParameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon
from recalld.errors import NotFound
from recalld.history import listing
from recalld.history.scope import resolve_scope
from recalld.team import asking

router = APIRouter(prefix="/v1")


class ListParameters(ScopeParameters):
    limit: int = Field(MAX_COUNT, ge=1, le=MAX_COUNT, description="Only the newest N.")


class ShowParameters(Parameters):
    id: str = Field(min_length=1, description="SESSION, SESSION:TURN or TURN; prefixes will do.")
    start: int = Field(0, ge=0, le=MAX_COUNT, description="Skip this many of a session's turns.")
    limit: int | None = Field(None, ge=1, le=MAX_COUNT, description="At most this many turns.")


@router.get("/sessions", responses=replies(SessionList))
def list_sessions(daemon: Daemon, asked: Annotated[ListParameters, Query()]) -> Response:
    """List sessions, oldest first."""
    with daemon.history() as history:
        scope = resolve_scope(history.db, asked.filters())
        return reply(listing.list_sessions(history.db, scope, asked.limit, daemon.ingest.pending))


@router.get("/show", responses=replies(Transcript))
def show(daemon: Daemon, asked: Annotated[ShowParameters, Query()]) -> Response:
    """Read a whole session or turn; a teammate's, if none of the user's has the id."""
    try:
        with daemon.history() as history:
            return reply(listing.show(history, asked.id, asked.start, asked.limit))
    except NotFound:
        if not daemon.sync.team.target():
            raise
    with daemon.team_history() as shared:
        return reply(asking.show(shared, asked.id, asked.start, asked.limit))
