"""What is asked of a service manager."""

import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

from recallctl.errors import RecallError
from recallctl.protocol.paths import Home

NAME = "recalld"


class ManagerFailed(RecallError):
    pass


class Manager(ABC):
    """Methods that change something raise `ManagerFailed`."""

    name: str
    log_command = ""  # shows the service's log, if that is not the usual file

    @property
    @abstractmethod
    def file(self) -> Path: ...

    @abstractmethod
    def render(self, command: list[str], environment: dict[str, str], log: str) -> bytes: ...

    @abstractmethod
    def read(self) -> tuple[list[str], dict[str, str]]:
        """Return the installed file's command and environment, or raise OSError or ValueError."""

    @abstractmethod
    def is_working(self) -> bool:
        """Containers, WSL and ssh logins often have the program, and no manager behind it."""

    @abstractmethod
    def is_enabled(self) -> bool: ...

    @abstractmethod
    def is_running(self) -> bool: ...

    @abstractmethod
    def enable(self) -> None:
        """Load the file afresh, and start the daemon now and at each login."""

    @abstractmethod
    def disable(self) -> None: ...

    @abstractmethod
    def start(self) -> None: ...

    def stops_at_logout(self) -> bool:
        """Tell whether it does so now, and the user could change that."""
        return False

    def serves(self, home: Home) -> bool:
        """Tell whether a service is installed, and it is for this home."""
        try:
            return self.read()[1].get("RECALL_HOME") == home.chosen
        except (OSError, ValueError):
            return False


def run(*command: str) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=100
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ManagerFailed(f"`{' '.join(command)}` failed: {error}") from error
    if done.returncode:
        reason = " ".join(done.stderr.split()) or f"exit code {done.returncode}"
        raise ManagerFailed(f"`{' '.join(command)}` failed: {reason}")
    return done.stdout


def ask(*command: str) -> str | None:
    """Return the command's output, or None if it fails."""
    try:
        return run(*command)
    except ManagerFailed:
        return None
