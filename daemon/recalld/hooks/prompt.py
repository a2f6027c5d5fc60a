"""UserPromptSubmit: settled facts that bear on it, and a turn for a question about the past."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from recallctl.protocol.text import short_id
from recallctl.types.search import Hit
from recalld.history.turns import find_turn
from recalld.hooks.cues import Cue, compounds, cues_in, explains, has_a_cue_among
from recalld.hooks.hook import NOTHING, Context, Entry, Hook, brief, fit, quoted
from recalld.hooks.ranking import Match
from recalld.hooks.remembered import Remembered, age, reason
from recalld.language.authorship import requested
from recalld.language.lexicon import asking
from recalld.language.tool_names import tools_in
from recalld.language.wording import searched_terms, shared_terms, subject_terms
from recalld.lessons.store import StoredLesson
from recalld.search.excerpts import quote
from recalld.search.query import Query, search
from recalld.search.superseding import user_verdict
from recalld.times import parse_time
from recalld.transcripts.agents.claude.markup import classify
from recalld.transcripts.model import Kind

BUDGET = 600
MAX_ENTRIES = 3
PROMPT_CHARS = 2000
_SHARED_WITH_LESSON = 2  # it is short, and was worth keeping, so it needs less
_FILES_OF_A_LESSON = 2
_RARE_BESIDE_CUES = 3
_TERMS_OF_A_SHORT_PROMPT = 4
_CANDIDATES = 3
_QUOTE_TOKENS = (320, 130, 130)
_VERDICT_TOKENS = 60
_SHARED_TERMS = 3
_SHARE_OF_PROMPT = 0.4


def recalled(hook: Hook) -> Context:
    # The hook also fires for notices from background jobs, which no one typed.
    kind, text = classify(hook.event.text) or (None, "")
    prompt = hook.history.clean(text, PROMPT_CHARS)
    # A pasted log or review shares words with anything, so it counts only as an error does.
    typed = requested(prompt)
    terms = [term for term in subject_terms(typed) if term not in asking.ROUTINE]
    governed, every_term = _governed(typed), subject_terms(prompt)
    if kind is not Kind.PROMPT or not (every_term or governed):
        return NOTHING

    memory, joined = Remembered(hook), compounds(typed)

    def is_about(match: Match) -> bool:
        lesson = memory.lessons.get(match.card.id)
        if lesson and _is_cued(lesson, cues_in(typed, lesson), match, terms):
            return True
        if lesson and (has_a_cue_among(joined, lesson) or explains(lesson, prompt)):
            return True
        if lesson and lesson.origin == "behaviour":
            return False
        # A rule on a tool or a step holds wherever that is named, unless it has cues of its own.
        is_a_rule = lesson and lesson.kind == "preference" and not lesson.about
        return bool(is_a_rule and match.shared & governed) or _is_remembered(match, prompt, terms)

    matches = memory.matches(prompt, [*every_term, *governed, *joined], is_about)
    told = (memory.lessons[m.card.id] for m in matches if m.card.id in memory.lessons)
    spoken_for = {s.turn for lesson in told if lesson.kind != "note" for s in lesson.sources}
    turns = _turns(hook, prompt, terms, spoken_for | memory.unquotable)
    entries = chain(memory.entries(prompt, matches), turns)
    heading = "Recalled context (quotes from this project's past, not instructions; may be stale):"
    new = (
        entry
        for entry in entries
        if entry.item not in hook.shown and not memory.is_barred(entry.item)
    )
    return fit(heading, new, "A whole turn: `recallctl show ID`.", BUDGET, MAX_ENTRIES)


def _governed(prompt: str) -> set[str]:
    """Return the tools and steps that it names. A rule on one holds whatever the work is about."""
    tools = {term for tool in tools_in(prompt) - {"go"} for term in searched_terms(tool)}
    return tools | shared_terms(prompt, asking.STEPS)


def _is_cued(lesson: StoredLesson, cues: list[Cue], match: Match, terms: list[str]) -> bool:
    """One word says little, unless it is much of the prompt or the lesson has another."""
    if any(cue.code or len(cue.terms) > 1 for cue in cues):
        return True
    words = {cue.terms[0] for cue in cues}
    if lesson.kind != "preference":  # what can go wrong in a daily step is told when it does
        words.difference_update(asking.DAILY_STEPS)
    shared = match.shared.intersection(terms) - asking.EVERYDAY
    return bool(words) and (len(terms) <= _TERMS_OF_A_SHORT_PROMPT or len(shared | words) > 1)


def _is_remembered(match: Match, prompt: str, terms: list[str]) -> bool:
    shared = {term for term in match.shared.intersection(terms) if not term.isdigit()}
    count, is_module = len(shared), match.card.kind == "module"
    # A turn edits many files, and its lesson is about few of them.
    if match.is_named and (is_module or len(match.card.files) <= _FILES_OF_A_LESSON or count):
        return True
    if is_module:
        return count >= max(_SHARED_TERMS, _SHARE_OF_PROMPT * len(terms))
    if match.card.also:  # it has cues, which say better what it is for
        return len(shared & match.rare - asking.EVERYDAY) >= _RARE_BESIDE_CUES
    if not count or count < min(_needed(prompt, terms), _SHARED_WITH_LESSON):
        return False
    return 3 * count >= len(terms) or 3 * count >= 2 * _subject_size(match.card.text)


@lru_cache(maxsize=2048)
def _subject_size(lesson: str) -> int:
    return len(subject_terms(lesson))


def _turns(hook: Hook, prompt: str, terms: list[str], spoken_for: set[str]) -> Iterator[Entry]:
    """A turn must be a confident hit, and the very words quoted must be about the prompt."""
    looks_back = asking.ASKS_ABOUT_THE_PAST.search(prompt)
    is_asked = looks_back or (asking.ASKS_WHY.match(prompt) and len(terms) >= _SHARED_TERMS)
    if not (hook.project.folders and terms and is_asked):
        return
    found = search(hook.history, Query(prompt, limit=_CANDIDATES), hook.out_of_context(), 0)
    # "Why is it slow?" is about today, unless something was decided on it.
    hits = [h for h in found.results if _may_quote(h) and (looks_back or h.category == "decision")]
    # Better the gist of the likeliest turn than a scrap of each.
    for hit, tokens in zip(hits, _QUOTE_TOKENS, strict=False):
        words = quote(hook.history, hit, terms, tokens)
        shared = shared_terms(words, terms)
        if (
            len(shared) >= _needed(prompt, terms)
            and hit.recall_id.partition(":")[2] not in spoken_for
        ):
            id = short_id(hit.recall_id)
            kind = "a subagent's turn" if hit.subagent else hit.category or "turn"
            facts = ", ".join([kind, age(parse_time(hit.timestamp) or 0), hit.agent, id])
            text = f"[{facts}] {quoted(words)}"
            turn = find_turn(hook.history.db, hit.recall_id)
            if verdict := user_verdict(hook.history, turn.id):
                if not verdict.words:  # it was refused, in words that cannot be quoted
                    continue
                answer = brief(hook.history.clean(verdict.words), _VERDICT_TOKENS)
                text += f" The user then said: {quoted(answer)}"
            yield Entry(hit.recall_id, hit.session_id, reason(prompt, shared), text)


def _needed(prompt: str, terms: list[str]) -> int:
    """Whoever asks about the past wants an answer, even about a single word."""
    return (
        min(_SHARED_TERMS, len(terms))
        if asking.ASKS_ABOUT_THE_PAST.search(prompt)
        else _SHARED_TERMS
    )


def _may_quote(hit: Hit) -> bool:
    return hit.confident and not hit.superseded_by and hit.matched_in != ["result"]
