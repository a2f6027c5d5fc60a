"""Puts the stints of a period together, by project and branch."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from recallctl.types.digest import BranchDigest, Digest, ProjectDigest
from recallctl.types.resume import Evidence
from recalld.digest.clones import busiest_clones
from recalld.digest.decisions import decided
from recalld.digest.requests import asked_and_changed
from recalld.digest.stints import Stint, stints_in
from recalld.digest.unfinished import unfinished
from recalld.errors import BadRequest
from recalld.history.scope import Filters, resolve_scope
from recalld.history.threads import is_feature_branch
from recalld.history.view import History
from recalld.index.facts.git_calls import Aim
from recalld.transcripts.times import format_time
from recalld.when import parse_when, parse_zone

_WEEK_MS = 7 * 24 * 3600 * 1000
_Quoted = TypeVar("_Quoted", bound=Evidence)


def digest(history: History, filters: Filters, pending: int) -> Digest:
    """With no `since`, the period is a week."""
    if filters.since is None:
        end = parse_when(filters.until or "now", "until", parse_zone(filters.tz))
        filters = replace(filters, since=format_time(max(0, end - _WEEK_MS)))
    scope = resolve_scope(history.db, filters)
    since, until = scope.values["since"], scope.values.get("until")
    if filters.until and since >= until:
        raise BadRequest("since must come before until")

    stints = stints_in(history.db, scope)
    clones = busiest_clones(history.db, stints)
    grouped: dict[str, dict[str, list[Stint]]] = defaultdict(lambda: defaultdict(list))
    for stint in stints:
        grouped[clones[stint.project]][stint.branch].append(stint)
    for branches in grouped.values():
        _drop_remade_commits([stint for on_branch in branches.values() for stint in on_branch])
    projects = [
        ProjectDigest(project, [_branch(history, on_branch) for on_branch in branches.values()])
        for project, branches in grouped.items()
    ]
    projects.sort(key=lambda project: -sum(len(b.session_ids) for b in project.branches))
    return Digest(
        sessions=len({stint.session for stint in stints}),
        scope=scope.name,
        since=format_time(since),
        until=None if until is None else format_time(until),
        pending=pending,
        projects=projects,
        notes=scope.notes,
    )


def _branch(history: History, stints: list[Stint]) -> BranchDigest:
    # On a feature branch each session takes over from the last; on a trunk they are unrelated.
    by_end = sorted(stints, key=lambda stint: max(stint.times))
    left = by_end[-1:] if is_feature_branch(stints[0].branch) else by_end[::-1]
    asked, changed = asked_and_changed(history, stints)
    return BranchDigest(
        branch=stints[0].branch or None,
        session_ids=list(dict.fromkeys(stint.session_id for stint in stints)),
        timestamp=format_time(min(stints[0].times)),
        ended=format_time(max(by_end[-1].times)),
        asked=_distinct(asked),
        decided=_distinct(item for stint in stints for item in decided(history, stint)),
        changed=_distinct(changed),
        commits=[made.cited(id) for stint in stints for made, id in stint.commits],
        pull_requests=[opened.cited(id) for stint in stints for opened, id in stint.pull_requests],
        unfinished=[
            item
            for stint in left
            if stint.ending
            for item in unfinished(history, stint.ending, stint is left[0])
        ],
        files_changed=sorted({edit.location.path for stint in stints for edit in stint.edits}),
    )


def _drop_remade_commits(stints: list[Stint]) -> None:
    """Leave a commit that was amended, rebased or picked in one place, under its latest hash."""
    first: dict[str, tuple[Stint, int]] = {}
    made_in = sorted(
        ((c, stint) for stint in stints for c in stint.commits), key=lambda pair: pair[0][0].time
    )
    for stint in stints:
        stint.commits = []
    for (made, id), stint in made_in:
        if made.aim is not Aim.COMMIT and made.subject in first:
            holder, at = first[made.subject]
            kept, kept_id = holder.commits[at]
            if made.hash and (holder.branch == stint.branch):
                holder.commits[at] = kept._replace(hash=made.hash), kept_id
        elif made.aim is Aim.AMEND and stint.commits:  # reworded
            first[made.subject] = stint, len(stint.commits) - 1
            stint.commits[-1] = made, id
        elif made.aim is not Aim.REPLAY or made.branch:  # a rebase replays on no branch
            first[made.subject] = stint, len(stint.commits)
            stint.commits.append((made, id))


def _distinct(items: Iterable[_Quoted]) -> list[_Quoted]:
    first: dict[str, _Quoted] = {}
    for item in items:
        first.setdefault(item.text.lower(), item)
    return list(first.values())
