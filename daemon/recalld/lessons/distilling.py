"""Reads what is worth keeping out of the sessions that are over."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import apsw

from recalld.history.scope import Scope
from recalld.history.sessions import all_sessions, session_copies
from recalld.history.turns import Turn, cite, last_turn, turns_of
from recalld.history.view import History
from recalld.language.lexicon import changes, clarity
from recalld.language.statements import backs_out, tag
from recalld.language.wording import plain
from recalld.lessons.finders import (
    agreements,
    commits,
    decisions,
    fixes,
    gotchas,
    preferences,
    writings,
)
from recalld.lessons.finders.finding import (
    IN_DOUBT,
    MOST_CONFIDENT,
    WORTH_REVIEW,
    Exchange,
    Finding,
    Sentence,
    prose,
)
from recalld.lessons.store import Cited, StoredLesson, lesson_id
from recalld.search.superseding import user_verdict
from recalld.transcripts.model import Kind

_FINDERS = (
    preferences.find,
    decisions.find,
    fixes.find,
    gotchas.find,
    agreements.find,
    writings.find,
    commits.find,
)
_FILES_NAMED = 8
_MOST_FOUND = 30  # of each kind in a turn, since each is held against all that the agent read


class Due(NamedTuple):
    session: str
    project: str
    ended: int
    since: int  # how far it was distilled before


class TurnFindings(NamedTuple):
    """What one turn gave."""

    cited: Turn
    lessons: list[StoredLesson]
    retractions: list[str]  # sentences that may take back an earlier lesson


def due_sessions(db: apsw.Connection, distilled: Mapping[str, int]) -> list[Due]:
    """Return the sessions that went on since they were distilled, oldest first."""
    by_end = sorted(all_sessions(db), key=lambda session: (session.ended, session.session_id))
    furthest = {session.session_id: session for session in by_end}
    due = []
    for session in by_end:
        since = distilled.get(session.session_id, 0)
        if session.ended > since and session is furthest[session.session_id]:
            last = last_turn(db, session.id)
            due.append(Due(session.session_id, last.project if last else "", session.ended, since))
    return due


def unread_turns(db: apsw.Connection, due: Due) -> list[Turn]:
    """A subagent's task is not the user's word, and its findings come back in a user's turn."""
    turns = (turn for copy in session_copies(db, due.session) for turn in turns_of(db, copy.id))
    unread = [turn.id for turn in turns if turn.origin == "user" and turn.ended > due.since]
    return sorted(cite(db, unread, Scope()).values(), key=lambda c: c.started)


def distil_turn(history: History, cited: Turn) -> TurnFindings:
    exchange = Exchange(history, cited)
    return TurnFindings(cited, list(_lessons(exchange)), list(_retractions(exchange)))


def _lessons(exchange: Exchange) -> Iterator[StoredLesson]:
    cited, quotes = exchange.cited, set()
    for finding in (each for find in _FINDERS for each in islice(find(exchange), _MOST_FOUND)):
        confidence = min(round(finding.confidence, 2), MOST_CONFIDENT)
        if confidence < WORTH_REVIEW or finding.quote in quotes:
            continue
        quotes.add(finding.quote)
        if _was_refused(exchange, finding):
            confidence = WORTH_REVIEW
        confidence = IN_DOUBT if _is_in_doubt(exchange, finding) else confidence
        sources = [
            *finding.earlier,
            Cited(cited.session_id, cited.turn_id, cited.started, finding.quote),
        ]
        sources.sort(key=lambda source: source.time)
        files = [] if finding.kind == "preference" else exchange.files[:_FILES_NAMED]
        yield StoredLesson(
            lesson_id(f"{cited.turn_id} {finding.quote}"),
            finding.kind,
            cited.project,
            finding.text,
            sources[0].time,
            confidence,
            approved=False,
            origin="user" if finding.is_picked or _typed(exchange, finding) else "agent",
            files=[finding.file] if finding.file else files,
            sources=sources,
        )


def _was_refused(exchange: Exchange, finding: Finding) -> bool:
    """The agent's choice needs a review if the user's next words were a correction."""
    quote = finding.quote.casefold()
    if finding.kind != "decision" or not any(quote in s.text.casefold() for s in exchange.replied):
        return False
    verdict = user_verdict(exchange.history, exchange.cited.id)
    return bool(verdict and verdict.is_refusal and not finding.is_picked)


def _typed(exchange: Exchange, finding: Finding) -> list[Sentence]:
    """Return the sentences of the user's that it quotes."""
    quote = finding.quote.casefold()
    return [
        s for s in exchange.typed if quote in plain(s.text).casefold() or s.text == finding.quote
    ]


def _is_in_doubt(exchange: Exchange, finding: Finding) -> bool:
    """Tell whether it may hold the words of someone other than the user and their agent."""
    if (typed := _typed(exchange, finding)) and not finding.remedy:
        return not any(sentence.is_sure for sentence in typed)
    if finding.is_picked:
        return False
    said = filter(None, ["" if typed else finding.quote, finding.remedy])
    return any(exchange.surroundings.may_have_lent(s, finding.kind == "decision") for s in said)


def _retractions(exchange: Exchange) -> Iterator[str]:
    """The agent's word counts only for what it has just done."""
    if any(backs_out(text) for kind, text in exchange.said if kind is Kind.REPLY):
        return
    done = (s for s in exchange.replied if s.is_closing and changes.REPLACED.match(s.text))
    for sentence in [
        *(s for s in exchange.typed if s.is_sure),
        *(islice(done, _MOST_FOUND) if exchange.files else ()),
    ]:
        words = prose(sentence.text)
        is_aside = (
            clarity.HEDGED.search(words)
            or clarity.FOR_NOW.search(words)
            or changes.COMPLAINS.search(words)
        )
        if not tag(words).settles or is_aside:
            continue
        if sentence.kind is not Kind.REPLY or not exchange.surroundings.may_have_lent(
            sentence.text
        ):
            yield sentence.text
