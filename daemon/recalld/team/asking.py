"""Searches and shows teammates' turns, with the same code as the user's own."""

from collections.abc import Collection
from dataclasses import replace

import apsw

from recallctl.types.search import SearchResult, Titles
from recallctl.types.sessions import Transcript
from recalld.errors import BadRequest
from recalld.history import listing
from recalld.history.deadline import check_deadline
from recalld.history.scope import Filters, resolve_scope
from recalld.history.view import History
from recalld.index.batch import clean_entry
from recalld.index.passages import BULK_KINDS
from recalld.search.query import Query, fetch_turn, list_titles, search
from recalld.search.sequels import add_sequels
from recalld.sync.envelope import unpack_document
from recalld.team.index import pieces_holding
from recalld.team.layout import Piece
from recalld.team.packing import unpack
from recalld.transcripts.model import Entry


class TeamHistory(History):
    """The team's index, with its pieces behind it where the user's own history has the archive."""

    def entries(self, turns: Collection[int], session: int | None = None) -> dict[int, list[Entry]]:
        found: dict[int, list[Entry]] = {turn: [] for turn in turns}
        seen = set()
        for name, ids in pieces_holding(self.db, turns, session):
            check_deadline()
            for entry in unpack(self._piece(name), name.partition("/")[0], self.clean).entries:
                turn = ids.get(entry.turn)
                if turn is not None and (turn, entry.record, entry.position) not in seen:
                    seen.add((turn, entry.record, entry.position))
                    found[turn].append(clean_entry(entry, self.clean))
        return found

    def notes(self, session: str) -> list[str]:
        return [
            "A teammate's turns come without thinking, and with only the errors of tool output."
        ]

    def _piece(self, name: str) -> Piece:
        payload = self.db.execute("SELECT payload FROM pieces WHERE name = ?", (name,)).get
        try:
            return unpack_document(payload, Piece)
        except ValueError as error:
            raise apsw.CorruptError(f"a piece is unreadable: {error}") from error


def find(history: TeamHistory, query: Query, filters: Filters) -> SearchResult:
    scope = resolve_scope(history.db, filters)
    found = search(history, _shared_fields(query), scope, 0)
    add_sequels(history, found.results)
    return _with_authors(found)


def titles(history: TeamHistory, query: Query, filters: Filters) -> Titles:
    listed = list_titles(history, _shared_fields(query), resolve_scope(history.db, filters), 0)
    for row in listed.rows:
        row.author = _author_of(row.id)
    return listed


def fetch(history: TeamHistory, id: str, query: Query) -> SearchResult:
    return _with_authors(fetch_turn(history, id, query.include, 0))


def show(
    history: TeamHistory, id: str, start: int, limit: int | None, portion: bool = False
) -> Transcript:
    transcript = listing.show(history, id, start, limit, portion)
    transcript.session.author = _author_of(transcript.session.session_id)
    transcript.session.machine = ""
    return transcript


def _shared_fields(query: Query) -> Query:
    if not (kinds := query.kinds - BULK_KINDS):
        raise BadRequest("thinking is never shared with a team; choose other fields")
    return replace(query, kinds=kinds)


def _with_authors(found: SearchResult) -> SearchResult:
    for hit in found.results:
        hit.author, hit.machine, hit.other_machine = _author_of(hit.session_id), "", True
        for later in (hit.superseded_by, hit.sequel):
            if later and (other := _author_of(later.recall_id)) != hit.author:
                later.text = f"[by {other}] {later.text}"
        hit.guidance.if_this_isnt_it = [
            step.replace("recallctl query", "recallctl query --team", 1)
            for step in hit.guidance.if_this_isnt_it
            if "--in result,thinking" not in step
        ]
    return found


def _author_of(id: str) -> str:
    return id.rpartition("@")[2]
