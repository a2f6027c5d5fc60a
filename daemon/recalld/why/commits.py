"""The turns behind a commit or a pull request: the one that made it, and those that led to it.

A commit that no turn made is traced to the one that it was rebased or squashed from.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from recalld import git
from recalld.errors import BadRequest
from recalld.git import GitCommit
from recalld.history.actions import Edit, previous_editor
from recalld.history.outcomes import (
    MadeCommit,
    OpenedPullRequest,
    commits_of,
    pull_request_links,
    pull_requests_of,
    same_hash,
)
from recalld.history.threads import branch_at, branches_of, is_feature_branch
from recalld.history.turns import Turn
from recalld.index.facts.git_calls import SUBJECT_CHARS, Aim
from recalld.index.facts.git_outputs import LOG_LINE
from recalld.language.questions import question_terms
from recalld.language.wording import shortened
from recalld.search.matching import turns_with_terms
from recalld.transcripts.model import Kind
from recalld.why.files import changes, could_hold, find_changes
from recalld.why.lookup import Finding, Findings, Lookup, PullRequestTarget, pull_request_named
from recalld.why.reasons import is_go_ahead

_SQUASHED = re.compile(r"(.*) \(#(\d{1,9})\)|Merge pull request #(\d{1,9}) .*")
_LISTED_SUBJECT = re.compile(r"^(?:\* | {4})(.+)", re.M)
_SIGHTINGS_READ = 5
_LEAST_CUT_SUBJECT_CHARS = 40
_FILES_FOLLOWED = 20
# A hook, or a signature that waits for a touch, can hold back a commit's output this long.
_MADE_WITHIN_MS = 3600 * 1000
_EDITED_WITHIN_MS = 7 * 24 * 3600 * 1000

_HANDED_OVER_WITHIN_MS = 24 * 3600 * 1000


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
    elif elsewhere := [commit for commit in everywhere if same_hash(commit.hash, hash)]:
        findings.notes.append(lookup.out_of_scope(f"{hash[:7]} was made", elsewhere[0].turn))
        return findings
    else:
        subject = lookup.history.clean(known.subject) if known else _seen_subject(lookup, hash)
        made = _by_subject(lookup, findings, commits, subject, known)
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


def _by_subject(
    lookup: Lookup,
    findings: Findings,
    commits: list[MadeCommit],
    subject: str,
    known: GitCommit | None,
) -> list[MadeCommit]:
    squashed = _SQUASHED.fullmatch(subject)
    parts = _LISTED_SUBJECT.findall(lookup.history.clean(known.body)) if known else []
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
    lookup: Lookup, findings: Findings, subject: str, known: GitCommit | None
) -> Findings:
    short = findings.target[:7]
    if squashed := _SQUASHED.fullmatch(subject):
        number = int(squashed[2] or squashed[3])
        findings.found = why_pull_request(lookup, PullRequestTarget(number, "")).found
        if findings.found:
            findings.notes.append(f"No session made {short}. Its subject says it merged #{number}.")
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
        for entry in lookup.history.entries([turn])[turn]:
            if entry.kind is Kind.RESULT and hash[:7] in entry.text:
                for listed, subject in LOG_LINE.findall(entry.text):
                    if same_hash(listed, hash):
                        return str(subject).strip()
    return ""


def why_pull_request(lookup: Lookup, target: PullRequestTarget) -> Findings:
    findings = Findings("pull_request", f"#{target.number}")
    everywhere = [r for r in pull_requests_of(lookup.db, None) if _is_meant(r.url, target)]
    citations = lookup.cite(request.turn for request in everywhere)
    opened = [request for request in reversed(everywhere) if request.turn in citations]
    if opened:
        if len(urls := sorted({request.url for request in opened})) > 1:
            findings.notes.append(f"Several have that number: {', '.join(urls)}. Give the URL.")
        else:
            findings.target = urls[0]
        found = {r.turn: Finding(citations[r.turn], "opened", pull_requests=[r]) for r in opened}
        for request in opened:
            for cited, commit in _commits_before(lookup, request, citations[request.turn]):
                found.setdefault(cited.id, Finding(cited, "committed")).commits.append(commit)
        first, *rest = with_discussion(lookup, list(found.values()))
        rest.sort(key=lambda finding: (finding.role != "opened", -finding.cited.started))
        findings.found = [first, *rest]
    elif everywhere:
        findings.notes.append(
            lookup.out_of_scope(f"#{target.number} was opened", everywhere[0].turn)
        )
    elif linked := _linked(lookup, target):
        findings.notes.append(f"No session opened #{target.number}, but these worked on it.")
        findings.found, findings.is_guess = [Finding(cited, "linked") for cited in linked], True
    return findings


def _is_meant(url: str, target: PullRequestTarget) -> bool:
    named = pull_request_named(url)
    if not named or named.number != target.number:
        return False
    return not target.repository or f"/{named.repository}".endswith(f"/{target.repository}")


def _commits_before(
    lookup: Lookup, request: OpenedPullRequest, cited: Turn
) -> list[tuple[Turn, MadeCommit]]:
    """Return the commits on the request's branch, in any session of its project."""
    branch = branch_at(branches_of(lookup.db, request.turn), request.time)
    commits = [commit for commit in commits_of(lookup.db, None) if commit.time <= request.time]
    citations = lookup.cite(commit.turn for commit in commits)
    is_one_project = lookup.scope.name == "project"
    return [
        (made, commit)
        for commit in commits
        if is_feature_branch(branch) and (made := citations.get(commit.turn))
        if is_one_project or made.project == cited.project
        if (commit.branch or branch_at(branches_of(lookup.db, commit.turn), commit.time)) == branch
    ]


def _linked(lookup: Lookup, target: PullRequestTarget) -> list[Turn]:
    """Return the first turn of each session that its client tied to the pull request."""
    links = pull_request_links(lookup.db)
    citations = lookup.cite([turn for turn, url in links if _is_meant(url, target)]).values()
    newest_first = sorted(citations, key=lambda cited: -cited.started)
    return sorted({c.session: c for c in newest_first}.values(), key=lambda cited: cited.started)


def with_discussion(lookup: Lookup, found: list[Finding]) -> list[Finding]:
    """Return `found`, then the turns that led to each, newest first."""
    led: dict[int, Finding] = {}
    for finding in found:
        led |= {earlier.cited.id: earlier for earlier in _leading_to(lookup, finding)}
    for finding in found:
        led.pop(finding.cited.id, None)
    return found + sorted(led.values(), key=lambda finding: -finding.cited.started)


def _leading_to(lookup: Lookup, finding: Finding) -> list[Finding]:
    cited = finding.cited
    made = [commit for commit in finding.commits if isinstance(commit, MadeCommit)]
    until = max(outcome.time for outcome in made or finding.pull_requests)
    found, is_complete = _since_last_commit(lookup, cited.session, cited.id, until, made)
    own = [edit for earlier in found if earlier.cited.id == cited.id for edit in earlier.edits]
    before = [
        c.time for c in lookup.timeline(cited.session).commits if made and c.time < made[0].time
    ]
    finding.edits = [edit for edit in own if edit.time > max(before, default=0)] or own
    # A session that only commits was handed its work by the one before it.
    if not is_complete and not any(earlier.edits for earlier in found):
        previous = previous_editor(lookup.db, cited, cited.started - _HANDED_OVER_WITHIN_MS)
        if previous is not None:
            handed, _ = _since_last_commit(lookup, previous, cited.id, until, made)
            found += [earlier for earlier in handed if earlier.edits]
    return found


def _since_last_commit(
    lookup: Lookup, session: int, turn: int, until: int, made: list[MadeCommit]
) -> tuple[list[Finding], bool]:
    """Also say whether the session has an earlier commit, at which the discussion began."""
    timeline = lookup.timeline(session)
    # One turn often splits the same work into several commits.
    earlier = [commit for commit in timeline.commits if commit.time < until and commit.turn != turn]
    since = earlier[-1].time if earlier else 0
    edits = [
        edit
        for edit in timeline.edits
        if since < edit.time <= until and edit.location.project
        if not made or any(could_hold(commit, edit.location.path) for commit in made)
    ]
    talk = [
        prompt.id
        for prompt in timeline.prompts
        if since < prompt.started <= until and not is_go_ahead(prompt.name)
    ]
    citations = lookup.cite([*talk, *(edit.turn for edit in edits)])
    found = [
        Finding(cited, "led", [edit for edit in edits if edit.turn == cited.id])
        for cited in citations.values()
    ]
    return found, bool(earlier)
