"""Gathers what there is to know about a question before any turn is read."""

from collections.abc import Collection
from datetime import datetime

from recalld.index.terms import words
from recalld.index.text import printable
from recalld.search.bm25 import Matches
from recalld.search.candidates import Inquiry
from recalld.search.fixes import find_fix
from recalld.search.history import History
from recalld.search.periods import find_period
from recalld.search.postings import Postings
from recalld.search.question import read_question
from recalld.search.scope import Scope
from recalld.search.spelling import mend
from recalld.transcripts.model import Kind


def inquire(
    history: History,
    text: str,
    kinds: Collection[Kind],
    scope: Scope,
    turns: list[int] | None,
    now: datetime,
) -> Inquiry:
    """`turns` are those that may answer, or None for all."""
    text = printable(text)
    period, rest = find_period(text, now)
    question = read_question(rest if words(rest) else text)
    question.period = period
    postings = Postings(history.db, kinds)
    mend(history.db, postings, question)
    matches = Matches(history.db, postings, question.terms, turns)
    fix = find_fix(history, text, scope) if Kind.ERROR in kinds else None
    if fix and turns is not None and fix.cited.turn not in turns:
        fix = None
    return Inquiry(history, question, postings, matches, fix)
