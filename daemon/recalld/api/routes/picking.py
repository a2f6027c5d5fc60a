"""Choosing a session, and making it ready to go on."""

import os
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from recallctl.types.picking import Choices, Launch
from recalld.api.parameters import Folder, Parameters, ScopeParameters
from recalld.api.replies import replies, reply
from recalld.api.routes.restore import RestoreParameters, restore_sessions
from recalld.api.services import Daemon
from recalld.errors import Conflict, NotFound
from recalld.history.linking import moved_to
from recalld.history.listing import describe_session
from recalld.history.scope import resolve_scope
from recalld.history.sessions import find_session, working_folder
from recalld.resume.picking import choices
from recalld.transcripts import FORMATS

router = APIRouter(prefix="/v1")


class ChoiceParameters(ScopeParameters):
    q: str = Field("", description="Words of a session; the last may be unfinished.")
    limit: int = Field(40, ge=1, le=1000)


class LaunchParameters(Parameters):
    id: str = Field(min_length=1, description="A session's id or unique prefix.")
    near: Folder | None = Field(None, description="A folder to prefer, if it is a matching clone.")


@router.get("/pick", responses=replies(Choices))
def list_choices(daemon: Daemon, asked: Annotated[ChoiceParameters, Query()]) -> Response:
    """List sessions to choose from, each with a preview."""
    with daemon.history() as history:
        scope = resolve_scope(history.db, asked.filters())
        return reply(choices(history, scope, asked.q, asked.limit, daemon.ingest.pending))


@router.post("/pick", responses=replies(Launch))
def prepare_launch(daemon: Daemon, asked: LaunchParameters) -> Response:
    """Restore a session if it is not here, and give the command that continues it."""
    with daemon.history() as history:
        if not (found := find_session(history.db, asked.id)):
            raise NotFound(f"no session has the id {asked.id!r}; `recallctl sessions` lists them")
        session = describe_session(history.db, found.id)
        folder = moved_to(history.db, found.key) or working_folder(history.db, found.key)
    if session.prompts_only:
        raise Conflict("only the prompts of that session are left, so it cannot be continued")
    if not (found.agent in FORMATS and FORMATS[found.agent].resume):
        raise Conflict(f"no command continues a session of {found.agent}; open it in that agent")
    is_own, notes = found.machine == daemon.archive.machine, []
    stand_in = None
    if is_own and folder and not os.path.isdir(folder) and os.path.isdir(session.project_path):
        notes.append(f"{folder} is gone, so the session goes on in {session.project_path}.")
        folder = stand_in = session.project_path
    if is_own and not found.purged:
        if not (folder and os.path.isdir(folder)):
            raise Conflict(
                f"its folder {folder or ''} is gone; if it has moved, run `recallctl project link`"
            )
        command = FORMATS[found.agent].resume_line(found.session_id, folder)
        return reply(Launch(found.session_id, command, 0, notes))

    wanted = RestoreParameters.model_validate(
        {"session": found.session_id, "project_dir": stand_in, "near": asked.near}
    )
    done = restore_sessions(daemon, wanted)
    notes += [f"{file.path}: {file.note}" for file in done.files if file.note]
    if done.failed or not done.resume:
        raise Conflict(f"it could not be restored whole; {' '.join(notes)}")
    return reply(Launch(found.session_id, done.resume, done.restored, notes))
