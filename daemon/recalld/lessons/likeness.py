"""Tells when two lessons say the same, and when a later sentence takes a lesson back."""

import re
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from recalld.language.questions import main_terms, telling_words
from recalld.language.wording import subject_terms
from recalld.lessons.store import Record

CHOICES = ("note", "decision", "preference")  # what a change of mind can undo

_ALIKE = 0.7  # of the shorter text's terms
_ALIKE_IN_ALL = 0.45  # of the longer's

# How a rule is worded says nothing of what it is about.
_WORDING = re.compile(
    r"(?i)\b(?:from now on|going forward|always|never|ever|do(?:es)?n'?t|can'?t|won'?t|do|not"
    r"|stop|avoid|instead|rather|prefer|please|let'?s|us(?:e|es|ed|ing)|decided|chose"
    r"|went|go|back|switch\w*|no|longer|anymore|actually|again|because|now"
    r"|we'll|should|must|replace\w*|drop\w*|mov\w+)\b"
    r"|今後は?|これからは|必ず|常に|絶対に?|使[うわっい用]|ください|やめ|禁止|代わり"
)
_THING = (
    r"((?:(?! (?:to|with|by|and|but|because|since|so|for|in|on|when|any ?more)\b"
    r"|[.:] | [-—] |[,;(]).){1,60})"
)
_JAPANESE_THING = r"([^、。はをがもでに]{1,30})"
_AGAINST = re.compile(
    r"(?i)\b(?:never|do(?:es)?n'?t(?! forget)|can'?t|won'?t|has no|not(?! forget)"
    r"|stop(?:ped)?|avoid|no longer|instead of|rather than|away from|get rid of|drop(?:ped)?"
    r"|replaced?|(?:chose|prefer|picked) .{1,40}? over"
    rf"|(?:switch|mov|migrat|chang|rais|lower|bump|increas|reduc)\w* "
    rf"(?:[^,;]{{0,40}}? )??(?:from|out of|off)) {_THING}"
    rf"|{_JAPANESE_THING}(?:[をは](?:もう|絶対に?)?(?:やめ|廃止|禁止|使わな)|ではなく|じゃなく|の代わりに"
    r"|しないで)"
)
_FIRM = re.compile(
    r"(?i)\b(?:always|never|from now on|going forward|no longer|any ?more|stop(?:ped)? using"
    r"|instead|rather than|switch\w*|migrat\w+|replac\w+|mov\w+ .{0,200}\b(?:from|off)|drop(?:ped)?"
    r"|(?:chang|rais|lower|bump|increas|reduc)\w* .{0,200}\bfrom \d.{0,100} to \d\w*"
    r"|get rid of|decided|chose)\b|, not\b|今後|これから|必ず|絶対|やめ|廃止|禁止|ではなく|代わりに"
)
_CHANGES_COURSE = re.compile(
    r"(?i)\b(?:instead(?! of)|change of plans?|changed my mind|second thoughts?)\b|やっぱり"
)
_REASON = re.compile(r"(?i)(?:\b(?:because|since|so that)\b| [-—] ).*")

# One of each is used for one purpose, so choosing another takes the first back.
_RIVALS = [
    frozenset(term for word in group.split() for term in main_terms(word))
    for group in [
        "tabs spaces",
        "npm pnpm yarn bun",
        "pip uv poetry conda",
        "jest vitest mocha",
        "react vue svelte angular",
        "postgres mysql sqlite mongodb dynamodb redis memcached rabbitmq kafka sqs",
    ]
]


class Stance(NamedTuple):
    favours: frozenset[str]
    rejects: frozenset[str]


@lru_cache(maxsize=2048)
def telling_terms(text: str) -> frozenset[str]:
    words = telling_words(_WORDING.sub(" ", text.replace("’", "'")))
    return frozenset(term for word in words for term in main_terms(word))


@lru_cache(maxsize=2048)
def stance(text: str) -> Stance:
    """Of a question and its answer, only the answer takes a side."""
    claim = _REASON.sub("", text.rpartition(" → ")[2].replace("`", "").replace("’", "'"))
    rejects = telling_terms(" , ".join(m[1] or m[2] for m in _AGAINST.finditer(claim)))
    return Stance(telling_terms(claim) - rejects, rejects)


def is_same(one: str, other: str) -> bool:
    """Each may say a little more, but not each something else: that is "tabs" and "spaces"."""
    ours, theirs = telling_terms(one), telling_terms(other)
    shorter, longer = sorted([len(ours), len(theirs)])
    shared = len(ours & theirs)
    if not shared or shared < _ALIKE_IN_ALL * longer:
        return False
    is_alike = shared == shorter or (shorter > 6 and shared >= _ALIKE * shorter)
    numbers = [{term for term in terms if term[0].isdigit()} for terms in (ours, theirs)]
    is_alike = is_alike and (numbers[0] <= numbers[1] or numbers[1] <= numbers[0])
    return is_alike and not _is_opposed(one, other) and not _answers_differ(one, other)


def restates(new: str, old: str) -> bool:
    """Nothing of the old is lost by keeping only the new."""
    was, words = telling_terms(old), set(subject_terms(old))
    is_kept = len(was) >= 2 and was <= telling_terms(new) and words <= set(subject_terms(new))
    return is_kept and is_same(new, old)


def contradicts(later: str, earlier: str) -> bool:
    """The later one rejects what the earlier favours or the reverse, on the same subject."""
    if _answers_differ(later, earlier):
        return telling_terms(later.partition(" → ")[0]) == telling_terms(
            earlier.partition(" → ")[0]
        )
    new, old = stance(later), stance(earlier)
    if _swaps_a_rival(new.favours, old.favours):
        return True
    here, there = new.favours | new.rejects, old.favours | old.rejects
    shared, besides = len(here & there), min(len(here - there), len(there - here))
    # "Never mock the clock" leaves "always mock the network" alone: all of a thing must be named.
    sides = (new.rejects, old.favours), (old.rejects, new.favours)
    if any(rejected and rejected <= favoured for rejected, favoured in sides):
        # What each says besides must not put them in different places.
        is_same_place = not besides or shared >= max(2, besides)
        return here == there or (is_firm(later) and is_same_place)
    is_rival = not new.rejects and shared >= max(2, 2 * len(there - here)) and besides > 0
    return is_rival and bool(_CHANGES_COURSE.search(later))


def is_firm(sentence: str) -> bool:
    """A bare "don't run the tests" is about the moment."""
    return bool(_FIRM.search(sentence) or _CHANGES_COURSE.search(sentence))


def wording_hash(record: Record) -> str:
    said = next((source.quote for source in record.sources if source.quote), record.text)
    sides = " ".join(sorted(stance(said).rejects))
    return sha256(" ".join([record.project, sides, *subject_terms(said)]).encode()).hexdigest()[:16]


def _swaps_a_rival(new: frozenset[str], old: frozenset[str]) -> bool:
    return len(new - old) == len(old - new) == 1 and any(new ^ old <= group for group in _RIVALS)


def _is_opposed(one: str, other: str) -> bool:
    ours, theirs = stance(one), stance(other)
    crossed = ours.rejects & theirs.favours or ours.favours & theirs.rejects
    return bool(crossed) and not ours.rejects & theirs.rejects


def _answers_differ(one: str, other: str) -> bool:
    answers = {text.partition(" → ")[2].lower() for text in (one, other)}
    return len(answers) == 2 and "" not in answers
