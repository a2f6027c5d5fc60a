"""Asks git what has become of a session's work, so that finished work is not offered as open."""

import os
from pathlib import Path

from recallctl.types.resume import Checkout
from recallctl.types.sessions import Session
from recalld import git
from recalld.git import GitCommit
from recalld.history.outcomes import known_to_git
from recalld.history.threads import is_feature_branch
from recalld.index.text import Cleaner
from recalld.resume.progress import LastEdit
from recalld.times import parse_time

_MOST_FILES = 200
_SAME_COMMIT_MS = 600_000  # its output may have waited for a hook


def compare(
    root: Path, session: Session, branch: str, edits: list[LastEdit], clean: Cleaner
) -> Checkout | None:
    """`root` is the checkout in which the session worked on `branch`."""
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
    merged = _merge(root, session, branch, tips, touching, trunks) if is_feature else None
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
    branch: str,
    tips: list[str],
    touching: list[GitCommit],
    trunks: list[str],
) -> tuple[str, GitCommit] | None:
    """Return the trunk that has the branch's last work, and the commit that shows it."""
    started = parse_time(session.timestamp) or 0
    on_branch = {commit.hash for commit in git.commits_since(root, tips, started - 1000)}
    subjects = [commit.subject for commit in touching if commit.hash in on_branch][:1]
    subjects = subjects or [commit.subject for commit in session.commits[-1:]]
    numbers = [f"#{request.number}" for request in session.pull_requests[-1:]]
    last_work = max((parse_time(c.timestamp) or 0 for c in session.commits), default=started)
    for trunk in trunks:
        for commit in git.commits_since(root, [trunk], started - 1000, with_merges=True):
            words = commit.subject.replace("(", " ").replace(")", " ").replace("'", " ").split()
            is_named = commit.subject.startswith("Merge") and any(
                word == branch or word.partition("/")[2] == branch for word in words[:6]
            )
            # A squash lists the subjects of its commits, or is named after the only one.
            lines = [commit.subject, commit.subject.rpartition(" (#")[0], *commit.body.split("\n")]
            has_work = any(line.strip().removeprefix("* ") in subjects for line in lines if line)
            # Anyone may have called a commit "Fix lint".
            has_work &= commit in touching or abs(commit.authored - last_work) < _SAME_COMMIT_MS
            is_in_time = commit.committed + git.CLOCK_SLACK_MS >= last_work
            if has_work or (is_in_time and (is_named or set(numbers) & set(words))):
                return trunk, commit
    return None
