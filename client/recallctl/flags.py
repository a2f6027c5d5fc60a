"""Flags that several commands share."""

from __future__ import annotations

import argparse
import os

from recallctl.errors import UsageError
from recallctl.protocol.paths import full_path
from recallctl.protocol.text import local_zone

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What the agents set for the commands that they run.
_AGENT_VARIABLES = (
    *("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "GEMINI_CLI", "CURSOR_AGENT"),
    *("CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_text(parser: argparse.ArgumentParser, help: str) -> None:
    parser.add_argument("words", nargs="*", default=[], metavar="TEXT", help=help)


def add_bulk(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--include-tool-result", action="store_true", help="add tools' output")
    parser.add_argument("--include-thinking", action="store_true", help="add the agent's thinking")


def add_scope(
    parser: argparse.ArgumentParser,
    default: str = "the project",
) -> None:
    add = parser.add_argument_group("where and when").add_argument
    add("--sessions", choices=["this", "project", "all"], help=f"default: {default}")
    add("--project-dir", metavar="DIR", help="the project meant (default: the current folder)")
    add("--sessions-limit", type=count, metavar="N", help="only the N newest; not with --until")
    add("--since", metavar="WHEN", help="2026-03-02, today, yesterday, last week, 3 days ago, 2w")
    add("--until", metavar="WHEN", help="a turn's start lies in [since, until)")
    add(
        "--since-last-compactions",
        type=count,
        metavar="N",
        help="in each session, only turns after its Nth newest compaction",
    )
    add("--agent", metavar="NAME", help="only one agent's, such as claude or codex")
    add("--branch", metavar="NAME", help="only turns on this git branch")
    add(
        "--pushback",
        action="store_true",
        help="only turns where you rejected, interrupted or corrected the agent",
    )


def scope_parameters(options: argparse.Namespace) -> dict[str, Any]:
    session = os.environ.get("CLAUDE_CODE_SESSION_ID") or None
    if options.sessions == "this" and not session:
        raise UsageError("--sessions this needs CLAUDE_CODE_SESSION_ID, which Claude Code sets")
    names = "sessions sessions_limit since until since_last_compactions agent branch"
    return {
        **{name: getattr(options, name) for name in names.split()},
        "pushback": options.pushback or None,
        "project_dir": project_dir(options.project_dir),
        "session_id": session,
        "tz": local_zone(),
    }


def widening(options: argparse.Namespace) -> dict[str, Any]:
    """Only a person who is in no project, and names none, is answered from all of them."""
    is_person = not any(map(os.environ.get, _AGENT_VARIABLES))
    return {"all_outside_projects": (is_person and not options.project_dir) or None}


def project_dir(given: str | None) -> str:
    return well_formed(full_path(given or "."))


def well_formed(text: str) -> str:
    """Replace the bytes of an argument that are not UTF-8."""
    return os.fsencode(text).decode(errors="replace")


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
