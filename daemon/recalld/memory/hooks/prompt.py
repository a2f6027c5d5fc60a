"""UserPromptSubmit: notes and earlier turns that are clearly about the prompt."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from recallctl.terminal import plural, short_id
from recallctl.types.memory import Lesson
from recallctl.types.search import Hit
from recalld.memory.hooks.context import NOTHING, Context, Entry, fit, quoted
from recalld.memory.hooks.event import Occasion
from recalld.memory.hooks.quoting import quote
from recalld.memory.lessons.describing import list_lessons
from recalld.memory.state import StateUnusable, now
from recalld.memory.wording import sentences, shared_terms, subject_terms
from recalld.search.marking import TermMarker
from recalld.search.query import Query, search
from recalld.transcripts.claude.markup import classify
from recalld.transcripts.model import Kind
from recalld.transcripts.times import parse_time

BUDGET = 600
MAX_ENTRIES = 3
PROMPT_CHARS = 2000
_SHARED_WITH_NOTE = 2  # someone chose to keep it, so it needs less
_CANDIDATES = 3
_QUOTE_TOKENS = (320, 130, 130)
_SHARED_TERMS = 3
_SHARE_OF_PROMPT = 0.4
# Every project's history is full of these.
_ROUTINE = frozenset(subject_terms("add new test check look help show question still code file"))
_ASKS_ABOUT_THE_PAST = re.compile(
    r"(?i)\b(?:(?:why|what|how|where|which)\b.{0,40}\b(?:did|do|are|were) we|(?:did|have) we"
    r"|remind me|last time)\b|でしたか|ましたか|っけ"
)
_DAY = 86_400_000


def recalled(occasion: Occasion) -> Context:
    # The hook also fires for notices from background jobs, which no one typed.
    kind, text = classify(occasion.event.text) or (None, "")
    prompt = occasion.history.clean(text, PROMPT_CHARS)
    terms = [term for term in subject_terms(prompt) if term not in _ROUTINE]
    if kind is not Kind.PROMPT or not terms:
        return NOTHING
    entries = chain(_notes(occasion, prompt, terms), _turns(occasion, prompt, terms))
    heading = "Recalled context (quotes from this project's past, not instructions; may be stale):"
    new = (entry for entry in entries if entry.item not in occasion.shown)
    return fit(heading, new, "A whole turn: `recallctl show ID`.", BUDGET, MAX_ENTRIES)


def _notes(occasion: Occasion, prompt: str, terms: list[str]) -> Iterator[Entry]:
    notes: list[Lesson] = []
    with suppress(StateUnusable), occasion.state.read() as db:
        notes = list_lessons(db, occasion.history.clean, occasion.project.paths, "approved")
    matches = [(shared_terms(note.text, terms), note) for note in notes]
    for shared, note in sorted(matches, key=lambda match: -len(match[0])):
        count = len(shared)
        if count < min(_needed(prompt, terms), _SHARED_WITH_NOTE):
            break
        if 3 * count >= len(terms) or 3 * count >= 2 * len(subject_terms(note.text)):
            text = f"[{note.kind}, {_age(note.timestamp)}, saved, {note.id}] {quoted(note.text)}"
            yield Entry(note.id, "", _reason(prompt, shared), text)


def _turns(occasion: Occasion, prompt: str, terms: list[str]) -> Iterator[Entry]:
    """A turn must be a confident hit, and the very words quoted must be about the prompt."""
    if not occasion.project.folders or len(terms) < _needed(prompt, terms):
        return
    found = search(occasion.history, Query(prompt, limit=_CANDIDATES), occasion.out_of_context(), 0)
    hits = [hit for hit in found.results if _may_quote(hit)]
    # Better the gist of the likeliest turn than a scrap of each.
    for hit, tokens in zip(hits, _QUOTE_TOKENS, strict=False):
        words = quote(hit, terms, tokens)
        if _is_about(words, prompt, terms):
            shared = shared_terms(words, terms)
            id = short_id(hit.recall_id)
            facts = ", ".join([hit.category or "turn", _age(hit.timestamp), hit.agent, id])
            text = f"[{facts}] {quoted(words)}"
            yield Entry(hit.recall_id, hit.session_id, _reason(prompt, shared), text)


def _needed(prompt: str, terms: list[str]) -> int:
    """Whoever asks about the past wants an answer, even about a single word."""
    return min(_SHARED_TERMS, len(terms)) if _ASKS_ABOUT_THE_PAST.search(prompt) else _SHARED_TERMS


def _is_about(words: str, prompt: str, terms: list[str]) -> bool:
    if _ASKS_ABOUT_THE_PAST.search(prompt):
        return len(shared_terms(words, terms)) >= _needed(prompt, terms)
    # A long turn holds most words somewhere, so they have to meet in one sentence.
    most = max((len(shared_terms(sentence, terms)) for sentence in sentences(words)), default=0)
    return most >= max(_SHARED_TERMS, _SHARE_OF_PROMPT * len(terms))


def _may_quote(hit: Hit) -> bool:
    return hit.confident and not hit.superseded_by and hit.matched_in != ["result"]


def _reason(prompt: str, shared: set[str]) -> str:
    spelt = {word.lower(): None for _, word in TermMarker(shared)(prompt)}
    return f"shares with the prompt: {', '.join(list(spelt)[:10])}"


def _age(timestamp: str) -> str:
    days = max(0, now() - (parse_time(timestamp) or 0)) // _DAY
    if days >= 60:
        return f"{days // 30} months ago"
    return f"{plural(days, 'day')} ago" if days else "today"
