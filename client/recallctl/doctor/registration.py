"""What the checks of `setup`'s pieces share."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning
from recallctl.errors import RecallError
from recallctl.protocol.paths import Home
from recallctl.setup import mcp_entry
from recallctl.setup.claude_files import has_plugin, settings_file
from recallctl.setup.documents import documents
from recallctl.setup.edits import read, read_json
from recallctl.setup.json_text import Object

SETUP = "`recallctl setup`"
BY_PLUGIN = ok("provided by the plugin")


def roots_with_settings(facts: Facts) -> Iterator[tuple[str, Object]]:
    for root in facts.claude_roots:
        try:
            settings = read_json(settings_file(root))
        except (RecallError, OSError):
            continue  # the check `cleanup` reports it
        yield root, settings


def fault_of(command: list[str], environment: dict[str, str], home: Home) -> Verdict | None:
    """Tell why a registered command would not reach this home's daemon."""
    program = os.path.expanduser(os.path.expandvars(command[0])) if command else "its program"
    # A bare name is looked up on a PATH that we may not share.
    if not command or (os.sep in program and not shutil.which(program)):
        return problem(f"cannot run {program}: recall was moved or reinstalled", SETUP)
    other = environment.get("RECALL_HOME")
    if other and Home(other).chosen != home.chosen:
        return warning(f"uses another RECALL_HOME, {other}", f"{SETUP}, to use this one")
    return None


def judge_server(home: Home, servers: Object, path: Path, free_the_name: str) -> Verdict:
    """Raise ValueError if `servers` is malformed."""
    if server := mcp_entry.registered(servers):
        return fault_of(*server, home) or ok(f"the MCP server is registered in {path}")
    if mcp_entry.is_taken(servers):
        fix = f"{free_the_name}, then {SETUP}"
        return warning(f"another server is named recall in {path}", fix)
    return warning(f"the MCP server is not registered in {path}", SETUP)


def check_document(facts: Facts, piece: str) -> Iterator[Verdict]:
    for root, settings in roots_with_settings(facts):
        [document] = (document for document in documents(root) if document.piece == piece)
        if has_plugin(settings):
            yield BY_PLUGIN
        elif document.is_the_users():
            yield ok(f"{document.path} is your own")
        elif (present := read(document.path)) == document.text:
            yield ok(str(document.path))
        else:
            state = "is not installed" if present is None else "differs from this version's"
            yield warning(f"{document.path} {state}", SETUP)
