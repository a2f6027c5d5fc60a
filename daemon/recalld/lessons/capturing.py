"""Captures a past turn after the fact."""

from recalld.errors import NotFound
from recalld.history.citations import find_turn
from recalld.history.scope import Filters, Scope, resolve_scope
from recalld.history.view import History
from recalld.lessons.store import Cited
from recalld.reading.quoting import quote
from recalld.reading.turns import last_message, request
from recalld.reading.wording import both_ends, gist, subject_terms
from recalld.search.query import Query, search
from recalld.transcripts.model import Kind

_REQUEST_CHARS = 200
_REPLY_CHARS = 400
_QUOTE_TOKENS = 170


def excerpt(history: History, turn: int) -> str:
    """Return what a turn asked and how it ended."""
    reply = last_message(history.db, turn, [Kind.REPLY])
    asked = gist(request(history.db, turn), _REQUEST_CHARS)
    return " → ".join(filter(None, [asked, reply and both_ends(reply.text, _REPLY_CHARS)]))


def capture(
    history: History, folder: str, source: str | None, query: str | None
) -> tuple[str, Cited]:
    """Return the project of a turn, named or searched for, and the turn as a source."""
    cited, said = find_turn(history.db, source) if source else None, ""
    if query:
        if cited:
            scope = Scope(conditions=["turns.id = :turn"], values={"turn": cited.turn})
        else:
            scope = resolve_scope(history.db, Filters(sessions="project", project_dir=folder))
        for hit in search(history, Query(query, limit=1), scope, 0).results:
            if cited or hit.confident:
                cited = cited or find_turn(history.db, hit.recall_id)
                said = quote(history, hit, subject_terms(query), _QUOTE_TOKENS)
    if not cited:
        raise NotFound(
            "no turn of this project looks like an answer to that query; find one with "
            "`recallctl query`, and name it with --source"
        )
    said = history.clean(said or excerpt(history, cited.turn))
    asked = history.clean(query or "")
    return cited.project, Cited(cited.session_id, cited.turn_id, cited.started, said, asked)
