"""Lays out a digest. When it would outgrow a screen, the least telling lines go first."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from recallctl import terminal
from recallctl.terminal import plural, project_name, styled
from recallctl.views.digest_branch import IDLE, branch_lines, cut
from recallctl.views.notes import note_lines

if TYPE_CHECKING:
    from recallctl.wire import Json

SCREEN_LINES = 56  # a busier period gets about a line for each session

_PIPED_COLUMNS = 120


def digest_lines(reply: Json, full: bool = False) -> Iterator[str]:
    yield from note_lines(reply)
    projects = reply["projects"]
    if not projects:
        yield f"{_period(reply)}: no sessions. Try an earlier --since."
        return
    columns = min(max(terminal.width(), 80), 160) if terminal.is_interactive() else _PIPED_COLUMNS
    blocks = [[branch_lines(b, columns, full) for b in project["branches"]] for project in projects]
    lines = [line for of_project in blocks for block in of_project for line in block]
    # The head and the foot take three lines, and each project up to three of its own.
    room = max(SCREEN_LINES - 3 - 3 * len(projects), SCREEN_LINES // 2, reply["sessions"])
    best = sorted(lines, key=lambda line: line.rank)[: None if full else room]
    shown = {id(line) for line in best if full or line.rank != IDLE}

    yield styled(f"{_period(reply)}: {_totals(reply)}", "bold")
    names = _project_names([project["projectPath"] for project in projects])
    for name, project, of_project in zip(names, projects, blocks, strict=True):
        yield ""
        yield styled(name, "bold", "cyan")
        left_out = []
        for branch, block in zip(project["branches"], of_project, strict=True):
            yield from (line.text for line in block if id(line) in shown)
            if id(block[0]) not in shown:
                left_out.append(branch["branch"] or "(no branch)")
        if left_out:
            also = "also " if len(left_out) < len(of_project) else ""
            yield styled(cut(f"  sessions {also}on {', '.join(left_out)}", columns))
    more = "" if full else "--full lists everything. "
    yield ""
    yield styled(f"{more}Read on with `recallctl show ID` or `recallctl why HASH`.", "dim")


def _totals(reply: Json) -> str:
    branches = [branch for project in reply["projects"] for branch in project["branches"]]
    counts = {
        "session": reply["sessions"],
        "commit": sum(len(branch["commits"]) for branch in branches),
        "pull request": sum(len(branch["pullRequests"]) for branch in branches),
    }
    return ", ".join(plural(count, noun) for noun, count in counts.items() if count)


def _period(reply: Json) -> str:
    def day(timestamp: str, earlier: int = 0) -> str:
        moment = datetime.fromisoformat(timestamp) - timedelta(seconds=earlier)
        return terminal.local_time(moment.isoformat())[:10]

    if not reply["until"]:
        return f"{day(reply['since'])} to now"
    first, last = day(reply["since"]), day(reply["until"], earlier=1)
    return first if first == last else f"{first} to {last}"


def _project_names(paths: list[str]) -> list[str]:
    names = [project_name(path) for path in paths]
    return [
        name if names.count(name) == 1 else f"{name} ({path})"
        for name, path in zip(names, paths, strict=True)
    ]
