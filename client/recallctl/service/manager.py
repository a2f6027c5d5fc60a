"""Picks this platform's service manager, and starts the daemon through it."""

import sys

from recallctl.paths import Home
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
