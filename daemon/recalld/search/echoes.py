"""Tells a turn that only asks a question, or repeats what recall told it, from an original."""

from recalld.language.cue_words import STRONG
from recalld.language.lexicon import asking
from recalld.language.phrases import fold
from recalld.language.questions import read_question, spelling_of
from recalld.language.statements import typed_statements
from recalld.search import fields
from recalld.search.candidates import Candidate, Inquiry
from recalld.transcripts.model import Kind

OWN_WORK = 0.3
BUILT_ON_SHARE = 0.15
ASKING_CHARS = 600
SAME_WORDS = 0.7
REPEATING_CHARS = 1500
REPEATED_WORDS = 0.75
FEWEST_REPEATED = 3
ORIGINALS = 2
WHOLE_CHARS = 4000


def echo(inquiry: Inquiry, candidate: Candidate) -> float:
    """The turn only asks the question, or repeats what recall or its hooks told it."""
    if not candidate.has_recalled:
        return not candidate.has_edits and (
            _only_asks(inquiry, candidate) or _repeats(inquiry, candidate)
        )
    if _user_settles(inquiry, candidate):
        return 0
    built_on_it = candidate.has_edits and candidate.best_share([Kind.EDIT]) >= OWN_WORK
    return BUILT_ON_SHARE if built_on_it else 1


def _user_settles(inquiry: Inquiry, candidate: Candidate) -> bool:
    """What the user decides is new, whatever the agent looked up to carry it out."""
    return any(
        passage.kind is Kind.ANSWER
        or any(
            (said.settles or said.takes_back) and not asking.LOOKS_BACK.search(said.text)
            for said in typed_statements(passage.text)
        )
        for passage in inquiry.history.passages(candidate.turn, fields.PROMPT)
    )


def _only_asks(inquiry: Inquiry, candidate: Candidate) -> bool:
    if candidate.length > ASKING_CHARS or not candidate.best_share(fields.PROMPT):
        return False
    asked, prompt = fold(inquiry.question.text).split(), fold(candidate.name).split()
    is_the_question = len(asked) > 2 and len(set(asked) & set(prompt)) >= SAME_WORDS * len(prompt)
    if not (is_the_question or asking.ASKS.search(candidate.name)):
        return False
    answers = inquiry.history.passages(candidate.turn, [Kind.REPLY, Kind.PLAN, Kind.REPORT])
    return all(asking.PROMISES.match(answer.text) for answer in answers)


def _repeats(inquiry: Inquiry, candidate: Candidate) -> bool:
    """What a hook injects is not indexed, but it quotes an earlier session, which is."""
    if candidate.length > REPEATING_CHARS or not asking.ASKS.search(candidate.name):
        return False
    earlier = [
        other
        for other in inquiry.candidates
        if other.started < candidate.started and other.session != candidate.session
        if other.project == candidate.project and other.relevance > 0.5
    ]
    if not earlier or candidate.cues.get("reversal", 0) >= STRONG:
        return False
    history, asked = inquiry.history, candidate.name.lower()
    reply = " ".join(p.text for p in history.passages(candidate.turn, [Kind.REPLY]))
    said = {spelling_of(word) for word in read_question(reply).words} - asking.ATTRIBUTIONS
    told = [word for word in said if word not in asked]
    if len(told) < FEWEST_REPEATED:
        return False
    for original in sorted(earlier, key=lambda other: (-other.words, other.uuid))[:ORIGINALS]:
        text = " ".join(lowered for lowered, _ in original.lowered)
        if original.length <= WHOLE_CHARS:
            text = " ".join(p.text for p in history.passages(original.turn, fields.TEXT)).lower()
        if sum(word in text for word in told) >= REPEATED_WORDS * len(told):
            return True
    return False
