"""Flags that several commands share."""

from __future__ import annotations

import argparse
import os

from recallctl.errors import UsageError
from recallctl.protocol.paths import full_path
from recallctl.protocol.text import local_zone

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SCOPE_TITLE = "where and when"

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


def add_limit(add: Callable[..., object], default: int) -> None:
    add("--limit", type=count, default=default, metavar="N", help=f"at most N (default: {default})")


def add_scope(parser: argparse.ArgumentParser, widens: bool = False) -> None:
    """A command that `widens` also passes on `widening`."""
    default = "the project, or all of them if you are in none" if widens else "the project"
    add = parser.add_argument_group(SCOPE_TITLE).add_argument
    add(
        "--sessions", choices=["this", "project", "all"], help=f"where to look (default: {default})"
    )
    add(
        "--project-dir", metavar="DIR", help="a folder in the project (default: the current folder)"
    )
    add(
        "--sessions-limit",
        type=count,
        metavar="N",
        help="only the N newest sessions; not with --until",
    )
    add(
        "--since",
        metavar="WHEN",
        help="from then on: 2026-03-02, yesterday, last week, 3 days ago, 2w",
    )
    add("--until", metavar="WHEN", help="only turns that began before then")
    add(
        "--since-last-compactions",
        type=count,
        metavar="N",
        help="in each session, only turns after its Nth newest compaction",
    )
    add("--agent", metavar="NAME", help="only that agent's turns, such as claude or codex")
    add("--branch", metavar="NAME", help="only turns on this git branch")
    add(
        "--pushback",
        action="store_true",
        help="only turns where you rejected, interrupted or corrected the agent",
    )


def scope_parameters(options: argparse.Namespace) -> dict[str, Any]:
    session = session_id()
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


def session_id() -> str | None:
    """Return the session that runs this command, if Claude Code does."""
    return os.environ.get("CLAUDE_CODE_SESSION_ID") or None


def project_dir(given: str | None) -> str:
    return well_formed(full_path(given or "."))


def named_folder(given: str | None) -> str:
    """For a command that changes something: an unset variable must not mean the current folder."""
    if given == "":
        raise UsageError("a folder's name is empty; use . for the current folder")
    return project_dir(given)


def typed_text(options: argparse.Namespace) -> str:
    return well_formed(" ".join(options.words))


def well_formed(text: str) -> str:
    """Replace the bytes of an argument that are not UTF-8."""
    return os.fsencode(text).decode(errors="replace")


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
