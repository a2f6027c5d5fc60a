"""The log of what hooks injected. It also keeps them from repeating themselves."""

import logging
import threading
from collections.abc import Callable, Collection
from contextlib import suppress

import apsw

from recallctl.types.memory import CureOutcome, Injection
from recalld.history.attempts import attempt_after
from recalld.history.projects import project_of
from recalld.history.runs import failures_in
from recalld.history.scope import Scope
from recalld.history.sessions import session_copies
from recalld.history.view import History
from recalld.hooks.failure import SAME_ERROR
from recalld.hooks.hook import Entry, Event
from recalld.lessons.ageing import Use, record_uses
from recalld.lessons.cures import cure_key
from recalld.lessons.observers.observation import observed_ids
from recalld.lessons.silencing import silenced
from recalld.lessons.store import AMONG_PROJECTS, among
from recalld.state.database import State, StateUnusable
from recalld.times import format_time, now

MAX_LOGGED = 10_000
_MAX_UNLOGGED = 2000
_SAME_MOMENT_MS = 60_000

log = logging.getLogger(__name__)


class InjectionLog:
    """What may not or cannot be stored is remembered, by its id alone, until the daemon stops."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._unlogged: list[tuple[str, str, int, str]] = []
        self._lock = threading.Lock()

    def shown(self, event: Event, compacted: int) -> set[str]:
        """Return the items that a session or its subagent was shown after `compacted`."""
        with self._lock:
            rows = list(self._unlogged)
        with suppress(StateUnusable), self._state.read() as db:
            rows += db.execute(
                """SELECT session, subagent, time, item FROM injections
                   WHERE session = ? AND in_context""",
                (event.session,),
            )
        return {
            item
            for session, subagent, time, item in rows
            if (session, subagent) == (event.session, event.subagent) and time >= compacted
        }

    def reset(self, session: str) -> None:
        """A compaction has taken everything out of the session's context."""
        with self._lock:
            self._unlogged = [row for row in self._unlogged if row[0] != session]
        with suppress(StateUnusable), self._state.write() as db:
            db.execute(
                "UPDATE injections SET in_context = 0 WHERE session = ? AND in_context", (session,)
            )

    def add(
        self, event: Event, project: str, entries: list[Entry], may_store: Callable[[str], bool]
    ) -> None:
        time, stored = now(), []
        try:
            with self._state.write() as db:
                # Asked inside the transaction, which a `forget` comes wholly before or after.
                if may_store(event.session):
                    stored = [e for e in entries if not e.source or may_store(e.source)]
                db.executemany(
                    "INSERT INTO injections VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1)",
                    [
                        (event.session, event.subagent, project, time, event.name, *e)
                        for e in stored
                    ],
                )
                # A brief or a snapshot is given unasked, so it shows no one's need.
                if event.name != "SessionStart":
                    record_uses(db, (Use(e.item, event.session, project, time) for e in stored))
                db.execute(
                    "DELETE FROM injections WHERE id <= (SELECT max(id) FROM injections) - ?",
                    (MAX_LOGGED,),
                )
        except StateUnusable as error:
            log.warning("an injection is not logged: %s", error)
            stored = []
        rest = [(event.session, event.subagent, time, e.item) for e in entries if e not in stored]
        with self._lock:
            self._unlogged = (self._unlogged + rest)[-_MAX_UNLOGGED:]


def injections(
    db: apsw.Connection,
    history: History,
    projects: Collection[str] | None,
    session: str,
    limit: int,
) -> list[Injection]:
    """Return the newest entries, oldest first. `session` is the start of an id, or empty."""
    rows = db.execute(
        f"""SELECT session, project, time, event, item, reason, text FROM injections
            WHERE {AMONG_PROJECTS} AND substr(session, 1, length(?2)) = ?2
            ORDER BY id DESC LIMIT ?3""",
        (among(projects), session, limit),
    )
    found, silent = [], silenced(db)
    for session, project, time, event, item, reason, text in reversed(list(rows)):
        reason, text = history.clean(reason), history.clean(text)
        entry = Injection(session, project, format_time(time), event, item, reason, text)
        entry.silenced = item in silent
        if event == "PostToolUseFailure" and reason.startswith(SAME_ERROR):
            entry.outcome = _outcome(history.db, entry, time)
        found.append(entry)
    return found


def _outcome(index: apsw.Connection, told: Injection, time: int) -> CureOutcome | None:
    """The failure that a hook answered is the one that the transcript has nearest in time."""
    copies = [copy.id for copy in session_copies(index, told.session_id)]
    failures = failures_in(index, Scope().only_sessions(copies), MAX_LOGGED) if copies else []
    failure = min(failures, key=lambda failure: abs(failure.time - time), default=None)
    if not failure or abs(failure.time - time) > _SAME_MOMENT_MS:
        return None
    if not (attempt := attempt_after(index, failure)):
        return None
    if told.id not in observed_ids(project_of(index, told.project_path).paths, cure_key(attempt)):
        return "unused"
    return "worked" if attempt.worked else "failed"
