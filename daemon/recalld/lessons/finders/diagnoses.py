"""Finds error-to-fix lessons. They rest on the agent's diagnosis.

Most errors are slips that the next edit mends. What is worth keeping is the cause that outlives
its fix: how a tool, a library or a platform behaves.
"""

import re
from collections.abc import Iterator
from itertools import islice

from recalld.index.signatures import signature, specific_words
from recalld.lessons.finders.cures import BRIEF_REPLIES, cured_errors, plain_fixes, quotable
from recalld.lessons.finders.finding import (
    APPROVED,
    HEDGED,
    LESSON_CHARS,
    NAMES_SOMETHING,
    WORTH_REVIEW,
    Exchange,
    Finding,
    Sentence,
    as_sentence,
    prose,
    stands_alone,
)
from recalld.lessons.finders.gotchas import claim_in
from recalld.lessons.finders.tool_names import tools_in
from recalld.reading.wording import shared_terms, subject_terms

_CAUSE_CHARS = 280
_CAUSES_WEIGHED = 30  # each is held against the rest of its turn
_REMEDY_WITHIN = 6  # sentences after the cause

_TROUBLE = r"(?:real |actual |underlying |core )?(?:root cause|issue|problem|bug|cause|culprit)"
_CAUSES = [
    re.compile(pattern)
    for pattern in [
        rf"(?i)^(?:[^:.]{{0,24}}[,!—-] )?(?:so )?the {_TROUBLE} (?:is|was)(?: that|:)? (?P<it>.+)",
        rf"(?i)^\W*(?:the )?{_TROUBLE}(?: found| identified| confirmed)?(?: \(.{{1,80}}?\))?"
        r" ?[:—-] (?P<it>.+)",
        rf"(?i)^(?:I )?(?:see|found) the {_TROUBLE} ?[:—-] (?P<it>.+)",
        r"(?i)^(?:it )?turn(?:s|ed) out,? (?:that )?(?P<it>.+)",
        r"(?i)^(?:gotcha|lesson(?: learned)?): (?P<it>.+)",
        r"(?i)^(?P<it>.{3,90}\b(?:fail(?:s|ed|ing)|crash(?:es|ed|ing)|hangs|hung|broke|happen(?:s|ed))"
        r"\b.{0,60} because .+|.{8,90} (?:is|was|were) caused by .+)",
        r"^(?P<it>.{0,40}原因[はが:：].{8,}|.{8,}が原因(?:で|だ).*)",
    ]
]
# Far cheaper than those, and most sentences fail it.
_MAY_DIAGNOSE = re.compile("cause|issue|problem|bug|culprit| out|gotcha|lesson|原因")
_CAUSE_HEADING = re.compile(rf"(?i)(?:(?:I )?(?:found|see) )?(?:the )?{_TROUBLE}[:.!]?|原因[:：]?")
_REMEDY = re.compile(
    r"(?i)^\W*(?:the )?(?:fix|solution|workaround)(?: applied)?(?::| is| was| —) (?P<it>.+)"
    r"|^(?P<done>(?:I(?:'ve| have)? )?(?:changed|switched|replaced|added|moved|removed|updated|set"
    r"|pinned|raised|wrapped|fixed (?:it |this )?(?:by|with)) .+"
    r"|.+(?:修正|変更|追加|対応|解決|解消|設定|に)しました。?)"
)
_REMEDY_HEADING = re.compile(
    r"(?i)(?:the )?(?:fix|solution)(?: applied)?:?|(?:修正|対処|対応)[:：]?"
)
_PLACE_ONLY = re.compile(
    r"(?i)(?:in|on|at|with|about|how|not|still|now|just|\w+ed|clear|real|something|specifically)\b"
)
_A_SLIP = re.compile(
    r"\b(?:I|I'm|I've|[Mm]y|me|[Yy]ou|[Yy]our|you're|[Ll]et's|typo|lint\w*|nolint|unused"
    r"|merge conflicts?|rebase|yet)\b"
)
_ABOUT_A_TEST = re.compile(r"(?i)\b(?:tests?|mocks?|assertions?|fixtures?)\b")
_NAMES_A_TEST = re.compile(r"\bTest[A-Z]|\btest_\w")
# A flag, an environment variable or a dotfile is where a project meets the outside.
_SETTING = re.compile(r"(?<![\w-])--[a-z]|`[A-Z][A-Z_]{4,}\b|[`/~]\.[a-z]{3}")
_OWN_CODE = re.compile(r"(?:[Tt]he )?`[A-Za-z][a-z]+[A-Z_]\w+(?:\(\))?`")
_SYMPTOM = re.compile(r"\b(?:show(?:s|ed)|print(?:s|ed)|display(?:s|ed)|(?:is|are) being)\b")
_EXPLAINS = re.compile(r"(?:,| —) (?:but|so) |ため|ので")
_NO_REMEDY = re.compile(r"(?i)(?:straightforward|simpler?|small|easy|tbd|not|in|already|still)\b")
_PAST = re.compile(
    r"(?i)\b(?:was|were|wasn't|weren't|had|did|didn't|used(?<!is used)|only \w+ed|never \w+ed)\b"
)
_LASTING = re.compile(
    r"(?i)\b(?:(?:does(?:n't| not)|do(?:n't| not)|can(?:'t|not)|won't) (?:\w+ly )?"
    r"(?:support|respect|allow|accept|follow|expand|inherit|preserve|fire|work|honou?r"
    r"|recogni[sz]e|expose|resolve)"
    r"|by default|defaults to|requires|expects|treats|ignores|rejects|refuses|strips|caches"
    r"|silently|automatically|always|only (?:\w+s|when)|falls back|interprets|resolves|truncates"
    r"|known (?:bug|issue)|case-(?:in)?sensitive|limit(?:ed|s)? (?:of|to|is)|is a symlink)\b"
    r"|仕様|デフォルト|対応していな|サポートしていな|必要|無視"
)


def find(exchange: Exchange) -> Iterator[Finding]:
    said = exchange.replied
    causes = [(at, cause) for at in range(len(said)) if (cause := _cause(said, at))]
    found = list(filter(None, (_finding(exchange, *cause) for cause in causes[-_CAUSES_WEIGHED:])))
    # A turn's earlier diagnoses are mostly guesses that it went on to correct.
    best = max(reversed(found), key=lambda finding: finding.confidence, default=None)
    if best and round(best.confidence, 2) >= WORTH_REVIEW:
        yield best
    else:
        yield from islice(plain_fixes(exchange), 1)


def _cause(said: list[Sentence], at: int) -> str:
    text = said[at].text
    cause = text if at and _CAUSE_HEADING.fullmatch(said[at - 1].text) else ""
    if _MAY_DIAGNOSE.search(text.lower()):
        cause = next((m["it"] for pattern in _CAUSES if (m := pattern.match(text))), cause)
    if not cause or len(cause) > _CAUSE_CHARS or not stands_alone(cause):
        return ""
    is_vague = _PLACE_ONLY.match(cause) or len(subject_terms(cause)) < 5
    return "" if is_vague or HEDGED.search(prose(text)) or _A_SLIP.search(prose(cause)) else cause


def _finding(exchange: Exchange, at: int, cause: str) -> Finding | None:
    said, words = exchange.replied, prose(cause)
    remedy, (error, is_verified) = _remedy(said[at + 1 :], cause), _error(exchange, cause)
    # Once it is fixed, only what is still so is told in the present tense.
    is_still_so = said[at].is_closing and exchange.files and not _PAST.search(words)
    claim = claim_in(cause)
    is_own = _OWN_CODE.match(cause) and not error
    is_outside = (_SETTING.search(cause) or tools_in(cause)) and not is_own
    confidence = (
        0.3
        + (0.35 if claim else 0.25 * bool(is_outside))
        + 0.05 * bool(claim and claim.is_quirk)
        + 0.15 * bool(_LASTING.search(words))
        + 0.15 * bool(is_still_so)
        + 0.15 * bool(remedy)
        + 0.1 * bool(remedy and _EXPLAINS.search(words))
        + 0.15 * bool(error)
        + 0.1 * is_verified
        - 0.1 * (not exchange.files and not is_verified)
        - 0.15 * bool(_ABOUT_A_TEST.search(cause) and not error)
        - 0.3 * bool(_NAMES_A_TEST.search(cause))
        - 0.15 * bool(_SYMPTOM.search(words) and not remedy)
        - 0.15 * (not NAMES_SOMETHING.search(cause) and not error)
    )
    if not (claim or is_outside or error):  # the commit that fixed it has made it untrue
        confidence = min(confidence, APPROVED - 0.05)
    parts = [
        error and f"On `{error}`:",
        as_sentence(cause),
        remedy and f"Fix: {as_sentence(remedy)}",
    ]
    text = " ".join(filter(None, parts))
    text = text if len(text) <= LESSON_CHARS else " ".join(filter(None, parts[1:]))
    return Finding("fix", text, said[at].text, confidence, remedy=remedy)


def _remedy(following: list[Sentence], cause: str) -> str:
    room, terms = LESSON_CHARS - len(cause) - 10, subject_terms(cause)
    closing = [sentence for sentence in following[_REMEDY_WITHIN:] if sentence.is_closing]
    is_announced = False
    for number, sentence in enumerate([*following[:_REMEDY_WITHIN], *closing]):
        match = _REMEDY.match(sentence.text)
        text = (match["it"] or match["done"]) if match else sentence.text if is_announced else ""
        is_called_the_fix = is_announced or bool(match and match["it"])
        is_announced = bool(_REMEDY_HEADING.fullmatch(sentence.text))
        if not text or len(text) > room or HEDGED.search(prose(text)) or not stands_alone(text):
            continue
        needed = 3 if number >= _REMEDY_WITHIN else 0 if is_called_the_fix or not number else 2
        is_telling = len(subject_terms(text)) >= 3 and not _NO_REMEDY.match(text)
        if is_telling and len(shared_terms(text, terms)) >= needed:
            return re.sub(
                r"^I(?:'ve| have)? |^Fixed (?:it |this )?(?:by|with) |^(?:to|by) ", "", text
            )
    return ""


def _error(exchange: Exchange, cause: str) -> tuple[str, bool]:
    """Return the error that a cause explains, and whether its command was seen to pass."""
    terms = subject_terms(cause)
    for line, cure in cured_errors(exchange):
        named = subject_terms(" ".join(specific_words(signature(line))))
        # In a long turn, the first thing said after an error may be about something else.
        told = cure.replies[: 2 if len(cure.replies) <= BRIEF_REPLIES else 1]
        is_told = any(cause[:30] in step.text.replace("**", "") for step in told)
        shared = len(set(named) & set(terms))
        if (is_told and (shared or len(told) > 1 or len(cure.replies) == 1)) or (
            2 * shared > len(named)
        ):
            return quotable(line), cure.verified
    return "", False
