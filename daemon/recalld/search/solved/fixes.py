"""From an error to the turn that made it go away. A wrong answer is worse than none."""

import json
from typing import NamedTuple

from recalld.history.citations import Citation, cite
from recalld.history.scope import Scope
from recalld.history.view import History
from recalld.index.passages import KEY_SHIFT, KIND_SHIFT, MAX_ENTRY_CHARS, TURN_SHIFT
from recalld.index.signatures import signature, signatures, specific_words
from recalld.language.cue_words import cues_in
from recalld.language.sentences import sentences
from recalld.language.terms import word_terms
from recalld.search.postings import Postings
from recalld.search.solved.cures import AfterError, Cure, Step, as_step
from recalld.transcripts.model import Kind

CAUSE_CHARS = 500
CHANGE_CHARS = 400
BRIEF_CHARS = 800
SAME_ERROR_SHARE = 0.6
PASSAGES_READ = 60
SESSIONS_FOLLOWED = 6
WORDS_LOOKED_UP = 6


class Fix(NamedTuple):
    cited: Citation
    error: str  # the line that was recognised
    cause: str  # in the agent's words; empty if it gave none
    change: str  # an edit's path and new text, or a command
    files: list[str]
    verified: bool  # the failing command was seen to pass afterwards


def find_fix(history: History, error: str, scope: Scope) -> Fix | None:
    """Return the newest cure of this error. `error` may be a command's whole output."""
    lines = signatures(history.clean(error, MAX_ENTRY_CHARS))
    if not lines:
        return None
    main = max(lines, key=len)
    for cited, last in _last_appearances(history, list(lines), scope)[:SESSIONS_FOLLOWED]:
        cure = AfterError(history, cited, last).cure()
        turn = cure.changes[-1].turn if cure else 0
        if cure and (curing := cite(history.db, [turn], scope).get(turn)):
            words = specific_words(" ".join(lines))
            if cure.verified or last.kind is Kind.PROMPT or _is_about(cure, words):
                cause, change = _cause(cure, words), _change(cure, words)
                return Fix(curing, lines[main], cause, change, cure.files, cure.verified)
    return None


def _last_appearances(
    history: History, signed: list[str], scope: Scope
) -> list[tuple[Citation, Step]]:
    """Return where each session last met the error, newest first: raised, or pasted by the user."""
    db = history.db
    words = sorted(specific_words(max(signed, key=len)), key=len)[-WORDS_LOOKED_UP:]
    terms = [term for word in words for term in word_terms(word)[:1]]
    ids = Postings(db, [Kind.ERROR, Kind.PROMPT]).of(*terms).tolist() if terms else []
    if not ids:
        return []
    citations = cite(db, {id >> TURN_SHIFT for id in ids}, scope)
    rows = db.execute(
        f"""SELECT passages.id, passages.key, time, part, text FROM json_each(?) AS wanted
            CROSS JOIN passages ON passages.id = wanted.value
            WHERE iif(passages.id >> {KIND_SHIFT} & 15 = {Kind.PROMPT:d},
                NOT EXISTS (SELECT 1 FROM recalls WHERE turn = passages.id >> {TURN_SHIFT}),
                EXISTS (SELECT 1 FROM runs WHERE turn = passages.id >> {TURN_SHIFT}
                        AND runs.key = passages.key >> {KEY_SHIFT} << {KEY_SHIFT}))
            ORDER BY time DESC, passages.key LIMIT ?""",
        (json.dumps([id for id in ids if id >> TURN_SHIFT in citations]), PASSAGES_READ),
    )
    last: dict[int, tuple[Citation, Step]] = {}
    for step in [as_step(*row) for row in rows]:
        cited = citations[step.turn]
        if cited.session not in last and _is_same_error(signed, step.text):
            last[cited.session] = cited, step
    return list(last.values())


def _is_same_error(signed: list[str], text: str) -> bool:
    seen = f" {signature(text)} "
    shared = sum(len(line) for line in signed if f" {line} " in seen)
    return shared >= SAME_ERROR_SHARE * sum(map(len, signed))


def _is_about(cure: Cure, words: list[str]) -> bool:
    """A long turn meets many errors, and "fixed" may speak of any of them."""
    return any(2 * _shared(step.text, words) >= len(words) for step in cure.replies)


def _shared(text: str, words: list[str]) -> int:
    lowered = text.lower()
    return sum(word in lowered for word in words)


def _change(cure: Cure, words: list[str]) -> str:
    step = max(reversed(cure.changes), key=lambda step: _shared(step.text, words))
    return step.text[:CHANGE_CHARS].strip()


def _cause(cure: Cure, words: list[str]) -> str:
    """Quote from the sentence that best explains, among what was said around the change."""
    changed = cure.changes[-1].time
    before = [step for step in cure.replies if step.time <= changed]
    after = cure.replies[len(before) :]
    # The summary of a long turn tells of other fixes too, so it must name this error.
    is_brief = sum(len(step.text) for step in after) <= BRIEF_CHARS
    near = [step for step in before[-3:] if step.turn == cure.changes[-1].turn]
    near += [step for step in after if is_brief or _shared(step.text, words)]
    quotes = [
        (min(_shared(sentence, words), 2) + cues_in(sentence, "agent")["issue"], step, sentence)
        for step in near
        for sentence in sentences(step.text)
    ]
    if not quotes:
        return ""
    _, step, sentence = max(quotes, key=lambda quote: (quote[0], len(quote[2])))
    start = step.text.index(sentence) if len(step.text) > CAUSE_CHARS else 0
    return step.text[start : start + CAUSE_CHARS].strip()
