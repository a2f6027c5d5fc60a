"""Finds how a tool, a library or a platform behaves, as in "git has no hook for `restore`".

The project's own code changes with the next commit, and explains itself. These stay as they are.
"""

from collections.abc import Iterator
from typing import NamedTuple

from recalld.language.lexicon import clarity, quirks
from recalld.language.tool_names import TOOLS
from recalld.language.wording import shared_terms, subject_terms
from recalld.lessons.finders.finding import (
    Exchange,
    Finding,
    as_sentence,
    prose,
    stands_alone,
)

_CLAIM_CHARS = 300

_SUBJECT_CHARS = 100


class Claim(NamedTuple):
    text: str
    is_quirk: bool  # a limit or a surprise, and not just what it does


def find(exchange: Exchange) -> Iterator[Finding]:
    for sentence in exchange.replied:
        claim = claim_in(sentence.text)
        words = prose(sentence.text)
        if (
            not (claim and claim.is_quirk)
            or clarity.HEDGED.search(words)
            or quirks.SUPPOSES.search(words)
        ):
            continue
        text = quirks.GOES_ON.sub("", claim.text).rstrip(" ,")
        text = text[: text.index(")")] if text.count(")") > text.count("(") else text
        is_general = stands_alone(text) and not quirks.NOT_GENERAL.search(text)
        is_whole = quirks.VERB.search(text) and len(subject_terms(text)) >= 4
        if is_general and is_whole and len(text) <= _CLAIM_CHARS:
            # What the agent only mentions, it mostly knew already and will know again.
            is_learnt = bool(exchange.files or exchange.met_trouble)
            confidence = 0.5 + 0.2 * (is_learnt and _stood(exchange, text))
            confidence += 0.05 * sentence.is_closing - 0.15 * bool(
                quirks.COMMON_KNOWLEDGE.match(text)
            )
            yield Finding("gotcha", as_sentence(text), sentence.text, confidence)


def _stood(exchange: Exchange, claim: str) -> bool:
    """What is said halfway through the work may be a guess, unless the last reply returns to it."""
    closing = " ".join(sentence.text for sentence in exchange.replied if sentence.is_closing)
    terms = subject_terms(claim)
    return 3 * len(shared_terms(closing, terms)) >= 2 * len(terms)


def claim_in(sentence: str) -> Claim | None:
    """Return a sentence from the clause on whose subject is a tool."""
    text = sentence.replace("’", "'")
    if not text.isascii() and (match := quirks.IN_JAPANESE.match(text)):
        return Claim(sentence, True) if match["name"].lower() in TOOLS else None
    for verb in quirks.VERB.finditer(text):
        subject = quirks.SUBJECT.search(text, max(0, verb.start() - _SUBJECT_CHARS), verb.start())
        if not subject or quirks.POINTS_AT.match(text, verb.end()):
            continue
        name, start = subject["name"].lstrip("`"), subject.start("all")
        if name.lower() in TOOLS:
            # What comes before a comma is mostly a condition, without which it is not true.
            is_conditional = subject["comma"] and not quirks.SETS_THE_SCENE.match(text)
            if is_conditional and not quirks.CONDITION.match(text):
                continue
            start = 0 if is_conditional else start
            return Claim(
                sentence[start:], bool(verb["quirk"] or quirks.TWIST.search(text, verb.end()))
            )
    return None
