"""Picks this platform's service manager, and starts the daemon through it."""

import sys

from recallctl.protocol.paths import Home
from recallctl.service.base import Manager, ManagerFailed
from recallctl.service.launchd import Launchd
from recallctl.service.systemd import Systemd


def native() -> Manager:
    return Launchd() if sys.platform == "darwin" else Systemd()


def start(home: Home) -> bool:
    """Return false if there is no service for this home, or its manager cannot start it."""
    manager = native()
    if not manager.serves(home):
        return False
    try:
        manager.start()
    except ManagerFailed:
        return False
    return True


def where_to_look(home: Home) -> str:
    """Name the daemon's log. Even with a service, it may have been started on demand."""
    manager = native()
    is_elsewhere = manager.log_command and manager.serves(home)
    return f"`{manager.log_command}` or {home.log}" if is_elsewhere else home.log
