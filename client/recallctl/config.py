"""Reads `config.toml` and the environment. `docs/configuration.md` describes each setting."""

import os
import re
import tomllib
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from recallctl.agents import AGENTS
from recallctl.errors import RecallError
from recallctl.paths import Home, agent_root, named_root

DEFAULT_PORT = 7473


class Section(Struct, forbid_unknown_fields=True, frozen=True):
    pass


class Memory(Section, frozen=True):
    distil: bool = True
    idle_minutes: Annotated[float, Meta(gt=0)] = 30
    model_command: tuple[str, ...] = ()
    model_calls_per_day: Annotated[int, Meta(ge=0)] = 20


class Hooks(Section, frozen=True):
    session_start: bool = True
    tool_failure: bool = True
    prompt: bool = True
    snapshot: bool = True


class Config(Section, frozen=True):
    port: Annotated[int, Meta(ge=0, le=65535)] = DEFAULT_PORT
    query_seconds: Annotated[float, Meta(gt=0, le=3600)] = 30.0
    secret_patterns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    semantic: bool = False
    semantic_model: str = "all-MiniLM-L6-v2"
    hooks: Hooks = Hooks()
    memory: Memory = Memory()
    ignore_agents: tuple[str, ...] = ()
    recorded_roots: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict, name="roots")

    @property
    def roots(self) -> list[tuple[str, str]]:
        """The agent and path of each root to follow. It need not exist yet."""
        return [(agent, path) for agent in AGENTS for path in self.roots_of(agent)]

    @property
    def present_roots(self) -> list[tuple[str, str]]:
        """Leave out the agents that are not installed."""
        return [root for root in self.roots if root[0] == "claude" or os.path.isdir(root[1])]

    def roots_of(self, agent: str) -> list[str]:
        if agent in self.ignore_agents:
            return []
        paths = [os.path.abspath(os.path.expanduser(p)) for p in self.recorded_roots.get(agent, ())]
        if named_root(agent) or not paths:
            paths.insert(0, agent_root(agent))
        return list({os.path.realpath(path): path for path in paths}.values())


def load_config(home: Home) -> Config:
    try:
        with open(home.config, encoding="utf-8-sig") as file:
            config = msgspec.convert(tomllib.loads(file.read()), Config)
    except FileNotFoundError:
        config = Config()
    except (OSError, ValueError) as error:
        reason = str(error).replace("Object contains unknown field", "unknown key")
        raise RecallError(f"{home.config}: {reason.replace('`$.', '`')}") from error

    for key, names in (("roots", config.recorded_roots), ("ignore_agents", config.ignore_agents)):
        if unknown := sorted(set(names) - set(AGENTS)):
            known = ", ".join(AGENTS)
            raise RecallError(f"{home.config}: {key}: unknown agent `{unknown[0]}`; use {known}")
    for pattern in config.secret_patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise RecallError(f"{home.config}: secret_patterns: {pattern!r}: {error}") from error
    if port := os.environ.get("RECALL_PORT"):
        if not port.isdecimal() or int(port) > 65535:
            raise RecallError(f"RECALL_PORT must be a number from 0 to 65535, not {port!r}")
        config = msgspec.structs.replace(config, port=int(port))
    return config
