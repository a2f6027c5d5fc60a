"""Finds decisions. One is worth keeping when it says what it is about, and why or what it beat."""

import re
from collections.abc import Iterator
from dataclasses import replace

from recalld.history.choices import choices
from recalld.language.lexicon import clarity, deciding
from recalld.language.statements import ANSWERED, tag
from recalld.language.wording import plain, subject_terms
from recalld.lessons.finders.finding import (
    LESSON_CHARS,
    WORTH_REVIEW,
    Exchange,
    Finding,
    as_sentence,
    has_a_name,
    prose,
    stands_alone,
)
from recalld.transcripts.model import Kind


def find(exchange: Exchange) -> Iterator[Finding]:
    chosen = list(choices(exchange.said, exchange.is_retelling))
    answers = [text for kind, text in exchange.said if kind is Kind.ANSWER]
    for choice in chosen:
        if ANSWERED not in choice:
            yield from _stated(choice, 0.45)
        elif any(answer.startswith(choice.partition(ANSWERED)[2]) for answer in answers):
            yield from _picked(choice)
    typed = [tag(sentence.text) for sentence in exchange.typed]
    others = [said.text for said in typed if said.takes_back and said.is_firm]
    others += [s.text for s in exchange.replied if s.is_closing and deciding.SETTLES.search(s.text)]
    for sentence in others:
        if not any(choice in sentence for choice in chosen):
            yield from _stated(sentence, 0.25)
    # After the others, since a sentence that they made a lesson of is passed over.
    for sentence in (s.text for s in exchange.typed):
        yield from _declared(sentence)


def _declared(sentence: str) -> Iterator[Finding]:
    """What the user settles in so many words is worth a review, even with no reason."""
    words = prose(sentence)
    if not (match := deciding.DECLARES.search(words)) or clarity.FOR_NOW.search(words):
        return
    text = plain(re.sub(r"(?i)^decision: *", "", sentence))
    is_weighty = match["outright"] or has_a_name(text) or deciding.EXPLAINS.search(words)
    if is_weighty and len(subject_terms(text)) >= 2:
        for finding in _stated(text, 0.45):
            yield replace(finding, confidence=max(finding.confidence, WORTH_REVIEW))


def _picked(choice: str) -> Iterator[Finding]:
    """The user chose among the agent's options."""
    question, _, answer = choice.partition(ANSWERED)
    if len(choice) <= LESSON_CHARS and stands_alone(question):
        terms = len(subject_terms(question))
        # An option's label is a few words, so the question has to say what was at stake.
        is_spelt_out = terms >= 6 and bool(deciding.EITHER_OR.search(question))
        is_about_the_product = (
            is_spelt_out and terms >= 10 and not deciding.OF_THE_DAY.search(question)
        )
        confidence = (
            0.6
            + 0.15 * is_spelt_out
            - 0.3
            * bool(deciding.ABOUT_THE_SESSION.search(prose(question)) and not is_about_the_product)
            - 0.2 * bool(deciding.EMPTY_ANSWER.match(answer) or " " not in answer)
        )
        yield Finding("decision", choice, question, confidence, is_picked=True)


def _stated(sentence: str, confidence: float) -> Iterator[Finding]:
    words = prose(sentence)
    if clarity.HEDGED.search(words) or not stands_alone(sentence) or len(sentence) > LESSON_CHARS:
        return
    confidence += (
        0.3 * bool(deciding.REASON.search(words))
        + 0.15 * bool(deciding.BEATS.search(words))
        - 0.15 * (not clarity.NAMES_SOMETHING.search(sentence) and len(subject_terms(sentence)) < 5)
        - 0.15 * bool(deciding.UNNAMED.match(sentence))
        - 0.2 * bool(deciding.ABOUT_THE_SESSION.search(words.partition(" ")[2]))
    )
    yield Finding("decision", as_sentence(deciding.LEAD_IN.sub("", sentence)), sentence, confidence)
