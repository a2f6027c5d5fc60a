"""The turn that made a commit; failing that, the one that made what it was rebased from."""

import re
from collections.abc import Iterator
from pathlib import Path

from recalld import git
from recalld.errors import BadRequest
from recalld.git import GitCommit
from recalld.history.actions import Edit
from recalld.history.outcomes import MadeCommit, commits_of, pull_requests_of, same_hash
from recalld.index.facts.git_calls import SUBJECT_CHARS, Aim
from recalld.index.facts.git_outputs import LOG_LINE
from recalld.language.questions import question_terms
from recalld.language.wording import shortened
from recalld.search.matching import turns_with_terms
from recalld.transcripts.model import Kind
from recalld.why.discussion import with_discussion
from recalld.why.files import changes, find_changes
from recalld.why.inquiry import Finding, Findings, Inquiry
from recalld.why.pull_requests import why_pull_request
from recalld.why.targets import PullRequestTarget

_SQUASHED = re.compile(r"(.*) \(#(\d{1,9})\)|Merge pull request #(\d{1,9}) .*")
_LISTED_SUBJECT = re.compile(r"^(?:\* | {4})(.+)", re.M)
_SIGHTINGS_READ = 5
_LEAST_CUT_SUBJECT_CHARS = 40
_FILES_FOLLOWED = 20
# A hook, or a signature that waits for a touch, can hold back a commit's output this long.
_MADE_WITHIN_MS = 3600 * 1000
_EDITED_WITHIN_MS = 7 * 24 * 3600 * 1000


def why_commit(inquiry: Inquiry, revision: str) -> Findings:
    known = git.describe(inquiry.checkout, revision) if inquiry.checkout else None
    if not known and revision.startswith("HEAD"):
        raise BadRequest(f"git cannot resolve {revision} here; give the commit's hash")
    hash = known.hash if known else revision
    findings = Findings("commit", hash)
    everywhere = commits_of(inquiry.db, None, throwaway=True)
    in_scope = inquiry.cite(commit.turn for commit in everywhere)
    commits = [commit for commit in everywhere if commit.turn in in_scope]

    if made := [commit for commit in commits if same_hash(commit.hash, hash)]:
        if others := [commit for commit in made if not same_hash(commit.hash, made[0].hash)]:
            raise BadRequest(f"{hash!r} starts {made[0].hash} and {others[0].hash}; type more")
        made = made[:1] + _originals(inquiry, made[0], commits)
    elif elsewhere := [commit for commit in everywhere if same_hash(commit.hash, hash)]:
        findings.notes.append(inquiry.out_of_scope(f"{hash[:7]} was made", elsewhere[0].turn))
        return findings
    else:
        subject = inquiry.history.clean(known.subject) if known else _seen_subject(inquiry, hash)
        made = _by_subject(inquiry, findings, commits, subject, known)
        if not made:
            return _without_commit(inquiry, findings, subject, known)
    found: dict[int, Finding] = {}
    for commit in made:
        finding = found.setdefault(commit.turn, Finding(in_scope[commit.turn], "committed"))
        finding.commits.append(commit)
        opened = pull_requests_of(inquiry.db, [commit.turn])
        finding.pull_requests = [request for request in opened if request.time >= commit.time][:1]
    findings.found = with_discussion(inquiry, list(found.values()))
    return findings


def _originals(inquiry: Inquiry, commit: MadeCommit, commits: list[MadeCommit]) -> list[MadeCommit]:
    """An amend or a cherry-pick carries work that an earlier turn first committed."""
    if commit.aim is Aim.COMMIT:
        return []
    earlier = [c for c in commits if c.subject == commit.subject and c.time < commit.time]
    projects = {
        turn: cited.project
        for turn, cited in inquiry.cite(c.turn for c in [*earlier, commit]).items()
    }
    first = [
        c for c in earlier if c.aim is Aim.COMMIT and projects[c.turn] == projects[commit.turn]
    ]
    return [original for original in first[-1:] if original.turn != commit.turn]


def _by_subject(
    inquiry: Inquiry,
    findings: Findings,
    commits: list[MadeCommit],
    subject: str,
    known: GitCommit | None,
) -> list[MadeCommit]:
    squashed = _SQUASHED.fullmatch(subject)
    parts = _LISTED_SUBJECT.findall(inquiry.history.clean(known.body)) if known else []
    wanted = [subject, *(filter(None, [squashed[1]]) if squashed else []), *parts]
    made = []
    for text in dict.fromkeys(filter(None, wanted)):
        alike = [commit for commit in commits if _has_subject(commit, text)]
        if known:
            alike = [c for c in alike if c.time <= known.committed + _MADE_WITHIN_MS]
            alike.sort(key=lambda commit: abs(commit.time - known.authored))
        else:
            alike.sort(key=lambda commit: (commit.aim is not Aim.COMMIT, -commit.time))
        made += alike[:1]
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


def _has_subject(commit: MadeCommit, subject: str) -> bool:
    """Some tools cut a long subject short when they print a log."""
    if subject.endswith("...") and len(subject) > _LEAST_CUT_SUBJECT_CHARS:
        return commit.subject.startswith(subject.removesuffix("..."))
    return commit.subject == subject[:SUBJECT_CHARS].strip()


def _without_commit(
    inquiry: Inquiry, findings: Findings, subject: str, known: GitCommit | None
) -> Findings:
    short = findings.target[:7]
    if squashed := _SQUASHED.fullmatch(subject):
        number = int(squashed[2] or squashed[3])
        findings.found = why_pull_request(inquiry, PullRequestTarget(number, "")).found
        if findings.found:
            findings.notes.append(f"No session made {short}. Its subject says it merged #{number}.")
            return findings
    if known and inquiry.checkout:
        findings.found = changes(inquiry, list(_edits_within(inquiry, inquiry.checkout, known)))
        for finding in findings.found:
            finding.commits = [known]
    titled = f'{short} "{shortened(subject, 80)}"' if subject else short
    if findings.found:
        findings.is_guess = True
        findings.notes.append(f"No session made {titled}. These turns changed its files before it.")
    elif subject:
        findings.notes.append(f"No session made {titled}, or a commit with that subject.")
    return findings


def _edits_within(inquiry: Inquiry, root: Path, commit: GitCommit) -> Iterator[Edit]:
    """Yield the edits to a commit's files since each was last committed."""
    for path in git.changed_files(root, commit.hash)[:_FILES_FOLLOWED]:
        if found := find_changes(inquiry, str(root / path)).found:
            previous = git.previous_change(root, commit.hash, path)
            since = max(previous.authored if previous else 0, commit.authored - _EDITED_WITHIN_MS)
            for edit in (edit for finding in found for edit in finding.edits):
                if since < edit.time <= commit.authored + git.CLOCK_SLACK_MS:
                    yield edit


def _seen_subject(inquiry: Inquiry, hash: str) -> str:
    """Without the repository, a log that some session printed may still give the subject."""
    seen = turns_with_terms(inquiry.history, question_terms(hash[:7]), frozenset({Kind.RESULT}))
    for turn in sorted(inquiry.cite(seen))[:_SIGHTINGS_READ]:
        for entry in inquiry.history.entries([turn])[turn]:
            if entry.kind is Kind.RESULT and hash[:7] in entry.text:
                for listed, subject in LOG_LINE.findall(entry.text):
                    if same_hash(listed, hash):
                        return str(subject).strip()
    return ""
