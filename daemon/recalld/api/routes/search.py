"""Searching."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from fastapi import Query as FromUrl
from pydantic import Field

from recallctl.protocol.limits import MAX_QUERY_CHARS, MAX_WORDINGS
from recallctl.types.search import Category, SearchResult, Titles
from recalld.api.parameters import ScopeParameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.errors import BadRequest, NotFound
from recalld.history.scope import resolve_scope
from recalld.history.secrets import masked_in
from recalld.history.view import History
from recalld.search.fields import parse_fields
from recalld.search.query import Query, fetch_turn, list_titles, notes_on_other_projects
from recalld.search.query import search as find
from recalld.search.sequels import add_sequels
from recalld.team import asking
from recalld.transcripts.model import Kind
from recalld.when import parse_zone

router = APIRouter(prefix="/v1")


class SearchParameters(ScopeParameters):
    q: str = Field("", max_length=MAX_QUERY_CHARS, description="Words, a question or an error.")
    also: list[str] = Field(
        [], max_length=MAX_WORDINGS, description="The same question in other words; repeatable."
    )
    fields: list[str] = Field(
        [],
        alias="in",
        description="text, prompt, tool, result or thinking; repeated or with commas.",
    )
    exact: bool = Field(False, description="Turns that hold `q` literally, newest first.")
    show: Literal["full", "titles"] = "full"
    id: str | None = Field(None, description="SESSION:TURN, to get that turn in full.")
    limit: int = Field(10, ge=1, le=10_000)
    brief: bool = Field(False, description="Shorter excerpts, and the shortest for the last hits.")
    include_tool_result: bool = False
    include_thinking: bool = False
    recency_boost: bool = False
    no_recency: bool = False
    category: Category | None = Field(None, description="Only turns of this kind.")
    explain: bool = Field(False, description="Add the parts of each score.")
    team: bool = Field(False, description="Search what teammates share, instead of your own turns.")

    def query(self) -> Query:
        if self.recency_boost and self.no_recency:
            raise BadRequest("choose one of recency_boost and no_recency")
        included = {Kind.RESULT: self.include_tool_result, Kind.THINKING: self.include_thinking}
        return Query(
            text=self.q,
            also=tuple(self.also),
            brief=self.brief,
            kinds=parse_fields(self.fields),
            exact=self.exact,
            limit=self.limit,
            recency="boost" if self.recency_boost else "none" if self.no_recency else "default",
            include=frozenset(kind for kind, wanted in included.items() if wanted),
            category=self.category,
            explain=self.explain,
            zone=parse_zone(self.tz),
        )


@router.get("/search", responses=replies(SearchResult, Titles))
def search(daemon: Daemon, asked: Annotated[SearchParameters, FromUrl()]) -> Response:
    """Find the turns that answer a question."""
    return _answer(daemon, asked)


@router.post("/search", responses=replies(SearchResult, Titles))
def search_long(daemon: Daemon, asked: SearchParameters) -> Response:
    """The same as GET, for a text too long for a URL."""
    return _answer(daemon, asked)


def _answer(daemon: Daemon, asked: SearchParameters) -> Response:
    if not asked.team:
        try:
            return _answer_from_own(daemon, asked)
        except NotFound:
            if asked.id is None or not daemon.sharing.team.target():
                raise
    notes = daemon.sharing.team.notes()
    with daemon.team_history() as history:
        if asked.id is not None:
            return reply(asking.fetch(history, asked.id, asked.query()))
        answer = asking.titles if asked.show == "titles" else asking.find
        found = answer(history, asked.query(), asked.filters())
        found.notes += notes
        return reply(found)


def _answer_from_own(daemon: Daemon, asked: SearchParameters) -> Response:
    query = asked.query()
    with daemon.history(asked.project_dir) as history:
        pending = daemon.ingest.pending
        if asked.id is not None:
            note = None if ":" in asked.id else daemon.memory.fetch_note(history, asked.id)
            return reply(note or fetch_turn(history, asked.id, query.include, pending))
        if asked.show == "titles":
            scope = resolve_scope(history.db, asked.filters())
            return reply(
                list_titles(history, _with_secrets(daemon, history, query), scope, pending)
            )
        return reply(search_own(daemon, history, query, asked))


def search_own(
    daemon: Services, history: History, query: Query, asked: ScopeParameters
) -> SearchResult:
    """Search the user's own turns and lessons."""
    daemon.memory.notice_request()
    scope, pending = resolve_scope(history.db, asked.filters()), daemon.ingest.pending
    query = replace(_with_secrets(daemon, history, query), documents=True)
    if query.exact:
        found = find(history, query, scope, pending)
    else:
        meaning = daemon.semantic.query_for([query.text, *query.also])
        found = find(history, query, scope, pending, meaning)
        found.notes += daemon.semantic.notes()
        daemon.memory.add_lessons(history, query, scope, found, asked.project_dir, asked.session_id)
    add_sequels(history, found.results)
    if not found.confident:
        found.notes += notes_on_other_projects(history, query, scope)
    return found


def _with_secrets(daemon: Services, history: History, query: Query) -> Query:
    secrets = masked_in(history.db, daemon.index.secrets, query.text, whole=query.exact)
    return replace(query, secrets=secrets)
