"""Puts a period together by project and branch: what was asked, decided and left undone."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from recallctl.protocol.text import some
from recallctl.types.digest import BranchDigest, Decision, Digest, ProjectDigest
from recallctl.types.resume import Evidence
from recallctl.types.search import Successor
from recalld.digest.clones import busiest_clones
from recalld.digest.headlines import asked_and_changed
from recalld.digest.parts import Ending, SessionPart, session_parts
from recalld.errors import BadRequest
from recalld.history.actions import checks_of
from recalld.history.choices import choices, may_retell
from recalld.history.messages import USERS_WORDS, messages
from recalld.history.scope import Filters, resolve_scope
from recalld.history.threads import is_feature_branch
from recalld.history.turns import Turn
from recalld.history.view import History
from recalld.index.facts.git_calls import Aim
from recalld.language.cue_words import cues_in
from recalld.language.wording import plain, sentences, shared_terms, subject_terms, topic
from recalld.resume import loose_ends, progress
from recalld.search.query import Query, search
from recalld.times import format_time
from recalld.transcripts.model import Kind
from recalld.when import parse_when, parse_zone

_WEEK_MS = 7 * 24 * 3600 * 1000
_Quoted = TypeVar("_Quoted", bound=Evidence)

_MOST_IN_A_TURN = 30  # each costs a search, which reads the turn again

_NAMED = 2
_DELIVERS = re.compile(r"(?i)\b(?:PR|pull request|commit)\b")


def digest(history: History, filters: Filters, pending: int) -> Digest:
    """With no `since`, the period is a week."""
    if filters.since is None:
        end = parse_when(filters.until or "now", "until", parse_zone(filters.tz))
        filters = replace(filters, since=format_time(max(0, end - _WEEK_MS)))
    scope = resolve_scope(history.db, filters)
    since, until = scope.values["since"], scope.values.get("until")
    if filters.until and since >= until:
        raise BadRequest("since must come before until")

    parts = session_parts(history.db, scope)
    clones = busiest_clones(history.db, parts)
    grouped: dict[str, dict[str, list[SessionPart]]] = defaultdict(lambda: defaultdict(list))
    for part in parts:
        grouped[clones[part.project]][part.branch].append(part)
    for branches in grouped.values():
        _drop_remade_commits([part for on_branch in branches.values() for part in on_branch])
    projects = [
        ProjectDigest(project, [_branch(history, on_branch) for on_branch in branches.values()])
        for project, branches in grouped.items()
    ]
    projects.sort(key=lambda project: -sum(len(b.session_ids) for b in project.branches))
    return Digest(
        sessions=len({part.session for part in parts}),
        scope=scope.name,
        since=format_time(since),
        until=None if until is None else format_time(until),
        pending=pending,
        projects=projects,
        notes=scope.notes,
    )


def _branch(history: History, parts: list[SessionPart]) -> BranchDigest:
    # On a feature branch each session takes over from the last; on a trunk they are unrelated.
    by_end = sorted(parts, key=lambda part: max(part.times))
    left = by_end[-1:] if is_feature_branch(parts[0].branch) else by_end[::-1]
    asked, changed = asked_and_changed(history, parts)
    return BranchDigest(
        branch=parts[0].branch or None,
        session_ids=list(dict.fromkeys(part.session_id for part in parts)),
        timestamp=format_time(min(parts[0].times)),
        ended=format_time(max(by_end[-1].times)),
        asked=_distinct(asked),
        decided=_distinct(item for part in parts for item in _decided(history, part)),
        changed=_distinct(changed),
        commits=[made.cited(id) for part in parts for made, id in part.commits],
        pull_requests=[opened.cited(id) for part in parts for opened, id in part.pull_requests],
        unfinished=[
            item
            for part in left
            if part.ending
            for item in _unfinished(history, part.ending, part is left[0])
        ],
        files_changed=sorted({edit.location.path for part in parts for edit in part.edits}),
    )


def _drop_remade_commits(parts: list[SessionPart]) -> None:
    """Leave a commit that was amended, rebased or picked in one place, under its latest hash."""
    first: dict[str, tuple[SessionPart, int]] = {}
    made_in = sorted(
        ((c, part) for part in parts for c in part.commits), key=lambda pair: pair[0][0].time
    )
    for part in parts:
        part.commits = []
    for (made, id), part in made_in:
        if made.aim is not Aim.COMMIT and made.subject in first:
            holder, at = first[made.subject]
            kept, kept_id = holder.commits[at]
            if made.hash and (holder.branch == part.branch):
                holder.commits[at] = kept._replace(hash=made.hash), kept_id
        elif made.aim is Aim.AMEND and part.commits:  # reworded
            first[made.subject] = part, len(part.commits) - 1
            part.commits[-1] = made, id
        elif made.aim is not Aim.REPLAY or made.branch:  # a rebase replays on no branch
            first[made.subject] = part, len(part.commits)
            part.commits.append((made, id))


def _distinct(items: Iterable[_Quoted]) -> list[_Quoted]:
    first: dict[str, _Quoted] = {}
    for item in items:
        first.setdefault(item.text.lower(), item)
    return list(first.values())


def _decided(history: History, part: SessionPart) -> list[Decision]:
    """Return the choices that were made, and whether each still stands."""
    found: dict[str, Decision] = {}
    for turn in part.prompts:
        said = messages(history, turn.id, [*USERS_WORDS, Kind.REPLY])
        for text in islice(choices(said, may_retell(history, turn.id)), _MOST_IN_A_TURN):
            if text not in found:
                found[text] = Decision(text, turn.recall_id, _successor(history, part, turn, text))
    return list(found.values())


def _successor(history: History, part: SessionPart, turn: Turn, decision: str) -> Successor | None:
    """Search for the decision, so that a digest and a query agree on what still stands."""
    scope = resolve_scope(history.db, Filters(project_dir=part.project))
    for hit in search(history, Query(decision), scope, pending=0).results:
        later = hit.superseded_by if hit.recall_id.endswith(f":{turn.turn_id}") else None
        if later and _gives_up(later.text, decision):
            return Successor(later.recall_id, later.timestamp, plain(later.text))
    return None


def _gives_up(sentence: str, decision: str) -> bool:
    """A search marks a whole turn, of which some other part may have been undone."""
    chosen = subject_terms(decision.rpartition(" → ")[2])
    return bool(cues_in(sentence, "user")["reversal"] and shared_terms(sentence, chosen))


def _unfinished(history: History, end: Ending, is_latest: bool) -> list[Evidence]:
    """Return the most telling first. Unless `is_latest`, others have worked on the branch since,
    and would have met failing checks and uncommitted files."""
    found = _failing(history, end) if is_latest else []
    found += _open_tasks(history, end) or _next_step(history, end)
    return found + (_uncommitted(end) if is_latest else [])


def _failing(history: History, end: Ending) -> list[Evidence]:
    _, failing = progress.checks(history.db, end.turns, progress.changes(history.db, end.turns))
    ids = {turn.id: turn.recall_id for turn in end.turns}
    since = {(ids[c.turn], c.command) for c in checks_of(history.db, ids) if c.time > end.delivered}
    return [
        Evidence(f"Still failing: `{run.command}`", run.recall_id)
        for run in failing[:1]
        if not run.edited_since and (run.recall_id, run.command) in since
    ]


def _open_tasks(history: History, end: Ending) -> list[Evidence]:
    """Agents forget to tick off a list, so what a later turn's commit has overtaken is not open."""
    before = [turn.recall_id for turn in end.turns if turn.started <= end.delivered][:-1]
    tasks = [task for task in progress.open_tasks(history.db, end.turns) if topic(task.text)]
    tasks = [task for task in tasks if not (end.delivered and _DELIVERS.search(task.text))]
    if all(task.recall_id in before for task in tasks):
        return []
    return [Evidence(some([task.text for task in tasks], _NAMED, "; "), tasks[0].recall_id)]


def _next_step(history: History, end: Ending) -> list[Evidence]:
    prompts = [turn for turn in reversed(end.turns) if turn.origin == "user"]
    step = loose_ends.next_step(loose_ends.closing_exchanges(history.db, prompts))
    return [Evidence(sentences(step.text)[0].rstrip(".。"), step.recall_id)] if step else []


def _uncommitted(end: Ending) -> list[Evidence]:
    names = dict.fromkeys(posixpath.basename(edit.location.path) for edit, _ in end.uncommitted)
    text = f"Edits since the last commit: {some(list(names), _NAMED)}"
    return [Evidence(text, id) for _, id in end.uncommitted[-1:]]
