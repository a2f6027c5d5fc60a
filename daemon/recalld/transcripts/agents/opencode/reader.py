"""Reads OpenCode's messages. One comes again whenever it changes, and then gets the same ids."""

import re
from functools import partial

from msgspec import field

from recalld.times import parse_time
from recalld.transcripts import calls
from recalld.transcripts.calls import Use
from recalld.transcripts.contents import Sight, Stretch, numbered
from recalld.transcripts.fields import (
    Object,
    amount,
    child,
    children,
    derived_id,
    joined,
    plain_id,
    text,
)
from recalld.transcripts.model import Action, Kind, Tokens
from recalld.transcripts.prompts import attachment_kind, without_hook_context
from recalld.transcripts.turn_reader import State, TurnReader

_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-")
_REFUSED = re.compile(r"(?:Error: )?The user rejected permission[^:]*(?:feedback: (.*))?", re.S)
_SILENT_PARTS = (
    *("step-start", "step-finish", "patch", "snapshot", "file", "agent", "retry"),
    *("compaction", "subtask", "text", "reasoning"),
)
_LINE_NUMBER = re.compile(r"(?:<content>)?(\d{1,9})[:|] ?")
_ACTIONS = {
    **dict.fromkeys(["read", "glob", "grep", "list"], Action.READ),
    "task": Action.DELEGATE,
    "question": Action.ASK,
}


class OpenCodeState(State):
    turns: dict[str, str] = field(default_factory=dict)  # by the id of the user's message


class OpenCodeReader(TurnReader[OpenCodeState]):
    state_type = OpenCodeState

    def is_record(self, value: Object) -> bool:
        return "session" in value or "parts" in value

    def record(self, record: Object) -> None:
        state, info, parts = self.state, child(record, "info"), children(record, "parts")
        state.time = parse_time(child(info, "time").get("created")) or state.time
        if session := child(record, "session"):
            self._session(session)
        elif info.get("role") == "user":
            self._user(plain_id(text(info, "id")), parts)
        elif info.get("role") == "assistant":
            state.turn = state.turns.get(plain_id(text(info, "parentID"))) or state.turn
            self._assistant(info, parts)
        elif "diff" not in record:
            self.reading.unknown += 1

    def _session(self, info: Object) -> None:
        self.move(text(info, "directory"))
        self.reading.version = text(info, "version")
        if info.get("parentID"):
            self.state.subagent = plain_id(text(info, "id"))
        elif not _UNTITLED.match(title := text(info, "title")):
            self.reading.generated_title = title

    def _user(self, id: str, parts: list[Object]) -> None:
        """A fork gives each message a new id and keeps its time, so the time makes the turn's."""
        state = self.state
        typed = [p for p in parts if not (p.get("synthetic") or p.get("ignored"))]
        said = joined([p for p in typed if p.get("type") == "text"]).strip()
        said = said or "\n".join(text(p, "prompt") for p in typed if p.get("type") == "subtask")
        said = said or ("[image]" if any(p.get("type") == "file" for p in typed) else "")
        if not said:
            state.turns.setdefault(id, state.turn)
        elif state.turns.get(id) != (turn := derived_id(state.time, said)):
            state.turns[id] = turn
            types = (text(part, "mime") for part in typed if part.get("type") == "file")
            media = [
                attachment_kind(t) for t in types if t.startswith(("image", "application/pdf"))
            ]
            self.prompt(turn, said, attachments=media)
            self.attach(joined([p for p in parts if p.get("synthetic")]), "")

    def _assistant(self, info: Object, parts: list[Object]) -> None:
        state, created = self.state, self.state.time
        is_complete = "completed" in child(info, "time")
        self.spend(created, text(info, "modelID"), _tokens(child(info, "tokens")))
        if info.get("summary") is True:
            if is_complete:
                self.compact(joined([part for part in parts if part.get("type") == "text"]))
            return
        for number, part in enumerate(parts):
            kind, time = part.get("type"), child(part, "time")
            if kind == "tool":
                self._call(derived_id(created, number), text(part, "tool"), child(part, "state"))
            elif kind in ("text", "reasoning") and (is_complete or "end" in time or not time):
                state.time = parse_time(time.get("end")) or state.time
                self.say(
                    Kind.REPLY if kind == "text" else Kind.THINKING, text(part, "text"), created
                )
            elif kind not in _SILENT_PARTS:
                self.reading.unknown += 1
        if (error := child(info, "error")).get("name") == "MessageAbortedError":
            self.say(Kind.INTERRUPT, "")
        else:
            self.fail(text(child(error, "data"), "message"))

    def _call(self, id: str, tool: str, call: Object) -> None:
        status, fields, details = call.get("status"), child(call, "input"), child(call, "metadata")
        if status not in ("running", "completed", "error"):
            return  # its input is still being written
        self.state.time = parse_time(child(call, "time").get("start")) or self.state.time
        other = calls.other(_ACTIONS.get(tool, Action.OTHER), fields, self.clean)
        other = other._replace(subject=text(fields, "filePath") or other.subject)
        self.call(id, tool, _uses(tool, fields) or [other])
        if status == "running":
            return
        self.state.time = parse_time(child(call, "time").get("end")) or self.state.time
        output = without_hook_context(text(call, "output", "error"))
        self.shows_diff(id, text(details, "diff"))
        if tool == "read":
            self.shows(id, partial(_sight, output))
        if tool == "question" and isinstance(answers := details.get("answers"), list):
            asked = (text(question, "question") for question in children(fields, "questions"))
            self.answers(id, zip(asked, map(joined, answers), strict=False))
        elif status == "error" and (refused := _REFUSED.match(output)):
            self.result(id, refused[1] or "", True, Kind.REJECTION)
        else:
            self.result(id, output, status == "error" or bool(details.get("exit")))


def _tokens(counts: Object) -> Tokens:
    output, cache = amount(counts, "output") + amount(counts, "reasoning"), child(counts, "cache")
    return Tokens(amount(counts, "input"), output, amount(cache, "read"), amount(cache, "write"))


def _sight(output: str) -> Sight:
    read = numbered(output, _LINE_NUMBER)
    if not (read and f"(End of file - total {read.start + len(read.lines)} lines)" in output):
        return Sight(read=read)
    whole = Stretch(read.start, [*read.lines, ""], read.start + len(read.lines) + 1)
    return Sight(read=whole, doubt="OpenCode does not show whether a file ends in a newline.")


def _uses(tool: str, fields: Object) -> list[Use]:
    if tool == "bash":
        run = calls.run(text(fields, "command"), text(fields, "description"))
        return [run._replace(folder=text(fields, "workdir"))]
    if tool in ("edit", "write"):
        return [calls.edit(fields)]
    if tool == "todowrite":
        return [calls.todo(children(fields, "todos"))]
    if tool.startswith("recall_"):
        return [Use(Action.RECALL)]
    return calls.patch(text(fields, "patchText"))
