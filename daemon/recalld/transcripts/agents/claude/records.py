"""The fields of Claude Code's records that matter. The decoder skips the rest, most bytes."""

import codecs
from typing import Any

import msgspec
from msgspec import Raw, Struct

from recalld.transcripts.fields import child, text
from recalld.transcripts.model import Lineage


class Block(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool | None = None


class Message(Struct, gc=False):
    content: str | list[Block | str] | None = None
    model: str | None = None
    id: Any = None
    usage: Raw = msgspec.field(default_factory=Raw)


class Source(Struct, gc=False):
    kind: str | None = None


class Attachment(Struct, rename="camel", gc=False):
    type: str | None = None
    prompt: Any = None
    content: Raw = msgspec.field(default_factory=Raw)
    command_mode: str | None = None
    is_meta: bool | None = None
    origin: Source | str | None = None


class Progress(Struct, rename="camel", gc=False):
    type: str | None = None
    agent_id: str | None = None
    message: "Record | str | None" = None


class Record(Struct, rename="camel", gc=False):
    type: str | None = None
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    git_branch: str | None = None
    slug: str | None = None
    agent_id: str | None = None
    attribution_agent: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    forked_from: Any = None
    prompt_source: Any = None
    tool_denial_kind: Any = None
    origin: Source | str | None = None
    message: Message | str | None = None
    attachment: Attachment | None = None
    data: Progress | str | list[Any] | None = None
    parent_call: str | None = msgspec.field(default=None, name="parentToolUseID")
    operation: str | None = None
    content: Any = None
    summary: Any = None
    leaf_uuid: str | None = None
    ai_title: str | None = None
    custom_title: str | None = None
    relocated_cwd: str | None = None
    pr_url: str | None = None
    version: Any = None
    request_id: Any = None
    is_api_error_message: Any = None
    # Of the records that say where the client keeps its copies of files.
    snapshot: Raw = msgspec.field(default_factory=Raw)
    backup: Raw = msgspec.field(default_factory=Raw)
    tracking_path: str | None = None
    # Of a line of `history.jsonl`, which has no type.
    display: Any = None
    project: Any = None
    pasted_contents: Any = None
    # A second copy of a result, and the largest field of all: decoded only where it is needed.
    tool_use_result: Raw = msgspec.field(default_factory=Raw)


DECODER = msgspec.json.Decoder(Record)

# Known, and not conversation. Any other type is counted as unknown.
BOOKKEEPING = frozenset(
    """agent-name agent-setting api-request api-request-blob api-request-route api-request-shape
    atis-latch bridge-session call-started cost-state declined-call frame-link last-prompt mode
    permission-mode tools-used worktree-state""".split()  # noqa: SIM905
)


def is_record(value: dict[str, Any]) -> bool:
    return "type" in value and any(key in value for key in ("sessionId", "leafUuid", "snapshot"))


class _Identity(Struct, rename="camel", gc=False):
    type: Any = None
    uuid: Any = None
    timestamp: Any = None
    forked_from: Any = None
    is_compact_summary: Any = None
    attachment: Any = None


_IDENTITY = msgspec.json.Decoder(_Identity)


def lineage(line: bytes) -> Lineage:
    """A fork keeps each record's id and time. Titles and the log of requests repeat its text."""
    try:
        record = _IDENTITY.decode(line.removeprefix(codecs.BOM_UTF8))
    except (ValueError, RecursionError):
        return Lineage()
    fields = {"from": record.forked_from, "attachment": record.attachment}
    is_queued = text(child(fields, "attachment"), "type") == "queued_command"
    is_said = is_queued or record.type in ("user", "assistant", "relocated")
    return Lineage(
        f"{record.uuid} {record.timestamp}" if record.uuid else "",
        (text(child(fields, "from"), "sessionId"),),
        is_said and not record.is_compact_summary,
    )
