"""Finds decisions. One is worth keeping when it says what it is about, and why or what it beat."""

import re
from collections.abc import Iterator
from dataclasses import replace

from recalld.history.choices import choices
from recalld.language.lexicon import DECLARES
from recalld.language.statements import ANSWERED
from recalld.language.wording import plain, subject_terms
from recalld.lessons.finders.finding import (
    FOR_NOW,
    HEDGED,
    LESSON_CHARS,
    NAMES_SOMETHING,
    WORTH_REVIEW,
    Exchange,
    Finding,
    as_sentence,
    has_a_name,
    prose,
    stands_alone,
)
from recalld.transcripts.model import Kind

_REASON = re.compile(r"(?i)\b(?:because|since|so that|to avoid|otherwise)\b|ため|ので|から、")
_BEATS = re.compile(
    r"(?i)\b(?:instead of|rather than|in favou?r of|over|from \S+ to"
    r"|deliberately|intentionally|on purpose)\b"
    r"|, not\b|ではなく|代わりに|やめ"
)
_SETTLES = re.compile(
    r"(?i)^(?:(?:we|i)(?:'ve| have|'re| are)? )?(?:deliberately |intentionally )?(?:chose|picked"
    r"|kept|used|moved|put|avoided|switch(?:ed|ing)|replaced|dropped|went with|did \W?not\W? use)\b"
    r"|^I'll go with |\b(?:deliberately|intentionally) (?:\w+s|does(?:n't| not))\b"
    r"|を採用し|ことにし|にしました"
)
_TURNS_AWAY = re.compile(
    r"(?i)^(?:\w+, )?(?:let'?s |we(?:'ll| will)? )?(?:switch|move|migrate|stop using|drop|replace"
    r"|no longer use|go back to)\b|はやめて|に切り替え|に戻し"
)
_EXPLAINS = re.compile(r", \S+ (?:is|are|was|has|breaks)\b")
# How the work is run, and what is done first, is settled again in every session.
_ABOUT_THE_SESSION = re.compile(
    r"\b(?:I|me|you|[Pp]hase|PRs?|[Ff]ix(?:es)?|this|these|now|first|next|plan|scope|commit|push"
    r"|[Rr]ebase|merge|loop|work|changelog|tests?|lint\w*|review\w*|direction|version number)\b"
)
_EITHER_OR = re.compile(r"(?i)(?:^|, )should .{1,400} or |か、?それとも")
_UNNAMED = re.compile(r"(?:I|We) \w+ the [a-z]+ (?:in|into|to|on|under)\b")
_OF_THE_DAY = re.compile(r"\b(?:I|me|you|[Pp]hase|PRs?|this|these|now|the new)\b")
_LEAD_IN = re.compile(r"^(?:One (?:thing|note)|Note|Also|Left alone)[\w ,]{0,30}: ")
_EMPTY_ANSWER = re.compile(
    r"(?i)(?:in )?(?:both|all|every|either|neither|option|approach|include it)"
    r"|only \w+$"
)


def find(exchange: Exchange) -> Iterator[Finding]:
    chosen = list(choices(exchange.said, exchange.is_retelling))
    answers = [text for kind, text in exchange.said if kind is Kind.ANSWER]
    for choice in chosen:
        if ANSWERED not in choice:
            yield from _stated(choice, 0.45)
        elif any(answer.startswith(choice.partition(ANSWERED)[2]) for answer in answers):
            yield from _picked(choice)
    others = [s.text for s in exchange.typed if _TURNS_AWAY.search(s.text)]
    others += [s.text for s in exchange.replied if s.is_closing and _SETTLES.search(s.text)]
    for sentence in others:
        if not any(choice in sentence for choice in chosen):
            yield from _stated(sentence, 0.25)
    # After the others, since a sentence that they made a lesson of is passed over.
    for sentence in (s.text for s in exchange.typed):
        yield from _declared(sentence)


def _declared(sentence: str) -> Iterator[Finding]:
    """What the user settles in so many words is worth a review, even with no reason."""
    words = prose(sentence)
    if not (match := DECLARES.search(words)) or FOR_NOW.search(words):
        return
    text = plain(re.sub(r"(?i)^decision: *", "", sentence))
    is_weighty = match["outright"] or has_a_name(text) or _EXPLAINS.search(words)
    if is_weighty and len(subject_terms(text)) >= 2:
        for finding in _stated(text, 0.45):
            yield replace(finding, confidence=max(finding.confidence, WORTH_REVIEW))


def _picked(choice: str) -> Iterator[Finding]:
    """The user chose among the agent's options."""
    question, _, answer = choice.partition(ANSWERED)
    if len(choice) <= LESSON_CHARS and stands_alone(question):
        terms = len(subject_terms(question))
        # An option's label is a few words, so the question has to say what was at stake.
        is_spelt_out = terms >= 6 and bool(_EITHER_OR.search(question))
        is_about_the_product = is_spelt_out and terms >= 10 and not _OF_THE_DAY.search(question)
        confidence = (
            0.6
            + 0.15 * is_spelt_out
            - 0.3 * bool(_ABOUT_THE_SESSION.search(prose(question)) and not is_about_the_product)
            - 0.2 * bool(_EMPTY_ANSWER.match(answer) or " " not in answer)
        )
        yield Finding("decision", choice, question, confidence, is_picked=True)


def _stated(sentence: str, confidence: float) -> Iterator[Finding]:
    words = prose(sentence)
    if HEDGED.search(words) or not stands_alone(sentence) or len(sentence) > LESSON_CHARS:
        return
    confidence += (
        0.3 * bool(_REASON.search(words))
        + 0.15 * bool(_BEATS.search(words))
        - 0.15 * (not NAMES_SOMETHING.search(sentence) and len(subject_terms(sentence)) < 5)
        - 0.15 * bool(_UNNAMED.match(sentence))
        - 0.2 * bool(_ABOUT_THE_SESSION.search(words.partition(" ")[2]))
    )
    yield Finding("decision", as_sentence(_LEAD_IN.sub("", sentence)), sentence, confidence)
