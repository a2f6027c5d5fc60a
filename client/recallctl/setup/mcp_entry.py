"""recall's entry under `mcpServers` in an agent's settings."""

from recallctl import programs
from recallctl.protocol.paths import Home
from recallctl.setup.hooks import runs_recall
from recallctl.setup.json_text import Object

NAME = "recall"  # the index leaves out the calls to a server of this name
TYPED = {"type": "stdio"}


def registered(state: Object) -> tuple[list[str], dict[str, str]] | None:
    """Return the command and environment of recall's server."""
    entry = _servers(state).get(NAME)
    if not isinstance(entry, dict) or not isinstance(entry.get("args"), list):
        return None
    words = [str(word) for word in (entry.get("command"), *entry["args"])]
    environment = entry["env"] if isinstance(entry.get("env"), dict) else {}
    return (words, environment) if runs_recall(words, "mcp") else None


def is_taken(state: Object) -> bool:
    """Tell whether another program's server has the name."""
    return NAME in _servers(state) and not registered(state)


def register(state: Object, home: Home, fields: Object) -> None:
    """`fields` are what this agent needs besides the command."""
    if is_taken(state):
        return
    program, *arguments = programs.command("recallctl")
    entry = state.setdefault("mcpServers", {}).setdefault(NAME, {})
    entry.update((name, value) for name, value in fields.items() if name not in entry)
    _, present = registered(state) or ([], {})
    users = {name: value for name, value in present.items() if name not in programs.VARIABLES}
    environment = users | programs.environment(home) | fields.get("env", {})
    entry.update(command=program, args=[*arguments, "mcp"], env=environment)


def unregister(state: Object) -> None:
    if registered(state):
        del state["mcpServers"][NAME]
        if not state["mcpServers"]:
            del state["mcpServers"]


def _servers(state: Object) -> Object:
    servers = state.get("mcpServers", {})
    if not isinstance(servers, dict):
        raise ValueError("`mcpServers` is not an object")
    return servers
