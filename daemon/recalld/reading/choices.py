"""Reads the choices that a turn made. It may miss one, but must not report one never made."""

import re
from collections.abc import Iterator

from recalld.history.actions import asked_recall
from recalld.history.messages import Message, request
from recalld.history.view import History
from recalld.language.wording import plain, sentences, subject_terms, topic
from recalld.transcripts.authorship import authored, sure_words, unquoted
from recalld.transcripts.model import Kind

_TYPED_CHARS = 600  # a longer prompt is mostly pasted
_CHOSEN_CHARS = 80  # a longer answer is a remark, not one of the options
_LEAD_CHARS = 40
_USER_CHOOSES = re.compile(
    r"(?i)\b(?:let'?s (?:just )?(?:use|keep(?! going| in mind)|go with|switch to|drop|stick"
    r"|not use)|we(?:'ll| will) (?:just )?(?:use|keep|drop|go with)|we(?:'ve| have)? decided"
    r"|i'?d (?:prefer|rather|go with)|from now on)\b|^use(?= .* instead)|にしよう|にしましょう"
)
_AGENT_CHOOSES = re.compile(
    r"(?i)\b(?:we|i)(?:'ve| have)? (?:decided|chose|went with|settled on|opted)\b"
    r"|^(?:decision|decided):|\bwe(?:'ll| will) (?:use|go with)\b|ことにしました"
)
_UNSURE = re.compile(r"(?i)[?？]|\b(?:maybe|perhaps|wonder|not sure|if we)\b|:$")
_NO_CHOICE = re.compile(
    r"(?:Next|Continue|Proceed|Skip|Other|Done|Ready|There|I|You|Everything|(?:In )?[Bb]oth)\b"
    r"|[a-z]"
)
_ASKS_FOR_A_CHOICE = re.compile(
    r"(?i)\bshould\b|^(?:which|how|where)\b.*\b(?:want|like|prefer)\b|どちら|どれ|どこ|どの"
)
_POINTS_BACK = re.compile(r" (?:it|this|that|these|those|them|option|#?\d|[A-D])\b| the [(\"]")
# How the agent should go about it is no decision about the work.
_ABOUT_THE_SESSION = re.compile(
    r"(?i)\b(?:I|me|be committed|lint|proceed)\b|\b(?:it|them)\?|^(?:when|how \w+) should"
)
_OPTION_NOTE = re.compile(r'(?s) ?\(Recommended\)|" (?:selected preview|user notes):.*')
_LOOKS_BACK = re.compile(r"(?i)\b(?:(?:what|why|when|how) (?:did|had|have) (?:we|I)|remind me)\b")


def may_retell(history: History, turn: int) -> bool:
    """An agent that was asked about the past, or asked recall, reports old decisions."""
    recalled = asked_recall(history.db, turn)
    return bool(recalled or _LOOKS_BACK.search(request(history.db, turn)[:_TYPED_CHARS]))


def choices(said: list[Message], is_retelling: bool) -> Iterator[str]:
    for at, (kind, text) in enumerate(said):
        if kind is Kind.ANSWER:
            yield from _picked(said[at - 1].text if at else "", text)
        elif kind is Kind.REPLY:
            yield from () if is_retelling else _stated(authored(text), _AGENT_CHOOSES)
        elif len(text) <= _TYPED_CHARS:
            yield from _stated(sure_words(text), _USER_CHOOSES)


def _picked(asking: str, answer: str) -> Iterator[str]:
    """An option that the agent offered starts with a capital; what is typed is mostly a remark."""
    question = next((part for part in sentences(asking) if part.endswith(("?", "？"))), "")
    answer = _OPTION_NOTE.sub("", answer).strip()
    is_option = 0 < len(answer) <= _CHOSEN_CHARS and not _UNSURE.search(answer)
    is_choice = _ASKS_FOR_A_CHOICE.search(question) and not _ABOUT_THE_SESSION.search(
        f"{question} {answer}"
    )
    if is_option and is_choice and len(topic(question)) >= 2 and not _NO_CHOICE.match(answer):
        yield f"{question} → {answer}"


def _stated(text: str, wording: re.Pattern[str]) -> Iterator[str]:
    for sentence in sentences(text):
        match = wording.search(unquoted(sentence))
        if not match or _UNSURE.search(sentence):
            continue
        choice = sentence if match.start() < _LEAD_CHARS else sentence[match.start() :]
        # "Let's go with that" names nothing that a reader could make sense of.
        if len(subject_terms(wording.sub("", choice))) >= 3 and not _POINTS_BACK.match(
            sentence, match.end()
        ):
            yield plain(re.sub(r"(?i)^(?:decision|decided): *", "", choice))
