"""Reads the choices that a turn made. It may miss one, but must not report one never made."""

import re
from collections.abc import Iterator

from recalld.history.actions import asked_recall
from recalld.history.messages import Message, request
from recalld.history.view import History
from recalld.language.authorship import authored, sure_words
from recalld.language.lexicon import asking, deciding
from recalld.language.statements import ANSWERED, TYPED_CHARS, Speaker, tag
from recalld.language.wording import plain, sentences, subject_terms, topic
from recalld.transcripts.model import Kind

_CHOSEN_CHARS = 80  # a longer answer is a remark, not one of the options
_LEAD_CHARS = 40


def may_retell(history: History, turn: int) -> bool:
    """An agent that was asked about the past, or asked recall, reports old decisions."""
    recalled = asked_recall(history.db, turn)
    return bool(recalled or asking.LOOKS_BACK.search(request(history.db, turn)[:TYPED_CHARS]))


def choices(said: list[Message], is_retelling: bool) -> Iterator[str]:
    for at, (kind, text) in enumerate(said):
        if kind is Kind.ANSWER:
            yield from _picked(said[at - 1].text if at else "", text)
        elif kind is Kind.REPLY:
            yield from () if is_retelling else _stated(authored(text), "agent")
        elif len(text) <= TYPED_CHARS:
            yield from _stated(sure_words(text), "user")


def _picked(asking: str, answer: str) -> Iterator[str]:
    """An option that the agent offered starts with a capital; what is typed is mostly a remark."""
    question = next((part for part in sentences(asking) if part.endswith(("?", "？"))), "")
    answer = deciding.OPTION_NOTE.sub("", answer).strip()
    is_option = 0 < len(answer) <= _CHOSEN_CHARS and not deciding.UNSURE.search(answer)
    is_choice = deciding.ASKS_FOR_A_CHOICE.search(
        question
    ) and not deciding.ASKS_HOW_TO_PROCEED.search(f"{question} {answer}")
    if (
        is_option
        and is_choice
        and len(topic(question)) >= 2
        and not deciding.NO_CHOICE.match(answer)
    ):
        yield f"{question}{ANSWERED}{answer}"


def _stated(text: str, speaker: Speaker) -> Iterator[str]:
    for sentence in sentences(text):
        match = tag(sentence, speaker).choosing
        if not match or deciding.UNSURE.search(sentence):
            continue
        choice = sentence if match.start() < _LEAD_CHARS else sentence[match.start() :]
        # "Let's go with that" names nothing that a reader could make sense of.
        if len(subject_terms(match.re.sub("", choice))) >= 3 and not deciding.POINTS_BACK.match(
            sentence, match.end()
        ):
            yield plain(re.sub(r"(?i)^(?:decision|decided): *", "", choice))
