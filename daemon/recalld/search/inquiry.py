"""Gathers what there is to know about a question before any turn is read."""

import re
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

_ASKS = re.compile(r"(?i)(?:why|what|how|where|when|which|did|do|does|is) [^:\n]*")
_KEYWORDS = re.compile(r"(?a)[\w.-]+(?: [\w.-]+){0,3}")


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
    eligible = None if turns is None else set(turns)
    may_be_error = (
        Kind.ERROR in kinds and not _ASKS.fullmatch(text) and not _KEYWORDS.fullmatch(text)
    )
    fix = find_fix(history, text, scope) if may_be_error else None
    if fix and eligible is not None and fix.cited.turn not in eligible:
        fix = None
    return Inquiry(history, question, postings, matches, eligible, fix)
