"""Cursor's agent transcripts. They hold no ids and no folder, and seldom a time or a result."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta, timezone

from msgspec import field

from recalld.times import to_millis
from recalld.transcripts import calls
from recalld.transcripts.agents.cursor import plain_text
from recalld.transcripts.calls import Use
from recalld.transcripts.fields import (
    Object,
    child,
    children,
    derived_id,
    first_record,
    joined,
    parsed_object,
    plain_id,
    remember,
    text,
)
from recalld.transcripts.model import Action, Disk, Format, Kind, Placement, Role
from recalld.transcripts.prompts import fenced
from recalld.transcripts.turn_reader import Found, State, TurnReader, folders_named_in

_UNKNOWN = "recovered"  # stands for the project of a session whose folder is lost

_TIMESTAMP = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d+, \d{4}, \d+:\d\d)\s([AP]M) \(UTC(?:([+-])(\d+):?(\d\d)?)?\)"
)
_HIDDEN_THINKING = re.compile(r"(?:^|\n)\[REDACTED\]\s*$")
_RECALL_SERVER = re.compile(r"(?:user-|project-\d+-.+-)?recall")
_READS = ("Read", "ReadFile", "Glob", "Grep", "LS", "SemanticSearch", "ReadLints")


class CursorState(State):
    repeats: dict[str, int] = field(default_factory=dict)  # of each call in the turn
    role: str = ""  # of the last message of a text file, which may go on


class CursorReader(TurnReader[CursorState]):
    state_type = CursorState

    def is_record(self, value: Object) -> bool:
        return ("role" in value and "message" in value) or value.get("type") == "turn_ended"

    def records(self, chunks: Iterable[bytes], budget: int) -> Iterator[Found]:
        if not self.name.endswith(".txt"):
            yield from super().records(chunks, budget)
            return
        for role, content, size in plain_text.messages(b"".join(chunks), self.state.role):
            self.state.role, start, self.offset = role, self.offset, self.offset + size
            yield {"role": role, "message": {"content": content}}, start, self.offset

    def record(self, record: Object) -> None:
        if self.name.startswith("subagents/"):
            self.state.subagent = plain_id(posixpath.basename(self.name).partition(".")[0])
        message = child(record, "message")
        blocks = children(message, "content") or [{"text": message.get("content")}]
        if record.get("role") == "user":
            self._user(blocks)
        elif record.get("role") == "assistant":
            for block in blocks:
                self._block(block)
        elif record.get("type") != "turn_ended":
            self.reading.unknown += 1
        elif record.get("status") in ("aborted", "cancelled"):
            self.say(Kind.INTERRUPT, "")

    def _user(self, blocks: list[Object]) -> None:
        for block in blocks:
            if block.get("type") == "tool_result":
                self._block(block)
        whole = joined(blocks)
        query, is_closed, _ = whole.partition("<user_query>")[2].rpartition("</user_query>")
        # Outside the query is what the client attached.
        said = query if is_closed else "" if whole.lstrip().startswith("<") else whole
        if said := said.strip():
            self.state.time, self.state.repeats, self.state.calls = _time_in(whole), {}, {}
            id = self.prompt_id(self.session + self.state.subagent, said)
            # An attachment or a paste can hold the tags too.
            self.prompt(id, fenced(said).strip() if "user_query>" in said else said)
            self.attach(whole, said)

    def _block(self, block: Object) -> None:
        match block.get("type"):
            case "tool_use":
                self._call(block)
            case "tool_result":
                id = text(block, "tool_use_id") or next(reversed(self.state.calls), "")
                self.result(id, joined(block.get("content")), bool(block.get("is_error")))
            case "thinking":
                self.say(Kind.THINKING, text(block, "thinking", "text"))
            case _:
                self.say(Kind.REPLY, _HIDDEN_THINKING.sub("", text(block, "text")))

    def _call(self, block: Object) -> None:
        tool, uses = text(block, "name"), self._uses(text(block, "name"), block)
        content = derived_id(tool, uses)
        remember(self.state.repeats, content, self.state.repeats.get(content, 0) + 1)
        id = text(block, "id") or derived_id(content, self.state.repeats[content])
        self.call(id, tool, uses)
        if not text(block, "id") and uses[0].action is Action.EDIT:
            self.result(id, "", failed=False)  # none will come, and an edit counts by its result

    def _uses(self, tool: str, block: Object) -> list[Use]:
        fields = child(block, "input") or {"input": block.get("input")}
        if tool == "Shell":
            return [calls.run(text(fields, "command"), text(fields, "description"))]
        if tool in ("Write", "StrReplace", "Delete"):
            return [calls.edit(fields)]
        if tool == "ApplyPatch" and (uses := calls.patch(text(fields, "input", "patch"))):
            return uses
        if tool == "TodoWrite":
            return [calls.todo(children(fields, "todos"))]
        if tool == "CreatePlan":
            return [Use(Action.PLAN, text(fields, "plan"))]
        if tool.startswith("mcp_recall_") or _RECALL_SERVER.fullmatch(text(fields, "server")):
            return [Use(Action.RECALL)]
        action = Action.READ if tool in _READS else Action.OTHER
        return [calls.other(Action.DELEGATE if tool == "Task" else action, fields, self.clean)]


def _time_in(said: str) -> int:
    """Read `Monday, Aug 24, 2026, 3:01 PM (UTC-5)`. Given 0, the archive supplies a time."""
    if not (match := _TIMESTAMP.search(said.partition("<user_query>")[0])):
        return 0
    month, rest, half, sign, hours, minutes = match.groups()
    try:
        offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
        moment = datetime.strptime(f"{month} {rest} {half}", "%b %d, %Y, %I:%M %p")
        return max(
            0, to_millis(moment.replace(tzinfo=timezone(-offset if sign == "-" else offset)))
        )
    except (ValueError, OverflowError):
        return 0


def _place(path: str, first_bytes: Callable[[], bytes]) -> Placement | None:
    if not path.endswith((".jsonl", ".txt")):
        return None
    match path.split("/"):
        case ["projects", _, "agent-transcripts", session, "subagents", name]:
            return Placement(session, f"subagents/{name}", Role.SUBAGENT)
        case ["projects", _, "agent-transcripts", *_, name]:
            return Placement(name.rpartition(".")[0], name, Role.TRANSCRIPT)
    return None


def _locate(session: str, name: str, folder: str) -> str:
    inside = name if name == f"{session}.txt" else f"{session}/{name}"
    return f"projects/{_encoded(folder) or _UNKNOWN}/agent-transcripts/{inside}"


def _identify(name: str, head: bytes) -> str:
    first, session = first_record(head), plain_id(name.partition(".")[0])
    if set(first) == {"role", "message"}:
        return _locate(session, f"{session}.jsonl", "")
    is_text = plain_text.HEADING.match(head) and b"<user_query>" in head
    return _locate(session, f"{session}.txt", "") if is_text else ""


def _working_folder(path: str, head: bytes, disk: Disk) -> str:
    """A project's name has lost its slashes: ask Cursor, the disk, the transcript, then guess."""
    project = path.rpartition("/agent-transcripts/")[0]
    if trusted := text(parsed_object(disk.read(f"{project}/.workspace-trusted")), "workspacePath"):
        return trusted
    wanted, folders = _encoded(posixpath.basename(project)), ["/"]
    while folders:
        if _encoded(folder := folders.pop()) == wanted:
            return folder
        # A name with no letter or digit would match anywhere.
        below = [posixpath.join(folder, n) for n in sorted(disk.subfolders(folder)) if _encoded(n)]
        folders += [f for f in below if f"{wanted}-".startswith(f"{_encoded(f)}-")]
    named = (folder for folder in folders_named_in(head) if _encoded(folder) == wanted)
    return next(named, "" if wanted == _UNKNOWN else "/" + wanted.replace("-", "/"))


def _encoded(folder: str) -> str:
    return re.sub("[^A-Za-z0-9]+", "-", folder).strip("-")


FORMAT = Format(
    folders=("projects",),
    resume=("cursor-agent", "--resume"),
    place=_place,
    reader=CursorReader,
    locate=_locate,
    working_folder=_working_folder,
    is_timed=False,
    rewritten=(".jsonl",),
    identify=_identify,
)
