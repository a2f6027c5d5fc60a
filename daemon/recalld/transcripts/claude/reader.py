"""Turns Claude Code's records into turns, in file order.

Parent links are not followed: parallel calls branch the tree, and walking it loses results.
"""

import re
import uuid
from collections.abc import Iterable
from typing import TypeVar

import msgspec
from msgspec import Struct, field

from recalld.transcripts.claude import markup, tools
from recalld.transcripts.claude.records import (
    BOOKKEEPING,
    DECODER,
    Block,
    Message,
    Progress,
    Record,
    Source,
    is_record,
    text_of,
)
from recalld.transcripts.jsonl import Lines
from recalld.transcripts.model import (
    Action,
    Call,
    Clean,
    Entry,
    Kind,
    Opening,
    Origin,
    Reading,
)
from recalld.transcripts.times import parse_time

MAIN = ""
UNNAMED_SUBAGENT = "sidechain"
# The state is saved after every append, so each of its collections is bounded.
MAX_REMEMBERED = 100
NAME_CHARS = 4096

# Ids are printed, and joined with colons. Any other is replaced by a derived one.
_is_plain = re.compile(r"[A-Za-z0-9_.@-]{1,128}").fullmatch
# Requests that the client makes for itself, and records as subagents.
_HOUSEKEEPING_AGENTS = ("acompact-", "aprompt_suggestion-")
_HOUSEKEEPING_TASK = "Warmup"

T = TypeVar("T")


class Queued(Struct, array_like=True):
    """Text typed while the agent was working."""

    id: str
    text: str
    time: int
    offset: int
    delivered: int | None = None  # when


class State(Struct, array_like=True):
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


class ClaudeReader:
    def __init__(self, session: str, name: str, saved: bytes, clean: Clean) -> None:
        self._clean = clean
        self._file = f"{session}/{name}"
        self._state = msgspec.msgpack.decode(saved, type=State) if saved else State()
        stem = name.rpartition("/")[2].removesuffix(".jsonl")
        self._file_subagent = stem.removeprefix("agent-") if stem.startswith("agent-") else MAIN
        self._reading = Reading()
        # The record being read.
        self._id = self._chain = ""
        self._start = self._end = self._position = 0
        self._copied = False
        self._place: tuple[str | None, ...] = ()

    def save(self) -> bytes:
        return msgspec.msgpack.encode(self._state)

    def read(self, chunks: Iterable[bytes], offset: int, budget: int) -> tuple[Reading, int]:
        self._reading, self._place = Reading(), ()
        lines = Lines(DECODER, is_record, chunks, offset, budget)
        for record, self._start, self._end in lines:
            if record is None:
                self._reading.damaged += 1
            else:
                self._record(record)
        return self._reading, lines.offset

    def _record(self, record: Record) -> None:
        reading = self._reading
        match record.type:
            case "user" | "assistant":
                self._message(record)
            case "progress":
                self._progress(record)
            case "attachment":
                self._attachment(record)
            case "queue-operation":
                self._queue_operation(record)
            case "system":
                if record.subtype == "compact_boundary":
                    self._locate(record)
                    if self._chain == MAIN:
                        reading.compactions.append(self._state.time)
            case "custom-title":
                reading.chosen_title = record.custom_title or reading.chosen_title
            case "ai-title":
                reading.generated_title = record.ai_title or reading.generated_title
            case "summary":
                if record.leaf_uuid and isinstance(record.summary, str):
                    reading.titles_by_record[record.leaf_uuid] = record.summary
            case "relocated":
                self._state.folder = self._folder(record.relocated_cwd or "") or self._state.folder
            case "pr-link":
                if record.pr_url and (turn := self._state.turns.get(MAIN)):
                    # The note is repeated for as long as the session lives; one id merges them.
                    self._id, self._position = self._derived_id(record.pr_url), 0
                    self._add(turn, Kind.PULL_REQUEST, record.pr_url)
            case other if other not in BOOKKEEPING:
                reading.unknown += 1

    def _locate(self, record: Record) -> None:
        """Note when, where and in which conversation a record was written."""
        state = self._state
        state.time = parse_time(record.timestamp) or state.time
        if (place := (record.cwd, record.git_branch, record.slug)) != self._place:
            self._place = place
            self._move(*place)
        if record.uuid:
            self._id = _plain(record.uuid)
        else:
            self._id = self._derived_id(record.type, record.timestamp or self._start, _gist(record))
        self._position = 0
        self._copied = bool(record.forked_from)
        self._chain = self._file_subagent
        if record.is_sidechain:
            self._chain = (
                _plain(record.agent_id or "") or self._chain or self._unnamed_sidechain(record)
            )

    def _move(self, cwd: str | None, branch: str | None, slug: str | None) -> None:
        state = self._state
        if cwd:
            state.cwd = self._clean(cwd, NAME_CHARS)
            state.folder = state.folder or self._folder(cwd)
        if branch is not None:
            state.branch = self._clean(branch, NAME_CHARS)
        if slug and _is_plain(slug):
            self._reading.linked_files.add(f"plans/{slug}.md")

    def _folder(self, path: str) -> str:
        """Unlike `cwd`, this is not masked: projects are looked up by it."""
        is_sound = len(path) <= NAME_CHARS and path.isprintable()
        return path if is_sound else self._clean(path, NAME_CHARS)

    def _unnamed_sidechain(self, record: Record) -> str:
        sidechains = self._state.sidechains
        if record.parent_uuid:
            newest = next(reversed(sidechains.values()), UNNAMED_SUBAGENT)
            chain = sidechains.get(_plain(record.parent_uuid), newest)
        else:
            chain = f"{UNNAMED_SUBAGENT}-{self._id[:8]}"
        _remember(sidechains, self._id, chain)
        return chain

    def _message(self, record: Record) -> None:
        self._locate(record)
        if self._chain and self._is_housekeeping():
            return
        message = record.message
        content = message.content if isinstance(message, Message) else message
        blocks = [
            Block("text", text=block) if isinstance(block, str) else block
            for block in (content if isinstance(content, list) else [content or ""])
        ]
        if record.type == "user":
            self._user(record, blocks)
        elif record.is_sidechain and tools.is_recall_helper(record.attribution_agent or ""):
            # What recall's own subagent says is an echo of old turns.
            self._assistant([block for block in blocks if block.type == "tool_use"])
        elif not (isinstance(message, Message) and message.model == "<synthetic>"):
            self._assistant(blocks)

    def _is_housekeeping(self) -> bool:
        return (
            self._chain.startswith(_HOUSEKEEPING_AGENTS) or self._chain in self._state.housekeeping
        )

    def _is_preserved(self) -> bool:
        """A fork repeats the end of a compacted turn after the summary, without its prompt."""
        turn, time = self._state.first_summary
        return self._state.time < time and self._state.turns.get(self._chain) == turn

    def _progress(self, record: Record) -> None:
        """Some clients nest a subagent's records in the parent's file."""
        data = record.data
        if not isinstance(data, Progress) or not isinstance(nested := data.message, Record):
            return
        if data.type == "agent_progress" and nested.type in ("user", "assistant"):
            nested.is_sidechain = True
            nested.agent_id = data.agent_id or record.parent_call or UNNAMED_SUBAGENT
            nested.uuid = nested.uuid or record.uuid
            nested.timestamp = nested.timestamp or record.timestamp
            nested.cwd, nested.git_branch = record.cwd, record.git_branch
            self._message(nested)

    def _user(self, record: Record, blocks: list[Block]) -> None:
        texts = []
        for block in blocks:
            if block.type == "tool_result" and not self._is_preserved():
                self._result(block, record.tool_use_result)
            elif block.type == "text" and block.text:
                texts.append(block.text)
        text = "\n".join(texts)
        if blocks and all(block.type in ("image", "document") for block in blocks):
            text = f"[{blocks[0].type}]"
        if record.is_compact_summary:
            self._summary(markup.summary_text(text))
        elif text and not record.is_meta:
            self._said(text, by_person=_is_human(record.origin))

    def _attachment(self, record: Record) -> None:
        attachment = record.attachment
        if attachment and attachment.type == "queued_command":
            self._locate(record)
            is_prompt = attachment.command_mode in (None, "prompt")
            self._said(text_of(attachment.prompt), is_prompt and _is_human(attachment.origin))

    def _said(self, raw: str, by_person: bool) -> None:
        if not (classified := markup.classify(raw)):
            return
        kind, text = classified
        is_first_task = self._chain != MAIN and self._chain not in self._state.turns
        if is_first_task and text == _HOUSEKEEPING_TASK:
            _remember(self._state.housekeeping, self._chain, None)
            return
        if kind is Kind.PROMPT and not by_person:
            kind = Kind.REPORT
        if kind in (Kind.PROMPT, Kind.PLAN) or (kind is Kind.REPORT and is_first_task):
            if self._chain == MAIN and self._state.queue:
                typed = self._clean(text)
                self._state.queue = [q for q in self._state.queue if q.text not in typed]
            turn = self._open(self._id, self._start, self._state.time)
            self._add(turn, kind if self._chain == MAIN else Kind.TASK, text)
            if text.startswith("! "):
                self._expect_shell_output(turn, text[2:])
        elif kind is Kind.RESULT:
            turn, call = self._state.calls.pop("!", None) or (self._current_turn(), None)
            self._add(turn, kind, text, call)
        elif not self._is_preserved():
            _, call = self._state.calls.get(markup.inside("tool-use-id", raw), ("", None))
            self._add(self._current_turn(), kind, text, call)

    def _expect_shell_output(self, turn: str, command: str) -> None:
        call, _, _ = tools.describe_call("!", "Bash", {"command": command}, self._clean)
        _remember(self._state.calls, call.id, (turn, call))

    def _summary(self, text: str) -> None:
        """A summary stands beside the turn that it interrupted, which carries on afterwards."""
        interrupted = self._state.turns.get(self._chain)
        turn = self._open(self._id, self._start, self._state.time, Origin.SUMMARY)
        self._add(turn, Kind.SUMMARY, text)
        self._state.turns[self._chain] = interrupted or turn
        if not interrupted:
            self._state.first_summary = turn, self._state.time

    def _assistant(self, blocks: list[Block]) -> None:
        if self._is_preserved():
            return
        if self._state.queue and self._chain == MAIN:
            self._open_delivered()
        for block in blocks:
            if block.type == "text" and (text := (block.text or "").strip()):
                if text != "(no content)":
                    self._add(self._current_turn(), Kind.REPLY, text)
            elif block.type == "thinking" and (text := (block.thinking or "").strip()):
                self._add(self._current_turn(), Kind.THINKING, text)
            elif block.type in ("tool_use", "server_tool_use"):
                call, kind, text = tools.describe_call(
                    _plain(block.id or ""), block.name or "", block.input, self._clean
                )
                turn = self._current_turn()
                _remember(self._state.calls, call.id, (turn, call))
                entry = self._add(turn, kind, text, call)
                if kind is Kind.EDIT:
                    entry.replaced = tools.replaced_text(block.input)

    def _result(self, block: Block, details: msgspec.Raw) -> None:
        id = _plain(block.tool_use_id or "")
        waiting = self._state.calls.pop(id, None)
        turn, call = waiting or (self._current_turn(), Call(id, "", Action.OTHER, ""))
        raw, failed = text_of(block.content), bool(block.is_error)
        if call.action is Action.RECALL and raw.startswith(tools.LAUNCHED):
            _remember(self._state.calls, id, (turn, call))  # its report is still to come
        for kind, text in tools.describe_result(call, raw, failed, details):
            entry = self._add(turn, kind, text, call)
            entry.failed = failed
            if kind is Kind.RESULT and call.action is not Action.READ:
                entry.saved_as = tools.saved_output(raw)

    def _queue_operation(self, record: Record) -> None:
        """Older clients record text typed mid-turn nowhere else: `remove` means delivered."""
        state = self._state
        time = parse_time(record.timestamp) or state.time
        if record.operation == "enqueue":
            kind, text = markup.classify(text_of(record.content)) or (None, "")
            if kind is Kind.PROMPT and text and not text.startswith("/"):
                id = self._derived_id(record.timestamp or self._start, text)
                queued = Queued(id, self._clean(text), time, self._start)
                state.queue = [*state.queue[1 - MAX_REMEMBERED :], queued]
        elif record.operation == "popAll":
            state.queue = [queued for queued in state.queue if queued.delivered is not None]
        elif record.operation == "remove":
            content = self._clean(text_of(record.content))
            for queued in state.queue:
                if queued.delivered is None and (not content or queued.text in content):
                    queued.delivered = time

    def _open_delivered(self) -> None:
        """Open a turn for each delivered text that no record of its own has claimed."""
        queue, self._state.queue = self._state.queue, []
        for queued in queue:
            # A delivery is often written ahead of the reply that came before it.
            if queued.delivered is None or queued.delivered > self._state.time:
                self._state.queue.append(queued)
            else:
                id = self._open(queued.id, queued.offset, queued.time)
                entry = Entry(id, id, 0, Kind.PROMPT, queued.time, self._end, queued.text)
                self._reading.entries.append(entry)

    def _current_turn(self) -> str:
        """A file can start mid-turn; its first record then stands in for the prompt."""
        turn = self._state.turns.get(self._chain)
        return turn or self._open(self._id, self._start, self._state.time)

    def _open(self, turn: str, offset: int, time: int, origin: Origin | None = None) -> str:
        state, chain = self._state, self._chain
        origin = origin or (Origin.USER if chain == MAIN else Origin.SUBAGENT)
        place = state.folder, state.cwd, state.branch
        self._reading.openings.append(
            Opening(turn, origin, time, offset, *place, chain, self._copied)
        )
        main = state.turns.get(MAIN)
        _remember(state.turns, chain, turn)
        if main and MAIN not in state.turns:
            state.turns[MAIN] = main
        return turn

    def _add(self, turn: str, kind: Kind, text: str, call: Call | None = None) -> Entry:
        entry = Entry(turn, self._id, self._position, kind, self._state.time, self._end, text, call)
        self._position += 1
        self._reading.entries.append(entry)
        return entry

    def _derived_id(self, *content: object) -> str:
        name = msgspec.json.encode([self._file, *content]).decode()
        return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def _gist(record: Record) -> list[str | None]:
    """What tells apart records that have no uuid. Ids rest on it, so it must never change."""
    content = record.message.content if isinstance(record.message, Message) else record.message
    blocks = content if isinstance(content, list) else [content]
    return [
        b.text or b.thinking or b.id or b.tool_use_id if isinstance(b, Block) else b for b in blocks
    ]


def _plain(id: str) -> str:
    return id if not id or _is_plain(id) else str(uuid.uuid5(uuid.NAMESPACE_OID, id))


def _is_human(origin: Source | str | None) -> bool:
    kind = origin.kind if isinstance(origin, Source) else origin
    return kind in (None, "human")


def _remember(recent: dict[str, T], key: str, value: T) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > MAX_REMEMBERED:
        del recent[next(iter(recent))]
