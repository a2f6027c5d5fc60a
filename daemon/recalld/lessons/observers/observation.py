"""A lesson that no one said: it shows in what happened, over several sessions."""

from collections.abc import Iterable
from typing import NamedTuple

from recallctl.protocol.text import clipped
from recallctl.types.memory import LessonKind
from recalld.history.turns import Turn
from recalld.lessons.finders.finding import MOST_CONFIDENT, WORTH_REVIEW
from recalld.lessons.store import Cited, lesson_id

_SOURCES = 8
_CODE_CHARS = 160


class Observation(NamedTuple):
    key: str  # stays the same as the evidence grows
    kind: LessonKind
    text: str
    about: str
    sources: list[Cited]  # oldest first; `text` holds nothing from any other session
    holds: bool = True
    needs_review: bool = False

    @property
    def confidence(self) -> float:
        if self.needs_review:
            return WORTH_REVIEW
        sessions = len({source.session for source in self.sources})
        return min(round(0.65 + 0.05 * sessions, 2), MOST_CONFIDENT)


def observed_ids(paths: Iterable[str], key: str) -> list[str]:
    """A project may have been filed under any of its paths."""
    return [lesson_id(f"{path} {key}") for path in paths]


def sources_from(evidence: Iterable[tuple[Turn, str]]) -> list[Cited]:
    """Cite the first quotation given for each of the first few sessions."""
    by_session: dict[str, Cited] = {}
    for turn, quote in evidence:
        cited = Cited(turn.session_id, turn.turn_id, turn.started, clipped(quote, _CODE_CHARS))
        by_session.setdefault(turn.session_id, cited)
    return sorted(list(by_session.values())[:_SOURCES], key=lambda source: source.time)


def as_code(text: str, root: str) -> str:
    """Put a command or an error between backticks, with its paths from the project's root."""
    text = " ".join(text.replace(f"{root}/", "").replace("`", "'").split())
    return f"`{clipped(text, _CODE_CHARS)}`"
