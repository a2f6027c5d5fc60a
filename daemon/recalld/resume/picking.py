"""Finds sessions for someone who is typing, and knows each by its title and its two ends."""

import re

from recallctl.types.picking import Choice, Choices
from recallctl.types.search import Hit
from recalld.history.messages import last_message, opening_request, telling_request
from recalld.history.scope import Scope
from recalld.history.sessions import get_session, session_copies, session_title
from recalld.history.turns import user_turns
from recalld.history.view import History
from recalld.language.wording import both_ends, gist
from recalld.resume.snapshots import GOAL_CHARS, REPLY_CHARS
from recalld.search.query import Query, search
from recalld.search.spelling import complete_word
from recalld.times import format_time
from recalld.transcripts.model import Kind

_TURNS_SEARCHED = 40
_TITLES_SEARCHED = 2000
_LAST_TURNS = 6
_LAST_WORD = re.compile(r"(?<!\S)[A-Za-z]{3,30}$")


def choices(history: History, scope: Scope, text: str, limit: int, pending: int) -> Choices:
    db, words = history.db, text.casefold().split()
    newest = scope.newest_sessions(db, _TITLES_SEARCHED if words else limit)
    titles = ((id, session_title(db, id).casefold()) for id in newest)
    found: dict[int, Hit | None] = {
        id: None for id, title in titles if all(w in title for w in words)
    }
    if words:
        finished = _LAST_WORD.sub(lambda last: complete_word(db, last[0]) or last[0], text)
        for hit in search(history, Query(finished, limit=_TURNS_SEARCHED), scope, 0).results:
            session = session_copies(db, hit.session_id)[0].id
            found[session] = found.get(session) or hit
    listed = (_choice(history, *pair) for pair in list(found.items())[:limit])
    return Choices(pending, list(filter(None, listed)), scope.notes)


def _choice(history: History, id: int, hit: Hit | None) -> Choice | None:
    """A session that has only a subagent's turns cannot be continued."""
    db, session = history.db, get_session(history.db, id)
    if not (last := user_turns(db, id, _LAST_TURNS, newest=True)):
        return None
    goal, latest = opening_request(db, id), telling_request(db, last)
    reply = next(filter(None, (last_message(db, turn.id, [Kind.REPLY]) for turn in last)), None)
    return Choice(
        session_id=session.session_id,
        title=session_title(db, id),
        project_path=last[0].project,
        branch=last[0].branch or None,
        agent=session.agent,
        ended=format_time(session.ended),
        purged=bool(session.purged),
        goal=gist(goal[1], GOAL_CHARS) if goal else "",
        last_request=gist(latest[1], GOAL_CHARS) if latest and latest != goal else "",
        last_reply=both_ends(reply.text, REPLY_CHARS) if reply else "",
        excerpt=hit.text or hit.tool_call if hit else "",
        highlights=hit.highlights if hit else [],
    )
