"""What recall learns by itself or through a model, and what it then tells agents unasked."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from recallctl.types.memory import FrictionList, InjectionList, Learning, NextPacket, Silence
from recalld.api.parameters import (
    MAX_COUNT,
    OneProjectParameters,
    PageParameters,
    Parameters,
)
from recalld.api.replies import replies, reply
from recalld.api.routes.memory import INDEX_WAIT_SECONDS
from recalld.api.services import Daemon
from recalld.history.sessions import sessions_ending_in
from recalld.hooks.log import injections
from recalld.lessons import silencing
from recalld.lessons.describing import list_friction
from recalld.promotion.files import default_file
from recalld.state.model import ANSWER_CHARS
from recalld.state.projects import find_project

router = APIRouter(prefix="/v1/memory")


class PacketParameters(OneProjectParameters):
    sessions: int = Field(5, ge=1, le=MAX_COUNT, description="Choose among the newest so many.")


class AnswerParameters(Parameters):
    packet: str = Field(min_length=1, max_length=300, description="The packet's id.")
    answer: str = Field(max_length=ANSWER_CHARS, description="The JSON that the packet asks for.")


class FrictionParameters(OneProjectParameters):
    limit: int = Field(10, ge=1, le=MAX_COUNT)


class InjectionParameters(PageParameters):
    session_id: str = Field("", description="Only what this session was given; a prefix will do.")


class SilenceParameters(Parameters):
    ids: list[Annotated[str, Field(min_length=1)]] = Field(
        description="Ids of lessons or of injected entries, or unique starts of them."
    )
    silent: bool = Field(True, description="False lets hooks inject them again.")


@router.get("/packet", responses=replies(NextPacket))
def next_packet(daemon: Daemon, asked: Annotated[PacketParameters, Query()]) -> Response:
    """Return the oldest stretch of the newest sessions that no model has read."""
    daemon.ingest.require_idle(INDEX_WAIT_SECONDS)
    with daemon.index.read() as db:
        project = find_project(db, daemon.memory.state, asked.project_dir)
        newest = {s.session_id for s in sessions_ending_in(db, project.folders, asked.sessions)}
    learner = daemon.memory.learner
    due = [each for each in learner.due(project.paths) if each.session in newest]
    return reply(NextPacket(learner.next_packet(due)))


@router.post("/packet", responses=replies(Learning))
def answer_packet(daemon: Daemon, asked: AnswerParameters) -> Response:
    """Check a model's facts against the packet, store those that hold, and apply its verdicts."""
    daemon.ingest.require_idle(INDEX_WAIT_SECONDS)
    return reply(daemon.memory.learner.take(asked.packet, asked.answer))


@router.get("/friction", responses=replies(FrictionList))
def list_recurring_errors(
    daemon: Daemon, asked: Annotated[FrictionParameters, Query()]
) -> Response:
    """Rank the errors that came in more than one session, each with its cure if one is known."""
    daemon.ingest.require_idle(INDEX_WAIT_SECONDS)
    daemon.memory.observe_now(asked.project_dir)
    with daemon.history() as history:
        project = find_project(history.db, daemon.memory.state, asked.project_dir)
        with daemon.memory.state.read() as db:
            found = list_friction(db, history, project, asked.limit)
    return reply(FrictionList(len(found), found, str(default_file(Path(project.path)))))


@router.get("/injections", responses=replies(InjectionList))
def list_injections(daemon: Daemon, asked: Annotated[InjectionParameters, Query()]) -> Response:
    """List what hooks gave the agent, why, and whether a cure then worked."""
    projects = daemon.chosen_projects(asked.project_dir)
    with daemon.history() as history, daemon.memory.state.read() as db:
        found = injections(db, history, projects, asked.session_id, asked.limit)
    return reply(InjectionList(len(found), found))


@router.post("/silence", responses=replies(Silence))
def silence_entries(daemon: Daemon, asked: SilenceParameters) -> Response:
    """Keep hooks from ever injecting these entries, and return all that are silenced."""
    with daemon.memory.state.write() as db:
        for id in asked.ids:
            silencing.silence(db, id, asked.silent)
        return reply(Silence(sorted(silencing.silenced(db))))
