"""Lists sessions, and shows a session or a turn: in outline from the index, or in full."""

from itertools import accumulate

import apsw

from recallctl.protocol.order import chapters_of
from recallctl.types import sessions as wire
from recallctl.types.browsing import Outline, OutlineTurn
from recallctl.types.sessions import SessionList, Transcript
from recalld.history.actions import edits_of
from recalld.history.documents import Document, document_text, find_document
from recalld.history.locations import Locator
from recalld.history.outcomes import commits_of, pull_requests_of
from recalld.history.scope import Scope
from recalld.history.sessions import find_session, get_session, session_copies, session_title
from recalld.history.threads import branches_of, is_feature_branch
from recalld.history.turns import Turn, find_turn, turns_of
from recalld.history.view import History
from recalld.index.counts import has_transcript
from recalld.times import format_time
from recalld.transcripts.model import Entry

PORTION_BYTES = 4 << 20  # of the transcripts


def list_sessions(db: apsw.Connection, scope: Scope, limit: int, pending: int) -> SessionList:
    locator = Locator(db)
    newest = [describe_session(db, id, locator, scope) for id in scope.newest_sessions(db, limit)]
    newest.sort(key=lambda session: (session.timestamp, session.session_id))
    total = scope.session_count(db)
    return SessionList(total, len(newest), scope.name, pending, newest, scope.notes_for(total))


def describe_session(
    db: apsw.Connection, session: int, locator: Locator | None = None, scope: Scope | None = None
) -> wire.Session:
    """If `scope` is a project, turns that the session took elsewhere are left out."""
    found = get_session(db, session)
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
    if turns and is_feature_branch(moved_to := branches_of(db, turns[-1][0])[-1][1]):
        branch = moved_to
    ids = {turn: f"{found.session_id}:{turn_id}" for turn, turn_id, _, _ in turns}
    edits = edits_of(db, ids, locator or Locator(db))
    # A list names only the first few, and a plan or a scratch file says little.
    files = sorted({(not edit.is_in_own_project, edit.shown) for edit in edits})
    return wire.Session(
        session_id=found.session_id,
        title=session_title(db, session),
        project_path=project,
        branch=branch or None,
        agent=found.agent,
        machine=found.machine,
        timestamp=format_time(found.started),
        ended=format_time(found.ended),
        turns=len(turns),
        files_changed=[path for _, path in files],
        purged=bool(found.purged),
        commits=[made.cited(ids[made.turn]) for made in commits_of(db, ids)],
        pull_requests=[opened.cited(ids[opened.turn]) for opened in pull_requests_of(db, ids)],
        prompts_only=bool(turns and found.purged) and not has_transcript(db, session),
    )


def show(
    history: History, id: str, start: int = 0, limit: int | None = None, portion: bool = False
) -> Transcript:
    """Show the session that `id` names, from its turn number `start`; or else the turn."""
    db = history.db
    if document := find_document(db, id):
        return _show_document(db, document)
    session = find_session(db, id)
    compactions, following = list[str](), None
    if session is None:
        cited = [find_turn(db, id)]
        entries = history.entries([cited[0].id])
    else:
        turns = sorted(turns_of(db, session.id), key=lambda turn: (turn.started, turn.turn_id))
        if portion:
            following, compactions = _portion(db, session.id, turns, start)
        elif not (start or limit):
            compactions = _compactions(db, session.id)
        cited = turns[start:following] if portion else turns[start:][:limit]
        entries = history.entries([turn.id for turn in cited], session.id)
    described = describe_session(db, cited[0].session if session is None else session.id)
    return Transcript(
        described,
        [_turn(turn, entries[turn.id], described) for turn in cited],
        history.notes(described.session_id),
        compactions,
        following,
    )


def _portion(
    db: apsw.Connection, session: int, turns: list[Turn], start: int
) -> tuple[int | None, list[str]]:
    """Return where the portion from `start` ends, and its compactions. It holds whole chapters."""
    sql = "SELECT turn, sum(end - start) FROM copies WHERE session = ? GROUP BY turn"
    sizes = dict(list(db.execute(sql, (session,))))
    before = [0, *accumulate(sizes[turn.id] for turn in turns)]
    compactions = _compactions(db, session)
    outline = [
        {"timestamp": format_time(turn.started), "origin": turn.origin, "subagent": turn.subagent}
        for turn in turns
    ]
    first = last = 0
    for chapter in chapters_of({"turns": outline, "compactions": compactions}):
        if chapter.position > start and before[chapter.position] - before[start] >= PORTION_BYTES:
            return chapter.position, compactions[first:last]
        last += sum(aside.kind == "compaction" for aside in chapter.asides)
        first = last if chapter.position < start else first
    return None, compactions[first:]


def _show_document(db: apsw.Connection, document: Document) -> Transcript:
    session, time = describe_session(db, document.row), format_time(document.time)
    session.title, session.project_path = document.title, document.project
    session.timestamp = session.ended = time
    said = wire.Message(document.kind, time, document_text(db, document))
    return Transcript(
        session, [wire.Turn(document.id, time, "document", None, None, [said], [], [])]
    )


def _turn(cited: Turn, entries: list[Entry], session: wire.Session) -> wire.Turn:
    id = cited.recall_id
    return wire.Turn(
        recall_id=id,
        timestamp=format_time(cited.started),
        origin=cited.origin,
        subagent=cited.subagent or None,
        branch=cited.branch or None,
        messages=[_message(entry) for entry in entries],
        commits=[commit for commit in session.commits if commit.recall_id == id],
        pull_requests=[request for request in session.pull_requests if request.recall_id == id],
    )


def _message(entry: Entry) -> wire.Message:
    message = wire.Message(entry.kind.name.lower(), format_time(entry.time), entry.text)
    message.replaced, message.failed = entry.replaced or None, entry.failed
    message.attachments = list(entry.attachments)
    if call := entry.call:
        message.tool, message.call_id, message.subject = call.tool, call.id, call.subject or None
    return message


def outline_session(db: apsw.Connection, id: str) -> Outline:
    """`id` names a session, or a turn of one."""
    session, asked = find_session(db, id), None
    if session is None:
        cited = find_turn(db, id)
        session, asked = session_copies(db, cited.session_id)[0], cited.recall_id
    uuid = session.session_id
    rows = db.execute(
        """SELECT uuid, started, name, origin, subagent, passages FROM turns
           WHERE id IN (SELECT turn FROM copies WHERE session = ?) ORDER BY started, uuid""",
        (session.id,),
    )
    turns = [
        OutlineTurn(f"{uuid}:{turn}", format_time(started), name, origin, helper or None, passages)
        for turn, started, name, origin, helper, passages in rows
    ]
    return Outline(uuid, asked, turns, _compactions(db, session.id), format_time(session.ended))


def _compactions(db: apsw.Connection, session: int) -> list[str]:
    times = db.execute("SELECT time FROM compactions WHERE session = ? ORDER BY time", (session,))
    return [format_time(time) for (time,) in times]
