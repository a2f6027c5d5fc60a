"""Traces a merge, a squash or a rebased commit to the commits that sessions made."""

import re
from typing import NamedTuple

from recalld.git import GitCommit
from recalld.history.outcomes import MadeCommit, same_hash
from recalld.index.facts.git_calls import SUBJECT_CHARS, Aim
from recalld.why.lookup import Lookup

_SQUASHED = re.compile(r"(.*) \(#(\d{1,9})\)")
_MERGED = re.compile(r"Merge pull request #(\d{1,9})(?: from [^/\s]+/(\S+))?.*")
_MERGED_ON_GITLAB = re.compile(r"^See merge request \S*!(\d{1,9})$", re.M)
_LISTED_SUBJECT = re.compile(r"^(?:\* | {4})(.+)", re.M)
_LEAST_CUT_SUBJECT_CHARS = 40
# A hook, or a signature that waits for a touch, can hold back a commit's output this long.
_MADE_WITHIN_MS = 3600 * 1000


class Merge(NamedTuple):
    """A commit that says which pull request it took in."""

    number: int
    branch: str  # empty if it does not say
    subject: str
    commit: GitCommit | None  # None if it was only seen in a log


def merge_named(subject: str, commit: GitCommit | None = None) -> Merge | None:
    if merged := _MERGED.fullmatch(subject):
        return Merge(int(merged[1]), merged[2] or "", subject, commit)
    if squashed := _SQUASHED.fullmatch(subject):
        return Merge(int(squashed[2]), "", subject, commit)
    if commit and (named := _MERGED_ON_GITLAB.search(commit.body)):
        return Merge(int(named[1]), "", subject, commit)
    return None


def made_among(
    lookup: Lookup, commits: list[MadeCommit], brought: list[GitCommit]
) -> list[MadeCommit]:
    """Return what sessions made of some commits. A rebase keeps the subject and the time."""
    made = []
    for known in brought:
        subject = lookup.history.clean(known.subject)
        same = (commit for commit in commits if same_hash(commit.hash, known.hash))
        near = (c for c in commits if abs(c.time - known.authored) <= _MADE_WITHIN_MS)
        if commit := next(same, None) or next((c for c in near if _has_subject(c, subject)), None):
            made.append(commit)
    return made


def by_subject(
    lookup: Lookup, commits: list[MadeCommit], subject: str, known: GitCommit | None
) -> list[MadeCommit]:
    """Return the commits with this subject, or with those that a squash's message lists."""
    squashed = _SQUASHED.fullmatch(subject)
    parts = _LISTED_SUBJECT.findall(lookup.history.clean(known.body)) if known else []
    made = []
    for text in dict.fromkeys(filter(None, [subject, squashed and squashed[1], *parts])):
        alike = [commit for commit in commits if _has_subject(commit, text)]
        if known:
            alike = [c for c in alike if c.time <= known.committed + _MADE_WITHIN_MS]
            alike.sort(key=lambda commit: abs(commit.time - known.authored))
        else:
            alike.sort(key=lambda commit: (commit.aim is not Aim.COMMIT, -commit.time))
        made += alike[:1]
    return made


def _has_subject(commit: MadeCommit, subject: str) -> bool:
    """Some tools cut a long subject short when they print a log."""
    if subject.endswith("...") and len(subject) > _LEAST_CUT_SUBJECT_CHARS:
        return commit.subject.startswith(subject.removesuffix("..."))
    return commit.subject == subject[:SUBJECT_CHARS].strip()
