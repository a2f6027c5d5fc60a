"""Lays out a digest. When it would outgrow a screen, the least telling lines go first."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from recallctl import terminal
from recallctl.protocol.text import project_name
from recallctl.terminal import note_lines, styled
from recallctl.views.digest_branch import (
    Block,
    Entry,
    branch_block,
    counts,
    folded_block,
    is_one_fix,
    prominence,
)

if TYPE_CHECKING:
    from recallctl.wire import Json

SCREEN_LINES = 56  # a busier period gets about a line for each session

_PIPED_COLUMNS = 120
_LINES_PER_BRANCH = 3.5


def digest_lines(reply: Json, full: bool = False) -> Iterator[str]:
    yield from note_lines(reply["notes"], reply["pending"])
    projects = reply["projects"]
    if not projects:
        yield f"{_period(reply)}: no sessions. Try an earlier --since."
        return
    columns = min(max(terminal.width(), 80), 160) if terminal.is_interactive() else _PIPED_COLUMNS
    # The head and the foot take three lines, and each project two of its own.
    room = max(SCREEN_LINES - 3 - 2 * len(projects), SCREEN_LINES // 2, reply["sessions"])
    branches = [branch for project in projects for branch in project["branches"]]
    busiest = sorted(branches, key=prominence, reverse=True)[: int(room / _LINES_PER_BRANCH)]
    blocks = [_blocks(p["branches"], branches if full else busiest, full) for p in projects]
    every = [block for of_project in blocks for block in of_project]
    entries = {entry for block in every for entry in block.entries}
    shown = entries if full else _fitting(every, room, columns)

    yield styled(f"{_period(reply)}: {counts(branches)}", "bold")
    names = _project_names([project["projectPath"] for project in projects])
    for name, of_project in zip(names, blocks, strict=True):
        yield ""
        yield styled(name, "bold", "cyan")
        for block in of_project:
            yield from block.lines(shown, columns)
    more = "" if full else "Counts are complete; --full lists everything. "
    yield ""
    yield styled(f"{more}Read on with `recallctl show ID` or `recallctl why HASH`.", "dim")


def _blocks(branches: list[Json], busiest: list[Json], full: bool) -> list[Block]:
    """The busiest branch comes first, and has a heading of its own even in a quiet project."""
    first, *rest = sorted(branches, key=prominence, reverse=True)
    told = {id for branch in branches if prominence(branch)[0] for id in branch["sessionIds"]}
    if not full:  # a session that is told of elsewhere may only have passed through
        rest = [
            b for b in rest if prominence(b)[0] or b["filesChanged"] or {*b["sessionIds"]} - told
        ]
    quiet = [branch for branch in rest if branch not in busiest]
    # Once some are folded, so are all of a kind: a split among equals would look arbitrary.
    if any(map(is_one_fix, quiet)):
        quiet = [branch for branch in rest if branch in quiet or is_one_fix(branch)]
    quiet = quiet if len(quiet) > 1 else []
    blocks = [branch_block(branch, full) for branch in [first, *rest] if branch not in quiet]
    return [*blocks, folded_block(quiet)] if quiet else blocks


def _fitting(blocks: list[Block], room: int, columns: int) -> set[Entry]:
    def height(block: Block, shown: set[Entry]) -> int:
        return len(list(block.lines(shown, columns)))

    shown = {block.lead for block in blocks if block.lead}
    room -= sum(height(block, shown) for block in blocks)
    optional = ((entry, block) for block in blocks for entry in block.entries if entry not in shown)
    for entry, block in sorted(optional, key=lambda pair: pair[0].rank):
        if room > 0 and (rows := height(block, shown | {entry}) - height(block, shown)) <= room:
            shown.add(entry)
            room -= rows
    return shown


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
