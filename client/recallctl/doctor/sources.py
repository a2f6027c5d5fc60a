"""Checks that all which the agents write is followed, and understood."""

import os
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, glob, iglob
from pathlib import Path

from recallctl.doctor.facts import Facts, Verdict, ok, warning
from recallctl.errors import RecallError
from recallctl.protocol.agents import AGENTS
from recallctl.protocol.paths import in_home, usual_root
from recallctl.setup.claude_files import settings_file
from recallctl.setup.edits import read_json
from recallctl.views.status import describe_unread

# Where people keep a second account, or older versions kept their root; and what shows a session.
_ELSEWHERE = {
    "claude": ((".config/claude*", ".claude?*"), "projects/*/*.jsonl"),
    "codex": ((".config/codex*", ".codex?*"), "sessions/*/*/*/rollout-*"),
    "gemini": ((".gemini?*",), "tmp/*/chats/*"),
    "copilot": ((".config/.copilot", ".local/state/.copilot"), "session-state/*"),
    "opencode": ((), "opencode*.db"),
}


def check_roots(facts: Facts) -> Iterator[Verdict]:
    """Whether transcripts lie in a folder that recall does not follow."""
    followed = {os.path.realpath(path) for _, path in facts.config.all_roots}
    for agent, (patterns, sign) in _ELSEWHERE.items():
        others = (p for name in patterns for p in sorted(glob(f"{escape(in_home(''))}/{name}")))
        for root in () if agent in facts.config.ignore_agents else (usual_root(agent), *others):
            if os.path.realpath(root) not in followed and any(iglob(f"{escape(root)}/{sign}")):
                yield warning(
                    f"{root} holds sessions of {AGENTS[agent].title}, and is not followed",
                    f"list it under [roots] in {facts.home.config}, or `recallctl import` it once",
                )
    yield from _unfollowed_memory(facts)


def _unfollowed_memory(facts: Facts) -> Iterator[Verdict]:
    """The daemon follows a moved memory, but for these two cases."""
    reasons = {
        settings_file(root): ("`exclude` is set, and all projects share it", "each project's")
        for root in facts.claude_roots
        if facts.config.exclude
    }
    if facts.project_dir:
        checked_in = Path(facts.project_dir, ".claude/settings.json")
        if checked_in not in map(settings_file, facts.claude_roots):
            reasons[checked_in] = "a repository may not choose what is archived", "this project's"
    for path, (reason, whose) in reasons.items():
        with suppress(RecallError, OSError):  # the check `cleanup` reports it
            if isinstance(folder := read_json(path).get("autoMemoryDirectory"), str):
                yield warning(
                    f"{folder}, which {path} names, is not followed: {reason}",
                    f"set autoMemoryDirectory in {whose} .claude/settings.local.json",
                )


def check_formats(facts: Facts) -> Iterator[Verdict]:
    """Whether the agents have written what no reader knows."""
    if not facts.status:
        return
    for unread in facts.status.unread:
        fix = "upgrade recall: all of it is archived, and a version that knows it reads it then"
        yield warning(describe_unread(unread), fix)
    if not facts.status.unread:
        yield ok("every record is of a known kind")
