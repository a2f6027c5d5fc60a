"""The turns behind a commit: the one that made it, and those that led to it.

A commit that no turn made is traced to the one that it was rebased or squashed from, and a
merge to those that it brought in.
"""

from collections.abc import Iterator
from pathlib import Path

from recallctl.protocol.text import plural
from recalld import git
from recalld.errors import BadRequest
from recalld.git import GitCommit
from recalld.history.actions import Edit
from recalld.history.outcomes import (
    MadeCommit,
    commits_of,
    pull_requests_of,
    same_hash,
)
from recalld.index.facts.git_calls import Aim
from recalld.language.questions import question_terms
from recalld.language.wording import shortened
from recalld.search.matching import turns_with_terms
from recalld.transcripts.model import Kind
from recalld.why.discussion import with_discussion
from recalld.why.files import changes, find_changes
from recalld.why.lookup import Finding, Findings, Lookup, PullRequestTarget
from recalld.why.merges import by_subject, made_among, merge_named
from recalld.why.pull_requests import why_pull_request

_SIGHTINGS_READ = 5
_FILES_FOLLOWED = 20
_EDITED_WITHIN_MS = 7 * 24 * 3600 * 1000


def why_commit(lookup: Lookup, revision: str) -> Findings:
    known = git.describe(lookup.checkout, revision) if lookup.checkout else None
    if not known and revision.startswith("HEAD"):
        raise BadRequest(f"git cannot resolve {revision} here; give the commit's hash")
    hash = known.hash if known else revision
    findings = Findings("commit", hash)
    everywhere = commits_of(lookup.db, None, throwaway=True)
    in_scope = lookup.cite(commit.turn for commit in everywhere)
    commits = [commit for commit in everywhere if commit.turn in in_scope]

    if made := [commit for commit in commits if same_hash(commit.hash, hash)]:
        if others := [commit for commit in made if not same_hash(commit.hash, made[0].hash)]:
            raise BadRequest(f"{hash!r} starts {made[0].hash} and {others[0].hash}; type more")
        made = made[:1] + _originals(lookup, made[0], commits)
        made += _merged(lookup, findings, commits, known) if known else []
    elif elsewhere := [commit for commit in everywhere if same_hash(commit.hash, hash)]:
        findings.notes.append(lookup.out_of_scope(f"{hash[:7]} was made", elsewhere[0].turn))
        return findings
    else:
        subject = lookup.history.clean(known.subject) if known else _seen_subject(lookup, hash)
        made = _merged(lookup, findings, commits, known) if known else []
        made = made or _by_subject(lookup, findings, commits, subject, known)
        if not made:
            return _without_commit(lookup, findings, subject, known)
    found: dict[int, Finding] = {}
    for commit in made:
        finding = found.setdefault(commit.turn, Finding(in_scope[commit.turn], "committed"))
        finding.commits.append(commit)
        opened = pull_requests_of(lookup.db, [commit.turn])
        finding.pull_requests = [request for request in opened if request.time >= commit.time][:1]
    findings.found = with_discussion(lookup, list(found.values()))
    return findings


def _originals(lookup: Lookup, commit: MadeCommit, commits: list[MadeCommit]) -> list[MadeCommit]:
    """An amend or a cherry-pick carries work that an earlier turn first committed."""
    if commit.aim is Aim.COMMIT:
        return []
    earlier = [c for c in commits if c.subject == commit.subject and c.time < commit.time]
    projects = {
        turn: cited.project
        for turn, cited in lookup.cite(c.turn for c in [*earlier, commit]).items()
    }
    first = [
        c for c in earlier if c.aim is Aim.COMMIT and projects[c.turn] == projects[commit.turn]
    ]
    return [original for original in first[-1:] if original.turn != commit.turn]


def _merged(
    lookup: Lookup, findings: Findings, commits: list[MadeCommit], known: GitCommit
) -> list[MadeCommit]:
    brought = git.merged_by(lookup.checkout, known.hash) if lookup.checkout else []
    if made := made_among(lookup, commits, brought):
        total = plural(len(brought), "commit")
        findings.notes.append(
            f"{known.hash[:7]} merged {total}, of which sessions made {len(made)}."
        )
    return made


def _by_subject(
    lookup: Lookup,
    findings: Findings,
    commits: list[MadeCommit],
    subject: str,
    known: GitCommit | None,
) -> list[MadeCommit]:
    made = by_subject(lookup, commits, subject, known)
    short = findings.target[:7]
    if len(made) == 1 and not made[0].hash:
        findings.notes.append(f"Matched {short} by its subject: the session never printed a hash.")
    elif made:
        hashes = ", ".join(commit.hash for commit in made if commit.hash)
        findings.notes.append(
            f"No session made {short} itself. Matched by subject"
            f"{hashes and f' to {hashes}'}, from before a rebase or a squash."
        )
    return made


def _without_commit(
    lookup: Lookup, findings: Findings, subject: str, known: GitCommit | None
) -> Findings:
    short = findings.target[:7]
    if merge := merge_named(subject, known):
        request = why_pull_request(lookup, PullRequestTarget(merge.number, ""), merge)
        findings.found, findings.is_guess = request.found, request.is_guess
        if findings.found:
            findings.notes.append(f"No session made {short}. It merged #{merge.number}.")
            return findings
    if known and lookup.checkout:
        findings.found = changes(lookup, list(_edits_within(lookup, lookup.checkout, known)))
        for finding in findings.found:
            finding.commits = [known]
    titled = f'{short} "{shortened(subject, 80)}"' if subject else short
    if findings.found:
        findings.is_guess = True
        findings.notes.append(f"No session made {titled}. These turns changed its files before it.")
    elif subject:
        findings.notes.append(f"No session made {titled}, or a commit with that subject.")
    return findings


def _edits_within(lookup: Lookup, root: Path, commit: GitCommit) -> Iterator[Edit]:
    """Yield the edits to a commit's files since each was last committed."""
    for path in git.changed_files(root, commit.hash)[:_FILES_FOLLOWED]:
        if found := find_changes(lookup, str(root / path)).found:
            previous = git.previous_change(root, commit.hash, path)
            since = max(previous.authored if previous else 0, commit.authored - _EDITED_WITHIN_MS)
            for edit in (edit for finding in found for edit in finding.edits):
                if since < edit.time <= commit.authored + git.CLOCK_SLACK_MS:
                    yield edit


def _seen_subject(lookup: Lookup, hash: str) -> str:
    """Without the repository, a log that some session printed may still give the subject."""
    seen = turns_with_terms(lookup.history, question_terms(hash[:7]), frozenset({Kind.RESULT}))
    for turn in sorted(lookup.cite(seen))[:_SIGHTINGS_READ]:
        for listed, subject in lookup.logged(turn, hash[:7]):
            if same_hash(listed, hash):
                return subject
    return ""
