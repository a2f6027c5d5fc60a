"""What the kinds of `why` share: where to look, and the shape of what they find."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from recallctl.types.why import Role, TargetKind
from recalld.git import GitCommit, checkout_root
from recalld.history.actions import Edit
from recalld.history.locations import Locator
from recalld.history.outcomes import MadeCommit, OpenedPullRequest
from recalld.history.scope import Scope
from recalld.history.timeline import Timeline
from recalld.history.turns import Turn, cite
from recalld.history.view import History


@dataclass
class Finding:
    cited: Turn
    role: Role
    edits: list[Edit] = field(default_factory=list)  # those that bear on the question
    commits: list[MadeCommit | GitCommit] = field(default_factory=list)  # likewise
    pull_requests: list[OpenedPullRequest] = field(default_factory=list)
    quote: str = ""  # from an edit


@dataclass
class Findings:
    kind: TargetKind
    target: str
    found: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_guess: bool = False


class Inquiry:
    def __init__(self, history: History, scope: Scope, folder: str | None, limit: int) -> None:
        self.history, self.db, self.scope = history, history.db, scope
        self.folder, self.limit = folder, limit
        self.locator = Locator(history.db)
        self.checkout: Path | None = checkout_root(folder) if folder else None
        self._timelines: dict[int, Timeline] = {}

    def cite(self, turns: Iterable[int]) -> dict[int, Turn]:
        """Describe those of `turns` that are in scope."""
        return cite(self.db, set(turns), self.scope)

    def timeline(self, session: int) -> Timeline:
        if session not in self._timelines:
            self._timelines[session] = Timeline(self.db, session, self.locator)
        return self._timelines[session]

    def on_disk(self, typed: str) -> Path | None:
        """Return the file, whether it was named from the current folder or from the top."""
        for start in (self.folder, self.checkout):
            path = os.path.join(start or "", typed)
            if os.path.isabs(path) and os.path.exists(path):
                return Path(os.path.realpath(path))
        return None

    def in_checkout(self, typed: str) -> tuple[Path, str] | None:
        file = self.on_disk(typed)
        root = checkout_root(str(file)) if file else None
        return (root, str(file.relative_to(root))) if file and root else None

    def out_of_scope(self, what: str, turn: int) -> str:
        """Return a note on a turn that would have been the answer."""
        cited = cite(self.db, [turn], Scope())[turn]
        projects = self.scope.projects(self.db)
        if self.scope.name == "this":
            return f"{what} by another session; try --sessions all."
        if projects is not None and (
            cited.project not in projects or cited.folder in self.scope.strangers
        ):
            return f"{what} by a session in another project; try --sessions all."
        return f"{what} by a turn that the filters leave out."
