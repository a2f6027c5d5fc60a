"""Puts the agent's memory files and plans among the hits."""

from collections import Counter
from typing import NamedTuple

from recallctl.types.search import Guidance, Hit, Successor
from recalld.history.documents import (
    Document,
    document_text,
    documents_in,
    documents_with_term,
    documents_with_text,
    sessions_naming,
)
from recalld.history.scope import Scope
from recalld.history.view import History
from recalld.index.ledger import is_frozen
from recalld.index.passages import split
from recalld.language.wording import shared_terms
from recalld.search.candidates import Inquiry
from recalld.search.confidence import CONFIDENT, passage_confidence
from recalld.search.excerpts import Marker, marked_words, window
from recalld.search.hits import MAX_HIGHLIGHTS, successor
from recalld.search.superseding import supersession_of_text
from recalld.times import format_time

MOST_AMONG_TURNS = 2  # more only fill the places that turns leave empty
SPARE = 4  # how many more are read than may be shown
LEAST_SHARE = 0.15  # of the weight of the question, with all its wordings


class _Match(NamedTuple):
    confidence: float
    passage: str


def add_documents(
    inquiry: Inquiry, scope: Scope, hits: list[Hit], limit: int, mark: Marker, room: int
) -> None:
    """Add those that look like answers. A turn that answers comes first, as it is the source."""
    history, weights = inquiry.history, inquiry.matches.weights
    held: Counter[int] = Counter()
    for term, weight in weights.items():
        held.update(dict.fromkeys(documents_with_term(history.db, term), weight))
    least = LEAST_SHARE * sum(weights.values())
    found = documents_in(history.db, [row for row in held if held[row] >= least], scope)
    # A frozen file has been rewritten since, so its copy is no answer.
    found = [document for document in found if not is_frozen(history.db, document.id)]
    answering = {hit.session_id for hit in hits if hit.confident}
    most = max(MOST_AMONG_TURNS, limit - len(hits))
    matches = {
        document: _best_passage(inquiry, document)
        for document in sorted(found, key=lambda document: -held[document.row])[: most + SPARE]
        if not answering & sessions_naming(history.db, document)  # its turn quotes the plan
    }
    best = sorted(matches, key=lambda document: -matches[document].confidence)[:most]
    for document in reversed([each for each in best if matches[each].confidence >= CONFIDENT]):
        text = window(matches[document].passage, room, mark)
        later = supersession_of_text(inquiry, text, document.project, document.time)
        hit = document_hit(history, document, text, mark, successor(history, later))
        place = _place(hits, hit)
        hit.score = hits[max(0, place - 1)].score if hits else 1.0
        hits.insert(place, hit)
    del hits[limit:]


def literal_documents(
    history: History, text: str, scope: Scope, mark: Marker, room: int
) -> list[Hit]:
    found = documents_in(history.db, documents_with_text(history.db, text), scope)
    return [
        document_hit(history, each, window(document_text(history.db, each), room, mark), mark)
        for each in found
    ]


def document_hit(
    history: History, document: Document, text: str, mark: Marker, later: Successor | None = None
) -> Hit:
    return Hit(
        recall_id=document.id,
        session_id="",
        project_path=document.project,
        timestamp=format_time(document.time),
        score=1.0,
        category=None,
        agent=document.agent,
        machine=document.machine,
        other_machine=document.machine != history.archive.machine,
        branch=None,
        subagent=None,
        title=document.title,
        purged=bool(document.purged),
        text=text,
        tool_call="",
        highlights=marked_words(text, mark)[:MAX_HIGHLIGHTS],
        superseded_by=later,
        guidance=Guidance([f"recallctl show {document.id}"]),
        matched_in=["text"],
        document=document.path,
    )


def _best_passage(inquiry: Inquiry, document: Document) -> _Match:
    """A long file holds most words somewhere, so they must meet in one passage, or its heading."""
    terms, text = inquiry.matches.weights, document_text(inquiry.history.db, document)
    heading = shared_terms(document.title + "\n" + text.partition("\n")[0], terms)
    held = ((shared_terms(passage, terms), passage) for passage in split(text))
    present, passage = max(held, key=lambda each: sum(terms[t] for t in each[0] - heading))
    return _Match(passage_confidence(inquiry, present | heading), passage.strip())


def _place(hits: list[Hit], added: Hit) -> int:
    """Return the place after the first answer with what it replaced, or after its own successor."""
    ids = [hit.recall_id for hit in hits]
    if added.superseded_by and added.superseded_by.recall_id in ids:
        return ids.index(added.superseded_by.recall_id) + 1
    if not (hits and hits[0].confident and hits[0].session_id):
        return 0
    return next((n for n, hit in enumerate(hits) if n and not hit.superseded_by), len(hits))
