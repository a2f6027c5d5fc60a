"""Lists sessions, and shows a session or a turn in full."""

import apsw

from recallctl.types.sessions import Message, Session, SessionList, Transcript, Turn
from recalld.history.citations import TITLE, Citation, cite, find_session, find_turn, within_session
from recalld.history.edits import edits_of
from recalld.history.locations import Locator
from recalld.history.outcomes import commits_of, pull_requests_of
from recalld.history.scope import Scope
from recalld.history.view import History
from recalld.transcripts.model import Entry
from recalld.transcripts.times import format_time


def list_sessions(db: apsw.Connection, scope: Scope, limit: int, pending: int) -> SessionList:
    locator = Locator(db)
    newest = [describe_session(db, id, locator, scope) for id in scope.newest_sessions(db, limit)]
    newest.sort(key=lambda session: (session.timestamp, session.session_id))
    total = scope.session_count(db)
    return SessionList(total, len(newest), scope.name, pending, newest, scope.notes_for(total))


def describe_session(
    db: apsw.Connection, session: int, locator: Locator | None = None, scope: Scope | None = None
) -> Session:
    """If `scope` is a project, turns that the session took elsewhere are left out."""
    uuid, title, agent, machine, started, ended, purged = db.execute(
        f"SELECT uuid, {TITLE}, agent, machine, started, ended, purged FROM sessions WHERE id = ?",
        (session,),
    ).get
    turns = list(
        db.execute(
            """SELECT turns.id, turns.uuid, project, branch
               FROM turns JOIN folders ON folders.id = folder
               WHERE turns.id IN (SELECT turn FROM copies WHERE session = ?1)
                 AND (?2 IS NULL OR folder IN (SELECT value FROM json_each(?2)))
               ORDER BY origin = 'user', started, uuid""",
            (session, scope.values.get("folders") if scope else None),
        )
    )
    project, branch = turns[-1][2:] if turns else ("", "")
    ids = {turn: f"{uuid}:{turn_id}" for turn, turn_id, _, _ in turns}
    edits = edits_of(db, ids, locator or Locator(db))
    return Session(
        session_id=uuid,
        title=title,
        project_path=project,
        branch=branch or None,
        agent=agent,
        machine=machine,
        timestamp=format_time(started or 0),
        ended=format_time(ended or 0),
        turns=len(turns),
        files_changed=sorted({edit.shown for edit in edits}),
        purged=bool(purged),
        commits=[made.cited(ids[made.turn]) for made in commits_of(db, ids)],
        pull_requests=[opened.cited(ids[opened.turn]) for opened in pull_requests_of(db, ids)],
    )


def show(history: History, id: str, start: int = 0, limit: int | None = None) -> Transcript:
    """Show the session that `id` names, from its turn number `start`; or else the turn."""
    db = history.db
    session = find_session(db, id)
    if session is None:
        cited = [find_turn(db, id)]
        entries = history.entries([cited[0].turn])
    else:
        scope = within_session(session)
        turns = cite(db, scope.turn_ids(db) or [], scope).values()
        cited = sorted(turns, key=lambda turn: (turn.started, turn.turn_id))[start:][:limit]
        entries = history.entries([turn.turn for turn in cited], session)
    described = describe_session(db, cited[0].session if session is None else session)
    return Transcript(
        described,
        [_turn(turn, entries[turn.turn], described) for turn in cited],
        history.notes(described.session_id),
    )


def _turn(cited: Citation, entries: list[Entry], session: Session) -> Turn:
    id = cited.recall_id
    return Turn(
        recall_id=id,
        timestamp=format_time(cited.started),
        origin=cited.origin,
        subagent=cited.subagent or None,
        branch=cited.branch or None,
        messages=[_message(entry) for entry in entries],
        commits=[commit for commit in session.commits if commit.recall_id == id],
        pull_requests=[request for request in session.pull_requests if request.recall_id == id],
    )


def _message(entry: Entry) -> Message:
    message = Message(entry.kind.name.lower(), format_time(entry.time), entry.text)
    message.replaced, message.failed = entry.replaced or None, entry.failed
    if call := entry.call:
        message.tool, message.call_id, message.subject = call.tool, call.id, call.subject or None
    return message
