"""Notes, and the log of what hooks injected."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from recallctl.types.memory import InjectionList, Note, NoteList
from recalld.api.parameters import MAX_COUNT, Parameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.api.storing import require_storable
from recalld.errors import BadRequest
from recalld.memory import notes
from recalld.memory.hooks.log import injections
from recalld.memory.project import find_project
from recalld.memory.state import State
from recalld.search.citations import find_turn

router = APIRouter(prefix="/v1/memory")


class AddParameters(Parameters):
    text: str = Field(max_length=notes.MAX_NOTE_CHARS)
    project_dir: str | None = Field(None, description="A folder of the project that it is for.")
    source: str | None = Field(
        None, min_length=1, description="The turn that it comes from, whose project it joins."
    )
    session_id: str | None = Field(None, description="The session in which it is written.")


class ListParameters(Parameters):
    project_dir: str | None = Field(None, description="Only this project's; by default all.")
    limit: int = Field(MAX_COUNT, ge=1, le=MAX_COUNT)


class InjectionParameters(ListParameters):
    session_id: str = Field("", description="Only what this session was given; a prefix will do.")


class DropParameters(Parameters):
    id: str = Field(min_length=1, description="A note's id, or a unique start of it.")


@router.post("", responses=replies(Note))
def add_note(daemon: Daemon, asked: AddParameters) -> Response:
    """Save a note, with its secrets masked."""
    sources = [(asked.session_id, "")] if asked.session_id else []
    with daemon.history() as history:
        if asked.source:
            cited = find_turn(history.db, asked.source)
            project = cited.project
            sources.append((cited.session_id, cited.turn_id))
        elif asked.project_dir:
            project = find_project(history.db, asked.project_dir).path
        else:
            raise BadRequest("a note needs project_dir or source")
    with State(daemon.home.state).write() as db:
        for session, _ in sources:
            require_storable(daemon, asked.project_dir or project, session)
        return reply(notes.add_note(db, daemon.clean, asked.text, project, sources))


@router.get("", responses=replies(NoteList))
def list_notes(daemon: Daemon, asked: Annotated[ListParameters, Query()]) -> Response:
    """List notes, newest first."""
    projects = _projects(daemon, asked)
    with State(daemon.home.state).read() as db:
        found = notes.list_notes(db, daemon.clean, projects)[: asked.limit]
    return reply(NoteList(len(found), found))


@router.post("/drop", responses=replies(Note))
def drop_note(daemon: Daemon, asked: DropParameters) -> Response:
    """Erase a note, and return it."""
    with State(daemon.home.state).write() as db:
        return reply(notes.drop_note(db, daemon.clean, asked.id))


@router.get("/injections", responses=replies(InjectionList))
def list_injections(daemon: Daemon, asked: Annotated[InjectionParameters, Query()]) -> Response:
    """List what hooks gave the agent, and why."""
    projects = _projects(daemon, asked)
    with State(daemon.home.state).read() as db:
        found = injections(db, daemon.clean, projects, asked.session_id, asked.limit)
    return reply(InjectionList(len(found), found))


def _projects(daemon: Services, asked: ListParameters) -> list[str] | None:
    with daemon.index.read() as db:
        return find_project(db, asked.project_dir).paths if asked.project_dir else None
