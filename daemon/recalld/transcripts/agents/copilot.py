"""Copilot CLI's log of events. A subagent's events lie among those of its session."""

import re
from collections.abc import Callable

from msgspec import field

from recalld.times import parse_time
from recalld.transcripts import calls
from recalld.transcripts.calls import Use
from recalld.transcripts.fields import (
    NAME_CHARS,
    Object,
    child,
    children,
    first_record,
    parsed,
    plain_id,
    remember,
    text,
)
from recalld.transcripts.model import Action, Disk, Format, Kind, Placement, Role
from recalld.transcripts.prompts import attachment_kind
from recalld.transcripts.turn_reader import State, TurnReader

_EVENTS, _WORKSPACE = "events.jsonl", "workspace.yaml"
_FAMILIES = frozenset(
    """assistant external_tool hook human_response mcp permission session skill subagent system
    tool tool_search""".split()  # noqa: SIM905
)
_ACTIONS = {
    **dict.fromkeys(["view", "glob", "grep", "rg"], Action.READ),
    "task": Action.DELEGATE,
    "ask_user": Action.ASK,
}
_EXIT = re.compile(r"\n?<(?:exited|shellId: \S{1,100} completed) with exit code (-?\d{1,9})>\s*\Z")
_FROM_HOOKS = re.compile(r'\n\n(?:Tool "[^"\n]{1,200}" \w+\. )?Additional guidance from ')
_ANSWER = re.compile(r"User (?:selected|responded|answered):\s*(.*)", re.S)


class CopilotState(State):
    turns: dict[str, str] = field(default_factory=dict)  # of each subagent, while it is not current
    own_turn: str = ""
    questions: dict[str, str] = field(default_factory=dict)  # by call


class CopilotReader(TurnReader[CopilotState]):
    state_type = CopilotState

    def is_record(self, value: Object) -> bool:
        return "type" in value and "data" in value

    def record(self, record: Object) -> None:
        state, data, kind = self.state, child(record, "data"), text(record, "type")
        state.time = parse_time(record.get("timestamp")) or state.time
        self._switch(plain_id(text(record, "agentId") or text(data, "parentToolCallId")))
        match kind:
            case "session.start" | "session.resume" | "session.context_changed":
                context = child(data, "context") or data
                self.move(text(context, "cwd"))
                state.branch = self.clean(text(context, "branch"), NAME_CHARS) or state.branch
                self.reading.version = text(data, "copilotVersion") or self.reading.version
            case "user.message":
                self._user(plain_id(text(record, "id")), data)
            case "assistant.message":
                self.say(Kind.THINKING, text(data, "reasoningText"))
                self.say(Kind.REPLY, text(data, "content"), state.time)
                self.reading.unknown += "content" not in data
            case "assistant.reasoning":
                self.say(Kind.THINKING, text(data, "content"))
            case "session.task_complete":
                self.say(Kind.REPLY, text(data, "summary"))
            case "tool.execution_start":
                self._call(text(data, "toolCallId"), text(data, "toolName"), data)
            case "tool.execution_complete":
                self._result(text(data, "toolCallId"), data)
            case "session.compaction_complete" if data.get("success") is not False:
                self.compact(text(data, "summaryContent"))
            case "session.error":
                self.fail(text(data, "message"))
            case "abort":
                if state.turn:
                    self.say(Kind.INTERRUPT, "")
            case _:
                self.reading.unknown += kind.partition(".")[0] not in _FAMILIES

    def _switch(self, subagent: str) -> None:
        state = self.state
        if subagent == state.subagent:
            return
        if state.subagent:
            remember(state.turns, state.subagent, state.turn)
        else:
            state.own_turn = state.turn
        state.subagent = subagent
        state.turn = state.turns.get(subagent, "") if subagent else state.own_turn

    def _user(self, id: str, data: Object) -> None:
        """A skill, the autopilot and other agents write in the user's place too."""
        said, source = text(data, "content").strip(), text(data, "source")
        self.reading.unknown += "content" not in data
        is_typed = source in ("", "user") and not data.get("isAutopilotContinuation")
        if (self.state.subagent and not source.startswith("skill")) or is_typed:
            if said := said or ("[image]" if data.get("attachments") else ""):
                types = (text(file, "mimeType") for file in children(data, "attachments"))
                media = [attachment_kind(type) for type in types if type]
                self.prompt(id or self.prompt_id(self.session, said), said, attachments=media)
        elif source.startswith("agent"):
            self.say(Kind.REPORT, said)

    def _call(self, id: str, tool: str, data: Object) -> None:
        fields = child(data, "arguments") or {"input": data.get("arguments")}
        if tool == "ask_user":
            question = self.clean(text(fields, "question", "message"))
            remember(self.state.questions, plain_id(id), question)
        is_recall = text(data, "mcpServerName") == "recall" or tool.startswith("recall-")
        uses = [Use(Action.RECALL)] if is_recall else _uses(tool, fields)
        action = _ACTIONS.get(tool, Action.OTHER)
        self.call(id, tool, uses or [calls.other(action, fields, self.clean)])

    def _result(self, id: str, data: Object) -> None:
        error, question = child(data, "error"), self.state.questions.pop(plain_id(id), None)
        output = text(child(data, "result"), "content") or text(error, "message")
        output = _FROM_HOOKS.split(output, maxsplit=1)[0]
        self.shows_diff(id, text(child(data, "result"), "detailedContent"))
        if question is not None and (answer := _ANSWER.match(output)):
            self.answers(id, [(question, answer[1])])
        elif error.get("code") == "rejected":
            self.result(id, "", True, Kind.REJECTION)
        elif ended := _EXIT.search(output, max(0, len(output) - 200)):
            self.result(id, output[: ended.start()], int(ended[1]) != 0)
        else:
            self.result(id, output, data.get("success") is False)


def _uses(tool: str, fields: Object) -> list[Use]:
    if tool in ("bash", "powershell"):
        return [calls.run(text(fields, "command"), text(fields, "description"))]
    if tool in ("create", "edit", "str_replace_editor") and fields.get("command") != "view":
        return [calls.edit(fields)]
    if tool == "exit_plan_mode":
        return [Use(Action.PLAN, text(fields, "summary"))]
    return calls.patch(text(fields, "input", "patch")) if tool == "apply_patch" else []


def _place(path: str, first_bytes: Callable[[], bytes]) -> Placement | None:
    match path.split("/"):
        case ["session-state", name] if name.endswith(".jsonl"):  # as early versions kept it
            return Placement(name.removesuffix(".jsonl"), _EVENTS, Role.TRANSCRIPT)
        case ["session-state", session, name] if name in (_EVENTS, _WORKSPACE, "plan.md"):
            return Placement(session, name, Role.TRANSCRIPT if name == _EVENTS else Role.SIDE)
    return None


def _locate(session: str, name: str, folder: str) -> str:
    return f"session-state/{session}/{name}"


def _start(head: bytes) -> Object:
    first = first_record(head)
    return child(first, "data") if first.get("type") == "session.start" else {}


def _identify(name: str, head: bytes) -> str:
    session = plain_id(text(_start(head), "sessionId"))
    return _locate(session, _EVENTS, "") if session else ""


def _working_folder(path: str, head: bytes, disk: Disk) -> str:
    """The session's other files are written before its first event."""
    workspace = disk.read(f"{path.rpartition('/')[0]}/{_WORKSPACE}")
    return text(child(_start(head), "context"), "cwd") or _setting(workspace, "cwd")


def _title(workspace: bytes) -> str:
    """Unless the user gave it, the name is only the start of the first prompt."""
    return _setting(workspace, "name") if _setting(workspace, "user_named") == "true" else ""


def _setting(workspace: bytes, name: str) -> str:
    found = re.search(rf"^{name}: (?:[|>][-+]?\s+)?(.+)$", workspace.decode(errors="replace"), re.M)
    value = found[1].strip() if found else ""
    if value.startswith("'"):
        return value[1:-1].replace("''", "'")
    return str(parsed(value) or "") if value.startswith('"') else value


FORMAT = Format(
    folders=("session-state",),
    resume=("copilot", "--resume"),
    place=_place,
    reader=CopilotReader,
    locate=_locate,
    working_folder=_working_folder,
    identify=_identify,
    titles={_WORKSPACE: _title},
)
