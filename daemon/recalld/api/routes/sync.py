"""Sync among the user's machines."""

from fastapi import APIRouter, Response

from recallctl.types.sync import MachineName, SyncResult, SyncSetup, SyncSwitch
from recalld.api.parameters import StoreParameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon
from recalld.sync.settings import parse_target

router = APIRouter(prefix="/v1")


@router.post("/sync/init", responses=replies(SyncSetup))
def init_sync(daemon: Daemon, asked: StoreParameters) -> Response:
    """Set sync up, or change its credentials."""
    target = parse_target(asked.target, asked.variables(), daemon.home.data)
    target.require_apart_from(daemon.sync.team.target())
    return reply(daemon.sync.personal.init(target, asked.key, asked.every))


@router.post("/sync", responses=replies(SyncResult))
def sync(daemon: Daemon) -> Response:
    """Send what is new here, and fetch what is new or lost."""
    return reply(daemon.sync.personal.run())


@router.post("/sync/off", responses=replies(SyncSwitch))
def turn_sync_off(daemon: Daemon) -> Response:
    """Stop syncing, and remove the saved credentials. The store and the key stay."""
    return reply(SyncSwitch(was_on=daemon.sync.personal.turn_off()))


@router.post("/sync/rename", responses=replies(MachineName))
def rename_machine(daemon: Daemon) -> Response:
    """Give a copied home a machine name of its own. The daemon then stops."""
    daemon.stop_background_work()
    try:
        return reply(MachineName(daemon.sync.personal.rename()))
    finally:
        daemon.shut_down()
