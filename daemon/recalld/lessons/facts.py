"""Checks the facts that a model found in a packet: the quotation, and who said it."""

import re
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from recalld.errors import BadRequest
from recalld.history.actions import files_edited
from recalld.history.attempts import evades
from recalld.history.borrowing import Surroundings
from recalld.history.turns import Turn
from recalld.history.view import History
from recalld.language.token_count import count_tokens
from recalld.language.wording import shared_terms, subject_terms
from recalld.lessons.finders.finding import IN_DOUBT, LESSON_CHARS, QUOTES_THE_USER, WORTH_REVIEW
from recalld.lessons.packets import MOST_FACTS, Line, PackedTurn, Speaker
from recalld.lessons.store import Cited, StoredLesson, lesson_id
from recalld.search.model_answers import (
    SHORTEST_QUOTE_TOKENS,
    as_written,
    figures,
    list_in,
    one_line,
)
from recalld.search.superseding import user_verdict

Verdict = Literal["unrelated", "repeats", "changes", "ends"]

_FROM_THE_AGENT = 0.8
_ABOUT_CHARS = 200
_LITERAL = re.compile(r"`([^`]+)`|(https?://[^\s)]*[\w/])")


class _Claimed(Struct):
    text: str
    kind: Literal["preference", "decision", "command", "fix", "gotcha", "fact"]
    turn: int
    quote: str
    about: list[str] = []
    verdicts: dict[str, Verdict] = {}


class Fact(NamedTuple):
    lesson: StoredLesson
    cited: Turn
    is_the_users: bool  # the quotation is in the user's own words
    verdicts: dict[str, Verdict]  # by the ids of stored lessons


class Unfounded(Exception):
    """Says why a fact is not kept."""


def checked_facts(
    history: History, turns: list[PackedTurn], answer: str, known: str
) -> tuple[list[Fact], list[str]]:
    """Return the facts that hold, and why each other one does not.

    `known` is the text of the stored lessons, whose names a fact may carry on.
    """
    if (claims := list_in(answer, "facts")) is None:
        raise BadRequest('the answer is not JSON like {"facts": [...]}; nothing was stored')
    facts: list[Fact] = []
    refusals = []
    for number, claim in enumerate(claims[:MOST_FACTS], 1):
        try:
            fact = _checked(history, turns, _as_claim(claim), known)
        except (msgspec.ValidationError, Unfounded) as error:
            refusals.append(history.clean(f"Fact {number}: {error}.", LESSON_CHARS))
            continue
        if any(other.lesson.id == fact.lesson.id for other in facts):  # it quotes the same words
            fact.lesson.id = lesson_id(f"{fact.lesson.id} {fact.lesson.text}")
        facts.append(fact)
    if len(claims) > MOST_FACTS:
        refusals.append(f"Only the first {MOST_FACTS} facts were read.")
    return sorted(facts, key=lambda fact: fact.cited.started), refusals


def _as_claim(given: object) -> _Claimed:
    """A packet is read only once, so a slip that leaves no doubt must not cost a fact."""
    if isinstance(given, dict):
        given = {name: value for name, value in given.items() if value not in (None, [], "")}
        if isinstance(kind := given.get("kind"), str):
            given["kind"] = kind.lower()
        if isinstance(about := given.get("about"), str):
            given["about"] = [about]
        if isinstance(verdicts := given.get("verdicts"), dict):
            given["verdicts"] = {id: str(verdict).lower() for id, verdict in verdicts.items()}
    return msgspec.convert(given, _Claimed, strict=False)


def _checked(history: History, turns: list[PackedTurn], claim: _Claimed, known: str) -> Fact:
    text = history.clean(one_line(claim.text))
    if not 0 < len(text) <= LESSON_CHARS:
        raise Unfounded(f"its text must have 1 to {LESSON_CHARS} characters")
    if not 0 < claim.turn <= len(turns):
        raise Unfounded(f"there is no turn {claim.turn}")
    cited, lines = turns[claim.turn - 1]
    line, quote = _quoted(lines, claim.quote)
    if claim.kind == "preference" and line.speaker not in (Speaker.USER, Speaker.PASTED):
        raise Unfounded("a preference must quote the user")
    if not shared_terms(" ".join(each.text for each in lines), subject_terms(text)):
        raise Unfounded("its text shares no word with its turn")
    evidence = " ".join([known, *(each.text for turn in turns for each in turn.lines)])
    if invented := _invented(text, evidence):
        raise Unfounded(f"the session does not have {invented!r}")
    edited = (path for turn in turns for path in files_edited(history.db, turn.cited.id))
    lesson = StoredLesson(
        lesson_id(f"{cited.turn_id} model {quote}"),
        claim.kind,
        cited.project,
        text,
        cited.started,
        _confidence(history, turns, cited, line, quote, claim),
        approved=False,
        origin="model",
        about=history.clean(", ".join(map(one_line, claim.about)), _ABOUT_CHARS),
        files=[path for path in dict.fromkeys(edited) if path.rpartition("/")[2] in text],
        sources=[Cited(cited.session_id, cited.turn_id, cited.started, quote)],
    )
    return Fact(lesson, cited, line.speaker is Speaker.USER, claim.verdicts)


def _quoted(lines: list[Line], quote: str) -> tuple[Line, str]:
    for line in sorted(lines, key=lambda line: line.speaker is not Speaker.USER):
        found = as_written(quote.removeprefix(f"{line.speaker}: ").rstrip("… "), line.text)
        if found and (found == line.text or count_tokens(found) >= SHORTEST_QUOTE_TOKENS):
            return line, found
    raise Unfounded("its quotation is not a whole phrase in a line of that turn")


def _invented(text: str, evidence: str) -> str:
    """Return a number, an address or a word of code that the model was never shown."""
    words = (word for match in _LITERAL.finditer(text) for word in re.findall(r"\w+", match[0]))
    lowered = evidence.lower()
    # Capitals stand for a value to fill in.
    unseen = [word for word in words if word.lower() not in lowered and not word.isupper()]
    return next(iter([*unseen, *sorted(figures(text) - figures(evidence))]), "")


def _confidence(
    history: History, turns: list[PackedTurn], cited: Turn, line: Line, quote: str, claim: _Claimed
) -> float:
    if line.speaker in (Speaker.PASTED, Speaker.ERROR, Speaker.CALLED):
        return IN_DOUBT
    if _rests_on_strangers(turns, claim.text):
        return IN_DOUBT
    if line.speaker is Speaker.USER:
        return QUOTES_THE_USER
    # A choice that was built is the project's own, whichever of its documents also tell of it.
    is_only_said = claim.kind == "decision" and not files_edited(history.db, cited.id)
    is_prose = line.speaker in (Speaker.AGENT, Speaker.PLAN, Speaker.EDITED)
    if is_prose and Surroundings(history, cited.id).may_have_lent(quote, is_only_said):
        return IN_DOUBT
    verdict = user_verdict(history, cited.id)  # whatever kind the model takes it for
    return (
        WORTH_REVIEW if (verdict and verdict.is_refusal) or evades(claim.text) else _FROM_THE_AGENT
    )


def _rests_on_strangers(turns: list[PackedTurn], text: str) -> bool:
    """A true quotation can be put beside a claim that only a paste makes."""
    lines, terms = [line for turn in turns for line in turn.lines], subject_terms(text)
    pasted = " ".join(line.text for line in lines if line.speaker is Speaker.PASTED)
    rest = " ".join(line.text for line in lines if line.speaker is not Speaker.PASTED)
    return 4 * len(shared_terms(pasted, terms) - shared_terms(rest, terms)) >= len(terms)
