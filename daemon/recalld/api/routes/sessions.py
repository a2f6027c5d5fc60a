"""Listing and reading sessions, and the shape of history without its text."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from recallctl.types.browsing import Activity, Completion, Outline
from recallctl.types.sessions import SessionList, Transcript
from recalld.api.parameters import MAX_COUNT, Parameters, ScopeParameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon
from recalld.errors import NotFound
from recalld.history import listing
from recalld.history.activity import count_activity
from recalld.history.listing import outline_session
from recalld.history.scope import resolve_scope
from recalld.search.spelling import complete_word
from recalld.team import asking
from recalld.when import parse_zone

router = APIRouter(prefix="/v1")


class ListParameters(ScopeParameters):
    limit: int = Field(MAX_COUNT, ge=1, le=MAX_COUNT, description="Only the newest N.")


class ShowParameters(Parameters):
    id: str = Field(min_length=1, description="SESSION, SESSION:TURN or TURN; prefixes will do.")
    start: int = Field(0, ge=0, le=MAX_COUNT, description="Skip this many of a session's turns.")
    limit: int | None = Field(None, ge=1, le=MAX_COUNT, description="At most this many turns.")
    portion: bool = Field(
        False, description="In place of `limit`: a few megabytes, and the `next` start."
    )


@router.get("/sessions", responses=replies(SessionList))
def list_sessions(daemon: Daemon, asked: Annotated[ListParameters, Query()]) -> Response:
    """List sessions, oldest first."""
    with daemon.history(asked.project_dir) as history:
        scope = resolve_scope(history.db, asked.filters())
        return reply(listing.list_sessions(history.db, scope, asked.limit, daemon.ingest.pending))


@router.get("/show", responses=replies(Transcript))
def show(daemon: Daemon, asked: Annotated[ShowParameters, Query()]) -> Response:
    """Read a whole session or turn; a teammate's, if none of the user's has the id."""
    try:
        with daemon.history() as history:
            return reply(listing.show(history, asked.id, asked.start, asked.limit, asked.portion))
    except NotFound:
        if not daemon.sharing.team.target():
            raise
    with daemon.team_history() as shared:
        return reply(asking.show(shared, asked.id, asked.start, asked.limit, asked.portion))


class OutlineParameters(Parameters):
    id: str = Field(min_length=1, description="SESSION, SESSION:TURN or TURN; prefixes will do.")


class CompletionParameters(Parameters):
    start: str = Field(description="The letters typed so far.")


@router.get("/activity", responses=replies(Activity))
def activity(daemon: Daemon, asked: Annotated[ScopeParameters, Query()]) -> Response:
    """Count turns by project and by local day."""
    with daemon.history() as history:
        scope = resolve_scope(history.db, asked.filters())
        return reply(count_activity(history.db, scope, parse_zone(asked.tz)))


@router.get("/outline", responses=replies(Outline))
def outline(daemon: Daemon, asked: Annotated[OutlineParameters, Query()]) -> Response:
    """List a session's turns and compactions, without reading them."""
    with daemon.history() as history:
        return reply(outline_session(history.db, asked.id))


@router.get("/completion", responses=replies(Completion))
def completion(daemon: Daemon, asked: Annotated[CompletionParameters, Query()]) -> Response:
    """Finish a word that is being typed, as history most often does."""
    with daemon.index.read() as db:
        return reply(Completion(complete_word(db, asked.start)))
