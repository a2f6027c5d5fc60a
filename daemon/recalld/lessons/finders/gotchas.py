"""Finds how a tool, a library or a platform behaves, as in "git has no hook for `restore`".

The project's own code changes with the next commit, and explains itself. These stay as they are.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recalld.language.tool_names import TOOLS
from recalld.language.wording import subject_terms
from recalld.lessons.finders.finding import (
    HEDGED,
    Exchange,
    Finding,
    as_sentence,
    prose,
    stands_alone,
)

_CLAIM_CHARS = 300

_QUIRK = (
    r"(?:does(?:n't| not)|do(?:n't| not)|can(?:'t|not)|won't)"
    r" (?!have to|need|change|exist|matter|like|care|try|call|seem|(?:\w+ly )?know)\w+"
    r"|has (?:no|a (?:known|bug|limit))|(?:only|always|never|silently|automatically) \w+s"
    r"|requires|expects|treats|ignores|rejects|refuses|strips|caches|interprets|truncates|caps"
    r"|inherits|disallows|forbids|falls back|defaults to|follows|panics|throws|hangs|drops|skips"
    r"|swallows|overwrites|tolerates?|is (?:limited|capped|deprecated|case-\w+|not \w+ed)"
)
_HABIT = (
    "uses|reads|registers|runs|returns|sends|sets|stores|loads|resolves|deletes|writes|flags"
    "|calls|emits|passes|fires|creates|supports|accepts|checks|keeps|parses"
)
# What a tool does is a surprise when it is set against something, or holds only at times.
_TWIST = re.compile(
    r"\b(?:but (?:it )?(?:does(?:n't| not)|won't|not)|even (?:if|when)|when|unless)\b"
)
_VERB = re.compile(rf" (?:\w+ly |also )?(?:(?P<quirk>{_QUIRK})|{_HABIT})\b")
_SUBJECT = re.compile(
    r"(?:^|[:;(—] ?|\. | - |\b(?:[Bb]ecause|[Ss]ince|but|that|turns out,?) |(?P<comma>, ))"
    r"(?P<all>(?:[Tt]he |native )?(?P<name>Claude Code|`[a-z][\w-]*(?=[ `])|[A-Za-z][\w.-]*)"
    r"(?:(?: [\w=-]+){0,3}`)?"
    r"(?:'s(?: [\w`./()-]+){1,3}| v?[\d.]+|(?: [A-Z]\w+){0,2}(?: (?:tools|itself|core|tokens"
    r"|hooks|commands|client|runners?|workflows|modules|plugins))?))$"
)
_SUBJECT_CHARS = 100
_IN_JAPANESE = re.compile(
    r"`?(?P<name>[A-Za-z][\w.-]*?)`? ?(?:では|は).{2,80}"
    r"(?:(?:対応|サポート)してい(?:ない|ません)|無視|仕様|デフォルトで|でき(?:ない|ません))"
)
# What the agent did about it is no part of the fact.
_GOES_ON = re.compile(
    r"(?:,? (?:so|but|and|which|meaning)| [-—–]|;) "
    r"(?=[^;]{0,300}\b(?:I|[Ww]e|[Ll]et|my|our|your?|was|were|would|the fix)\b).*"
)
_NOT_GENERAL = re.compile(
    r"(?i)\b(?:(?:for|on|in|support|recogni[sz]e|fix|enforce) (?:this|that)|this"
    r"|I|we|us|my|our|your?|yet|now|anymore|either|currently|already|severity|would|at all"
    r"|was|were|will|still)\b|\b[0-9a-f]{7,}\b|[✅❌→]"
)
_COMMON_KNOWLEDGE = re.compile(r"`git (?:add|branch|checkout|commit|diff|log|reset|restore|status)")
# "Rejects the request" leaves the reader to guess which, unless a name follows.
_POINTS_AT = re.compile(r"(?: \S+)? (?:it|them|[a-z]+[A-Z]\w+)\b| the (?!(?:\S+ ){0,2}\(?`)")
_CONDITION = re.compile(r"(?:When|If|Unless|Without|On|With|During|In) ")
_SUPPOSES = re.compile(r"(?i)\bif (?:it|that|this|so)\b|\bcould\b|\bmay\b|hypothes|theory")
_SETS_THE_SCENE = re.compile(r"(?i)(?:by default|unfortunately|however|note|right|actually)\b")


class Claim(NamedTuple):
    text: str
    is_quirk: bool  # a limit or a surprise, and not just what it does


def find(exchange: Exchange) -> Iterator[Finding]:
    for sentence in exchange.replied:
        claim = claim_in(sentence.text)
        words = prose(sentence.text)
        if not (claim and claim.is_quirk) or HEDGED.search(words) or _SUPPOSES.search(words):
            continue
        text = _GOES_ON.sub("", claim.text).rstrip(" ,")
        text = text[: text.index(")")] if text.count(")") > text.count("(") else text
        is_general = stands_alone(text) and not _NOT_GENERAL.search(text)
        is_whole = _VERB.search(text) and len(subject_terms(text)) >= 4
        if is_general and is_whole and len(text) <= _CLAIM_CHARS:
            # What the agent only mentions, it mostly knew already and will know again.
            confidence = 0.5 + 0.2 * bool(exchange.files or exchange.met_trouble)
            confidence += 0.05 * sentence.is_closing - 0.15 * bool(_COMMON_KNOWLEDGE.match(text))
            yield Finding("gotcha", as_sentence(text), sentence.text, confidence)


def claim_in(sentence: str) -> Claim | None:
    """Return a sentence from the clause on whose subject is a tool."""
    text = sentence.replace("’", "'")
    if not text.isascii() and (match := _IN_JAPANESE.match(text)):
        return Claim(sentence, True) if match["name"].lower() in TOOLS else None
    for verb in _VERB.finditer(text):
        subject = _SUBJECT.search(text, max(0, verb.start() - _SUBJECT_CHARS), verb.start())
        if not subject or _POINTS_AT.match(text, verb.end()):
            continue
        name, start = subject["name"].lstrip("`"), subject.start("all")
        if name.lower() in TOOLS:
            # What comes before a comma is mostly a condition, without which it is not true.
            is_conditional = subject["comma"] and not _SETS_THE_SCENE.match(text)
            if is_conditional and not _CONDITION.match(text):
                continue
            start = 0 if is_conditional else start
            return Claim(sentence[start:], bool(verb["quirk"] or _TWIST.search(text, verb.end())))
    return None
