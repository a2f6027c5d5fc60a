"""Sharing with a team. Its turns are searched through `/v1/search`, with `team`."""

from fastapi import APIRouter, Response
from pydantic import Field

from recallctl.types.sync import SyncResult
from recallctl.types.team import SharedProject, TeamDeparture, TeamSetup, TeamStatus
from recalld.api.parameters import Folder, Parameters, StoreParameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon
from recalld.sync.settings import parse_target

router = APIRouter(prefix="/v1/team")


class JoinParameters(StoreParameters):
    name: str = Field(description="The user's name in the team.")


class CardParameters(Parameters):
    card: str = Field(description="The `card` in the teammate's own status.")


class TeammateParameters(Parameters):
    name: str


class WithdrawParameters(Parameters):
    project_dir: Folder = Field(description="A folder of the project.")


class ShareParameters(WithdrawParameters):
    confirm: bool = Field(False, description="Without this, the reply only counts the turns.")


class LeaveParameters(Parameters):
    force: bool = Field(False, description="Leave even if the objects cannot be removed.")


@router.get("", responses=replies(TeamStatus))
def team(daemon: Daemon) -> Response:
    """Report the user's card, teammates and shared projects."""
    return reply(daemon.sync.team.status())


@router.post("/join", responses=replies(TeamSetup))
def join_team(daemon: Daemon, asked: JoinParameters) -> Response:
    """Join a team, or change the credentials. Nothing is shared yet."""
    target = parse_target(asked.target, asked.variables(), daemon.home.data)
    target.require_apart_from(daemon.sync.personal.target())
    is_new = daemon.sync.team.join(target, asked.key, asked.name, asked.every)
    return reply(TeamSetup(daemon.sync.team.status(), key_created=is_new))


@router.post("/add", responses=replies(TeamStatus))
def add_teammate(daemon: Daemon, asked: CardParameters) -> Response:
    """Let the card's owner read what is shared, and fetch what they share."""
    daemon.sync.team.add(asked.card)
    return reply(daemon.sync.team.status())


@router.post("/remove", responses=replies(TeamStatus))
def remove_teammate(daemon: Daemon, asked: TeammateParameters) -> Response:
    """Remove the objects that a teammate could read, and their turns here."""
    daemon.sync.team.remove(asked.name)
    return reply(daemon.sync.team.status())


@router.post("/share", responses=replies(SharedProject))
def share_project(daemon: Daemon, asked: ShareParameters) -> Response:
    """Share a project's turns, past and future."""
    return reply(daemon.sync.team.share(asked.project_dir, asked.confirm))


@router.post("/withdraw", responses=replies(SharedProject))
def withdraw_project(daemon: Daemon, asked: WithdrawParameters) -> Response:
    """Stop sharing a project, and remove its objects."""
    return reply(daemon.sync.team.withdraw(asked.project_dir))


@router.post("/sync", responses=replies(SyncResult))
def sync_team(daemon: Daemon) -> Response:
    """Send what is newly shared, and fetch what teammates share."""
    return reply(daemon.sync.team.run())


@router.post("/leave", responses=replies(TeamDeparture))
def leave_team(daemon: Daemon, asked: LeaveParameters) -> Response:
    """Remove all of the user's objects, then teammates' turns and the saved credentials."""
    return reply(TeamDeparture(removed=daemon.sync.team.leave(asked.force)))
