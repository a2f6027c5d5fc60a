"""Gathers what there is to know about a question before any turn is read."""

import re
from collections import Counter
from collections.abc import Collection
from datetime import datetime

from recalld.history.scope import Scope
from recalld.history.view import History
from recalld.index.text import printable
from recalld.language.terms import index_terms
from recalld.search.asking.periods import find_period
from recalld.search.asking.question import Question, has_subject, main_terms, read_question
from recalld.search.asking.spelling import mend
from recalld.search.bm25 import Matches, kinds_of
from recalld.search.candidates import Inquiry
from recalld.search.postings import Postings
from recalld.search.solved.fixes import Fix, find_fix
from recalld.transcripts.model import Kind

FRAGMENT_WORDS = 6
FRAGMENT_ERRORS = 40
MOSTLY_ERRORS = 0.4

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
    question = read_question(rest)
    if period and not has_subject(rest):
        question.words, question.terms = [], {}
    question.period = period
    postings = Postings(history.db, kinds)
    mend(history.db, postings, question)
    matches = Matches(history.db, postings, question.terms, turns)
    eligible = None if turns is None else set(turns)
    fix = _fix_for(history, question, postings, scope) if Kind.ERROR in kinds else None
    if fix and eligible is not None and fix.cited.turn not in eligible:
        fix = None
    return Inquiry(history, question, postings, matches, eligible, fix)


def _fix_for(history: History, question: Question, postings: Postings, scope: Scope) -> Fix | None:
    """The text may be a whole error, or a few words that history has mostly in errors."""
    text = question.text
    is_whole = not (_ASKS.fullmatch(text) or _KEYWORDS.fullmatch(text))
    if is_whole and (fix := find_fix(history, text, scope)):
        return fix
    terms = [t for word in question.words for t in main_terms(word) if question.terms.get(t) == 1]
    if not 0 < len(terms) <= FRAGMENT_WORDS:
        return None
    ids = postings.of(*terms)
    errors = ids[kinds_of(ids) == Kind.ERROR]
    if not len(errors) or len(errors) < MOSTLY_ERRORS * len(ids) or len(errors) > FRAGMENT_ERRORS:
        return None
    lines = Counter(
        line
        for passage in history.passages_by_id(errors.tolist())
        for line in passage.text.split("\n")
        if set(terms).issubset(index_terms(line).split())
    )
    commonest = max(sorted(lines), key=lines.__getitem__, default="")
    return find_fix(history, commonest, scope)
