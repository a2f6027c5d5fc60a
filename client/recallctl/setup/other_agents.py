"""The MCP server in the settings of Codex, Gemini CLI and Cursor."""

import copy
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import tomlkit

from recallctl.protocol.agents import AGENTS
from recallctl.protocol.paths import Home, agent_root
from recallctl.setup import json_text, mcp_entry
from recallctl.setup.edits import Content, Edit, json_edit, read
from recallctl.setup.json_text import Object

FILES = {name: agent.mcp_file for name, agent in AGENTS.items() if agent.mcp_file}

_TOML_KEY = "mcp_servers"


class Settings(NamedTuple):
    agent: str
    path: Path

    @property
    def title(self) -> str:
        return AGENTS[self.agent].title

    def servers(self) -> Object:
        """Return the servers as `mcp_entry` takes them, or raise ValueError."""
        text = read(self.path) or ""
        if self.path.suffix == ".json":
            return json_text.parse(text)
        return _as_json(text.removeprefix("\ufeff"))

    def edit(self, home: Home, is_wanted: bool) -> Edit:
        def change(state: Object) -> None:
            if is_wanted:
                mcp_entry.register(state, home, is_typed=self.agent == "cursor")
            else:
                mcp_entry.unregister(state)

        if self.path.suffix == ".json":
            return json_edit(self.agent, self.path, change)
        return Edit(self.agent, self.path, lambda text: _changed_toml(text, change))


def installed() -> list[Settings]:
    """An agent counts as installed once it has made its root."""
    roots = {agent: agent_root(agent) for agent in FILES}
    return [Settings(a, Path(root, FILES[a])) for a, root in roots.items() if os.path.isdir(root)]


def _as_json(text: str) -> Object:
    if not isinstance(servers := tomllib.loads(text).get(_TOML_KEY, {}), dict):
        raise ValueError(f"`{_TOML_KEY}` is not a table")
    return {"mcpServers": servers}


def _changed_toml(text: Content, change: Callable[[Object], None]) -> Content:
    """A new entry is added as text at the end, so that taking it out gives back every byte."""
    bom, body = ("\ufeff", text[1:]) if text and text[0] == "\ufeff" else ("", text or "")
    present = _as_json(body)
    change(wanted := copy.deepcopy(present))
    old, new = (state.get("mcpServers", {}).get(mcp_entry.NAME) for state in (present, wanted))
    if old == new:
        return text

    def block(entry: Object) -> str:
        written = "\n" + tomlkit.dumps({_TOML_KEY: {mcp_entry.NAME: entry}}) if entry else ""
        return written.replace("\n", "\r\n") if "\r\n" in body else written

    appended = body.replace(block(old), block(new)) if old else body + block(new)
    expected = _split(body)[0], new
    if _split(appended) == expected:
        return bom + appended
    # The agent or the user has laid it out in another way.
    document = tomlkit.parse(body)
    servers = document.setdefault(_TOML_KEY, {})
    if new:
        servers[mcp_entry.NAME] = new
    else:
        del servers[mcp_entry.NAME]
    changed = document.as_string()
    if _split(changed) != expected:
        raise ValueError(f"`{_TOML_KEY}` is laid out in a way that recall cannot edit")
    return bom + changed


def _split(text: str) -> tuple[Object | None, object]:
    """Return all other settings, and recall's entry; None if the text is no TOML."""
    try:
        settings = tomllib.loads(text)
    except ValueError:
        return None, None
    return settings, settings.setdefault(_TOML_KEY, {}).pop(mcp_entry.NAME, None)
