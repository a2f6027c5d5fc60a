"""Questions about the work: where it stopped, why a change was made, and what a period held."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from recallctl.types.commands import CommandList
from recallctl.types.digest import Digest
from recallctl.types.resume import Resumption, SavedSnapshot
from recallctl.types.usage import Grouping, Usage
from recallctl.types.why import WhyResult
from recalld.api.guards import require_storable
from recalld.api.parameters import MAX_COUNT, Folder, Parameters, ScopeParameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.digest import summary
from recalld.history.scope import resolve_scope
from recalld.history.sessions import find_session, working_folder
from recalld.history.shell_history import list_commands
from recalld.resume.choosing import resume as find
from recalld.resume.handoffs import write_handoff
from recalld.resume.snapshots import MAX_SAVED_CHARS, save_own_words
from recalld.usage.counting import count_usage
from recalld.why import answer

router = APIRouter(prefix="/v1")


class ResumeParameters(ScopeParameters):
    q: str = Field("", description="A topic. By default the branch checked out, or the newest.")
    id: str | None = Field(None, description="This session, by id or unique prefix.")


class SnapshotParameters(Parameters):
    session_id: str = Field(min_length=1, max_length=200)
    text: str = Field(max_length=MAX_SAVED_CHARS, description="The goal, state and next step.")
    project_dir: Folder | None = Field(None, description="The folder that the session works in.")


@router.get("/resume", responses=replies(Resumption))
def resume(daemon: Daemon, asked: Annotated[ResumeParameters, Query()]) -> Response:
    """Say where the work stopped. `session_id` is the session that asks, and is left out."""
    return reply(_find(daemon, asked))


@router.post("/handoffs", responses=replies(Resumption))
def hand_off(daemon: Daemon, asked: ResumeParameters) -> Response:
    """The same, and write it to a file for another session to read."""
    found = _find(daemon, asked)
    if found.session:
        path = write_handoff(daemon.memory.state, found.session.session_id, found.text)
        found.handoff = str(path)
    return reply(found)


@router.post("/snapshots", responses=replies(SavedSnapshot))
def save_snapshot(daemon: Daemon, asked: SnapshotParameters) -> Response:
    """Save the agent's own account of where a session stands, in place of its last one."""
    with daemon.history() as history:
        found = find_session(history.db, asked.session_id)
        folder = working_folder(history.db, found.key) if found else None
    session = found.session_id if found else asked.session_id  # it may not be indexed yet
    places = [place for place in (folder, asked.project_dir) if place]
    with daemon.memory.state.write() as db:
        for place in places or [""]:  # with no folder, the session itself is still checked
            require_storable(daemon, place, session)
        return reply(save_own_words(db, daemon.clean, session, asked.text))


def _find(daemon: Services, asked: ResumeParameters) -> Resumption:
    with daemon.history() as history:
        state, pending = daemon.memory.state, daemon.ingest.pending
        return find(history, state, asked.filters(), asked.q, asked.id, pending)


class WhyParameters(ScopeParameters):
    target: str = Field(
        description="FILE, FILE:LINE, FILE:FIRST-LAST, a function, a commit's hash, or a pull "
        "request's number or URL. "
        "A relative path starts at `project_dir`, or at the top of its repository."
    )
    limit: int = Field(10, ge=1, le=10_000)


@router.get("/why", responses=replies(WhyResult))
def why(daemon: Daemon, asked: Annotated[WhyParameters, Query()]) -> Response:
    """Find the turns behind a file, some lines, a function, a commit or a pull request."""
    with daemon.history() as history:
        scope, pending = resolve_scope(history.db, asked.filters()), daemon.ingest.pending
        return reply(
            answer.why(history, asked.target, scope, asked.project_dir, asked.limit, pending)
        )


class CommandParameters(ScopeParameters):
    q: str = Field("", description="Words that a command must all have, in any case.")
    limit: int = Field(20, ge=1, le=MAX_COUNT)


@router.get("/commands", responses=replies(CommandList))
def commands(daemon: Daemon, asked: Annotated[CommandParameters, Query()]) -> Response:
    """List the distinct commands that ran: first those that worked, each kind newest first."""
    with daemon.history() as history:
        scope, pending = resolve_scope(history.db, asked.filters()), daemon.ingest.pending
        return reply(list_commands(history.db, scope, asked.q, asked.limit, pending))


class UsageParameters(ScopeParameters):
    by: list[Grouping] = Field(["day"], min_length=1, description="What to group by; repeatable.")


@router.get("/usage", responses=replies(Usage))
def usage(daemon: Daemon, asked: Annotated[UsageParameters, Query()]) -> Response:
    """Count tokens and estimate their cost. Times and the branch go by request, not by turn."""
    with daemon.history() as history:
        return reply(count_usage(history.db, asked.filters(), asked.by, daemon.ingest.pending))


@router.get("/digest", responses=replies(Digest))
def digest(daemon: Daemon, asked: Annotated[ScopeParameters, Query()]) -> Response:
    """Sum up the work of a period, by default a week, by project and branch."""
    with daemon.history() as history:
        return reply(summary.digest(history, asked.filters(), daemon.ingest.pending))
