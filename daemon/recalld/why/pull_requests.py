"""The turn that opened a pull request, and the work on its branch before that."""

from recalld.history.outcomes import (
    MadeCommit,
    OpenedPullRequest,
    commits_of,
    pull_request_links,
    pull_requests_of,
)
from recalld.history.threads import branch_at, branches_of, is_feature_branch
from recalld.history.turns import Turn
from recalld.why.discussion import with_discussion
from recalld.why.inquiry import Finding, Findings, Inquiry
from recalld.why.targets import PullRequestTarget, pull_request_named


def why_pull_request(inquiry: Inquiry, target: PullRequestTarget) -> Findings:
    findings = Findings("pull_request", f"#{target.number}")
    everywhere = [r for r in pull_requests_of(inquiry.db, None) if _is_meant(r.url, target)]
    citations = inquiry.cite(request.turn for request in everywhere)
    opened = [request for request in reversed(everywhere) if request.turn in citations]
    if opened:
        if len(urls := sorted({request.url for request in opened})) > 1:
            findings.notes.append(f"Several have that number: {', '.join(urls)}. Give the URL.")
        else:
            findings.target = urls[0]
        found = {r.turn: Finding(citations[r.turn], "opened", pull_requests=[r]) for r in opened}
        for request in opened:
            for cited, commit in _commits_before(inquiry, request, citations[request.turn]):
                found.setdefault(cited.id, Finding(cited, "committed")).commits.append(commit)
        first, *rest = with_discussion(inquiry, list(found.values()))
        rest.sort(key=lambda finding: (finding.role != "opened", -finding.cited.started))
        findings.found = [first, *rest]
    elif everywhere:
        findings.notes.append(
            inquiry.out_of_scope(f"#{target.number} was opened", everywhere[0].turn)
        )
    elif linked := _linked(inquiry, target):
        findings.notes.append(f"No session opened #{target.number}, but these worked on it.")
        findings.found, findings.is_guess = [Finding(cited, "linked") for cited in linked], True
    return findings


def _is_meant(url: str, target: PullRequestTarget) -> bool:
    named = pull_request_named(url)
    if not named or named.number != target.number:
        return False
    return not target.repository or f"/{named.repository}".endswith(f"/{target.repository}")


def _commits_before(
    inquiry: Inquiry, request: OpenedPullRequest, cited: Turn
) -> list[tuple[Turn, MadeCommit]]:
    """Return the commits on the request's branch, in any session of its project."""
    branch = branch_at(branches_of(inquiry.db, request.turn), request.time)
    commits = [commit for commit in commits_of(inquiry.db, None) if commit.time <= request.time]
    citations = inquiry.cite(commit.turn for commit in commits)
    is_one_project = inquiry.scope.name == "project"
    return [
        (made, commit)
        for commit in commits
        if is_feature_branch(branch) and (made := citations.get(commit.turn))
        if is_one_project or made.project == cited.project
        if (commit.branch or branch_at(branches_of(inquiry.db, commit.turn), commit.time)) == branch
    ]


def _linked(inquiry: Inquiry, target: PullRequestTarget) -> list[Turn]:
    """Return the first turn of each session that its client tied to the pull request."""
    links = pull_request_links(inquiry.db)
    citations = inquiry.cite([turn for turn, url in links if _is_meant(url, target)]).values()
    newest_first = sorted(citations, key=lambda cited: -cited.started)
    return sorted({c.session: c for c in newest_first}.values(), key=lambda cited: cited.started)
