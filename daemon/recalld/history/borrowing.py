"""Tells whether what an agent says may come from a page, a tool, a document or another agent."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from recalld.history.messages import USERS_WORDS
from recalld.history.turns import ids_around, turns_before
from recalld.history.view import History
from recalld.index.passages import TURN_SHIFT
from recalld.index.postings import Postings
from recalld.language.authorship import sure_words
from recalld.language.wording import shared_terms, split_sentences, subject_terms
from recalld.transcripts.model import Action, Entry, Kind

_EARLIER_TURNS = 20
_WINDOW_CHARS = 400
_RETOLD, _REPEATED = 0.4, 0.7  # the share of a sentence's terms that meet in one window
_NAME = re.compile(r"`([^`]{4,})`")
_PROSE_FILE = re.compile(r"(?i)\.(?:mdx?|txt|rst|adoc|html?|pdf|eml)\b|README")
_FETCHES = re.compile(r"\b(?:curl|wget|gh|glab|xh|lynx|w3m|ssh|Invoke-\w+)\s|\bhttps?://(?!l|127)")
_RECEIVED = frozenset({*USERS_WORDS, Kind.PROMPT, Kind.RESULT, Kind.REPORT})
_ONLY_ACKNOWLEDGE = (Action.EDIT, Action.TODO, Action.PLAN, Action.ASK)
# These hand back the client's own words.
_CLIENT_TOOLS = frozenset(
    """EnterPlanMode EnterWorktree ExitWorktree KillShell KillBash Skill TaskGet TaskList TaskStop
    ToolSearch write_stdin""".split()  # noqa: SIM905
)


class _Source(Enum):
    OUTSIDE = auto()  # a page, a server or a peer
    DOCUMENT = auto()  # a paste, a file of prose or a subagent's report
    LOCAL = auto()  # code, and what commands printed


@dataclass
class Surroundings:
    """What the agent had read by the end of a turn. Results are read from the archive on demand."""

    history: History
    turn: int
    _read: dict[int, tuple[list[Entry], list[str]]] = field(default_factory=dict)

    def may_have_lent(self, sentence: str, is_choice: bool = True) -> bool:
        """A diagnosis names the files that it explains. A choice has no such reason to."""
        terms = set(subject_terms(sentence))
        names = [name for name in _NAME.findall(sentence) if subject_terms(name)]
        names = [name for name in names if name not in self._typed]
        if len(self._learnt_outside(terms)) >= (1 if is_choice else 2):
            return True
        for turn in self._turns_holding(terms, names):
            for source, text in self._texts(turn):
                if source is _Source.OUTSIDE or (source is _Source.DOCUMENT and is_choice):
                    if any(name in text for name in names) or _holds(text, terms, _RETOLD):
                        return True
                elif _holds(text, terms, _REPEATED):
                    return True
        return False

    def user_said(self, text: str) -> bool:
        terms = set(subject_terms(text))
        return bool(terms) and shared_terms(self._typed, terms) == terms

    @cached_property
    def _typed(self) -> str:
        return "\n".join(sure_words(e.text) for e in self._entries if e.kind in USERS_WORDS)

    @property
    def _entries(self) -> list[Entry]:
        return self._received(self.turn)[0]

    def _received(self, turn: int) -> tuple[list[Entry], list[str]]:
        if turn not in self._read:
            self._read[turn] = self.history.with_attached(turn, _RECEIVED)
        return self._read[turn]

    def _texts(self, turn: int) -> list[tuple[_Source, str]]:
        entries, attached = self._received(turn)
        return [*_foreign_texts(entries), *((_Source.DOCUMENT, text) for text in attached)]

    def _learnt_outside(self, terms: set[str]) -> set[str]:
        """A page can be retold in other words, but not without some that only the page gave."""
        outside = [entry.text for entry in self._entries if _is_from_outside(entry)]
        if not (found := shared_terms("\n".join(outside), terms)):
            return found
        local = (text for source, text in self._texts(self.turn) if source is _Source.LOCAL)
        return found - shared_terms("\n".join([self._typed, *local]), terms)

    def _turns_holding(self, terms: set[str], names: list[str]) -> Iterator[int]:
        """The turn before always counts: recall's replies and attachments are not indexed."""
        yield self.turn
        db = self.history.db
        postings = Postings(db, [Kind.RESULT, Kind.REPORT, Kind.PROMPT], ids_around(db, self.turn))
        counts = Counter(
            turn for term in terms for turn in set((postings.of(term) >> TURN_SHIFT).tolist())
        )
        near = [turn for turn, count in counts.items() if count >= _RETOLD * len(terms)]
        for name in names:
            near += (postings.of(*subject_terms(name)) >> TURN_SHIFT).tolist()
        yield from turns_before(db, self.turn, near, _EARLIER_TURNS)


def _is_from_outside(entry: Entry) -> bool:
    call = entry.call
    if entry.kind is Kind.REPORT:
        return not call  # no call of this agent asked for it
    if entry.kind is not Kind.RESULT or not (call and call.tool):
        return False
    if call.action is Action.RUN:
        return bool(_FETCHES.search(call.subject))
    return call.action is Action.OTHER and call.tool not in _CLIENT_TOOLS


def _foreign_texts(entries: list[Entry]) -> Iterator[tuple[_Source, str]]:
    for entry in entries:
        action, subject = (entry.call.action, entry.call.subject) if entry.call else (None, "")
        if entry.kind is Kind.PROMPT:
            yield _Source.DOCUMENT, _not_typed(entry.text)
        elif entry.kind not in (Kind.RESULT, Kind.REPORT) or action in _ONLY_ACKNOWLEDGE:
            continue
        elif _is_from_outside(entry) or action is Action.RECALL:
            yield _Source.OUTSIDE, entry.text
        elif entry.kind is Kind.REPORT or _PROSE_FILE.search(subject):
            yield _Source.DOCUMENT, entry.text
        else:
            yield _Source.LOCAL, entry.text


def _not_typed(prompt: str) -> str:
    own = set(sure_words(prompt).split("\n"))
    return "\n".join(sentence for sentence in split_sentences(prompt) if sentence not in own)


def _holds(text: str, terms: set[str], share: float) -> bool:
    needed = max(2, share * len(terms))
    return len(shared_terms(text, terms)) >= needed and any(
        len(shared_terms(text[start : start + _WINDOW_CHARS], terms)) >= needed
        for start in range(0, len(text), _WINDOW_CHARS // 2)
    )
