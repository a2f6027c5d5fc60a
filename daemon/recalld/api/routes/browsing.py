"""The shape of history and of a session, without their text."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from recallctl.types.browsing import Activity, Completion, Outline
from recalld.api.parameters import Parameters, ScopeParameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon
from recalld.history.activity import count_activity
from recalld.history.listing import outline_session
from recalld.history.scope import resolve_scope
from recalld.history.when import parse_zone
from recalld.search.spelling import complete_word

router = APIRouter(prefix="/v1")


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
