"""Sync among the user's machines, and a team, whose turns `/v1/search` finds with `team`."""

from fastapi import APIRouter, Response
from pydantic import Field

from recallctl.types.sync import MachineName, SyncResult, SyncSetup, SyncSwitch
from recallctl.types.team import SharedProject, TeamDeparture, TeamSetup, TeamStatus
from recalld.api.parameters import Folder, Parameters, StoreParameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon
from recalld.sync.settings import parse_target

router = APIRouter(prefix="/v1")


@router.post("/sync/init", responses=replies(SyncSetup))
def init_sync(daemon: Daemon, asked: StoreParameters) -> Response:
    """Set sync up, or change its credentials."""
    target = parse_target(asked.target, asked.variables(), daemon.home.data)
    target.require_apart_from(daemon.sharing.team.target())
    return reply(daemon.sharing.sync.init(target, asked.key, asked.every))


@router.post("/sync", responses=replies(SyncResult))
def sync(daemon: Daemon) -> Response:
    """Send what is new here, and fetch what is new or lost."""
    return reply(daemon.sharing.sync.run())


@router.post("/sync/off", responses=replies(SyncSwitch))
def turn_sync_off(daemon: Daemon) -> Response:
    """Stop syncing, and remove the saved credentials. The store and the key stay."""
    return reply(SyncSwitch(was_on=daemon.sharing.sync.turn_off()))


@router.post("/sync/rename", responses=replies(MachineName))
def rename_machine(daemon: Daemon) -> Response:
    """Give a copied home a machine name of its own. The daemon then stops."""
    daemon.stop_background_work()
    try:
        return reply(MachineName(daemon.sharing.sync.rename()))
    finally:
        daemon.shut_down()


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


@router.get("/team", responses=replies(TeamStatus))
def team(daemon: Daemon) -> Response:
    """Report the user's card, teammates and shared projects."""
    return reply(daemon.sharing.team.status())


@router.post("/team/join", responses=replies(TeamSetup))
def join_team(daemon: Daemon, asked: JoinParameters) -> Response:
    """Join a team, or change the credentials. Nothing is shared yet."""
    target = parse_target(asked.target, asked.variables(), daemon.home.data)
    target.require_apart_from(daemon.sharing.sync.target())
    is_new = daemon.sharing.team.join(target, asked.key, asked.name, asked.every)
    return reply(TeamSetup(daemon.sharing.team.status(), key_created=is_new))


@router.post("/team/add", responses=replies(TeamStatus))
def add_teammate(daemon: Daemon, asked: CardParameters) -> Response:
    """Let the card's owner read what is shared, and fetch what they share."""
    daemon.sharing.team.add(asked.card)
    return reply(daemon.sharing.team.status())


@router.post("/team/remove", responses=replies(TeamStatus))
def remove_teammate(daemon: Daemon, asked: TeammateParameters) -> Response:
    """Remove the objects that a teammate could read, and their turns here."""
    daemon.sharing.team.remove(asked.name)
    return reply(daemon.sharing.team.status())


@router.post("/team/share", responses=replies(SharedProject))
def share_project(daemon: Daemon, asked: ShareParameters) -> Response:
    """Share a project's turns, past and future."""
    return reply(daemon.sharing.team.share(asked.project_dir, asked.confirm))


@router.post("/team/withdraw", responses=replies(SharedProject))
def withdraw_project(daemon: Daemon, asked: WithdrawParameters) -> Response:
    """Stop sharing a project, and remove its objects."""
    return reply(daemon.sharing.team.withdraw(asked.project_dir))


@router.post("/team/sync", responses=replies(SyncResult))
def sync_team(daemon: Daemon) -> Response:
    """Send what is newly shared, and fetch what teammates share."""
    return reply(daemon.sharing.team.run())


@router.post("/team/leave", responses=replies(TeamDeparture))
def leave_team(daemon: Daemon, asked: LeaveParameters) -> Response:
    """Remove all of the user's objects, then teammates' turns and the saved credentials."""
    return reply(TeamDeparture(removed=daemon.sharing.team.leave(asked.force)))
