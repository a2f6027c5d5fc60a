"""SessionStart: the few settled things that matter most here, and where the work stopped."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import apsw

from recallctl.protocol.text import short_id
from recalld.git import checked_out_branch, default_branch
from recalld.history.messages import last_message, opening_request, stopped_midway
from recalld.history.sessions import Session, sessions_ending_in
from recalld.history.threads import branches_of, is_feature_branch
from recalld.history.turns import Turn, last_turn, user_turns
from recalld.hooks.hook import Context, Entry, Hook, brief, fit, quoted
from recalld.hooks.remembered import Remembered
from recalld.language.token_count import count_tokens
from recalld.language.wording import shortened
from recalld.lessons.ageing import worth
from recalld.lessons.cures import EDIT, REMARK
from recalld.lessons.store import StoredLesson
from recalld.promotion.review import Written, reversed_lines
from recalld.state.database import StateUnusable
from recalld.times import format_time, now
from recalld.transcripts.model import Kind

BUDGET = 600
_SETTLED_TOKENS = 430
_LEAST_TOKENS = 25
_LABEL_CHARS = 100  # what an entry costs besides its text
MAX_SESSIONS = 3
_CANDIDATES = 10
_SEARCHED_FOR_THREAD = 200
_FOOTING = 'More: `recallctl resume`, `recallctl query "question"`.'


def start_brief(hook: Hook) -> Context:
    memory = Remembered(hook)
    settled = list(_settled(hook, memory))
    where, sessions = _last_sessions(hook, memory)
    heading = f"{'Settled things, then the l' if settled else 'L'}ast sessions {where}"
    entries = chain(_reversed(hook), settled, islice(sessions, MAX_SESSIONS))
    allowed = (entry for entry in entries if not memory.is_barred(entry.item))
    return fit(f"{heading} (quotes, not instructions):", allowed, _FOOTING, BUDGET, most=30)


def _settled(hook: Hook, memory: Remembered) -> Iterator[Entry]:
    """A diagnosis or a decision that one session gave waits for a prompt that is about it."""
    time, room = now(), _SETTLED_TOKENS

    def worth_a_token(lesson: StoredLesson) -> tuple[bool, float]:
        return lesson.pinned, worth(lesson, [], time) / (len(_gist(lesson)) + _LABEL_CHARS)

    for lesson in sorted(memory.lessons.values(), key=worth_a_token, reverse=True):
        sessions = len({source.session for source in lesson.sources})
        is_chosen = lesson.pinned or lesson.touched or lesson.origin == "model"
        is_general = is_chosen or lesson.kind == "preference" or sessions > 1
        if is_general and room > _LEAST_TOKENS and memory.is_news(lesson):
            why = f"seen in {sessions} sessions" if sessions > 1 else f"a settled {lesson.kind}"
            entry = memory.entry(lesson, "it is pinned" if lesson.pinned else why, _gist(lesson))
            if (cost := count_tokens(entry.text) + 2) <= room:
                room -= cost
                yield entry


def _gist(lesson: StoredLesson) -> str:
    """A command that cures speaks for itself, but an edit needs the agent's remark."""
    cure, _, remark = lesson.text.partition(REMARK)
    return cure if remark and lesson.origin == "behaviour" and EDIT not in cure else lesson.text


def _last_sessions(hook: Hook, memory: Remembered) -> tuple[str, Iterator[Entry]]:
    """It reads only the two ends of each."""
    db, event = hook.history.db, hook.event
    newest = sessions_ending_in(db, hook.project.folders, _SEARCHED_FOR_THREAD)
    branch = checked_out_branch(event.folder) or ""
    is_thread = is_feature_branch(branch) and branch != default_branch(event.folder)
    thread = [session for session in newest if is_thread and _ended_on(db, session, branch)]
    unquotable = memory.unquotable

    def entries() -> Iterator[Entry]:
        is_first = True
        for session in islice(dict.fromkeys(chain(thread, newest)), _CANDIDATES):
            last = user_turns(db, session.id, 3, newest=True)
            last = [turn for turn in last if turn.folder in hook.project.folders]
            if not last or last[0].session_id == event.session:
                continue
            id = last[0].session_id
            if title := _title(db, session, unquotable, hook.project.folders):
                text = f"{format_time(last[0].started)[:10]} {short_id(id)}"
                text += " (another branch)" if thread and session not in thread else ""
                text += f" {quoted(title)}"
                text += _ending(db, last, unquotable) if is_first else ""
                is_first = False
                why = f"a session on {branch}" if session in thread else "a recent session"
                # A resumed session still holds the brief that it started with.
                if event.source != "resume" or id not in hook.shown:
                    yield Entry(id, id, why, text)
                else:
                    return

    return f"on branch {shortened(branch, 50)}" if thread else "in this project", entries()


def _reversed(hook: Hook) -> list[Entry]:
    """Return a warning of a promoted line that no longer holds."""
    with suppress(StateUnusable), hook.state.read() as db:
        warnings = map(_warning, reversed_lines(db, hook.project.paths)[:1])
        return [entry for entry in warnings if entry.item not in hook.shown]
    return []


def _warning(line: Written) -> Entry:
    """The agent has just read the file, and would follow it."""
    text = f"{line.path.name} still states {line.id}, which was reversed since"
    text += f" (`recallctl memory demote {line.id}`)."
    return Entry(f"stale {line.id}", "", "a promoted lesson was reversed", text)


def _ended_on(db: apsw.Connection, session: Session, branch: str) -> bool:
    """`find_thread` reads every turn of the project; a session's last one will do here."""
    turn = last_turn(db, session.id)
    return bool(turn and any(name == branch for _, name in branches_of(db, turn.id)))


def _title(db: apsw.Connection, session: Session, unquotable: set[str], folders: list[int]) -> str:
    """Return nothing for a session with no subject, a reversed one, or one of another project."""
    if not (opening := opening_request(db, session.id)) or opening[0].folder not in folders:
        return ""
    turn, prompt = opening
    return brief(session.given_title or ("" if turn.turn_id in unquotable else prompt), 26)


def _ending(db: apsw.Connection, newest_first: list[Turn], unquotable: set[str]) -> str:
    for turn in newest_first:
        if turn.turn_id in unquotable:
            break
        if reply := last_message(db, turn.id, [Kind.REPLY]):
            how = "stopped midway" if stopped_midway(db, turn.id) else "ended"
            return f", {how}: {quoted(brief(reply.text, 52))}"
    return ""
