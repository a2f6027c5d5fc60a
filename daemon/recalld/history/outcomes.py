"""The commits that turns made and the pull requests they opened: calls, joined to their output."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import apsw

from recallctl.types.sessions import Commit, PullRequest
from recalld.git import GitCommit
from recalld.history.threads import is_feature_branch
from recalld.index.facts.git_calls import Aim
from recalld.index.facts.git_outputs import Sign
from recalld.index.text import Cleaner
from recalld.paths import enclosing
from recalld.times import format_time

_SHORT_HASH_CHARS = 8
_TEMPORARY = re.compile(r"(?:/private)?/(?:tmp|var/folders)\b|\$|.*/AppData/Local/Temp/")


class MadeCommit(NamedTuple):
    turn: int
    time: int
    hash: str  # as short as git printed it; empty if it never did
    subject: str
    branch: str  # empty if git did not say
    aim: Aim
    staged: list[str]  # empty if it was staged by another call
    throwaway: bool  # made in a temporary folder, as when testing a tool that uses git

    def cited(self, recall_id: str) -> Commit:
        return Commit(self.hash or None, self.subject, format_time(self.time), recall_id)


class OpenedPullRequest(NamedTuple):
    turn: int
    time: int
    url: str
    title: str

    @property
    def number(self) -> int:
        return int(self.url.rpartition("/")[2])

    def cited(self, recall_id: str) -> PullRequest:
        return PullRequest(self.number, self.url, self.title, format_time(self.time), recall_id)


class _Call(NamedTuple):
    turn: int
    time: int
    call: str
    aim: str
    subject: str
    directory: str
    staged: str
    project: str


class _Output(NamedTuple):
    turn: int
    time: int
    call: str
    sign: str
    hash: str
    branch: str
    text: str


def commits_of(
    db: apsw.Connection, turns: Collection[int] | None, throwaway: bool = False
) -> list[MadeCommit]:
    """Return the commits that `turns` made, oldest first. None stands for all turns."""
    commits: list[MadeCommit] = []
    for calls, outputs in _exchanges(db, turns, [Aim.COMMIT, Aim.AMEND, Aim.REPLAY]):
        commits += _commits_of_turn(calls, outputs)
    return sorted((c for c in commits if throwaway or not c.throwaway), key=lambda c: c.time)


def amended(commits: list[MadeCommit]) -> list[MadeCommit]:
    """Return those that the next one replaced. In a later turn, it may amend the user's instead."""
    return [
        old
        for old, new in pairwise(commits)
        if new.aim is Aim.AMEND and new.branch in ("", old.branch or new.branch)
        if new.turn == old.turn or new.subject == old.subject
    ]


def pull_requests_of(db: apsw.Connection, turns: Collection[int] | None) -> list[OpenedPullRequest]:
    """Return the pull requests that `turns` opened, oldest first."""
    opened: list[OpenedPullRequest] = []
    for calls, outputs in _exchanges(db, turns, [Aim.PULL_REQUEST]):
        for steps in calls:
            urls = {o.text: o for o in outputs if o.call == steps[0].call and o.sign == Sign.URL}
            for step, url in zip(steps, list(urls.values())[-len(steps) :], strict=False):
                opened.append(OpenedPullRequest(url.turn, url.time, url.text, step.subject))
    return sorted(opened, key=lambda request: request.time)


def last_delivery(db: apsw.Connection, turns: Collection[int]) -> int:
    """Return when `turns` last tried to commit or to open a pull request; 0 if they never did."""
    sql = """SELECT max(time) FROM git_calls
             WHERE turn IN (SELECT value FROM json_each(?)) AND aim != 'branch'"""
    return db.execute(sql, (json.dumps(list(turns)),)).get or 0


def pull_request_links(db: apsw.Connection) -> list[tuple[int, str]]:
    """Return each turn that its client tied to a pull request, with the URL."""
    return list(db.execute("SELECT turn, url FROM pull_request_links"))


def known_to_git(commit: GitCommit, clean: Cleaner) -> Commit:
    """Describe one that no turn is known to have made."""
    hash, time = commit.hash[:_SHORT_HASH_CHARS], format_time(commit.authored)
    return Commit(hash, clean(commit.subject), time, None)


def same_hash(one: str, other: str) -> bool:
    return bool(one and other) and (one.startswith(other) or other.startswith(one))


def _exchanges(
    db: apsw.Connection, turns: Collection[int] | None, aims: list[Aim]
) -> Iterator[tuple[list[list[_Call]], list[_Output]]]:
    """Yield, for each turn, the steps of each of its calls, and all its outputs."""
    among = "" if turns is None else "AND turn IN (SELECT value FROM json_each(:turns))"
    calls: dict[int, dict[str, list[_Call]]] = defaultdict(lambda: defaultdict(list))
    for row in db.execute(
        f"""SELECT turn, time, call, aim, subject, directory, staged, project FROM git_calls
            CROSS JOIN turns ON turns.id = turn CROSS JOIN folders ON folders.id = folder
            WHERE aim IN (SELECT value FROM json_each(:aims)) {among} ORDER BY time, key, number""",
        {"aims": json.dumps(aims), "turns": json.dumps(list(turns or ()))},
    ):
        calls[row[0]][row[2]].append(_Call(*row))
    outputs: dict[int, list[_Output]] = defaultdict(list)
    for row in db.execute(
        """SELECT turn, time, call, sign, hash, branch, text FROM git_outputs
           WHERE turn IN (SELECT value FROM json_each(?)) ORDER BY time, key, number""",
        (json.dumps(list(calls)),),
    ):
        outputs[row[0]].append(_Output(*row))
    for turn, by_call in calls.items():
        yield list(by_call.values()), outputs[turn]


def _commits_of_turn(calls: list[list[_Call]], outputs: list[_Output]) -> list[MadeCommit]:
    commits: list[MadeCommit] = []
    for position, steps in enumerate(calls):
        own = [output for output in outputs if output.call == steps[0].call]
        quiet = [step for step in steps if step.aim != Aim.REPLAY]
        for made in (output for output in own if output.sign == Sign.MADE):
            step = _step_that_made(made, quiet) or steps[-1]
            if step in quiet:
                quiet.remove(step)
            commits.append(_commit(step, made))
        # Until the next attempt, a log or a background job's output can still name the commit.
        next_time = calls[position + 1][0].time if position + 1 < len(calls) else float("inf")
        later = own + [output for output in outputs if steps[0].time < output.time <= next_time]
        for step in quiet:
            if evidence := _evidence(step, own, later, is_last=step is steps[-1]):
                is_known = any(same_hash(evidence.hash, commit.hash) for commit in commits)
                commits += [] if is_known else [_commit(step, evidence)]
    return commits


def _step_that_made(made: _Output, steps: list[_Call]) -> _Call | None:
    named = (step for step in steps if step.subject and made.text.startswith(step.subject))
    return (
        next(named, None)
        or (steps[0] if len(steps) == 1 else None)
        or next((step for step in steps if not step.subject), None)
    )


def _evidence(
    step: _Call, own: list[_Output], later: list[_Output], is_last: bool
) -> _Output | None:
    """Return what shows that a step made a commit, when its call did not announce one."""
    worked = next((output for output in own if output.sign == Sign.WORKED), None)
    named = [o for o in later if o.hash and step.subject and o.text.startswith(step.subject)]
    if not worked:
        # After a refusal or an amend, the log may show an older commit with the same subject.
        if step.aim == Aim.AMEND or any(output.sign == Sign.REFUSED for output in own):
            named = [output for output in named if output.sign == Sign.MADE]
        return named[0]._replace(time=step.time) if named else None
    if named:
        return named[0]._replace(time=worked.time)
    if step.subject:
        return worked._replace(text=step.subject)
    listed = [output for output in own if output.sign == Sign.LISTED]
    return listed[0] if is_last and listed else None


def _commit(step: _Call, output: _Output) -> MadeCommit:
    place = step.directory.replace("\\", "/")
    is_temporary = bool(_TEMPORARY.match(place)) and not enclosing(place, [step.project])
    return MadeCommit(
        step.turn,
        output.time,
        output.hash,
        output.text,
        output.branch,
        Aim(step.aim),
        step.staged.splitlines(),
        is_temporary and not is_feature_branch(output.branch),  # that would be a worktree
    )
