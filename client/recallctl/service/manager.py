"""Starts the daemon through the service manager, where it is installed as a service."""

import os
import plistlib
import re
import subprocess
import sys
from pathlib import Path
from xml.parsers.expat import ExpatError

from recallctl.paths import Home

NAME = "recalld"

_UNIT_HOME = re.compile(r'^Environment="?RECALL_HOME=(.*?)"?$', re.M)


def service_file() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library/LaunchAgents" / f"{NAME}.plist"
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return config / "systemd/user" / f"{NAME}.service"


def is_installed(home: Home) -> bool:
    """Tell whether there is a service, and it is for this home."""
    try:
        content = service_file().read_bytes()
        if sys.platform == "darwin":
            served = plistlib.loads(content).get("EnvironmentVariables", {}).get("RECALL_HOME")
        else:
            match = _UNIT_HOME.search(os.fsdecode(content))
            served = re.sub(r"[\\%](.)", r"\1", match[1]) if match else None
    except (OSError, ValueError, ExpatError):
        return False
    return bool(served == home.chosen)


def start(home: Home) -> bool:
    """Return false if there is no such service, or its manager cannot start it."""
    if not is_installed(home):
        return False
    if sys.platform == "darwin":
        command = ["launchctl", "kickstart", f"gui/{os.getuid()}/{NAME}"]
    else:
        command = ["systemctl", "--user", "start", f"{NAME}.service"]
    try:
        return subprocess.run(command, capture_output=True, timeout=60).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
