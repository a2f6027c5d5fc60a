"""Prints the daemon's status."""

from recallctl.protocol.text import plural, size
from recallctl.terminal import print_json, styled
from recallctl.types.base import Json
from recallctl.views.sharing import describe_sync, describe_team

_FILES_NAMED = 10


def report_status(status: Json, wants_json: bool) -> None:
    if wants_json:
        print_json(status)
        return
    how = "watching" if status["watching"] else "polling"
    purged = f"; {status['purged']:,} saved from the purge" if status["purged"] else ""
    history = ", ".join(plural(status[f"{noun}s"], noun) for noun in ("project", "session", "turn"))
    archived = f"{plural(status['files'], 'file')}, {size(status['sourceBytes'])}"
    _row("Daemon", f"{status['version']}, pid {status['pid']}, {how} {', '.join(status['roots'])}")
    _row("History", history + purged)
    _row("Archive", f"{archived} stored in {size(status['archiveBytes'])}")
    _row("Index", size(status["indexBytes"]))
    _row("Pending", size(status["pending"]) if status["pending"] else "nothing")
    _row("Memory", _describe_memory(status["memory"]))
    if semantic := status.get("semantic"):
        left = f", {plural(semantic['remaining'], 'turn')} to go" if semantic["remaining"] else ""
        done = plural(semantic["embedded"], "passage")
        _row("Meaning", f"{semantic['model']}, {semantic['state']}: {done}{left}")
    if sync := status.get("sync"):
        _row("Sync", describe_sync(sync))
    if team := status.get("team"):
        _row("Team", describe_team(team))
    if status["skipped"]:
        _row("Skipped", f"{plural(status['skipped'], 'line')}, archived but not indexed")
    for file in status["skippedFiles"][:_FILES_NAMED]:
        counts = ", ".join(f"{file[why]} {why}" for why in ("damaged", "unknown") if file[why])
        _row("", f"{file['path']}: {counts}")
    for problem in status["problems"]:
        _row("Problem", problem, "red")


def _describe_memory(memory: Json) -> str:
    lessons = f"{plural(memory['approved'], 'lesson')}, {memory['pending']:,} to review"
    if memory["modelBudget"] is None:
        return lessons
    return f"{lessons}; {memory['modelCalls']} of today's {memory['modelBudget']} model calls used"


def _row(label: str, text: str, *styles: str) -> None:
    print(styled(label.ljust(8), "bold"), styled(text, *styles))
