"""How a conversation ended. Small talk after the work does not close what the work left open."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import apsw

from recallctl.types.resume import Evidence
from recalld.history.messages import ACTION_KINDS, Message, last_message, request
from recalld.history.turns import Turn
from recalld.language.wording import gist, shared_terms, subject_terms
from recalld.resume import loose_ends
from recalld.transcripts.model import Kind

_SMALL_TALK_CHARS = 300
_QUOTED_CHARS = 80
_WORD = re.compile(r"\w+")
_THANKS = re.compile(r"(?i)\b(?:thanks?|thx|ty|cheers|bye|good ?night)\b|ありがと")
_PLEASANTRIES = frozenset(
    """thanks thank thx ty cheers bye goodnight good night you a lot so very much many ok okay
    great cool nice perfect awesome work that s all for now today see tomorrow
    ありがとう ありがとうございます ありがとうございました""".split()  # noqa: SIM905
)
_DISMISSES = re.compile(
    r"(?i)\b(?:skip|forget|never ?mind|no need|not needed|already|myself|I(?:'ve| have)? "
    r"(?:did|done)|(?:is|it's|that's) done)\b|^done\b"
)


class Exchange(NamedTuple):
    turn: Turn
    prompt: str
    reply: Message


def is_courtesy(prompt: str) -> bool:
    return bool(_THANKS.search(prompt)) and _PLEASANTRIES.issuperset(_WORD.findall(prompt.lower()))


def closing_exchanges(db: apsw.Connection, newest_first: list[Turn]) -> list[Exchange]:
    """Return the last exchange of substance and the small talk after it, newest first."""
    found = []
    for turn in newest_first:
        prompt, reply = request(db, turn.id), last_message(db, turn.id, [Kind.REPLY])
        acted = last_message(db, turn.id, ACTION_KINDS)
        if reply:
            found.append(Exchange(turn, prompt, reply))
        is_long = reply and len(reply.text) > _SMALL_TALK_CHARS and not is_courtesy(prompt)
        if found and (acted or is_long or _DISMISSES.search(prompt)):
            break
    return found


def next_step(exchanges: list[Exchange]) -> Evidence | None:
    for turn, _, reply in exchanges:
        if step := loose_ends.stated_next_step(reply.text):
            return Evidence(step, turn.recall_id)
    return None


def open_questions(exchanges: list[Exchange]) -> Iterator[Evidence]:
    """Yield the newest first. A later prompt that might be the answer is quoted beside it."""
    since: list[str] = []
    for turn, prompt, reply in exchanges:
        for question in loose_ends.questions(reply.text):
            if not since:
                yield Evidence(question, turn.recall_id)
            elif len(since) == 1 and not _answers(since[0], question):
                said = gist(since[0], _QUOTED_CHARS)
                yield Evidence(f'{question} (the user then said: "{said}")', turn.recall_id)
        if not is_courtesy(prompt):
            since.append(prompt)


def _answers(prompt: str, question: str) -> bool:
    is_bare = not subject_terms(prompt[:_SMALL_TALK_CHARS])
    return is_bare or bool(shared_terms(prompt, subject_terms(question)))
