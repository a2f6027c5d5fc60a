"""Antigravity's logs of steps. A tool's result names no call, and follows the calls in order."""

import re
from collections.abc import Callable

from recalld.times import parse_time
from recalld.transcripts import calls
from recalld.transcripts.calls import Use
from recalld.transcripts.fields import (
    UUID,
    Object,
    child,
    children,
    derived_id,
    parsed,
    parsed_object,
    records_in,
    text,
)
from recalld.transcripts.model import Action, Disk, Format, Kind, Placement, Role
from recalld.transcripts.turn_reader import State, TurnReader

_LOGS = ".system_generated/logs"
_SHORTENED, _FULL = "transcript.jsonl", "transcript_full.jsonl"
_STAMPS = re.compile(r"\A(?:(?:Created|Completed) At: .*\n)+")
_FAILED = re.compile(r"The command (?:failed with exit code:?|exited with code) -?[1-9]")
_READS = ("view_file", "read_file", "list_dir", "grep_search", "find_by_name")
_EDITS = (
    *("write_to_file", "replace_file_content", "multi_replace_file_content"),
    *("write_file", "edit_file"),
)


class AntigravityReader(TurnReader[State]):
    state_type = State

    def is_record(self, value: Object) -> bool:
        return "step_index" in value

    def record(self, record: Object) -> None:
        state, content = self.state, text(record, "content")
        state.time = parse_time(record.get("created_at")) or state.time
        step = derived_id(self.session, record.get("step_index"), state.time)
        match record.get("type"), record.get("source"):
            case "USER_INPUT", _:
                inside, is_closed, _ = content.partition("<USER_REQUEST>")[2].rpartition(
                    "</USER_REQUEST>"
                )
                if said := (inside if is_closed else content.split("<ADDITIONAL_")[0]).strip():
                    self.prompt(step, said)
                    self.attach(content, said)
            case "PLANNER_RESPONSE", _:
                self.say(Kind.THINKING, text(record, "thinking"))
                self.say(Kind.REPLY, content, step)
                if made := children(record, "tool_calls"):
                    state.calls.clear()  # one that got no result must not take another's
                for number, call in enumerate(made):
                    tool = text(call, "name")
                    self.call(f"{step}-{number}", tool, self._uses(tool, _arguments(call)))
            case "ERROR_MESSAGE", _ if not state.calls:
                self.fail(text(record, "error") or content)
            case (_, "MODEL") | ("ERROR_MESSAGE", _) if state.calls:
                self._result(next(iter(state.calls)), record)
            case _, source:
                self.reading.unknown += source not in ("SYSTEM", "USER_IMPLICIT", "USER_EXPLICIT")

    def _result(self, id: str, record: Object) -> None:
        output = _STAMPS.sub("", text(record, "content", "error")).strip()
        is_error = record.get("status") == "ERROR" or record.get("type") == "ERROR_MESSAGE"
        failed = is_error or bool(record.get("exit_code") or _FAILED.match(output))
        if record.get("status") == "RUNNING":  # it must not count as a run that passed
            del self.state.calls[id]
        else:
            self.result(id, output, failed)

    def _uses(self, tool: str, fields: Object) -> list[Use]:
        if tool == "run_command":
            if folder := text(fields, "Cwd"):
                self.reading.folders.add(folder)
            return [calls.run(text(fields, "CommandLine"))]
        if tool in _EDITS:
            changes = children(fields, "ReplacementChunks") or [fields]
            names = "ReplacementContent", "CodeContent", "Replacement", "Content"
            written = "\n".join(text(change, *names) for change in changes)
            replaced = "\n".join(text(change, "TargetContent", "Target") for change in changes)
            return [Use(Action.EDIT, written, text(fields, "TargetFile", "Path"), replaced)]
        if tool.startswith("mcp_recall_") or text(fields, "ServerName") == "recall":
            return [Use(Action.RECALL)]
        return [calls.other(Action.READ if tool in _READS else Action.OTHER, fields, self.clean)]


def _arguments(call: Object) -> Object:
    """The shortened log holds each value as JSON inside a string."""

    def unquoted(value: object) -> object:
        is_quoted = isinstance(value, str) and value.startswith(('"', "[{"))
        return (parsed(str(value)) or value) if is_quoted else value

    return {name: unquoted(value) for name, value in child(call, "args").items()}


def _place(path: str, first_bytes: Callable[[], bytes]) -> Placement | None:
    match path.split("/"):
        case ["brain", session, ".system_generated", "logs", name] if name in (_SHORTENED, _FULL):
            return Placement(session, name, Role.TRANSCRIPT)
        case ["brain", session, name] if name.endswith(".md"):  # its plan, tasks and walkthrough
            return Placement(session, name, Role.SIDE)
    return None


def _locate(session: str, name: str, folder: str) -> str:
    return f"brain/{session}/{name}" if name.endswith(".md") else f"brain/{session}/{_LOGS}/{name}"


def _identify(name: str, head: bytes) -> str:
    first = next(records_in(head), {})
    if not {"step_index", "source", "type"} <= set(first):
        return ""
    return _locate(named[0] if (named := UUID.match(name)) else derived_id(first), _FULL, "")


def _working_folder(path: str, head: bytes, disk: Disk) -> str:
    """The log names none. Ask the lists that Antigravity keeps, then the first command."""
    root, _, inside = path.rpartition("/brain/")
    session = inside.partition("/")[0]
    for typed in records_in(disk.read(f"{root}/history.jsonl")):
        if typed.get("conversationId") == session and (folder := text(typed, "workspace")):
            return folder
    latest = parsed_object(disk.read(f"{root}/cache/last_conversations.json"))
    listed = sorted((folder for folder, id in latest.items() if id == session), key=len)
    made = (call for step in records_in(head) for call in children(step, "tool_calls"))
    return next(filter(None, [*listed, *(text(_arguments(call), "Cwd") for call in made)]), "")


FORMAT = Format(
    folders=("brain",),
    resume=("agy", "--conversation"),
    place=_place,
    reader=AntigravityReader,
    locate=_locate,
    working_folder=_working_folder,
    identify=_identify,
    lesser=_SHORTENED,
)
