"""A snapshot says where some work stands. All of it is quoted from turns, or left empty."""

import apsw
import msgspec

from recallctl.types.resume import Evidence, SavedSnapshot, Snapshot
from recalld.errors import BadRequest
from recalld.history.messages import COMPACT, last_message, request, stopped_midway, telling_request
from recalld.history.turns import Turn
from recalld.history.view import History
from recalld.index.text import Cleaner
from recalld.language.wording import both_ends, gist
from recalld.resume import loose_ends, progress
from recalld.times import format_time, now
from recalld.transcripts.model import Kind

GOAL_CHARS = 300
REPLY_CHARS = 600
MAX_SAVED_CHARS = 4000
_TURNS_READ = 60  # for prose; facts come from all


def take_snapshot(history: History, turns: list[Turn]) -> Snapshot:
    db, own = history.db, [turn for turn in turns if turn.origin == "user"]
    edits = progress.changes(db, turns)
    passed, failing = progress.checks(db, turns, edits)
    snapshot = Snapshot(
        goal=_request(db, own[:_TURNS_READ]),
        last_request=_request(db, own[::-1][:_TURNS_READ]),
        files_changed=[Evidence(edit.path, edit.turn.recall_id) for edit in edits],
        delivered=progress.delivered(db, turns),
        checks_passed=passed,
        checks_failing=failing,
        rejected=loose_ends.rejected(history, own[-_TURNS_READ:]),
        open_tasks=progress.open_tasks(db, turns),
    )
    if snapshot.last_request == snapshot.goal:
        snapshot.last_request = None
    _add_ending(db, snapshot, own[::-1][:_TURNS_READ])
    return snapshot


def store_snapshot(db: apsw.Connection, session: str, snapshot: Snapshot) -> None:
    _store(db, session, "hook", msgspec.json.encode(snapshot).decode())


def stored_snapshot(db: apsw.Connection, session: str, since: int) -> Snapshot | None:
    body = db.execute(
        "SELECT body FROM snapshots WHERE (session, author) = (?, 'hook') AND saved >= ?",
        (session, since),
    ).get
    return msgspec.json.decode(body, type=Snapshot) if body else None


def save_own_words(db: apsw.Connection, clean: Cleaner, session: str, text: str) -> SavedSnapshot:
    """Keep the agent's own account of a session, in place of its last one."""
    if not (text := clean(text).strip()):
        raise BadRequest("give the snapshot some text: the goal, the state and the next step")
    return SavedSnapshot(session, format_time(_store(db, session, "agent", text)), text)


def own_words(db: apsw.Connection, clean: Cleaner, session: str) -> SavedSnapshot | None:
    row = db.execute(
        "SELECT saved, body FROM snapshots WHERE (session, author) = (?, 'agent')", (session,)
    ).get
    return SavedSnapshot(session, format_time(row[0]), clean(row[1])) if row else None


def _store(db: apsw.Connection, session: str, author: str, body: str) -> int:
    time = now()
    db.execute("REPLACE INTO snapshots VALUES (?, ?, ?, ?)", (session, author, time, body))
    return time


def _request(db: apsw.Connection, turns: list[Turn]) -> Evidence | None:
    found = telling_request(db, turns)
    return Evidence(gist(found[1], GOAL_CHARS), found[0].recall_id) if found else None


def _add_ending(db: apsw.Connection, snapshot: Snapshot, newest_first: list[Turn]) -> None:
    snapshot.next_step = _unanswered(db, newest_first)
    exchanges = loose_ends.closing_exchanges(db, newest_first)
    if not exchanges:
        return
    turn, _, reply = next(
        (e for e in exchanges if not loose_ends.is_courtesy(e.prompt)), exchanges[0]
    )
    if text := both_ends(reply.text, REPLY_CHARS):
        snapshot.last_reply = Evidence(text, turn.recall_id)
    snapshot.cut_short = stopped_midway(db, turn.id)
    if not snapshot.next_step:
        snapshot.open_questions = list(loose_ends.open_questions(exchanges))
        snapshot.next_step = (
            loose_ends.next_step(exchanges)
            or next(iter(snapshot.open_tasks), None)
            or loose_ends.offer(snapshot.open_questions)
        )


def _unanswered(db: apsw.Connection, newest_first: list[Turn]) -> Evidence | None:
    for turn in newest_first:
        if last_message(db, turn.id, [Kind.REPLY]):
            break
        asked = request(db, turn.id)
        if asked and not asked.startswith(("! ", COMPACT)) and not loose_ends.is_courtesy(asked):
            return Evidence(f"Not yet answered: {gist(asked, GOAL_CHARS)}", turn.recall_id)
    return None
