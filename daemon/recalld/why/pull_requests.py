"""The turns behind a pull request: its opening, the commits in it, or else the work on it."""

import re
from collections.abc import Iterator

from recalld import git
from recalld.archive.repositories import find_repository
from recalld.history.messages import texts
from recalld.history.outcomes import (
    MadeCommit,
    OpenedPullRequest,
    commits_of,
    pull_request_links,
    pull_requests_of,
)
from recalld.history.threads import branch_at, branches_of, is_feature_branch
from recalld.history.turns import Turn
from recalld.language.questions import question_terms
from recalld.paths import repository_name
from recalld.search.matching import turns_with_terms
from recalld.transcripts.model import Kind
from recalld.why.discussion import with_discussion
from recalld.why.lookup import Finding, Findings, Lookup, PullRequestTarget, pull_request_named
from recalld.why.merges import Merge, by_subject, made_among, merge_named

_LOGS_READ = 12
_URL = re.compile(
    r"(?:https?://[\w.:-]+|\brepos)((?:/[\w.-]+){2,6}?)(?:/-)?/(?:pulls?|merge_requests)/(\d+)"
)
_BY_NUMBER = re.compile(
    r"\b(?:gh pr|glab mr) \w+ #?(\d+)\b|\b(?:PR|MR|pull request) ?[#!]?(\d+)\b", re.I
)


def why_pull_request(
    lookup: Lookup, target: PullRequestTarget, merge: Merge | None = None
) -> Findings:
    findings = Findings("pull_request", f"#{target.number}")
    everywhere = [r for r in pull_requests_of(lookup.db, None) if _is_meant(r.url, target)]
    citations = lookup.cite(request.turn for request in everywhere)
    opened = [request for request in reversed(everywhere) if request.turn in citations]
    if len(urls := sorted({request.url for request in opened})) > 1:
        findings.notes.append(f"Several have that number: {', '.join(urls)}. Give the URL.")
    elif urls:
        findings.target = urls[0]

    commits = commits_of(lookup.db, None)
    in_scope = lookup.cite(commit.turn for commit in commits)
    commits = [commit for commit in commits if commit.turn in in_scope]
    found = {r.turn: Finding(citations[r.turn], "opened", pull_requests=[r]) for r in opened}
    made = [c for r in opened for c in _before(lookup, r, citations[r.turn], commits, in_scope)]
    if merge := merge or _in_checkout(lookup, target):
        made += _merged(lookup, merge, commits)
    elif not opened and (seen := _in_logs(lookup, target)):
        own = [commit for commit in commits if in_scope[commit.turn].project == seen[0].project]
        made = _merged(lookup, seen[1], [c for c in own if c.time <= seen[0].ended])
    for commit in sorted(
        {(c.turn, c.time, c.hash): c for c in made}.values(), key=lambda c: c.time
    ):
        cited = in_scope[commit.turn]
        found.setdefault(cited.id, Finding(cited, "committed")).commits.append(commit)

    if found:
        ranked = with_discussion(lookup, list(found.values()))
        order = {"opened": 0, "committed": 1 if opened else 0}
        findings.found = sorted(ranked, key=lambda f: (order.get(f.role, 1), -f.cited.started))
        findings.notes += (
            [] if opened else [f"No session opened #{target.number}, but these made its commits."]
        )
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
    return bool(named and named.number == target.number and _is_at(named.repository, target))


def _is_at(repository: str, target: PullRequestTarget) -> bool:
    """Either name may lack its host."""
    short, long = sorted([repository.lower().strip("/"), target.repository], key=len)
    return not target.repository or bool(short and f"/{long}".endswith(f"/{short}"))


def _before(
    lookup: Lookup,
    request: OpenedPullRequest,
    cited: Turn,
    commits: list[MadeCommit],
    citations: dict[int, Turn],
) -> list[MadeCommit]:
    """Return the commits that were on the request's branch, from any session of its project."""
    is_one_project = lookup.scope.name == "project"
    earlier = [
        commit
        for commit in commits
        if commit.time <= request.time
        if is_one_project or citations[commit.turn].project == cited.project
    ]
    return _on_branch(
        lookup, branch_at(branches_of(lookup.db, request.turn), request.time), earlier
    )


def _on_branch(lookup: Lookup, branch: str, commits: list[MadeCommit]) -> list[MadeCommit]:
    return [
        commit
        for commit in (commits if is_feature_branch(branch) else ())
        if (commit.branch or branch_at(branches_of(lookup.db, commit.turn), commit.time)) == branch
    ]


def _merged(lookup: Lookup, merge: Merge, commits: list[MadeCommit]) -> list[MadeCommit]:
    """Git knows best what a merge held. Without it, the name of the branch has to do."""
    known = merge.commit
    if known and lookup.checkout and (brought := git.merged_by(lookup.checkout, known.hash)):
        return made_among(lookup, commits, brought)
    return _on_branch(lookup, merge.branch, commits) or by_subject(
        lookup, commits, merge.subject, known
    )


def _in_checkout(lookup: Lookup, target: PullRequestTarget) -> Merge | None:
    if not (lookup.checkout and _is_checked_out(lookup, target)):
        return None
    named = (merge_named(c.subject, c) for c in git.mentioning(lookup.checkout, target.number))
    return next((merge for merge in named if merge and merge.number == target.number), None)


def _is_checked_out(lookup: Lookup, target: PullRequestTarget) -> bool:
    remote = find_repository(str(lookup.checkout)).remote if lookup.checkout else ""
    return _is_at(repository_name(remote), target)


def _in_logs(lookup: Lookup, target: PullRequestTarget) -> tuple[Turn, Merge] | None:
    """Without the repository, a log that some session printed may still show the merge."""
    for cited in _naming(lookup, target, [Kind.RESULT], is_own=True)[:_LOGS_READ]:
        for _, subject in lookup.logged(cited.id, f"#{target.number}"):
            if (merge := merge_named(subject)) and merge.number == target.number:
                return cited, merge
    return None


def _naming(
    lookup: Lookup, target: PullRequestTarget, kinds: list[Kind], is_own: bool = False
) -> list[Turn]:
    """Return the turns that hold the number, oldest first; with `is_own`, in its repository."""
    turns = turns_with_terms(lookup.history, question_terms(str(target.number)), kinds)
    found = sorted(lookup.cite(turns).values(), key=lambda cited: cited.started)
    if not (is_own and target.repository) or (
        _is_checked_out(lookup, target) and lookup.scope.name == "project"
    ):
        return found
    urls = [
        *pull_request_links(lookup.db),
        *((r.turn, r.url) for r in pull_requests_of(lookup.db, None)),
    ]
    there = (
        t
        for t, url in urls
        if (named := pull_request_named(url)) and _is_at(named.repository, target)
    )
    projects = {cited.project for cited in lookup.cite(there).values()}
    return [cited for cited in found if cited.project in projects]


def _linked(lookup: Lookup, target: PullRequestTarget) -> list[Turn]:
    """Return the first turn of each session that was tied to the pull request, or named it."""
    links = pull_request_links(lookup.db)
    citations = lookup.cite([turn for turn, url in links if _is_meant(url, target)]).values()
    newest_first = sorted(
        [*citations, *_mentions(lookup, target)], key=lambda cited: -cited.started
    )
    return sorted({c.session: c for c in newest_first}.values(), key=lambda cited: cited.started)


def _mentions(lookup: Lookup, target: PullRequestTarget) -> Iterator[Turn]:
    kinds, number = [Kind.PROMPT, Kind.COMMAND], str(target.number)
    own = _naming(lookup, target, kinds, is_own=True)
    for cited in _naming(lookup, target, kinds):
        said = "\n".join(texts(lookup.history, cited.id, kinds))
        by_url = any(n == number and _is_at(place, target) for place, n in _URL.findall(said))
        if by_url or (cited in own and any(number in pair for pair in _BY_NUMBER.findall(said))):
            yield cited
