"""What the readers in `agents/` share: turns, ids, the pairing of calls, and saved state."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct, field

from recalld.transcripts.calls import SUBJECT_CHARS, Use
from recalld.transcripts.contents import Sight
from recalld.transcripts.fields import (
    NAME_CHARS,
    Object,
    derived_id,
    digest_of,
    is_sound,
    parsed_object,
    plain_id,
    remember,
)
from recalld.transcripts.jsonl import Lines
from recalld.transcripts.model import (
    JOURNAL,
    PIECE,
    Action,
    Call,
    Clean,
    Entry,
    Kind,
    Opening,
    Origin,
    Reading,
    Request,
    Tokens,
)
from recalld.transcripts.prompts import without_hook_context
from recalld.transcripts.surroundings import in_diff

_DECODER = msgspec.json.Decoder(dict[str, Any])

Found = tuple[Object | None, int, int]  # a record, or None for damage; its start and end

_PATH = re.compile(r"""(?:(?<=")|(?<=- ))(/[^"\\]{1,400})|(?<=[\s'=(`])(/[^\s"'\\`)]{1,400})""")


class State(Struct):
    folder: str = ""
    cwd: str = ""
    branch: str = ""
    remote: str = ""
    time: int = 0
    turn: str = ""
    subagent: str = ""
    calls: dict[str, tuple[str, list[Call]]] = field(default_factory=dict)  # unanswered, by id
    prompts: dict[bytes, int] = field(default_factory=dict)  # how often each was said, by digest


S = TypeVar("S", bound=State)


class TurnReader(ABC, Generic[S]):
    """A subclass takes one record at a time, and says what it holds.

    Ids come from content, so a record that is written again, in any file, gets the same one.
    """

    state_type: type[S]

    def __init__(self, session: str, name: str, saved: bytes, clean: Clean) -> None:
        self.session, self.clean = session, clean
        self.name, self.is_journal = name.removesuffix(JOURNAL), name.endswith(JOURNAL)
        kind = self.state_type
        self.state: S = msgspec.msgpack.decode(saved, type=kind) if saved else kind()
        self.reading = Reading()
        self.offset = self._start = self._end = 0
        self._has_begun = bool(saved)

    @abstractmethod
    def record(self, record: Object) -> None: ...

    @abstractmethod
    def is_record(self, value: Object) -> bool:
        """Tell a record from an object that is nested in a torn one."""

    def save(self) -> bytes:
        return msgspec.msgpack.encode(self.state)

    def read(self, chunks: Iterable[bytes], offset: int, budget: int) -> tuple[Reading, int]:
        self.reading, self.offset = Reading(), offset
        if offset and not self._has_begun:
            return self.reading, 0  # ids rest on what came before, so go on from the start
        self._has_begun = True
        for record, start, end in self.records(chunks, budget):
            self._start, self._end = start, end
            if record is None:
                self.reading.damaged += 1
            elif not self.is_journal:
                self.record(record)
            elif isinstance(piece := record.get(PIECE), str) and (held := self.in_piece(piece)):
                self.record(held)
        return self.reading, self.offset

    def records(self, chunks: Iterable[bytes], budget: int) -> Iterator[Found]:
        """Yield the records from `offset` on, and move it past them."""
        is_record = (lambda value: PIECE in value) if self.is_journal else self.is_record
        lines = Lines(_DECODER, is_record, chunks, self.offset, budget)
        yield from lines
        self.offset = lines.offset

    def in_piece(self, piece: str) -> Object:
        return parsed_object(piece.lstrip("\n\ufeff"))

    def move(self, cwd: str) -> None:
        """The first folder is the session's."""
        if cwd:
            self.reading.folders.add(cwd)
            self.state.cwd = self.clean(cwd, NAME_CHARS)
            self.state.folder = self.state.folder or (cwd if is_sound(cwd) else self.state.cwd)

    def prompt_id(self, scope: str, said: str) -> str:
        """For a prompt that has no id: one from its session, its text and its occurrence."""
        digest = digest_of(scope, said)
        self.state.prompts[digest] = occurrence = self.state.prompts.get(digest, 0) + 1
        return derived_id(scope, said, occurrence)

    def prompt(
        self, id: str, said: str, copied: bool = False, attachments: Sequence[str] = ()
    ) -> None:
        self._open(id, None, copied)
        kind = Kind.TASK if self.state.subagent else Kind.PROMPT
        self._add(id, id, kind, said).attachments = attachments

    def attach(self, whole: str, said: str) -> None:
        """Note what came with the prompt that was just opened."""
        if rest := whole.replace(said, "", 1).strip():
            self.reading.attached.append((self.state.turn, rest))

    def say(self, kind: Kind, said: str, *when: object) -> None:
        """Words that are repeated in a turn count once, unless `when` tells them apart."""
        if (said := said.strip()) or kind is Kind.INTERRUPT:
            turn = self._turn(said)
            self._add(turn, derived_id(turn, kind, said, *when), kind, said)

    def compact(self, summary: str) -> None:
        """A summary stands beside the turn that it interrupted, which carries on afterwards."""
        state, interrupted = self.state, self.state.turn
        if not state.subagent:
            self.reading.compactions.append(state.time)
        if summary := summary.strip():
            self._open(id := derived_id(interrupted or self.session, summary), Origin.SUMMARY)
            self._add(id, id, Kind.SUMMARY, summary)
            state.turn = interrupted or id

    def call(self, id: str, tool: str, uses: list[Use]) -> None:
        turn, calls = self._turn(id), []
        for number, use in enumerate(uses):
            subject = use.subject and self.clean(use.subject, SUBJECT_CHARS)
            record = derived_id(turn, id, number)
            folder = self.clean(use.folder, NAME_CHARS) if use.folder else self.state.cwd
            calls.append(call := Call(record, self.clean(tool, 200), use.action, subject, folder))
            entry = self._add(turn, record, use.kind, use.text, call)
            entry.replaced = use.replaced
            if use.change:
                self.reading.changes[record] = use.change
            if use.diff:
                self.reading.surroundings[record] = partial(in_diff, use.diff)
        remember(self.state.calls, plain_id(id), (turn, calls))

    def shows(self, id: str, sight: Callable[[], Sight]) -> None:
        """Before a call's result: note what that shows of the call's file."""
        _, calls = self.state.calls.get(plain_id(id), ("", []))
        if len(calls) == 1:
            self.reading.sights[calls[0].id] = sight

    def shows_diff(self, id: str, diff: str) -> None:
        """Before an edit's result: note the unified diff that came with it."""
        _, calls = self.state.calls.get(plain_id(id), ("", []))
        if diff and calls and calls[0].action is Action.EDIT:
            self.reading.surroundings.setdefault(calls[0].id, partial(in_diff, diff))

    def result(self, id: str, said: str, failed: bool, kind: Kind = Kind.RESULT) -> None:
        waiting, said = self.state.calls.pop(plain_id(id), None), without_hook_context(said)
        turn = waiting[0] if waiting else self._turn(id)
        calls = waiting[1] if waiting else [Call(derived_id(turn, id, 0), "", Action.OTHER, "")]
        for call in calls[:1] if failed else calls:
            is_report = call.action is Action.DELEGATE and not failed
            record = derived_id(call.id, id, "result")
            self._add(turn, record, Kind.REPORT if is_report else kind, said, call).failed = failed

    def answers(self, id: str, pairs: Iterable[tuple[str, str]]) -> None:
        """In place of the result of a call that asked the user: each question, and its answer."""
        waiting = self.state.calls.pop(plain_id(id), None)
        turn = waiting[0] if waiting else self._turn(id)
        for number, pair in enumerate(pairs):
            for kind, said in zip((Kind.REPLY, Kind.ANSWER), pair, strict=True):
                if said.strip():
                    self._add(turn, derived_id(turn, id, number, kind, said), kind, said.strip())

    def fail(self, message: str) -> None:
        """Note an error of the agent itself, such as a usage limit."""
        if message and (turn := self.state.turn):
            self._add(
                turn, derived_id(turn, Kind.ERROR, message), Kind.ERROR, message
            ).failed = True

    def spend(self, id: object, model: str, tokens: Tokens) -> None:
        """Note a request to a model. `id` tells it from the others of its turn."""
        if any(tokens):
            turn, time = self.state.turn, self.state.time
            self.reading.requests.append(Request(derived_id(turn, id), turn, time, model, tokens))

    def _turn(self, first: str) -> str:
        """A file can start mid-turn; its first record then stands in for the prompt."""
        if not self.state.turn:
            self._open(derived_id(self.session, self.state.subagent, first), None)
        return self.state.turn

    def _open(self, turn: str, origin: Origin | None, copied: bool = False) -> None:
        state = self.state
        origin = origin or (Origin.SUBAGENT if state.subagent else Origin.USER)
        place = state.folder, state.cwd, state.branch
        more = state.subagent, copied, state.remote
        self.reading.openings.append(Opening(turn, origin, state.time, self._start, *place, *more))
        state.turn = turn

    def _add(self, turn: str, id: str, kind: Kind, said: str, call: Call | None = None) -> Entry:
        self.reading.entries.append(
            Entry(turn, id, 0, kind, self.state.time, self._end, said, call)
        )
        return self.reading.entries[-1]


def folders_named_in(head: bytes) -> list[str]:
    """Return each absolute path in a transcript's first bytes, and every folder above one.

    They are clues for a format that holds only a hash or a mangled name of its working folder.
    """
    found: dict[str, None] = {}
    for match in _PATH.finditer(head.decode(errors="replace")):
        path = posixpath.normpath(match[0])
        while path not in found and path.strip("/"):
            found[path], path = None, posixpath.dirname(path)
    return list(found)
