"""What a check is given, and what it gives back."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from recallctl.client import Client
from recallctl.errors import RecallError, Sandboxed
from recallctl.protocol.config import Config, config_in_force
from recallctl.protocol.lock import is_locked
from recallctl.protocol.paths import Home
from recallctl.types.status import Status

ANSWER_SECONDS = 10


@dataclass(frozen=True)
class Facts:
    home: Home
    project_dir: str | None
    status: Status | None  # None unless the daemon answered
    silence: str | None = None  # why a daemon that is alive did not

    @cached_property
    def config(self) -> Config:
        """The defaults if none is in force, which the check `config` reports."""
        try:
            return config_in_force(self.home).config
        except RecallError:
            return Config()

    @property
    def claude_roots(self) -> list[str]:
        return self.config.roots_of("claude")


def gather(home: Home, project_dir: str | None) -> Facts:
    try:
        client = Client(home.chosen, start=False, timeout=ANSWER_SECONDS)
        return Facts(home, project_dir, client.status())
    except Sandboxed:
        raise  # from in there, most checks would find faults that do not exist
    except RecallError as error:
        is_alive = os.access(home.data, os.R_OK) and is_locked(home)
        return Facts(home, project_dir, None, str(error) if is_alive else None)


class Verdict(NamedTuple):
    level: Literal["ok", "warning", "problem"]
    message: str
    fix: str | None


def ok(message: str) -> Verdict:
    return Verdict("ok", message, None)


def warning(message: str, fix: str) -> Verdict:
    return Verdict("warning", message, fix)


def problem(message: str, fix: str) -> Verdict:
    return Verdict("problem", message, fix)
