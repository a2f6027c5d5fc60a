"""Changes recall's MCP server in Codex's `config.toml`, and keeps the rest of the text."""

import copy
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path

import tomlkit

from recallctl.setup import mcp_entry
from recallctl.setup.edits import Content, Edit, unless_empty
from recallctl.setup.json_text import Object

_TOML_KEY = "mcp_servers"
_OWN_TABLE = re.compile(rf"""\s*\[ *{_TOML_KEY} *\. *["']?{mcp_entry.NAME}["']? *[.\]]""")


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

    def ways() -> Iterator[str]:
        yield body.replace(block(old), block(new)) if old else body + block(new)
        # The agent or the user has laid it out in another way.
        yield _without_own_tables(body)
        yield _edited(body, new)

    expected = _split(body)[0], new
    for changed in ways():
        if _split(changed) == expected and _comments(changed) == _comments(body):
            return bom + changed
    raise ValueError(f"`{_TOML_KEY}` is laid out in a way that recall cannot edit")


def _without_own_tables(text: str) -> str:
    """The library would take the comments below a table along, though they are about the next."""
    kept, is_own = [], False
    for line in text.splitlines(keepends=True):
        if line.lstrip().startswith("["):
            is_own = bool(_OWN_TABLE.match(line))
        kept += [] if is_own and line.strip() and not _comments(line) else [line]
    return "".join(kept)


def _edited(text: str, entry: Object | None) -> str:
    document = tomlkit.parse(text)
    servers = document.setdefault(_TOML_KEY, {})
    if not entry:
        del servers[mcp_entry.NAME]
    elif mcp_entry.NAME in servers:
        _update(servers[mcp_entry.NAME], entry)
    else:
        servers[mcp_entry.NAME] = entry
    return document.as_string()


def _update(table: Object, wanted: Object) -> None:
    """Key by key, which keeps the comments."""
    for key in table.keys() - wanted.keys():
        del table[key]
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            _update(table[key], value)
        elif table.get(key) != value:
            table[key] = value


def _comments(text: str) -> list[str]:
    """Return those that have a line to themselves."""
    return [line.strip() for line in text.splitlines() if line.lstrip().startswith("#")]


def _split(text: str) -> tuple[Object | None, object]:
    """Return all other settings, and recall's entry; None if the text is no TOML."""
    try:
        settings = tomllib.loads(text)
    except ValueError:
        return None, None
    return settings, settings.setdefault(_TOML_KEY, {}).pop(mcp_entry.NAME, None)
