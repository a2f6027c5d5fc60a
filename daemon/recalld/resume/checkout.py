"""Asks git what has become of a session's work, so that finished work is not offered as open."""

import os
from pathlib import Path
from typing import NamedTuple

import apsw

from recallctl.types.resume import Checkout
from recallctl.types.sessions import Session
from recalld import git
from recalld.git import GitCommit
from recalld.history.outcomes import (
    MadeCommit,
    OpenedPullRequest,
    commits_of,
    known_to_git,
    pull_requests_of,
)
from recalld.history.threads import branch_at, branches_of, is_feature_branch
from recalld.history.turns import Turn
from recalld.index.text import Cleaner
from recalld.resume.progress import LastEdit
from recalld.times import parse_time

_MOST_FILES = 200
_SAME_COMMIT_MS = 600_000  # its output may have waited for a hook


class Work(NamedTuple):
    """What a session delivered on the branch that it ended on."""

    branch: str
    commits: list[MadeCommit]
    requests: list[OpenedPullRequest]


def last_work(db: apsw.Connection, turns: list[Turn]) -> Work:
    def branch_of(turn: int, time: int) -> str:
        return branch_at(branches_of(db, turn), time)

    branch, ids = branch_of(turns[-1].id, turns[-1].ended), [turn.id for turn in turns]
    return Work(
        branch,
        [c for c in commits_of(db, ids) if (c.branch or branch_of(c.turn, c.time)) == branch],
        [r for r in pull_requests_of(db, ids) if branch_of(r.turn, r.time) == branch],
    )


def compare(
    root: Path, session: Session, work: Work, edits: list[LastEdit], clean: Cleaner
) -> Checkout | None:
    """`root` is the checkout in which the session did its `work`."""
    branch = work.branch
    if not git.describe(root, "HEAD"):
        return None
    ended = (parse_time(session.ended) or 0) // 1000 * 1000  # git keeps whole seconds
    own = [edit for edit in edits if not os.path.isabs(edit.path)][:_MOST_FILES]
    paths, current = [edit.path for edit in own], git.checked_out_branch(str(root))
    trunks = git.trunks(root)
    tips = git.branch_tips(root, branch) if branch else []
    # Another branch's uncommitted changes are not this session's.
    dirty = git.uncommitted(root, paths) if paths and branch in (current, "") else set()
    since = min((edit.time for edit in own), default=ended) // 1000 * 1000
    touching = git.commits_since(root, [*tips, *trunks, "HEAD"], since, paths) if paths else []
    made = [commit.hash for commit in session.commits if commit.hash]
    later = [
        commit
        for commit in git.commits_since(root, tips or ["HEAD"], ended) + touching
        if commit.authored >= ended and not commit.hash.startswith(tuple(made))
    ]
    later = sorted({c.hash: c for c in later}.values(), key=lambda commit: -commit.authored)

    is_feature = is_feature_branch(branch) and branch != git.default_branch(str(root))
    merged = _merge(root, session, work, tips, touching, trunks) if is_feature else None
    unsaved = max((edit.time for edit in own if edit.path in dirty), default=0)
    if merged and merged[1].committed + git.CLOCK_SLACK_MS < unsaved:
        merged = None  # the work went on after it
    concerning = {commit.hash for commit in touching}
    return Checkout(
        path=str(root),
        branch=current and clean(current),
        merged_into=clean(merged[0].removeprefix("refs/heads/").removeprefix("refs/remotes/"))
        if merged
        else None,
        merged_by=known_to_git(merged[1], clean) if merged else None,
        commits=[known_to_git(c, clean) for c in later if c.hash in concerning],
        other_commits=sum(commit.hash not in concerning for commit in later),
        uncommitted=[path for path in paths if path in dirty and (root / path).exists()],
        gone=[path for path in paths if branch == current and not os.path.lexists(root / path)],
    )


def _merge(
    root: Path,
    session: Session,
    work: Work,
    tips: list[str],
    touching: list[GitCommit],
    trunks: list[str],
) -> tuple[str, GitCommit] | None:
    """Return the trunk that has the branch's last work, and the commit that shows it."""
    started = parse_time(session.timestamp) or 0
    latest = _last_commit(root, work, tips, touching, trunks, started - 1000)
    subjects = [commit.subject for commit in ([latest] if latest else work.commits[-1:])]
    numbers = [f"#{request.number}" for request in work.requests[-1:]]
    worked = max((commit.time for commit in work.commits), default=started)
    for trunk in trunks:
        for commit in git.commits_since(root, [trunk], started - 1000, with_merges=True):
            if latest and commit.committed < latest.authored:
                continue
            words = commit.subject.replace("(", " ").replace(")", " ").replace("'", " ").split()
            is_named = commit.subject.startswith("Merge") and any(
                work.branch in (word, word.partition("/")[2]) for word in words[:6]
            )
            # A squash lists the subjects of its commits, or is named after the only one.
            lines = [commit.subject, commit.subject.rpartition(" (#")[0], *commit.body.split("\n")]
            has_work = any(line.strip().removeprefix("* ") in subjects for line in lines if line)
            # Anyone may have called a commit "Fix lint".
            has_work &= commit in touching or abs(commit.authored - worked) < _SAME_COMMIT_MS
            is_in_time = commit.committed + git.CLOCK_SLACK_MS >= worked
            if has_work or (is_in_time and (is_named or set(numbers) & set(words))):
                return trunk, commit
    return None


def _last_commit(
    root: Path,
    work: Work,
    tips: list[str],
    touching: list[GitCommit],
    trunks: list[str],
    since: int,
) -> GitCommit | None:
    """Return the branch's newest commit of this work. It also holds the trunk's, which are not."""
    if not tips:
        return None
    by_session = {commit.subject for commit in work.commits}
    made_here = by_session | git.subjects_made_on(root, work.branch)
    ahead = set(git.commits_since(root, [*tips, *(f"^{trunk}" for trunk in trunks)], since))
    related = set(touching)
    for commit in git.commits_since(root, tips, since):
        is_own = commit in ahead or commit.subject in made_here
        if is_own and (commit in related or commit.subject in by_session):
            return commit
    return None
