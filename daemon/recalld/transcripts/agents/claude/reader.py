"""Turns Claude Code's records into turns, in file order.

Parent links are not followed: parallel calls branch the tree, and walking it loses results.
"""

from collections.abc import Iterable
from functools import partial

import msgspec

from recalld.times import parse_time
from recalld.transcripts.agents.claude import contents, history, markup, tools
from recalld.transcripts.agents.claude.records import (
    BOOKKEEPING,
    DECODER,
    Block,
    Message,
    Progress,
    Record,
    Source,
    is_record,
)
from recalld.transcripts.agents.claude.tracker import MAIN, UNNAMED_SUBAGENT, Queued, State, Tracker
from recalld.transcripts.fields import (
    MAX_REMEMBERED,
    amount,
    child,
    children,
    decoded,
    joined,
    plain_id,
    remember,
)
from recalld.transcripts.jsonl import Lines
from recalld.transcripts.model import (
    Action,
    Call,
    Clean,
    Entry,
    Kind,
    Origin,
    Reading,
    Request,
    Tokens,
)

# Requests that the client makes for itself, and records as subagents.
_HOUSEKEEPING_AGENTS = ("acompact-", "aprompt_suggestion-")
_HOUSEKEEPING_TASK = "Warmup"
_CHANNEL = "channel"  # the origin of what was sent from a chat app
_DOCUMENTS = ("file", "selected_lines_in_ide", "mcp_resource")
_MEDIA = ("image", "document")


class ClaudeReader:
    def __init__(self, session: str, name: str, saved: bytes, clean: Clean) -> None:
        self._file, self._clean = f"{session}/{name}", clean
        self._state = msgspec.msgpack.decode(saved, type=State) if saved else State()

    def save(self) -> bytes:
        return msgspec.msgpack.encode(self._state)

    def read(self, chunks: Iterable[bytes], offset: int, budget: int) -> tuple[Reading, int]:
        at = Tracker(self._file, self._state, self._clean)
        lines = Lines(DECODER, is_record, chunks, offset, budget)
        for record, at.start, at.end in lines:
            if record is None:
                at.reading.damaged += 1
            else:
                _record(at, record)
        return at.reading, lines.offset


def _record(at: Tracker, record: Record) -> None:
    reading = at.reading
    if isinstance(record.version, str):
        reading.version = record.version
    if record.type is None and isinstance(record.display, str):
        record = history.as_prompt(record)
    if folder := record.relocated_cwd or record.cwd:
        reading.folders.add(folder)
        reading.unplaced = None
    elif record.operation == "enqueue" and reading.unplaced is None:
        reading.unplaced = at.start
    match record.type:
        case "user" | "assistant":
            _message(at, record)
            _request(at, record)
        case "progress":
            _progress(at, record)
        case "attachment":
            _attachment(at, record)
        case "queue-operation":
            _follow_queue(at, record)
        case "system":
            if record.subtype == "compact_boundary":
                at.locate(record)
                if at.chain == MAIN:
                    reading.compactions.append(at.state.time)
        case "custom-title":
            reading.chosen_title = record.custom_title or reading.chosen_title
        case "ai-title":
            reading.generated_title = record.ai_title or reading.generated_title
        case "summary":
            if record.leaf_uuid and isinstance(record.summary, str):
                reading.titles_by_record[record.leaf_uuid] = record.summary
        case "relocated":
            at.relocate(record.relocated_cwd or "")
        case "pr-link":
            if record.pr_url and (turn := at.state.turns.get(MAIN)):
                # The note is repeated for as long as the session lives; one id merges them.
                at.id, at.position = at.derived_id(record.pr_url), 0
                at.add(turn, Kind.PULL_REQUEST, record.pr_url)
        case "file-history-snapshot" | "file-history-delta":
            copies = record.snapshot, record.tracking_path, record.backup
            reading.checkpoints.append(partial(contents.checkpoints_in, *copies))
        case other if other not in BOOKKEEPING:
            reading.unknown += 1


def _message(at: Tracker, record: Record) -> None:
    at.locate(record)
    if at.chain and _is_housekeeping(at):
        return
    message = record.message
    content = message.content if isinstance(message, Message) else message
    at.reading.unknown += content is None
    blocks = [
        Block("text", text=block) if isinstance(block, str) else block
        for block in (content if isinstance(content, list) else [content or ""])
    ]
    if record.type == "user":
        _user(at, record, blocks)
    elif record.is_api_error_message is True:
        if (turn := at.state.turns.get(at.chain)) and not _is_preserved(at):
            at.add(turn, Kind.ERROR, "\n".join(block.text or "" for block in blocks)).failed = True
    elif record.is_sidechain and tools.is_recall_helper(record.attribution_agent or ""):
        # What recall's own subagent says is an echo of old turns.
        _assistant(at, [block for block in blocks if block.type == "tool_use"])
    elif not (isinstance(message, Message) and message.model == "<synthetic>"):
        _assistant(at, blocks)


def _request(at: Tracker, record: Record) -> None:
    """Each block of a reply is a record of its own, which repeats the usage so far."""
    message = record.message
    if not (isinstance(message, Message) and message.usage):
        return
    usage = decoded(message.usage)
    written = amount(usage, "cache_creation_input_tokens")
    for_long = min(written, amount(child(usage, "cache_creation"), "ephemeral_1h_input_tokens"))
    tokens = Tokens(
        amount(usage, "input_tokens"),
        amount(usage, "output_tokens"),
        amount(usage, "cache_read_input_tokens"),
        written - for_long,
        for_long,
    )
    if any(tokens):
        id = f"{message.id} {record.request_id}" if message.id else at.id
        turn = at.state.turns.get(at.chain, "")
        at.reading.requests.append(Request(id, turn, at.state.time, message.model or "", tokens))


def _is_housekeeping(at: Tracker) -> bool:
    return at.chain.startswith(_HOUSEKEEPING_AGENTS) or at.chain in at.state.housekeeping


def _is_preserved(at: Tracker) -> bool:
    """A fork repeats the end of a compacted turn after the summary, without its prompt."""
    turn, time = at.state.first_summary
    return at.state.time < time and at.state.turns.get(at.chain) == turn


def _progress(at: Tracker, record: Record) -> None:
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
        _message(at, nested)
        _request(at, nested)


def _user(at: Tracker, record: Record, blocks: list[Block]) -> None:
    texts = []
    for block in blocks:
        if block.type == "tool_result" and not _is_preserved(at):
            _result(at, block, record)
        elif block.type == "text" and block.text:
            texts.append(block.text)
    media = [block.type for block in blocks if block.type in _MEDIA]
    if media and len(media) == len(blocks):
        texts = [f"[{media[0]}]"]
    is_sent = _kind(record.origin) == _CHANNEL
    if record.is_compact_summary:
        _summary(at, markup.summary_text("\n".join(texts)))
    elif record.is_meta and not is_sent:
        _claim_queued(at, "\n".join(texts))
    elif texts:
        by_person = is_sent or (_is_human(record.origin) and record.prompt_source != "system")
        _said(at, texts, by_person, media)
    for text in () if is_sent else texts:
        if record.is_meta or "<ide_" in text or "<system-reminder>" in text:
            at.attach(text if record.is_meta else text[text.index("<") : text.rfind(">")])


def _attachment(at: Tracker, record: Record) -> None:
    attachment = record.attachment
    if attachment and attachment.type == "queued_command":
        at.locate(record)
        is_prompt = attachment.command_mode in (None, "prompt") and not attachment.is_meta
        parts = attachment.prompt if isinstance(attachment.prompt, list) else [attachment.prompt]
        is_sent = _kind(attachment.origin) == _CHANNEL
        by_person = is_sent or (is_prompt and _is_human(attachment.origin))
        _said(at, list(map(joined, parts)), by_person, _media_in(parts))
    elif attachment and attachment.type in _DOCUMENTS:
        at.attach(bytes(attachment.content).decode(errors="replace").replace("\\n", "\n"))


def _media_in(content: object) -> list[str]:
    return [part["type"] for part in children({"": content}, "") if part.get("type") in _MEDIA]


def _said(at: Tracker, blocks: list[str], by_person: bool, media: list[str]) -> None:
    if not (classified := markup.classify(*blocks)):
        return
    kind, text = classified
    is_first_task = at.chain != MAIN and at.chain not in at.state.turns
    if is_first_task and text == _HOUSEKEEPING_TASK:
        remember(at.state.housekeeping, at.chain, None)
        return
    if kind in (Kind.PROMPT, Kind.PLAN) and not by_person:
        kind = Kind.REPORT
    if kind in (Kind.PROMPT, Kind.PLAN, Kind.REPORT):
        _claim_queued(at, text)
    if kind in (Kind.PROMPT, Kind.PLAN) or (kind is Kind.REPORT and is_first_task):
        turn = at.open(at.id, at.start, at.state.time)
        at.add(turn, kind if at.chain == MAIN else Kind.TASK, text).attachments = media
        if text.startswith("! "):
            _expect_shell_output(at, turn, text[2:])
    elif kind is Kind.RESULT:
        turn, call = at.state.calls.pop("!", None) or (at.current_turn(), None)
        at.add(turn, kind, text, call)
    elif not _is_preserved(at):
        id = markup.inside("tool-use-id", "\n".join(blocks))
        _, call = at.state.calls.get(id, ("", None))
        at.add(at.current_turn(), kind, text, call)


def _expect_shell_output(at: Tracker, turn: str, command: str) -> None:
    call, _ = tools.describe_call("!", "Bash", {"command": command}, at.clean)
    remember(at.state.calls, call.id, (turn, call))


def _summary(at: Tracker, text: str) -> None:
    """A summary stands beside the turn that it interrupted, which carries on afterwards."""
    interrupted = at.state.turns.get(at.chain)
    turn = at.open(at.id, at.start, at.state.time, Origin.SUMMARY)
    at.add(turn, Kind.SUMMARY, text)
    at.state.turns[at.chain] = interrupted or turn
    if not interrupted:
        at.state.first_summary = turn, at.state.time


def _assistant(at: Tracker, blocks: list[Block]) -> None:
    if _is_preserved(at):
        return
    if at.state.queue and at.chain == MAIN:
        _open_delivered(at)
    for block in blocks:
        if block.type == "text" and (text := (block.text or "").strip()):
            if text != "(no content)":
                at.add(at.current_turn(), Kind.REPLY, text)
        elif block.type == "thinking" and (text := (block.thinking or "").strip()):
            at.add(at.current_turn(), Kind.THINKING, text)
        elif block.type in ("tool_use", "server_tool_use"):
            call, use = tools.describe_call(
                plain_id(block.id or ""), block.name or "", block.input, at.clean
            )
            turn, call.folder = at.current_turn(), at.state.cwd
            remember(at.state.calls, call.id, (turn, call))
            at.add(turn, use.kind, use.text, call).replaced = use.replaced
            if call.action is Action.EDIT and isinstance(block.input, dict):
                at.reading.changes[call.id] = contents.change_of(call.tool, block.input)


def _result(at: Tracker, block: Block, record: Record) -> None:
    id = plain_id(block.tool_use_id or "")
    waiting = at.state.calls.pop(id, None)
    turn, call = waiting or (at.current_turn(), Call(id, "", Action.OTHER, ""))
    raw, failed = joined(block.content), bool(block.is_error)
    if call.action is Action.RECALL and raw.startswith(tools.LAUNCHED):
        remember(at.state.calls, id, (turn, call))  # its report is still to come
    if call.action is Action.EDIT or call.tool == "Read":
        at.reading.sights[id] = partial(contents.sight_of, call.tool, raw, record.tool_use_result)
    if call.action is Action.EDIT and (details := record.tool_use_result):
        at.reading.surroundings[id] = partial(contents.surroundings_of, call.tool, details)
    for kind, text in tools.describe_result(call, raw, failed, record):
        entry = at.add(turn, kind, text, call)
        entry.failed, entry.attachments = failed, _media_in(block.content)
        if kind is Kind.RESULT and call.action is not Action.READ:
            entry.saved_as = tools.saved_output(raw)


def _is_human(origin: Source | str | None) -> bool:
    return _kind(origin) in (None, "human")


def _kind(origin: Source | str | None) -> str | None:
    return origin.kind if isinstance(origin, Source) else origin


def _follow_queue(at: Tracker, record: Record) -> None:
    """Older clients record text typed mid-turn nowhere else: `remove` means delivered."""
    state = at.state
    time = parse_time(record.timestamp) or state.time
    if record.operation == "enqueue":
        kind, text = markup.classify(joined(record.content)) or (None, "")
        if kind is Kind.PROMPT and text and not text.startswith("/"):
            id = at.derived_id(record.timestamp or at.start, text)
            queued = Queued(id, at.clean(text), time, at.start)
            state.queue = [*state.queue[1 - MAX_REMEMBERED :], queued]
    elif record.operation == "popAll":
        state.queue = [queued for queued in state.queue if queued.delivered is not None]
    elif record.operation == "remove":
        content = at.clean(joined(record.content))
        for queued in state.queue:
            if queued.delivered is None and (not content or queued.text in content):
                queued.delivered = time


def _open_delivered(at: Tracker) -> None:
    """Open a turn for each delivered text that no record of its own has claimed."""
    queue, at.state.queue = at.state.queue, []
    for queued in queue:
        # A delivery is often written ahead of the reply that came before it.
        if queued.delivered is None or queued.delivered > at.state.time:
            at.state.queue.append(queued)
        else:
            id = at.open(queued.id, queued.offset, queued.time)
            entry = Entry(id, id, 0, Kind.PROMPT, queued.time, at.end, queued.text)
            at.reading.entries.append(entry)


def _claim_queued(at: Tracker, prompt: str) -> None:
    """Drop the queued texts that have come in a record of their own, whoever wrote them."""
    if at.chain == MAIN and at.state.queue:
        typed = at.clean(prompt)
        at.state.queue = [queued for queued in at.state.queue if queued.text not in typed]
