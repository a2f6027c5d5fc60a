"""Answering a question in sentences."""

import copy
import sys
from dataclasses import replace

from fastapi import APIRouter, Response
from pydantic import Field

from recallctl.protocol.limits import MAX_QUERY_CHARS
from recallctl.protocol.text import plural
from recallctl.types.search import Answer, Claim
from recalld.api.parameters import ScopeParameters
from recalld.api.replies import replies, reply
from recalld.api.routes.search import search_own
from recalld.api.services import Daemon, Services
from recalld.errors import BadRequest
from recalld.history.scope import resolve_scope
from recalld.search import answering
from recalld.search.query import Query
from recalld.when import parse_zone

router = APIRouter(prefix="/v1")

TURNS_READ = 8
TURNS_SHOWN = 5
NO_MODEL = "For an answer in sentences, name a model as model_command in config.toml."
UNREADABLE = "The model's reply could not be read."


class AskParameters(ScopeParameters):
    q: str = Field(max_length=MAX_QUERY_CHARS, description="The question, in any words.")


@router.post("/ask", responses=replies(Answer))
def ask(daemon: Daemon, asked: AskParameters) -> Response:
    """Answer in a few sentences with verified citations. It calls `model_command` twice."""
    if not asked.q.strip():
        raise BadRequest("give a question to ask")
    query = Query(asked.q, limit=TURNS_SHOWN, brief=True, zone=parse_zone(asked.tz))
    with daemon.history() as history:  # a bad filter must cost no call
        has_history = resolve_scope(history.db, asked.filters()).session_count(history.db)
    problem = "" if daemon.memory.model.is_on else NO_MODEL
    if has_history and not problem:
        said, problem = _call(daemon, answering.rewording_prompt(asked.q))
        query = replace(query, also=tuple(answering.wordings_in(said)))
    with daemon.history() as history:
        found = search_own(daemon, history, query, asked)
        sources = []
        if has_history and not problem:
            in_full = replace(query, limit=TURNS_READ, brief=False)
            sources = answering.sources_of(history, search_own(daemon, history, in_full, asked))
    answer = Answer("unanswered" if problem else "absent", [], list(query.also), found, [])
    if sources:
        said, problem = _call(daemon, answering.answering_prompt(asked.q, sources))
        _add_claims(answer, None if problem else answering.claims_in(said, asked.q, sources))
    answer.notes = [problem] if problem else answer.notes
    return reply(answer)


def _add_claims(answer: Answer, given: list[Claim | None] | None) -> None:
    if given is None:
        answer.outcome, answer.notes = "unanswered", [UNREADABLE]
    elif given:
        answer.claims = [claim for claim in given if claim]
        answer.outcome = "answered" if answer.claims else "unanswered"
        if dropped := len(given) - len(answer.claims):
            answer.notes = [f"Left out {plural(dropped, 'claim')} that history does not bear out."]


def _call(daemon: Services, prompt: str) -> tuple[str, str]:
    """Return the model's reply, or else why there is none."""
    # The day's budget bounds what recall spends by itself, and not what a person asks for.
    model = copy.copy(daemon.memory.model)
    model.budget = sys.maxsize
    said = model.ask(prompt)
    return (
        ("", f"No answer: {model.problem or 'recall is stopping'}.") if said is None else (said, "")
    )
