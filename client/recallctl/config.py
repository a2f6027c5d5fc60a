"""Reads `config.toml` and the environment. `docs/configuration.md` describes each setting."""

import os
import re
import tomllib
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from recallctl.errors import RecallError
from recallctl.paths import Home, claude_root

DEFAULT_PORT = 7473


class Section(Struct, forbid_unknown_fields=True, frozen=True):
    pass


class Roots(Section, frozen=True):
    claude: tuple[str, ...] = ()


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
    recorded_roots: Roots = msgspec.field(default=Roots(), name="roots")

    @property
    def roots(self) -> list[tuple[str, str]]:
        """The agent and path of each root to follow."""
        paths = [os.path.abspath(os.path.expanduser(p)) for p in self.recorded_roots.claude]
        if os.environ.get("CLAUDE_CONFIG_DIR") or not paths:
            paths.insert(0, claude_root())
        distinct = {os.path.realpath(path): path for path in paths}
        return [("claude", path) for path in distinct.values()]


def load_config(home: Home) -> Config:
    try:
        with open(home.config, encoding="utf-8-sig") as file:
            config = msgspec.convert(tomllib.loads(file.read()), Config)
    except FileNotFoundError:
        config = Config()
    except (OSError, ValueError) as error:
        reason = str(error).replace("Object contains unknown field", "unknown key")
        raise RecallError(f"{home.config}: {reason.replace('`$.', '`')}") from error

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
