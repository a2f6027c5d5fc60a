"""Codex's rollouts. Text is in two streams: prompts are taken from the events, where no injected
context is mixed in, and all else from what the model saw.
"""

import posixpath
import re
import shlex
from collections.abc import Callable

from msgspec import field
from msgspec.structs import replace

from recalld.paths import without_credentials
from recalld.times import parse_time
from recalld.transcripts import calls
from recalld.transcripts.calls import Use
from recalld.transcripts.fields import (
    NAME_CHARS,
    Object,
    child,
    children,
    derived_id,
    is_sound,
    joined,
    parsed,
    parsed_object,
    plain_id,
    remember,
    text,
)
from recalld.transcripts.model import Action, Call, Disk, Format, Kind, Lineage, Placement, Role
from recalld.transcripts.prompts import fenced
from recalld.transcripts.turn_reader import State, TurnReader

_COPY_MILLIS = 1000  # a fork writes what it inherits at once

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TIMED_UUID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
_DATE = re.compile(r"rollout-(\d{4})-(\d\d)-(\d\d)")
_BOOKKEEPING = (
    *("world_state", "token_usage_record", "dynamic_tools_updated", "security_risk_score"),
    *("inter_agent_communication", "inter_agent_communication_metadata", "realtime_item"),
)
_SHELLS = ("shell", "shell_command", "exec_command", "local_shell", "container.exec")
_REQUEST = "## My request for Codex:"  # an editor puts its open tabs before this
_ANY_REQUEST = re.compile(r"## My request(?: for Codex)?:")
# The reviewer of approvals is shown the session's prompts again.
_RETOLD = re.compile(r"^>>> TRANSCRIPT (DELTA )?START$.*^>>> TRANSCRIPT (DELTA )?END$", re.M | re.S)
_SUMMARY_PREFACE = re.compile(r"\AAnother language model started to solve this problem.*\n")
_HEADER = re.compile(
    r"(?:Command: [\s\S]*?\n(?=Chunk ID: ))?"
    r"(?:(?:Chunk ID:|Wall time|Process |Original token|Exit code:|Total output|Script |Output:)"
    r".*\n)*?Output:\n?"
)
_FAILED = re.compile(r"^(?:(?:Process exited with code|Exit code:) -?[1-9]|Script failed)", re.M)
_RUNNING = re.compile(r"^Process running with session ID (\d{1,20})", re.M)
_REFUSED = re.compile(r"(?:exec command|patch) rejected by user")
_BROKE = re.compile(r"[\w ]{0,40}(?:failed|error)\b", re.I)
_STRING = r'"(?:[^"\\]|\\.)*+"'
_SCRIPTED = re.compile(rf'\bcmd"?\s*:\s*({_STRING})|(?="\*\*\* Begin Patch)({_STRING})')


class CodexState(State):
    # The id and start of this session, and of those that it was forked from.
    lineage: dict[str, int] = field(default_factory=dict)
    copying_until: int = 0
    base: str = ""  # where in an earlier rollout this one carries on
    started: int = 0  # the time in the id of a turn that has no prompt yet
    is_inherited: bool = False
    # The commands that have not ended, by process; their output comes in answer to later calls.
    running: dict[str, tuple[str, list[Call]]] = field(default_factory=dict)


class CodexReader(TurnReader[CodexState]):
    state_type = CodexState

    def is_record(self, value: Object) -> bool:
        return "payload" in value and "type" in value

    def record(self, record: Object) -> None:
        state, payload = self.state, child(record, "payload")
        state.time = parse_time(record.get("timestamp")) or state.time
        match record.get("type"):
            case "session_meta":
                self._meta(payload)
            case "turn_context":
                self.move(text(payload, "cwd"))
            case "event_msg":
                self._event(payload)
            case "response_item":
                if not (state.is_inherited or child(record, "metadata").get("compaction_output")):
                    self._item(payload)
            case "compacted":
                if not state.is_inherited:
                    self.compact(_SUMMARY_PREFACE.sub("", text(payload, "message")))
            case other if other not in _BOOKKEEPING:
                self.reading.unknown += 1

    def _meta(self, meta: Object) -> None:
        state, id = self.state, plain_id(text(meta, "id"))
        if not state.lineage:
            state.subagent = id if _parent(meta) else ""
            remote = without_credentials(text(child(meta, "git"), "repository_url"))
            state.remote = self.clean(remote) if is_sound(remote) else ""
            state.base = derived_id(base) if (base := meta.get("history_base")) else ""
            if meta.get("forked_from_id") and not base:
                state.copying_until = state.time + _COPY_MILLIS
        state.lineage.setdefault(id, parse_time(meta.get("timestamp")) or state.time)
        if id == next(iter(state.lineage)):
            self.move(text(meta, "cwd"))
            state.branch = (
                self.clean(text(child(meta, "git"), "branch"), NAME_CHARS) or state.branch
            )

    def _event(self, event: Object) -> None:
        match event.get("type"):
            case "task_started":
                timed = _TIMED_UUID.match(text(event, "turn_id"))
                self.state.started = parse_time(int(timed[1] + timed[2], 16)) or 0 if timed else 0
            case "user_message":
                self._prompt(text(event, "message"))
            case "item_completed":
                item = child(event, "item")
                if item.get("type") == "UserMessage":
                    self._prompt(joined(item.get("content")))
            case "turn_aborted" | "thread_rolled_back":
                if self.state.turn and not self.state.is_inherited:
                    self.say(Kind.INTERRUPT, "")
            case "thread_name_updated" if not self.state.subagent:
                self.reading.chosen_title = text(event, "thread_name")

    def _prompt(self, said: str) -> None:
        """An older fork copies its parent's records with new times; a turn's id keeps the old."""
        state = self.state
        started, state.started = state.started, 0
        own, born = next(iter(state.lineage.items()), (self.session, 0))
        is_copy = bool(state.copying_until) and (
            started < born if started else state.time < state.copying_until
        )
        # Without the first time, a copy could not be merged with its original.
        state.is_inherited = is_copy and bool(state.subagent or not started)
        if state.is_inherited:
            return
        state.time = started or state.time
        elders = [(since, id) for id, since in state.lineage.items() if since <= started]
        author = max(elders)[1] if is_copy and elders else own
        named = _RETOLD.sub("", said) if state.subagent else said.split(_REQUEST, 1)[-1]
        named = named.strip() or "[image]"  # ids rest on it, so it must never change
        asked = named if state.subagent else _request(said).strip() or "[image]"
        self.prompt(self.prompt_id(author + state.base, named), asked, is_copy)
        self.attach(said, asked)

    def _item(self, item: Object) -> None:
        id = text(item, "call_id", "id")
        match item.get("type"):
            case "message" if item.get("role") == "assistant":
                self.say(Kind.REPLY, joined(item.get("content")))
            case "reasoning":
                self.say(Kind.THINKING, joined(item.get("content")) or joined(item.get("summary")))
            case "function_call" | "custom_tool_call":
                tool = "__".join(filter(None, [text(item, "namespace"), text(item, "name")]))
                given = text(item, "arguments", "input")
                self._call(id, tool, parsed_object(given) or {"input": given})
            case "local_shell_call":
                self._call(id, "local_shell", child(item, "action"))
            case "web_search_call":
                self._call(id or str(item.get("action")), "web_search", child(item, "action"))
            case "function_call_output" | "custom_tool_call_output":
                self._output(id, joined(item.get("output")))

    def _call(self, id: str, tool: str, fields: Object) -> None:
        process = str(fields.get("session_id"))
        if tool == "write_stdin" and (command := self.state.running.pop(process, None)):
            remember(self.state.calls, plain_id(id), command)
            return
        uses = self._uses(tool, fields) or [calls.other(Action.OTHER, fields, self.clean)]
        if folder := text(fields, "workdir"):
            self.reading.folders.add(posixpath.join(self.state.cwd, folder))
        placed = [
            use._replace(subject=posixpath.join(folder, use.subject))
            if use.action is Action.EDIT
            else use
            for use in uses
        ]
        self.call(id, tool, placed)

    def _uses(self, tool: str, fields: Object) -> list[Use]:
        given = text(fields, "input")
        if tool in _SHELLS:
            command = _command(fields.get("cmd") or fields.get("command"))
            is_patch = command.startswith("apply_patch")
            return (calls.patch(command) if is_patch else []) or [calls.run(command)]
        if tool == "apply_patch":
            return calls.patch(given)
        if tool == "update_plan":
            return [calls.todo(children(fields, "plan"))]
        if "mcp__recall__" in (given if tool == "exec" else tool) or tool.startswith("recall__"):
            return [Use(Action.RECALL)]
        if tool == "exec":  # a script that calls the other tools
            found = [[str(parsed(s or '""')) for s in pair] for pair in _SCRIPTED.findall(given)]
            commands = "\n".join(command for command, _ in found if command)
            edits = [use for _, patch in found for use in calls.patch(patch)]
            return [calls.run(commands), *edits] if commands else edits
        if tool.endswith("wait_agent"):
            return [calls.other(Action.DELEGATE, fields, self.clean)]
        return []

    def _output(self, id: str, output: str) -> None:
        state = self.state
        wrapped = parsed_object(output) if output.startswith('{"output"') else {}
        if "metadata" in wrapped:
            failed = bool(child(wrapped, "metadata").get("exit_code"))
            self.result(id, text(wrapped, "output"), failed)
        elif _REFUSED.match(output):
            self.result(id, "", True, Kind.REJECTION)
        elif header := _HEADER.match(output):
            running = _RUNNING.search(header[0])
            if running and (command := state.calls.get(plain_id(id))):
                remember(state.running, running[1], command)
                # Without its subject, this part does not count as a run that passed.
                state.calls[plain_id(id)] = command[0], [replace(c, subject="") for c in command[1]]
            inner = _HEADER.match(output, header.end())  # a patch that went through the shell
            end = (inner or header).end()
            self.result(id, output[end:], bool(_FAILED.search(output, 0, end)))
        else:
            self.result(id, output, bool(_BROKE.match(output)))


def _request(said: str) -> str:
    """A selection or a paste can hold the marker too, and then no part is surely the user's."""
    context, *parts = _ANY_REQUEST.split(said)
    if not parts:
        return said
    if context.lstrip()[:1] not in ("#", ""):
        return context + fenced(said[len(context) :])
    return parts[0] if len(parts) == 1 else fenced("".join(parts))


def _command(given: object) -> str:
    if not isinstance(given, list):
        return given if isinstance(given, str) else ""
    words = [str(word) for word in given]
    if len(words) == 3 and words[1].lower() in ("-lc", "-c", "-command"):
        return words[2]
    return "\n".join(words) if words[:1] == ["apply_patch"] else shlex.join(words)


def _parent(meta: Object) -> str:
    """Return the session that a subagent works for; empty for a session of the user's."""
    spawn = child(child(child(meta, "source"), "subagent"), "thread_spawn")
    parent = text(meta, "parent_thread_id") or text(spawn, "parent_thread_id")
    top = text(meta, "session_id")
    return top if parent and top not in ("", text(meta, "id")) else parent


def _first_payload(head: bytes) -> Object:
    first = parsed_object(head.lstrip().partition(b"\n")[0])
    return child(first, "payload") if first.get("type") == "session_meta" else {}


def _place(path: str, first_bytes: Callable[[], bytes]) -> Placement | None:
    name = posixpath.basename(path)
    if not name.endswith(".jsonl"):
        return None
    meta = _first_payload(head := first_bytes())
    if parent := _parent(meta):
        return Placement(plain_id(parent), name, Role.SUBAGENT)
    if not meta and b"\n" not in head and len(head) < 1 << 20:
        return None
    named = _UUID.search(name)
    session = text(meta, "id") or (named[0] if named else name.removesuffix(".jsonl"))
    return Placement(plain_id(session), name, Role.TRANSCRIPT)


def _locate(session: str, name: str, folder: str) -> str:
    day = _DATE.match(name)
    return "/".join(["sessions", *(day.groups() if day else ()), name])


def _working_folder(path: str, head: bytes, disk: Disk) -> str:
    return text(_first_payload(head), "cwd")


def _lineage(line: bytes) -> Lineage:
    """A fork repeats its elders' first lines too. A compaction lists the prompts before it."""
    record = parsed_object(line)
    if record.get("type") != "session_meta":
        return Lineage(is_new=bool(record) and record.get("type") != "compacted")
    meta = child(record, "payload")
    origins = plain_id(text(meta, "id")), plain_id(text(meta, "forked_from_id"))
    return Lineage(origins=origins, is_header=True)


FORMAT = Format(
    folders=("sessions", "archived_sessions"),
    resume=("codex", "resume"),
    place=_place,
    reader=CodexReader,
    locate=_locate,
    working_folder=_working_folder,
    lineage=_lineage,
    compresses=True,
)
