"""Finds error-to-fix lessons: the agent's diagnosis, or else its brief account.

Most errors are slips that the next edit mends. What is worth keeping is the cause that outlives
its fix: how a tool, a library or a platform behaves.
"""

import re
from collections.abc import Iterator
from itertools import islice

from recalld.index.error_lines import states_error
from recalld.index.signatures import signature, signatures, specific_words
from recalld.language.lexicon import clarity, faults
from recalld.language.tool_names import tools_in
from recalld.language.wording import sentences, shared_terms, shortened, subject_terms
from recalld.lessons.finders.finding import (
    APPROVED,
    LESSON_CHARS,
    WORTH_REVIEW,
    Exchange,
    Finding,
    Sentence,
    as_sentence,
    prose,
    stands_alone,
)
from recalld.lessons.finders.gotchas import claim_in
from recalld.search.fixes import AfterError, Repair, errors_in
from recalld.transcripts.model import Kind

_CAUSE_CHARS = 280
_CAUSES_WEIGHED = 30  # each is held against the rest of its turn
_REMEDY_WITHIN = 6  # sentences after the cause


_BRIEF_REPLIES = 3
_BRIEF_SENTENCES = 5
_ACCOUNT_CHARS = 280
_ERROR_CHARS = 110
_ERRORS_FOLLOWED = 3


def find(exchange: Exchange) -> Iterator[Finding]:
    said = exchange.replied
    causes = [(at, cause) for at in range(len(said)) if (cause := _cause(said, at))]
    found = list(filter(None, (_finding(exchange, *cause) for cause in causes[-_CAUSES_WEIGHED:])))
    # A turn's earlier diagnoses are mostly guesses that it went on to correct.
    best = max(reversed(found), key=lambda finding: finding.confidence, default=None)
    if best and round(best.confidence, 2) >= WORTH_REVIEW:
        yield best
    else:
        yield from islice(_plain_fixes(exchange), 1)


def _cause(said: list[Sentence], at: int) -> str:
    text = said[at].text
    cause = text if at and faults.CAUSE_HEADING.fullmatch(said[at - 1].text) else ""
    if faults.MAY_DIAGNOSE.search(text.lower()):
        cause = next((m["it"] for pattern in faults.CAUSES if (m := pattern.match(text))), cause)
    if not cause or len(cause) > _CAUSE_CHARS or not stands_alone(cause):
        return ""
    is_vague = faults.PLACE_ONLY.match(cause) or len(subject_terms(cause)) < 5
    return (
        ""
        if is_vague or clarity.HEDGED.search(prose(text)) or faults.A_SLIP.search(prose(cause))
        else cause
    )


def _finding(exchange: Exchange, at: int, cause: str) -> Finding | None:
    said, words = exchange.replied, prose(cause)
    remedy, (error, is_verified) = _remedy(said[at + 1 :], cause), _error(exchange, cause)
    # Once it is fixed, only what is still so is told in the present tense.
    is_still_so = said[at].is_closing and exchange.files and not faults.PAST.search(words)
    claim = claim_in(cause)
    is_own = faults.OWN_CODE.match(cause) and not error
    is_outside = (faults.SETTING.search(cause) or tools_in(cause)) and not is_own
    confidence = (
        0.3
        + (0.35 if claim else 0.25 * bool(is_outside))
        + 0.05 * bool(claim and claim.is_quirk)
        + 0.15 * bool(faults.LASTING.search(words))
        + 0.15 * bool(is_still_so)
        + 0.15 * bool(remedy)
        + 0.1 * bool(remedy and faults.EXPLAINS.search(words))
        + 0.15 * bool(error)
        + 0.1 * is_verified
        - 0.1 * (not exchange.files and not is_verified)
        - 0.15 * bool(faults.ABOUT_A_TEST.search(cause) and not error)
        - 0.3 * bool(faults.NAMES_A_TEST.search(cause))
        - 0.15 * bool(faults.SYMPTOM.search(words) and not remedy)
        - 0.15 * (not clarity.NAMES_SOMETHING.search(cause) and not error)
    )
    # The edit that fixed it has made it untrue, which only the remedy would tell.
    if not (claim or error or (is_outside and (remedy or not exchange.files))):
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
        match = faults.REMEDY.match(sentence.text)
        text = (match["it"] or match["done"]) if match else sentence.text if is_announced else ""
        is_called_the_fix = is_announced or bool(match and match["it"])
        is_announced = bool(faults.REMEDY_HEADING.fullmatch(sentence.text))
        if (
            not text
            or len(text) > room
            or clarity.HEDGED.search(prose(text))
            or not stands_alone(text)
        ):
            continue
        needed = 3 if number >= _REMEDY_WITHIN else 0 if is_called_the_fix or not number else 2
        is_telling = len(subject_terms(text)) >= 3 and not faults.NO_REMEDY.match(text)
        if is_telling and len(shared_terms(text, terms)) >= needed:
            return re.sub(
                r"^I(?:'ve| have)? |^Fixed (?:it |this )?(?:by|with) |^(?:to|by) ", "", text
            )
    return ""


def _error(exchange: Exchange, cause: str) -> tuple[str, bool]:
    """Return the error that a cause explains, and whether its command was seen to pass."""
    terms = subject_terms(cause)
    for line, repair in _fixed_errors(exchange):
        named = subject_terms(" ".join(specific_words(signature(line))))
        # In a long turn, the first thing said after an error may be about something else.
        told = repair.replies[: 2 if len(repair.replies) <= _BRIEF_REPLIES else 1]
        is_told = any(cause[:30] in step.text.replace("**", "") for step in told)
        shared = len(set(named) & set(terms))
        if (is_told and (shared or len(told) > 1 or len(repair.replies) == 1)) or (
            2 * shared > len(named)
        ):
            return _quotable(line), repair.verified
    return "", False


def _plain_fixes(exchange: Exchange) -> Iterator[Finding]:
    """None of these is approved by itself: nothing shows that it outlives its fix."""
    for line, repair in _fixed_errors(exchange):
        if (error := _quotable(line)) and (found := _told(error, repair)):
            yield found


def _fixed_errors(exchange: Exchange) -> Iterator[tuple[str, Repair]]:
    """Yield the turn's last few errors that went away, and one that the user pasted."""
    raised, pasted = errors_in(exchange.history, exchange.cited.id)
    for step in raised[::-1][:_ERRORS_FOLLOWED] + pasted:
        lines = [*signatures(step.text).values()]
        lines = [line for line in lines if step.kind is Kind.ERROR or states_error(line)]
        if lines and (repair := AfterError(exchange.history, exchange.cited, step).repair()):
            yield max(lines, key=len), repair


def _quotable(line: str) -> str:
    """Return an error's line for a lesson; nothing for one that every day brings."""
    if faults.ROUTINE_ERROR.search(line):
        return ""
    return shortened(" ".join(line.replace("`", "'").split()), _ERROR_CHARS)


def _told(error: str, repair: Repair) -> Finding | None:
    """A brief reply that reports success says what it took, in whatever words."""
    if not 0 < len(repair.replies) <= _BRIEF_REPLIES or not faults.SUCCEEDED.search(
        repair.replies[-1].text
    ):
        return None
    said = sentences(repair.replies[-1].text)
    told = [s for s in said if len(subject_terms(faults.VERDICT.sub("", s))) >= 2][:2]
    account = " ".join(map(as_sentence, told))
    if not told or len(said) > _BRIEF_SENTENCES or len(account) > _ACCOUNT_CHARS:
        return None
    is_gotcha = any(claim and claim.is_quirk for claim in map(claim_in, told))
    is_doubtful = clarity.HEDGED.search(prose(account)) or faults.CARELESS.search(prose(account))
    if is_gotcha or is_doubtful or not stands_alone(account):
        return None
    return Finding("fix", f"On `{error}`: {account}", told[0], 0.6 if repair.verified else 0.5)
