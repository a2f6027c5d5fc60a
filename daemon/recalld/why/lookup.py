"""What the kinds of `why` share: what is asked, where to look, and the shape of what they find."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import apsw

from recallctl.types.why import Role, TargetKind
from recalld.errors import BadRequest
from recalld.git import GitCommit, checkout_root
from recalld.history.actions import Edit, edits_of
from recalld.history.files import Paths
from recalld.history.locations import Locator
from recalld.history.outcomes import MadeCommit, OpenedPullRequest, commits_of
from recalld.history.scope import Scope
from recalld.history.turns import Turn, cite, turns_of
from recalld.history.view import History
from recalld.index.facts.git_outputs import LOG_LINE
from recalld.transcripts.model import Kind

_PULL_REQUEST = re.compile(
    r"""(?:https?://)?(?P<place>[\w.:-]+(?:/[\w.-]+)+?)(?:/-)?
            /(?:pull|merge_requests)/(?P<at>\d{1,9})(?:[/?\#].*)?
       |(?:(?P<repository>[\w.-]+/[\w.-]+)\#|(?:pr|mr)\ ?[\#!]?|[\#!])(?P<marked>\d{1,9})
       |(?P<bare>\d{1,6})""",
    re.X | re.I,
)
_COMMIT = re.compile(
    r"(?:https?://\S+/commits?/)?([0-9a-fA-F]{4,64})(?:[?#]\S*)?|(HEAD(?:[~^]\d{0,6}){0,9})"
)
# As compilers, editors and code hosts write it. A second colon starts a column.
_LINE = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:[-,]L?(\d{1,9})|:\d{1,9})?:?", re.S)
_FUNCTION = re.compile(
    r"(?:(?P<path>[^:]+\.\w+)::?)?(?:(?P<owner>\w+)(?:\.|::|#))?(?P<name>[^\W\d][\w$]*[?!]?)(?:\(\))?"
)


class FileTarget(NamedTuple):
    path: str
    lines: range | None = None


class FunctionTarget(NamedTuple):
    name: str
    owner: str  # its class or module; may be empty, as may `path`
    path: str


class CommitTarget(NamedTuple):
    revision: str


class PullRequestTarget(NamedTuple):
    number: int
    repository: str  # the end of its URL, such as `owner/name`; may be empty


def parse_target(text: str, folder: str | None) -> FileTarget | CommitTarget | PullRequestTarget:
    text = text.strip()
    if not text or "\0" in text:
        raise BadRequest(
            "give a file, FILE:LINES, a function, a hash, or a pull request's number or URL"
        )
    if folder and os.path.exists(os.path.join(folder, text)):
        return FileTarget(text)
    if (commit := _COMMIT.fullmatch(text)) and not (text.isdecimal() and len(text) < 7):
        return CommitTarget(commit[2] or commit[1].lower())
    if request := pull_request_named(text):
        return request
    if re.match(r"https?://", text):
        raise BadRequest(f"{text!r} is not the URL of a pull request or a commit")
    if not (line := _LINE.fullmatch(text)):
        return FileTarget(text)
    if int(line[2]) == 0:
        raise BadRequest("lines are numbered from 1")
    if not (lines := range(int(line[2]), int(line[3] or line[2]) + 1)):
        raise BadRequest("a range of lines must not end before it starts")
    return FileTarget(line[1], lines)


def function_named(text: str) -> FunctionTarget | None:
    match = _FUNCTION.fullmatch(text.strip()[:500])
    return (
        FunctionTarget(match["name"], match["owner"] or "", match["path"] or "") if match else None
    )


def pull_request_named(text: str) -> PullRequestTarget | None:
    if not (match := _PULL_REQUEST.fullmatch(text)):
        return None
    number = int(match["at"] or match["marked"] or match["bare"])
    return PullRequestTarget(number, (match["place"] or match["repository"] or "").lower())


class Timeline:
    """A session's turns in order, with what they changed and committed."""

    def __init__(self, db: apsw.Connection, session: int, locator: Locator) -> None:
        self._db, self._locator = db, locator
        self.turns = {turn.id: turn for turn in turns_of(db, session)}

    @cached_property
    def prompts(self) -> list[Turn]:
        return [each for each in self.turns.values() if each.origin == "user"]

    @cached_property
    def edits(self) -> list[Edit]:
        return edits_of(self._db, self.turns, self._locator)

    @cached_property
    def commits(self) -> list[MadeCommit]:
        return commits_of(self._db, self.turns)

    def prompts_before(self, turn: int) -> list[Turn]:
        """Return the user's turns that began before this one, newest first."""
        started = self.turns[turn].started
        return [each for each in reversed(self.prompts) if each.started < started]


@dataclass
class Finding:
    cited: Turn
    role: Role
    edits: list[Edit] = field(default_factory=list)  # those that bear on the question
    commits: list[MadeCommit | GitCommit] = field(default_factory=list)  # likewise
    pull_requests: list[OpenedPullRequest] = field(default_factory=list)
    quote: str = ""  # from an edit
    lines: list[int] = field(default_factory=list)  # of those asked about, the ones that it wrote


@dataclass
class Findings:
    kind: TargetKind
    target: str
    found: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_guess: bool = False


class Lookup:
    def __init__(self, history: History, scope: Scope, folder: str | None, limit: int) -> None:
        self.history, self.db, self.scope = history, history.db, scope
        self.folder, self.limit = folder, limit
        self.paths = Paths(history.db, scope, folder)
        self.locator = self.paths.locator
        self.checkout: Path | None = checkout_root(folder) if folder else None
        self._timelines: dict[int, Timeline] = {}

    def cite(self, turns: Iterable[int]) -> dict[int, Turn]:
        """Describe those of `turns` that are in scope."""
        return cite(self.db, set(turns), self.scope)

    def timeline(self, session: int) -> Timeline:
        if session not in self._timelines:
            self._timelines[session] = Timeline(self.db, session, self.locator)
        return self._timelines[session]

    def in_checkout(self, typed: str) -> tuple[Path, str] | None:
        file = self.paths.on_disk(typed)
        root = checkout_root(str(file)) if file else None
        return (root, str(file.relative_to(root))) if file and root else None

    def logged(self, turn: int, text: str) -> Iterator[tuple[str, str]]:
        """Yield the hash and the subject of each commit in the turn's outputs that hold `text`."""
        for entry in self.history.entries([turn])[turn]:
            if entry.kind is Kind.RESULT and text in entry.text:
                yield from ((hash, line.strip()) for hash, line in LOG_LINE.findall(entry.text))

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
