"""Reads `config.toml` and the environment. `docs/configuration.md` describes each setting."""

import glob
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from recallctl.errors import RecallError
from recallctl.protocol.agents import AGENTS
from recallctl.protocol.paths import Home, agent_root, in_home, named_root
from recallctl.protocol.patterns import check_secret_pattern, folder_glob

DEFAULT_PORT = 7473
STILL_IN_FORCE = "the last good settings stay in force"
PRIVACY_KEYS = ("exclude", "secret_patterns", "ignore_agents")

# Those that say where recall's own files are must be known before this file can be found.
_VARIABLE = re.compile(r"(?!RECALL_|XDG_|HOME$)[A-Za-z_][A-Za-z0-9_]*")
_STATEMENT_START = re.compile(r"""\s*(?:\[\s*[\w.-]+\s*\]\s*(?:#|$)|[\w."'-]+\s*=)""")
_STRING = re.compile(r"""#.*|["“”]((?:\\.|[^"“”\\\n])*)["“”]|['‘’]([^'‘’\n]*)['‘’]""")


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
    environment: dict[str, str] = msgspec.field(default_factory=dict)

    @property
    def roots(self) -> list[tuple[str, str]]:
        """The agent and path of each root to follow. It need not exist yet."""
        return [
            (name, path)
            for name, agent in AGENTS.items()
            if name not in self.ignore_agents
            for path in _distinct([*self.roots_of(name), *map(in_home, agent.more_roots)])
        ]

    @property
    def root_patterns(self) -> list[tuple[str, str]]:
        return [
            (name, os.path.join(glob.escape(in_home("")), pattern))
            for name, agent in AGENTS.items()
            if name not in self.ignore_agents
            for pattern in agent.root_patterns
        ]

    @property
    def all_roots(self) -> list[tuple[str, str]]:
        """With those that match a pattern just now."""
        patterns = self.root_patterns
        return self.roots + [(name, path) for name, p in patterns for path in sorted(glob.glob(p))]

    @property
    def present_roots(self) -> list[tuple[str, str]]:
        """Leave out the agents that are not installed."""
        own = self.roots_of("claude")
        return [root for root in self.roots if root[1] in own or os.path.isdir(root[1])]

    def roots_of(self, agent: str) -> list[str]:
        """Return the roots of the agent itself, where its settings are too."""
        if agent in self.ignore_agents:
            return []
        paths = [os.path.abspath(os.path.expanduser(p)) for p in self.recorded_roots.get(agent, ())]
        if named_root(agent) or not paths:
            paths.insert(0, agent_root(agent))
        return _distinct(paths)


def _distinct(paths: list[str]) -> list[str]:
    return list({os.path.realpath(path): path for path in paths}.values())


class InForce(NamedTuple):
    config: Config
    text: str | None  # of the file, unless it has a mistake
    mistake: str = ""


class _Statement(NamedTuple):
    line: int
    table: str
    text: str


def load_config(home: Home) -> Config:
    """Read the file as it is. A mistake is an error that names its line."""
    return _parse(_read(home.config), home.config)


def config_in_force(home: Home) -> InForce:
    """Go on with the last good file after a mistake. With none, the mistake is an error.

    What the faulty file keeps private is kept private too, as far as it can be read.
    """
    try:
        text = _read(home.config)
        return InForce(_parse(text, home.config), text)
    except RecallError as error:
        mistake = error
    with suppress(RecallError):
        if os.path.exists(home.last_good_config):
            config = _parse(_read(home.last_good_config), home.last_good_config)
            return InForce(
                _with_privacy_of(home.config, config), None, f"{mistake}; {STILL_IN_FORCE}"
            )
    raise mistake


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read()
    except FileNotFoundError:
        if os.path.islink(path):
            raise RecallError(f"{path} is a link to a file that is not there") from None
        return ""
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RecallError(f"{path}, line {line}: it is not UTF-8; save it as that") from error
    except OSError as error:
        raise RecallError(f"cannot read {path}: {error.strerror}") from error


def _parse(text: str, path: str) -> Config:
    try:
        config = _convert(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        reason, _, place = str(error).partition(" (at ")
        found = re.match(r"line (\d+)", place)
        line = found[1] if found else len(text.rstrip().split("\n"))
        raise RecallError(f"{path}, line {line}: {reason}") from error
    except ValueError as error:
        raise RecallError(path + (_first_mistake(text) or f": {_plain(error)}")) from error
    if port := os.environ.get("RECALL_PORT"):
        if not port.isdecimal() or int(port) > 65535:
            raise RecallError(f"RECALL_PORT must be a number from 0 to 65535, not {port!r}")
        config = msgspec.structs.replace(config, port=int(port))
    return config


def _convert(values: dict[str, Any]) -> Config:
    config = msgspec.convert(values, Config)
    if unknown := sorted({*config.recorded_roots, *config.ignore_agents} - set(AGENTS)):
        raise ValueError(f"unknown agent `{unknown[0]}`; use {', '.join(AGENTS)}")
    for name, value in config.environment.items():
        if (
            not _VARIABLE.fullmatch(name)
            or name in Config.__struct_encode_fields__
            or "\0" in value
        ):
            raise ValueError(f"`{name}` cannot be set here")
    checks = (folder_glob, config.exclude), (check_secret_pattern, config.secret_patterns)
    for check, patterns in checks:
        for pattern in patterns:
            try:
                check(pattern)
            except ValueError as error:
                raise ValueError(f"{pattern!r}: {error}") from None
    return config


def _first_mistake(text: str) -> str:
    """The parser keeps no line numbers, so each statement is tried alone."""
    for line, table, statement in _statements(text):
        try:
            [(key, value)] = tomllib.loads(statement).items()
        except ValueError:  # it was cut in the middle of a text of several lines
            continue
        try:
            _convert({table: {key: value}} if table else {key: value})
        except ValueError as error:
            reason = _plain(error)
            if table and key in Config.__struct_encode_fields__:
                reason = f"it falls under [{table}]; move it to the top of the file"
            return f", line {line}: {key}: {reason}"
    return ""


def _plain(error: ValueError) -> str:
    reason = str(error).partition(" - at `$")[0]
    return reason.replace("Object contains unknown field", "unknown key")


def _statements(text: str) -> Iterator[_Statement]:
    lines, table = text.split("\n"), ""
    starts = [number for number, line in enumerate(lines) if _STATEMENT_START.match(line)]
    for start, end in pairwise([*starts, len(lines)]):
        if lines[start].lstrip().startswith("["):
            table = lines[start].partition("]")[0].strip(" \t[")
        else:
            yield _Statement(start + 1, table, "\n".join(lines[start:end]))


def _with_privacy_of(path: str, config: Config) -> Config:
    """Go by the quoted strings alone: a comma, a bracket or the encoding may be the mistake."""
    text = ""
    with suppress(OSError), open(path, encoding="utf-8-sig", errors="ignore") as file:
        text = file.read().replace("\0", "")
    for statement in _statements(text):
        name, _, value = statement.text.partition("=")
        key = next(iter(get_close_matches(name.strip().lower(), PRIVACY_KEYS, 1, 0.8)), None)
        for basic, literal in _STRING.findall(value) if key else ():
            with suppress(ValueError):
                rule = tomllib.loads(f'a = "{basic}"')["a"] if basic else literal
                if key and rule not in (held := getattr(config, key)):
                    _convert({key: [rule]})
                    config = msgspec.structs.replace(config, **{key: (*held, rule)})
    return config
