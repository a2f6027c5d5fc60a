"""Whether the MCP server is registered, and could start."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning
from recallctl.doctor.registration import BY_PLUGIN, SETUP, fault_of, roots_with_settings
from recallctl.setup import mcp_entry
from recallctl.setup.claude_files import has_plugin, servers_file
from recallctl.setup.edits import read_json


def check(facts: Facts) -> Iterator[Verdict]:
    if not find_spec("mcp"):
        yield problem("the Python package `mcp` is missing", "install recall again")
    for root, settings in roots_with_settings(facts):
        yield BY_PLUGIN if has_plugin(settings) else _judge(facts, servers_file(root))


def _judge(facts: Facts, path: Path) -> Verdict:
    state = read_json(path)
    try:
        server = mcp_entry.registered(state)
    except ValueError as error:
        return problem(f"{path}: {error}", "correct the file")
    if server:
        return fault_of(*server, facts.home) or ok(f"registered in {path}")
    if mcp_entry.is_taken(state):
        fix = f"`claude mcp remove --scope user recall`, then {SETUP}"
        return warning(f"another server is named recall in {path}", fix)
    return warning(f"not registered in {path}", SETUP)
