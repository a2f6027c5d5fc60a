"""Changes recall's MCP server in Codex's `config.toml`, and keeps the rest of the text."""

import copy
import tomllib
from collections.abc import Callable
from pathlib import Path

import tomlkit

from recallctl.setup import mcp_entry
from recallctl.setup.edits import Content, Edit, unless_empty
from recallctl.setup.json_text import Object

_TOML_KEY = "mcp_servers"


def as_json(text: str) -> Object:
    if not isinstance(servers := tomllib.loads(text).get(_TOML_KEY, {}), dict):
        raise ValueError(f"`{_TOML_KEY}` is not a table")
    return {"mcpServers": servers}


def toml_edit(piece: str, path: Path, change: Callable[[Object], None]) -> Edit:
    def change_text(text: Content) -> Content:
        changed = _changed(text or "", change)
        return text if changed == (text or "") else unless_empty(path, changed)

    return Edit(piece, path, change_text)


def _changed(text: str, change: Callable[[Object], None]) -> str:
    """A new entry is added as text at the end, so that taking it out gives back every byte."""
    bom, body = ("\ufeff", text[1:]) if text.startswith("\ufeff") else ("", text)
    present = as_json(body)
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
