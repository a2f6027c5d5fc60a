"""The daemon as a user agent of launchd."""

import os
import plistlib
import time
from pathlib import Path
from xml.parsers.expat import ExpatError

from recallctl.service.base import NAME, Manager, ask, run

_PLIST = f"{NAME}.plist"
_DOMAIN = f"gui/{os.getuid()}"
_JOB = f"{_DOMAIN}/{NAME}"
_UNLOAD_SECONDS = 30


class Launchd(Manager):
    name = "launchd"

    @property
    def file(self) -> Path:
        return Path.home() / "Library/LaunchAgents" / _PLIST

    def render(self, command: list[str], environment: dict[str, str], log: str) -> bytes:
        agent = plistlib.loads(Path(__file__).with_name(_PLIST).read_bytes())
        agent.update(
            ProgramArguments=command, EnvironmentVariables=environment, StandardErrorPath=log
        )
        return plistlib.dumps(agent)

    def read(self) -> tuple[list[str], dict[str, str]]:
        try:
            agent = plistlib.loads(self.file.read_bytes())
            return agent.get("ProgramArguments", []), agent.get("EnvironmentVariables", {})
        except (ExpatError, AttributeError) as error:
            raise ValueError(f"{self.file} is not an agent's property list") from error

    def is_working(self) -> bool:
        return ask("launchctl", "print", _DOMAIN) is not None

    def is_enabled(self) -> bool:
        return ask("launchctl", "print", _JOB) is not None

    def is_running(self) -> bool:
        return "state = running" in (ask("launchctl", "print", _JOB) or "")

    def enable(self) -> None:
        self.disable()  # a loaded job can be neither loaded again nor changed
        run("launchctl", "enable", _JOB)
        run("launchctl", "bootstrap", _DOMAIN, str(self.file))

    def disable(self) -> None:
        if not self.is_enabled():
            return
        run("launchctl", "bootout", _JOB)
        deadline = time.monotonic() + _UNLOAD_SECONDS  # bootout may return before the job is gone
        while self.is_enabled() and time.monotonic() < deadline:
            time.sleep(0.1)

    def start(self) -> None:
        run("launchctl", "kickstart", _JOB)
