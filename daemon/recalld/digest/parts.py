"""Divides sessions into parts, each of which belongs to one project and one branch."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import apsw

from recalld.history.actions import Edit, edits_of
from recalld.history.locations import Locator
from recalld.history.outcomes import (
    MadeCommit,
    OpenedPullRequest,
    commits_of,
    last_delivery,
    pull_requests_of,
)
from recalld.history.scope import Scope
from recalld.history.sessions import get_session
from recalld.history.threads import branch_at, branches_of, is_feature_branch
from recalld.history.turns import Turn, cite


class Ending(NamedTuple):
    """How a session stood when it stopped, or when the period did."""

    turns: list[Turn]
    delivered: int  # when it last committed or opened a pull request
    uncommitted: list[tuple[Edit, str]]


@dataclass
class SessionPart:
    session: int
    session_id: str
    project: str
    branch: str
    turns: list[Turn] = field(default_factory=list)  # none, if a turn only passed through
    edits: list[Edit] = field(default_factory=list)
    commits: list[tuple[MadeCommit, str]] = field(default_factory=list)  # with their recall ids
    pull_requests: list[tuple[OpenedPullRequest, str]] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    opens_session: bool = False
    ending: Ending | None = None

    @property
    def prompts(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.origin == "user"]


def session_parts(db: apsw.Connection, scope: Scope) -> list[SessionPart]:
    """Return the parts, oldest first. A fork's copies of turns count for the original alone."""
    by_session: dict[int, list[Turn]] = defaultdict(list)
    for cited in sorted(cite(db, scope.turn_ids(db) or [], scope).values(), key=_order):
        by_session[cited.session].append(cited)
    locator = Locator(db)
    parts = [part for turns in by_session.values() for part in _divide(db, turns, locator)]
    return sorted(parts, key=lambda part: min(part.times))


def _divide(db: apsw.Connection, turns: list[Turn], locator: Locator) -> list[SessionPart]:
    cited = {turn.id: turn for turn in turns}
    moves = {turn: branches_of(db, turn) for turn in cited}
    commits = [(c, c.branch or branch_at(moves[c.turn], c.time)) for c in commits_of(db, cited)]
    opened = [(r, branch_at(moves[r.turn], r.time)) for r in pull_requests_of(db, cited)]
    delivered = {r.turn: branch for r, branch in reversed(opened)}
    delivered |= {c.turn: branch for c, branch in reversed(commits)}
    edits = [edit for edit in edits_of(db, cited, locator) if edit.is_in_own_project]
    only_committed = {commit.turn for commit, _ in commits} - {edit.turn for edit in edits}
    homes = _home_branches(turns, delivered, only_committed)
    parts: dict[tuple[str, str], SessionPart] = {}

    def part_of(turn: Turn, branch: str, *times: int) -> SessionPart:
        key = turn.project, "" if branch == "HEAD" else branch
        part = parts.setdefault(key, SessionPart(turn.session, turn.session_id, *key))
        part.times += times
        return part

    for turn in turns:
        part_of(turn, homes[turn.id], turn.started, turn.ended).turns.append(turn)
    started = get_session(db, turns[0].session).started
    part_of(turns[0], homes[turns[0].id]).opens_session = turns[0].started == started
    for commit, branch in commits:
        turn = cited[commit.turn]
        part_of(turn, branch, commit.time).commits.append((commit, turn.recall_id))
    for request, branch in opened:
        turn = cited[request.turn]
        part_of(turn, branch, request.time).pull_requests.append((request, turn.recall_id))
    for edit in edits:
        turn = cited[edit.turn]
        # One long turn may work through many branches.
        following = (on for c, on in commits if c.turn == edit.turn and c.time >= edit.time)
        part_of(turn, next(following, homes[edit.turn]), edit.time).edits.append(edit)

    last = part_of(turns[-1], homes[turns[-1].id])
    # A transcript may stop before the result of a commit, so trying is enough.
    tried = last_delivery(db, cited)
    # Where the agent made no commit at all, the user commits by hand, out of sight.
    left = [(e, cited[e.turn].recall_id) for e in edits if commits and e.time > tried]
    moved_to = moves[turns[-1].id][-1][1]
    final = part_of(turns[-1], moved_to, max(last.times)) if is_feature_branch(moved_to) else last
    final.ending = Ending(last.turns, tried, left)
    return list(parts.values())


def _home_branches(
    turns: list[Turn], delivered: dict[int, str], only_committed: set[int]
) -> dict[int, str]:
    """Work often begins on the trunk and gets its branch when it is first committed.

    Work on a feature branch moves too, if a turn with no edits of its own commits it elsewhere.
    """
    homes, upcoming, left = {}, "", None
    for turn in reversed(turns):
        if turn.id in delivered:
            homes[turn.id] = upcoming = delivered[turn.id]
            left = turn.branch if turn.id in only_committed else None
        elif is_feature_branch(turn.branch) and turn.branch != left:
            homes[turn.id] = upcoming = turn.branch
            left = None
        else:
            homes[turn.id] = upcoming if is_feature_branch(upcoming) else turn.branch
    return homes


def _order(turn: Turn) -> tuple[int, str]:
    return turn.started, turn.turn_id
