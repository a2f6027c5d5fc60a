"""Finds the work that someone means to pick up, and says where it stopped."""

import shlex
from collections import defaultdict
from dataclasses import dataclass, replace

import apsw

from recallctl.protocol.text import plural, short_id
from recallctl.types.resume import Resumption
from recalld.errors import NotFound
from recalld.git import checkout_root
from recalld.history.linking import moved_to
from recalld.history.listing import describe_session
from recalld.history.messages import opening_request
from recalld.history.scope import Filters, Scope, resolve_scope
from recalld.history.sessions import find_session, session_copies, working_folder
from recalld.history.threads import Thread, find_thread, is_feature_branch
from recalld.history.turns import Turn, turns_in
from recalld.history.view import History
from recalld.language.wording import shared_terms, subject_terms
from recalld.resume.checkout import compare, last_work
from recalld.resume.handoffs import as_markdown
from recalld.resume.progress import changes
from recalld.resume.snapshots import own_words, take_snapshot
from recalld.search.query import Query, search
from recalld.state.database import State, StateUnusable
from recalld.transcripts import FORMATS

EARLIER_LISTED = 4
_CANDIDATES = 20
_ALL = -1  # as a LIMIT
_ONE_TOPIC_SESSIONS = 10  # a branch with more is long-lived, and holds other work too
_NEAR_EQUAL = 0.85


@dataclass
class Choice:
    sessions: list[int]  # newest first
    notes: list[str]
    thread: Thread | None = None


def resume(
    history: History, state: State, filters: Filters, topic: str, id: str | None, pending: int
) -> Resumption:
    choice = _choose(history, filters, topic.strip(), id)
    branch = choice.thread.branch if choice.thread else None
    found = Resumption(pending=pending, branch=branch, notes=choice.notes)
    if choice.sessions:
        _describe(
            history, state, replace(filters, sessions="all") if id else filters, choice, found
        )
    found.text = as_markdown(found)
    return found


def _choose(history: History, filters: Filters, topic: str, id: str | None) -> Choice:
    db = history.db
    if id:
        if (named := find_session(db, id.partition(":")[0])) is None:
            raise NotFound(f"no session has the id {id!r}; `recallctl sessions` lists them")
        return Choice([named.id], [])
    scope = _scope(db, replace(filters, since=None))
    if topic:
        return _by_topic(history, filters, scope, topic)
    thread = find_thread(db, filters.project_dir, filters.branch) if filters.project_dir else None
    if thread and (sessions := _in_scope(db, thread, replace(filters, since=None, branch=None))):
        return Choice(sessions, [], thread)
    sessions = scope.newest_sessions(db, _CANDIDATES)
    # A session that was opened to say hello is not where the work stopped.
    sessions = [session for session in sessions if opening_request(db, session)] or sessions
    return Choice(sessions, [*scope.notes, *([] if sessions else ["There is nothing to resume."])])


def _scope(db: apsw.Connection, filters: Filters) -> Scope:
    """The session that asks knows its own work, so it is left out, unless it is the only one."""
    scope = resolve_scope(db, filters)
    if filters.session_id and scope.name != "this" and scope.session_count(db) > 1:
        return scope.without_session(filters.session_id)
    return scope


def _in_scope(db: apsw.Connection, thread: Thread, filters: Filters) -> list[int]:
    allowed = set(_scope(db, filters).newest_sessions(db, _ALL))
    return [session for session in thread.sessions if session in allowed][:_CANDIDATES]


def _of_thread(db: apsw.Connection, turns: list[Turn], thread: Thread) -> list[Turn]:
    """Work often starts on the trunk, so those turns count; ones on other branches do not."""
    own = set(thread.scope.turn_ids(db) or [])
    last = max((turn.started for turn in turns if turn.id in own), default=0)
    return [
        turn
        for turn in turns
        if turn.id in own or (turn.started < last and not is_feature_branch(turn.branch))
    ]


def _by_topic(history: History, filters: Filters, scope: Scope, topic: str) -> Choice:
    db = history.db
    found = search(history, Query(topic, limit=_CANDIDATES), scope, 0)
    if not found.results:
        return Choice([], [*scope.notes, "No session mentions that; try other words."])
    terms = subject_terms(topic)
    held = max(len(shared_terms(" ".join(hit.highlights), terms)) for hit in found.results)
    is_clear = found.confident and 2 * held > len(terms)
    notes = scope.notes + (
        [] if is_clear else ["No session is clearly about that; this is nearest."]
    )
    scores: dict[str, list[float]] = defaultdict(list)
    for hit in found.results:
        scores[hit.session_id].append(hit.score)
    # A session that keeps returning to the topic is about it, and one turn may be a mention.
    totals = {id: sum(s / 4**n for n, s in enumerate(own)) for id, own in scores.items()}
    near = [id for id, total in totals.items() if total >= _NEAR_EQUAL * max(totals.values())]
    copies = [session_copies(db, id)[0] for id in near]
    sessions = [session.id for session in sorted(copies, key=lambda session: -session.ended)]

    best = next(hit for hit in found.results if hit.session_id in near)
    thread = find_thread(db, best.project_path, best.branch) if best.branch else None
    if not thread or len(thread.sessions) > _ONE_TOPIC_SESSIONS:
        return Choice(sessions, notes)
    on_branch = _in_scope(db, thread, replace(filters, since=None, branch=None)) or sessions
    if on_branch[0] not in sessions:
        notes.append(f"The newest session on the branch of {short_id(best.recall_id)}.")
    return Choice(on_branch, notes, thread)


def _describe(
    history: History, state: State, filters: Filters, choice: Choice, found: Resumption
) -> None:
    db = history.db
    covered = choice.sessions if filters.since else choice.sessions[:1]
    # A session that also worked in another project is told of by its turns in this one.
    project = filters.project_dir if filters.sessions in (None, "project") else None
    period = Filters(since=filters.since, until=filters.until, tz=filters.tz)
    scope = resolve_scope(db, replace(period, project_dir=project)).only_sessions(covered)
    turns = turns_in(db, scope)
    turns = _of_thread(db, turns, choice.thread) if choice.thread else turns
    if not turns:
        found.notes.append(f"Nothing has happened since {filters.since or 'it was opened'}.")
        return
    if filters.since:
        sessions = plural(len({turn.session_id for turn in turns}), "session")
        found.notes.append(f"Only what happened since {filters.since}, in {sessions}.")
    found.snapshot = take_snapshot(history, turns)
    found.session = session = describe_session(db, choice.sessions[0], scope=scope)
    found.earlier = [describe_session(db, s) for s in choice.sessions[1:][:EARLIER_LISTED]]
    try:
        with state.read() as saved:
            found.saved = own_words(saved, history.clean, session.session_id)
    except StateUnusable as error:
        found.notes.append(str(error))

    if session.prompts_only:
        found.notes.append("Only its prompts are left, so it cannot be continued.")
        return
    key = session.machine, session.agent, session.session_id
    folder = moved_to(db, key) or working_folder(db, key)
    is_own = session.machine == history.archive.machine  # else `restore` finds the folder here
    root = checkout_root(folder or "") or checkout_root(session.project_path)
    if is_own and root and not scope.strangers:
        work = last_work(db, turns)
        found.checkout = compare(root, session, work, changes(db, turns), history.clean)
    if is_own and folder and session.agent in FORMATS:
        found.resume = history.clean(FORMATS[session.agent].resume_line(session.session_id, folder))
    if session.purged or not is_own:
        found.restore = f"recallctl restore {shlex.quote(short_id(session.session_id))}"
