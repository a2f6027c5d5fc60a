"""Answers `why`: finds the turns, then tells for each what was asked and why it was done."""

from pathlib import PurePosixPath

from msgspec.structs import asdict

from recallctl.types.sessions import Commit
from recallctl.types.why import WhyHit, WhyResult
from recalld.git import GitCommit, describe
from recalld.history.messages import Message, messages
from recalld.history.outcomes import MadeCommit, amended, known_to_git
from recalld.history.scope import Scope
from recalld.history.view import History
from recalld.language.wording import gist, shortened
from recalld.search.excerpts import GAP, Excerpt
from recalld.search.hits import make_hit
from recalld.transcripts.model import Kind
from recalld.why.commits import why_commit
from recalld.why.files import why_file
from recalld.why.functions import why_function
from recalld.why.lines import why_lines
from recalld.why.lookup import (
    CommitTarget,
    FileTarget,
    Finding,
    Findings,
    Lookup,
    Timeline,
    function_named,
    parse_target,
)
from recalld.why.pull_requests import why_pull_request
from recalld.why.reasons import (
    REASON_CHARS,
    REQUEST_CHARS,
    earlier_request,
    is_go_ahead,
    stated_reason,
)

_TOOL_CHARS = 500
_REQUESTS = {Kind.PROMPT, Kind.PLAN, Kind.TASK}
_TOLD = _REQUESTS | {Kind.REPLY, Kind.EDIT}


def why(
    history: History, target: str, scope: Scope, folder: str | None, limit: int, pending: int
) -> WhyResult:
    """`folder` is where relative paths start, and where git is asked."""
    lookup = Lookup(history, scope, folder, limit)
    findings = _find(lookup, target)
    function = findings.target if findings.kind == "function" else ""
    hits = [_hit(lookup, finding, function) for finding in findings.found[:limit]]
    return WhyResult(
        sessions=scope.session_count(history.db),
        count=len(hits),
        scope=scope.name,
        confident=bool(hits) and not findings.is_guess,
        pending=pending,
        results=hits,
        notes=[*scope.notes, *map(history.clean, findings.notes)],
        total_matched=len(findings.found),
        kind=findings.kind,
        target=history.clean(findings.target),
    )


def _find(lookup: Lookup, text: str) -> Findings:
    match parse_target(text, lookup.folder):
        case FileTarget(path, lines):
            if lines:
                return why_lines(lookup, path, lines)
            findings = why_file(lookup, path)
            if findings.found or lookup.paths.on_disk(path):
                return findings
            return _as_revision(lookup, path) or _as_function(lookup, path, findings) or findings
        case CommitTarget(revision):
            findings = why_commit(lookup, revision)
            # A folder called `facade` or `feed` that is no longer on disk reads as a hash.
            as_file = None if findings.found or findings.notes else why_file(lookup, text.strip())
            return as_file if as_file and as_file.found else findings
        case request:
            return why_pull_request(lookup, request)


def _as_revision(lookup: Lookup, name: str) -> Findings | None:
    """A branch or a tag stands for the commit that it points to."""
    if not (lookup.checkout and describe(lookup.checkout, name)):
        return None
    return why_commit(lookup, name)


def _as_function(lookup: Lookup, text: str, as_file: Findings) -> Findings | None:
    """A name with a dot, such as `retry.py`, is a function only if there is one."""
    if as_file.notes or not (target := function_named(text)):
        return None
    findings = why_function(lookup, target)
    is_meant = findings.found or findings.notes or target.path or "." not in text
    return findings if is_meant else None


def _hit(lookup: Lookup, finding: Finding, function: str) -> WhyHit:
    history, cited = lookup.history, finding.cited
    timeline = lookup.timeline(cited.session)
    said = messages(history, cited.id, _TOLD)
    request = gist(said[0].text, REQUEST_CHARS) if said and said[0].kind in _REQUESTS else ""
    paths = {edit.spelling for edit in finding.edits}

    proposal = ""
    if is_go_ahead(request) and (before := timeline.prompts_before(cited.id)):
        proposal = _proposal(history, before[0].id)
    about = " ".join(commit.subject for commit in finding.commits)
    reason = shortened(stated_reason(said, paths, about, proposal, function), REASON_CHARS)
    files = list(dict.fromkeys(edit.location.path for edit in finding.edits))
    change = " ".join([*(PurePosixPath(path).stem.replace("_", " ") for path in files), reason])
    earlier = earlier_request(history, timeline, cited, request, change)

    replaced = amended([commit for commit in finding.commits if isinstance(commit, MadeCommit)])
    text = GAP.join(filter(None, [request, reason]))
    quoted = Excerpt(text, (finding.quote or _first_edit(said, paths))[:_TOOL_CHARS])
    return WhyHit(
        **asdict(make_hit(history, cited, 1.0, quoted, lambda text: [])),
        role=finding.role,
        request=request,
        earlier_request=earlier,
        reason=reason,
        files=files,
        commits=[_commit(history, c, timeline) for c in finding.commits if c not in replaced],
        lines=finding.lines,
        pull_requests=[opened.cited(cited.recall_id) for opened in finding.pull_requests],
    )


def _proposal(history: History, turn: int) -> str:
    """What a turn ended on. If it made edits of its own, its reply is about those."""
    said = messages(history, turn, [Kind.REPLY, Kind.PLAN, Kind.EDIT])
    if not said or (said[-1].kind is not Kind.PLAN and any(m.kind is Kind.EDIT for m in said)):
        return ""
    return said[-1].text


def _first_edit(said: list[Message], paths: set[str]) -> str:
    edits = (message.text for message in said if message.kind is Kind.EDIT)
    return next((text for text in edits if text.partition("\n")[0] in paths), "")


def _commit(history: History, commit: MadeCommit | GitCommit, timeline: Timeline) -> Commit:
    if isinstance(commit, MadeCommit):
        return commit.cited(timeline.turns[commit.turn].recall_id)
    return known_to_git(commit, history.clean)
