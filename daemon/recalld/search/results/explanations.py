"""Says how a question was read, and where a turn's score came from."""

from datetime import datetime, tzinfo

from recallctl.types.search import Explanation
from recalld.search.asking.question import Question
from recalld.search.candidates import Candidate, Inquiry
from recalld.search.confidence import confidence
from recalld.search.signals import SIGNALS


def explain(inquiry: Inquiry, found: Candidate) -> Explanation:
    terms = list(zip(inquiry.matches.terms, found.frequencies, strict=True))
    parts = {name: SIGNALS[name].WEIGHT * measure for name, measure in found.measures.items()}
    return Explanation(
        signals={name: round(points, 2) for name, points in parts.items() if points},
        terms={term.text: round(term.weight, 2) for term, count in terms if count},
        missing=[
            t.text for t, count in terms if not count and t.text not in inquiry.question.joined
        ],
        intent=inquiry.question.intent,
        age_days=round(found.age, 1),
        confidence=round(confidence(inquiry, found), 2),
    )


def notes_on(question: Question, zone: tzinfo | None) -> list[str]:
    notes = [f'Read "{typed}" as "{meant}".' for typed, meant in question.corrections.items()]
    if question.period:
        start, end = question.period
        first, last = (datetime.fromtimestamp(at / 1000, zone).date() for at in (start, end - 1))
        days = first if first == last else f"{first} to {last}"
        how = "listed" if question.is_only_a_time else "favoured; --since and --until filter"
        notes.append(f"Turns from {days} are {how}.")
    return notes
