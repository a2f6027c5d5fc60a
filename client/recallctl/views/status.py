"""Prints the daemon's status."""

from recallctl.protocol.agents import AGENTS
from recallctl.protocol.text import plural, size
from recallctl.terminal import print_json, styled
from recallctl.types.memory import MemoryStatus
from recallctl.types.status import Status, Unread
from recallctl.views.sharing import describe_sync, describe_team

_FILES_NAMED = 10


def report_status(status: Status, wants_json: bool) -> None:
    if wants_json:
        print_json(status)
        return
    how = "watching" if status.watching else "polling"
    purged = f"; {status.purged:,} saved from the purge" if status.purged else ""
    counts = {"project": status.projects, "session": status.sessions, "turn": status.turns}
    history = ", ".join(plural(count, noun) for noun, count in counts.items())
    archived = f"{plural(status.files, 'file')}, {size(status.source_bytes)}"
    _row("Daemon", f"{status.version}, pid {status.pid}, {how} {', '.join(status.roots)}")
    _row("History", history + purged)
    _row("Archive", f"{archived} stored in {size(status.archive_bytes)}")
    _row("Index", size(status.index_bytes))
    _row("Pending", size(status.pending) if status.pending else "nothing")
    _row("Memory", _describe_memory(status.memory))
    if semantic := status.semantic:
        left = f", {plural(semantic.remaining, 'turn')} to go" if semantic.remaining else ""
        done = plural(semantic.embedded, "turn")
        _row("Meaning", f"{semantic.model}, {semantic.state}: {done}{left}")
    if sync := status.sync:
        _row("Sync", describe_sync(sync))
    if team := status.team:
        _row("Team", describe_team(team))
    if status.skipped:
        _row("Skipped", f"{plural(status.skipped, 'line')}, archived but not indexed")
    for file in status.skipped_files[:_FILES_NAMED]:
        skips = {"damaged": file.damaged, "unknown": file.unknown}
        _row("", f"{file.path}: {', '.join(f'{n} {why}' for why, n in skips.items() if n)}")
    for unread in status.unread:
        _row("Unread", describe_unread(unread), "yellow")
    for problem in status.problems:
        _row("Problem", problem, "red")


def describe_unread(unread: Unread) -> str:
    title = AGENTS[unread.agent].title if unread.agent in AGENTS else unread.agent
    counts = [
        f"{plural(unread.records, 'record')} that recall does not know" if unread.records else "",
        f"{plural(unread.sessions, 'session')} in which it finds no turn"
        if unread.sessions
        else "",
    ]
    version = unread.version or "of an unknown version"
    return f"{title} {version} wrote {', and '.join(filter(None, counts))}"


def _describe_memory(memory: MemoryStatus) -> str:
    lessons = f"{plural(memory.approved, 'lesson')}, {memory.pending:,} to review"
    if memory.model_budget is None:
        return lessons
    return f"{lessons}; {memory.model_calls} of today's {memory.model_budget} model calls used"


def _row(label: str, text: str, *styles: str) -> None:
    print(styled(label.ljust(8), "bold"), styled(text, *styles))
