"""Reversals in words: a later turn gives up, by name, what an earlier one chose."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from recalld.language.cue_words import STRONG, cues_in
from recalld.language.questions import spelling_of, telling_words
from recalld.language.wording import split_sentences
from recalld.search import fields
from recalld.search.candidates import Candidate, Inquiry
from recalld.search.matching import category_of
from recalld.search.reversals.purposes import are_for_different_things
from recalld.transcripts.model import Kind

BRIEF_CHARS = 1000
SAME_THING = 0.6
ON_TOPIC = 0.5
TOUCHES_TOPIC = 0.35

_THING = (
    r"(?P<thing>(?:(?! (?:to|with|by|and|but|because|since|so|in favou?r|anymore|now|entirely"
    r"|altogether|after all)\b|[.:] |[,;(—]).){1,60})"
)
_JAPANESE_THING = r"(?P<thing>[^、。はをがもでに]{1,30})"
_GIVES_UP = [
    re.compile(pattern)
    for pattern in [
        r"\b(?:instead of|rather than|no longer (?:use|using|uses|need|in)|stop(?:ped)? using"
        r"|(?:get|got|getting) rid of|away from|(?:don't|not|won't) use"
        r"|drop(?:ped|ping)?|replac(?:e|ed|es|ing)|revert(?:ed|ing)?|abandon(?:ed|ing)?"
        rf"|ditch(?:ed|ing)?|scrap(?:ped)?|revers(?:e|ed|es|ing)|remov(?:e|ed|ing)) {_THING}",
        r"\b(?:switch|mov|chang|migrat|bump|rais|lower|renam|increas|reduc)\w* "
        rf"(?:[^,;]{{0,50}}? )??(?:from|out of|off) {_THING}",
        r"(?:^|[,;:.] |\band )(?P<thing>(?:[\w-]+ ){1,3})(?:is|are|was|has been|have been) "
        r"(?:now )?(?:removed|dropped|gone|replaced|abandoned|no longer used)\b",
        _JAPANESE_THING
        + "[をは](?:もう)?(?:やめ|取りやめ|中止|廃止|撤回|撤去|削除|外し|捨て|使わな)",
        _JAPANESE_THING + "を[^。、]{1,30}[にでへ](?:置き換え|差し替え)",
        _JAPANESE_THING + "(?:ではなく|じゃなく|の代わりに)",
        _JAPANESE_THING + "から[^。]{1,30}[にへ](?:変更|変え|切り替え|移行|移し|置き換え|戻)",
    ]
]
_CHANGES_COURSE = re.compile(
    r"\b(?:instead(?! of)|changed? (?:my|our) minds?|change of plans?|second thoughts?"
    r"|scratch that|revers(?:e|ed|ing) (?:the|our|that)|(?:go(?:ing)?|went) back to"
    r"|switch(?:ed|ing)? (?:\w+ ){0,4}to|supersedes)\b"
    r"|やっぱり|方針を?変|に変更し|に切り替え|に移行し"
)
# Wondering, refusing and looking back are not reversing.
_NOT_DONE = re.compile(
    r"[?？]\W*$|\b(?:if|could|might|maybe|would|whether|consider\w*|option \w|some ?day"
    r"|as (?:we )?(?:decided|agreed)|decided against|no need to)\b"
    r"|^(?:[^\s,]+ ){0,4}(?:keep\w*|kept|stay\w*|still)\b"
    r"|(?:\bnot|n't|\bnever) (?:\w+ ){0,2}(?:switch|mov|chang|migrat|drop|replac|revert|remov)"
    r"|かも|検討|場合|のまま|ません。?$"
)
_BACKED_OUT = re.compile(
    r"(?is)\btried (?:it|that|this|the switch)\b.{0,1000}"
    r"\b(?:reverted|backed out|rolled back|undid) (?:it|my|the (?:change|attempt|switch))"
)
_VAGUE = frozenset(
    """earlier previous old original decision approach plan choice using use
    依存 方式 方針 処理 実装 利用 使用 以前 既存 従来""".split()  # noqa: SIM905
)


class Statement(NamedTuple):
    sentence: str
    given_up: list[str]  # the spellings of its words; none if it only changes course
    context: str = ""  # the sentence before, which may be what names the subject


def choice(inquiry: Inquiry, candidate: Candidate) -> str:
    """Return, in lower case, what a turn settled on the subject. A long turn must say so."""
    if category_of(candidate.cues) == "issue" and not candidate.has_edits:
        return ""  # a diagnosis stays true after the cure
    if _is_brief(candidate):
        said = inquiry.history.passages(candidate.turn, fields.TEXT)
        return "\n".join(passage.text for passage in said).lower()
    if candidate.cues.get("decision", 0) < STRONG:
        return ""
    deciding = (
        sentence
        for text in _prose(candidate)
        if cues_in(text, "user")["decision"] >= STRONG
        for sentence in split_sentences(text)
        if inquiry.share_in(sentence) >= TOUCHES_TOPIC
        if cues_in(sentence, "user")["decision"] >= STRONG
    )
    return "\n".join(deciding).lower()


def statements(inquiry: Inquiry, candidate: Candidate) -> list[Statement]:
    """Return the sentences in which a turn gives something up. A long turn gives up much."""
    if not candidate.cues.get("reversal"):
        return []
    if _is_brief(candidate):
        said = inquiry.history.passages(candidate.turn, fields.TEXT)
        if any(backs_out(passage.text) for passage in said if passage.kind is Kind.REPLY):
            return []
        return [
            found._replace(context=before)
            for passage in said
            for before, sentence in pairwise(["", *split_sentences(passage.text)])
            for found in _read(sentence)
        ]
    asked = {word.spelling for word in inquiry.words.values()}
    return [
        statement
        for text in _prose(candidate)
        for sentence in split_sentences(text)
        if inquiry.share_in(sentence) >= ON_TOPIC and cues_in(sentence, "user")["reversal"]
        for statement in _read(sentence)
        if not asked.issuperset(statement.given_up)
    ]


def backs_out(reply: str) -> bool:
    """Tell whether the agent tried what was asked, and then put things back as they were."""
    return bool(_BACKED_OUT.search(reply[-BRIEF_CHARS:]))


def stated_reversal(inquiry: Inquiry, chosen: str, said: list[Statement]) -> str:
    """Return the sentence of `said` that reverses a `choice`, if any."""
    # To give up again what the earlier turn gave up is to repeat it.
    rejected = {word for s in split_sentences(chosen) for old in _read(s) for word in old.given_up}
    for sentence, given_up, context in said:
        if given_up:
            named = [word for word in given_up if _names(chosen, word) and word not in rejected]
            if len(named) >= SAME_THING * len(given_up) and _is_one_use(chosen, said, named):
                return sentence
        elif _share(inquiry, f"{context} {sentence}".lower(), chosen) >= ON_TOPIC and (
            _is_news(sentence, chosen) or "back to" in sentence
        ):
            return sentence
    return ""


def _is_one_use(chosen: str, said: list[Statement], thing: list[str]) -> bool:
    later = [found.sentence for found in said if set(thing) & set(found.given_up)]
    return not are_for_different_things(split_sentences(chosen), later)


def _is_brief(candidate: Candidate) -> bool:
    return candidate.length <= BRIEF_CHARS


def _prose(candidate: Candidate) -> list[str]:
    return [passage.text for passage in candidate.passages if passage.kind in fields.TEXT]


def _read(sentence: str) -> Iterator[Statement]:
    plain = sentence.lower().replace("`", "").replace("*", "").replace("’", "'")
    if _NOT_DONE.search(plain):
        return
    things = [
        [spelling_of(word) for word in telling_words(match["thing"]) if not _is_vague(word)]
        for pattern in _GIVES_UP
        for match in pattern.finditer(plain)
    ]
    yield from (Statement(sentence, thing) for thing in things if thing)
    if not any(things) and _CHANGES_COURSE.search(plain):
        yield Statement(sentence, [])


def _is_vague(word: str) -> bool:
    return word in _VAGUE or (len(word) == 1 and not word.isascii())


def _names(text: str, spelling: str) -> bool:
    if not spelling.isascii() or len(spelling) > 3:
        return spelling in text
    return bool(re.search(rf"(?a)\b{re.escape(spelling)}s?\b", text))


def _share(inquiry: Inquiry, sentence: str, chosen: str) -> float:
    """Of the question's words in the earlier turn, return the share that a sentence has too."""
    shared = [word for word in set(inquiry.words.values()) if word.spelling in chosen]
    total = sum(word.weight for word in shared)
    return sum(word.weight for word in shared if word.spelling in sentence) / total if total else 0


def _is_news(sentence: str, chosen: str) -> bool:
    words = telling_words(_CHANGES_COURSE.sub(" ", sentence.lower()))
    return any(spelling_of(word) not in chosen for word in words)
