"""The folder in which each step of a command ran. `rm -rf *` means nothing without it."""

import re
import shlex
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

import apsw

from recalld.history.runs import Run
from recalld.history.scripts import script
from recalld.paths import absolute, below

_WORKTREE = re.compile(r"^(?:/\.\w+)?/\.?worktrees/[^/]+")
_TOP = "$(git rev-parse --show-toplevel)"
_EXPANDED = re.compile(r"^[~-]|[$`*]")  # only the shell knew where this led


class Step(NamedTuple):
    text: str
    folder: str | None  # from the project's root; None if it is outside, or not known

    @property
    def from_root(self) -> str:
        """The folder comes first, so that no cut leaves the step without it."""
        return f"(cd {shlex.quote(self.folder)} && {self.text})" if self.folder else self.text


def placed(db: apsw.Connection, runs: Iterable[Run]) -> Iterator[tuple[Run, list[Step]]]:
    """Yield each run with its steps. The runs of a turn must be in order."""
    sql = """SELECT cwd, root, project FROM turns JOIN folders ON folders.id = folder
             WHERE turns.id = ?"""
    moved: dict[tuple[int, str], str] = {}  # by a `cd` alone, which a transcript may not follow
    for run in runs:
        cwd, root, project = db.execute(sql, (run.turn,)).get
        ran, shell = script(run.command), (run.turn, run.folder)
        start = moved.get(shell, absolute(run.folder, cwd))
        *folders, end = (_followed(start, moves, root) for moves in ran.moves)
        only_moves = ran.folder and not (ran.steps or run.failed)
        moved = {shell: end} if only_moves or shell in moved else {}
        inside = (_inside(folder, [root, project]) for folder in folders)
        yield run, list(map(Step, ran.steps, inside))


def _followed(start: str, moves: tuple[str, ...], root: str) -> str:
    """Return nothing for a folder that is not known."""

    def move(here: str, to: str) -> str:
        to = to.replace(_TOP, root).replace("\\ ", " ")
        is_known = (here or to.startswith("/")) and not _EXPANDED.search(to)
        return absolute(to, here) if is_known else ""

    return reduce(move, moves, start)


def _inside(folder: str, roots: list[str]) -> str | None:
    """A worktree may lie within the project, and is then the root that counts."""
    paths = (below(folder, root) for root in roots if folder and root)
    return next((_WORKTREE.sub("", path)[1:] for path in paths if path is not None), None)
