"""What the finders of lessons are given, what they give back, and what they all ask of a text."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from recallctl.types.memory import LessonKind
from recalld.history.actions import files_edited, met_trouble
from recalld.history.borrowing import Surroundings
from recalld.history.choices import may_retell
from recalld.history.messages import USERS_WORDS, Message, messages
from recalld.history.runs import files_between
from recalld.history.turns import Turn
from recalld.history.view import History
from recalld.language.authorship import Words, authored, typed_words, unquoted
from recalld.language.lexicon import clarity
from recalld.language.terms import is_unspaced
from recalld.language.tool_names import tools_in
from recalld.language.wording import sentences
from recalld.lessons.store import Cited
from recalld.transcripts.model import Entry, Kind

APPROVED = 0.7  # the confidence from which a lesson needs no review
WORTH_REVIEW = 0.5
IN_DOUBT = 0.4  # it may be a stranger's words, which no repetition makes the user's
QUOTES_THE_USER = 0.9  # a model's fact has this if the user said it
MOST_CONFIDENT = 0.95  # only a person makes it certain
LESSON_CHARS = 420
_TYPED_CHARS = 900  # a longer prompt is mostly pasted, or the brief for one task
_REPLY_CHARS = 8000

_CODE = re.compile(r"`[^`]*`")


@dataclass
class Finding:
    kind: LessonKind
    text: str
    quote: str  # the sentence that it rests on
    confidence: float
    earlier: list[Cited] = field(default_factory=list)  # other turns that said the same
    remedy: str = ""  # a second sentence of the agent's that it holds
    is_picked: bool = False  # by the user, from the agent's options
    file: str = ""  # the one that it is written down in


class Sentence(NamedTuple):
    text: str
    kind: Kind
    is_closing: bool  # in the turn's last reply
    is_sure: bool = True  # that it was not pasted


@dataclass
class Exchange:
    """A turn that the user opened."""

    history: History
    cited: Turn

    @cached_property
    def said(self) -> list[Message]:
        return messages(self.history, self.cited.id, [*USERS_WORDS, Kind.REPLY])

    @cached_property
    def typed(self) -> list[Sentence]:
        return [
            Sentence(sentence, kind, False, is_sure)
            for kind, text in self.said
            if kind is not Kind.REPLY
            for sentence, is_sure in typed_sentences(text)
        ]

    @cached_property
    def replied(self) -> list[Sentence]:
        """Nothing if the agent may be retelling the past, which would be learnt twice."""
        replies = [text for kind, text in self.said if kind is Kind.REPLY]
        return [
            Sentence(sentence, Kind.REPLY, number == len(replies))
            for number, text in enumerate([] if self.is_retelling else replies, 1)
            for sentence in sentences(authored(text[:_REPLY_CHARS]))
        ]

    @cached_property
    def entries(self) -> list[Entry]:
        return self.history.entries([self.cited.id])[self.cited.id]

    @cached_property
    def surroundings(self) -> Surroundings:
        return Surroundings(self.history, self.cited.id)

    @cached_property
    def is_retelling(self) -> bool:
        return may_retell(self.history, self.cited.id)

    @cached_property
    def met_trouble(self) -> bool:
        """Something failed in it, or the user said so."""
        return met_trouble(self.history.db, self.cited.id)

    @cached_property
    def paths(self) -> list[str]:
        """All the files that it edited, as the agent spelt them."""
        return files_between(self.history.db, [self.cited.id], 0, self.cited.ended)

    @cached_property
    def files(self) -> list[str]:
        """Those that it edited in the project."""
        return files_edited(self.history.db, self.cited.id)


def typed_sentences(text: str) -> list[Words]:
    """What is quoted or pasted is not the user's own rule."""
    if len(text) > _TYPED_CHARS or text.startswith(("/", "! ", "<")):
        return []
    return [Words(s, words.is_sure) for words in typed_words(text) for s in sentences(words.text)]


def prose(text: str) -> str:
    return _CODE.sub("``", unquoted(text)).replace("’", "'")


def stands_alone(text: str) -> bool:
    is_whole = not text.endswith((":", ",", "…", "...")) and text.count("`") % 2 == 0
    is_whole = is_whole and text.count("(") == text.count(")")
    return is_whole and not (clarity.DANGLES.match(text) or clarity.LEANS.search(prose(text)))


def has_a_name(text: str) -> bool:
    return bool(clarity.NAMES_SOMETHING.search(text) or tools_in(text) - {"go"})


def as_sentence(text: str) -> str:
    """Only a plain word gets a capital: `npm` and go-git are names."""
    first = text.partition(" ")[0]
    is_plain = first in clarity.PLAIN_OPENERS
    text = text[0].upper() + text[1:] if is_plain else text
    return text if text[-1] in ".!?。！…" else text + ("。" if is_unspaced(text[-1]) else ".")
