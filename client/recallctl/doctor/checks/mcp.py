"""Whether the MCP server is registered, and could start."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from recallctl.doctor.facts import Facts, Verdict, problem
from recallctl.doctor.registration import BY_PLUGIN, judge_server, roots_with_settings
from recallctl.setup.claude_files import has_plugin, servers_file
from recallctl.setup.edits import read_json


def check(facts: Facts) -> Iterator[Verdict]:
    if not find_spec("mcp"):
        yield problem("the Python package `mcp` is missing", "install recall again")
    for root, settings in roots_with_settings(facts):
        yield BY_PLUGIN if has_plugin(settings) else _judge(facts, servers_file(root))


def _judge(facts: Facts, path: Path) -> Verdict:
    free_the_name = "`claude mcp remove --scope user recall`"
    try:
        return judge_server(facts.home, read_json(path), path, free_the_name)
    except ValueError as error:
        return problem(f"{path}: {error}", "correct the file")
