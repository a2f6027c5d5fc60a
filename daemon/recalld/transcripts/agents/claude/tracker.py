"""Follows where each record stands, in time, folder and conversation, and files its entries."""

from msgspec import Struct, field

from recalld.times import parse_time
from recalld.transcripts.agents.claude.records import Block, Message, Record
from recalld.transcripts.fields import (
    NAME_CHARS,
    derived_id,
    is_plain,
    is_sound,
    plain_id,
    remember,
)
from recalld.transcripts.model import Call, Clean, Entry, Kind, Opening, Origin, Reading

MAIN = ""  # the conversation itself, as against a subagent's


UNNAMED_SUBAGENT = "sidechain"


class Queued(Struct, array_like=True):
    """Text typed while the agent was working."""

    id: str
    text: str
    time: int
    offset: int
    delivered: int | None = None  # when


class State(Struct, array_like=True):
    """What the reader remembers from one append to the next."""

    folder: str = ""
    cwd: str = ""
    branch: str = ""
    time: int = 0
    turns: dict[str, str] = field(default_factory=dict)  # the open turn of each subagent, and MAIN
    calls: dict[str, tuple[str, Call]] = field(default_factory=dict)  # unanswered, with their turn
    # Early clients interleave unnamed subagents in one file: only parent links tell them apart.
    sidechains: dict[str, str] = field(default_factory=dict)
    queue: list[Queued] = field(default_factory=list)
    housekeeping: dict[str, None] = field(default_factory=dict)  # subagents that are left out
    first_summary: tuple[str, int] = ("", 0)  # the turn and time of one that starts the file


class Tracker:
    """Lasts for one stretch of a file, and fills `reading`."""

    def __init__(self, file: str, state: State, clean: Clean) -> None:
        self.state, self.clean = state, clean
        self.reading = Reading()
        # The record being read.
        self.id = self.chain = ""
        self.start = self.end = self.position = 0
        self._copied = False
        self._place: tuple[str | None, ...] = ()
        self._file = file
        stem = file.rpartition("/")[2].removesuffix(".jsonl")
        self._file_subagent = stem.removeprefix("agent-") if stem.startswith("agent-") else MAIN

    def locate(self, record: Record) -> None:
        """Note when, where and in which conversation a record was written."""
        state = self.state
        state.time = parse_time(record.timestamp) or state.time
        if (place := (record.cwd, record.git_branch, record.slug)) != self._place:
            self._place = place
            self._move(*place)
        if record.uuid:
            self.id = plain_id(record.uuid)
        else:
            self.id = self.derived_id(record.type, record.timestamp or self.start, _gist(record))
        self.position = 0
        self._copied = bool(record.forked_from)
        self.chain = self._file_subagent
        if record.is_sidechain:
            self.chain = (
                plain_id(record.agent_id or "") or self.chain or self._unnamed_sidechain(record)
            )
        if self.chain and record.slug and is_plain(plan := f"{record.slug}-agent-{self.chain}"):
            self.reading.linked_files.add(f"plans/{plan}.md")

    def relocate(self, folder: str) -> None:
        self.state.folder = self._folder(folder) or self.state.folder

    def current_turn(self) -> str:
        """A file can start mid-turn; its first record then stands in for the prompt."""
        return self.state.turns.get(self.chain) or self.open(self.id, self.start, self.state.time)

    def open(self, turn: str, offset: int, time: int, origin: Origin | None = None) -> str:
        state, chain = self.state, self.chain
        origin = origin or (Origin.USER if chain == MAIN else Origin.SUBAGENT)
        place = state.folder, state.cwd, state.branch
        self.reading.openings.append(
            Opening(turn, origin, time, offset, *place, chain, self._copied)
        )
        main = state.turns.get(MAIN)
        remember(state.turns, chain, turn)
        if main and MAIN not in state.turns:
            state.turns[MAIN] = main
        return turn

    def add(self, turn: str, kind: Kind, text: str, call: Call | None = None) -> Entry:
        entry = Entry(turn, self.id, self.position, kind, self.state.time, self.end, text, call)
        self.position += 1
        self.reading.entries.append(entry)
        return entry

    def attach(self, text: str) -> None:
        if turn := self.state.turns.get(self.chain):
            self.reading.attached.append((turn, text))

    def derived_id(self, *content: object) -> str:
        return derived_id(self._file, *content)

    def _move(self, cwd: str | None, branch: str | None, slug: str | None) -> None:
        state = self.state
        if cwd:
            state.cwd = self.clean(cwd, NAME_CHARS)
            state.folder = state.folder or self._folder(cwd)
        if branch is not None:
            state.branch = self.clean(branch, NAME_CHARS)
        if slug and is_plain(slug):
            self.reading.linked_files.add(f"plans/{slug}.md")

    def _folder(self, path: str) -> str:
        return path if is_sound(path) else self.clean(path, NAME_CHARS)

    def _unnamed_sidechain(self, record: Record) -> str:
        sidechains = self.state.sidechains
        if record.parent_uuid:
            newest = next(reversed(sidechains.values()), UNNAMED_SUBAGENT)
            chain = sidechains.get(plain_id(record.parent_uuid), newest)
        else:
            chain = f"{UNNAMED_SUBAGENT}-{self.id[:8]}"
        remember(sidechains, self.id, chain)
        return chain


def _gist(record: Record) -> list[str | None]:
    """What tells apart records that have no uuid. Ids rest on it, so it must never change."""
    content = record.message.content if isinstance(record.message, Message) else record.message
    blocks = content if isinstance(content, list) else [content]
    return [
        b.text or b.thinking or b.id or b.tool_use_id if isinstance(b, Block) else b for b in blocks
    ]
