"""What Claude Code's tool calls and their results mean, and the user's own words in a result."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct

from recalld.transcripts import calls
from recalld.transcripts.agents.claude.markup import strip_injected
from recalld.transcripts.agents.claude.records import Record
from recalld.transcripts.calls import SUBJECT_CHARS, Use
from recalld.transcripts.fields import Object, children, text
from recalld.transcripts.model import Action, Call, Clean, Kind

LAUNCHED = "Async agent launched"

_ACTIONS = {
    **dict.fromkeys(["Bash", "PowerShell", "BashOutput"], Action.RUN),
    **dict.fromkeys(["Edit", "MultiEdit", "Write", "NotebookEdit"], Action.EDIT),
    **dict.fromkeys(["Read", "NotebookRead", "Grep", "Glob", "LS"], Action.READ),
    **dict.fromkeys(["TodoWrite", "TaskCreate", "TaskUpdate"], Action.TODO),
    **dict.fromkeys(["Task", "Agent"], Action.DELEGATE),
    **dict.fromkeys(["ExitPlanMode", "exit_plan_mode"], Action.PLAN),
    "AskUserQuestion": Action.ASK,
}
_RECALL_TOOLS = ("mcp__recall__", "mcp__plugin_recall_")
_RECALL_HELPER = re.compile(r"(?:recall:)?recall(?:-\w+)?")
_SAVED_AS = re.compile(r"[/\\]tool-results[/\\]([\w.-]*\w)")
_AGENT_FOOTER = re.compile(r"^(?:agentId: [\w-]+ \(|<usage>)", re.M)
_HAND_BACK = re.compile(r"^\[Subagent hand-back\] [^\n]{0,1000}The report follows:\n", re.M)
_EDITED_PLAN = "## Approved Plan (edited by user):"
_RESULT_TAGS = re.compile(r"</?(?:tool_use_error|persisted-output)>")


_REFUSALS = ("The user doesn't want to", "Permission for this tool use was denied")
_ANSWERED = re.compile(
    r"(?:User has answered your questions|Your questions have been answered|The user answered): "
)

_REASON = re.compile(r"[Tt]he user said:")
_PARTIAL_ANSWER = re.compile(r'^- "(.*)"\n +Answer: (.*)', re.M)
_CLOSING = re.compile(r"\. (?:You can now continue|Read the answers carefully)[^\n]{0,200}\Z")
_NEXT_QUESTION = re.compile(r', "(?=[^"]*+(?:"[^="][^"]*+){0,8}"=")')
_EXTRA = re.compile(r'" (?:selected preview:\n|user notes: )')


def describe_call(id: str, tool: str, input: Any, clean: Clean) -> tuple[Call, Use]:
    fields = input if isinstance(input, dict) else {"input": input}
    use = _use(_ACTIONS.get(tool, Action.OTHER), fields, clean)
    action = Action.RECALL if _is_recall(tool, use.action, fields) else use.action
    name = tool if tool in _ACTIONS else clean(tool, 200)
    return Call(id, name, action, use.subject and clean(use.subject, SUBJECT_CHARS)), use


def describe_result(call: Call, raw: str, failed: bool, record: Record) -> list[tuple[Kind, str]]:
    """Return the pieces of a result, of which some are the user's words or a report."""
    said = strip_injected(raw) if "<" in raw else raw
    if failed and said.startswith(_REFUSALS):
        refusal = _refusal(said)
        # Any tool can print these words. With no reason, they put none in the user's mouth.
        if refusal == [(Kind.REJECTION, "")] or _is_from_client(call, said, record):
            return refusal
    if failed and said == "[Request interrupted by user for tool use]":
        return [(Kind.INTERRUPT, "")]
    if match := _ANSWERED.match(said):
        details = record.tool_use_result
        if call.action is Action.ASK or (not call.tool and b'"answers"' in bytes(details)):
            return _answers(said[match.end() :], details)
    if call.action is Action.DELEGATE and not failed:
        return [] if said.startswith(LAUNCHED) else [(Kind.REPORT, _report(said))]
    if call.action is Action.PLAN and _EDITED_PLAN in said:
        approval, _, plan = said.partition(_EDITED_PLAN)
        return [(Kind.RESULT, approval.strip()), (Kind.PLAN, plan.strip())]
    return [(Kind.RESULT, _RESULT_TAGS.sub("", said).strip() if said[:1] == "<" else said)]


def saved_output(raw: str) -> str:
    """Return the name of the side file that holds a result too long for the transcript."""
    head = raw[:1000]
    match = _SAVED_AS.search(head) if "saved to" in head else None
    return f"tool-results/{match[1]}" if match else ""


def is_recall_helper(name: str) -> bool:
    return bool(_RECALL_HELPER.fullmatch(name))


def _use(action: Action, fields: Object, clean: Clean) -> Use:
    subject = text(fields, "command", "file_path", "notebook_path", "description")
    if action is Action.RUN:
        return calls.run(subject, text(fields, "description"))
    if action is Action.EDIT:
        edits = children(fields, "edits") or [fields]
        written = "\n".join(text(edit, "new_string", "content", "new_source") for edit in edits)
        return Use(action, written, subject, "\n".join(text(edit, "old_string") for edit in edits))
    if action is Action.PLAN:
        return Use(action, text(fields, "plan"), subject)
    lines = _todos(fields) if action is Action.TODO else calls.strings(fields, clean)
    return Use(action, "\n".join(lines), subject)


def _is_recall(tool: str, action: Action, fields: Object) -> bool:
    if action is Action.DELEGATE or tool == "Skill":
        return is_recall_helper(text(fields, "subagent_type", "skill"))
    return tool.startswith(_RECALL_TOOLS)


def _todos(fields: Object) -> Iterator[str]:
    for todo in children(fields, "todos") or [fields]:
        number = text(todo, "taskId")
        status = text(todo, "status") or ("" if number else "pending")
        parts = [status and f"[{status}]", number and f"#{number}"]
        yield " ".join(filter(None, [*parts, text(todo, "content", "subject")]))
        if description := text(todo, "description"):
            yield description


def _report(said: str) -> str:
    if frame := _HAND_BACK.search(said):
        # The client indents the report, so that only its own lines start at the margin.
        lines = _AGENT_FOOTER.split(said[frame.end() :], maxsplit=1)[0].split("\n")
        return "\n".join(line.removeprefix("  ") for line in lines).strip()
    return _AGENT_FOOTER.split(said, maxsplit=1)[0].strip()


class _Annotation(Struct):
    notes: str = ""


class _Answers(Struct):
    answers: dict[str, str]
    annotations: dict[str, _Annotation] = msgspec.field(default_factory=dict)


def _is_from_client(call: Call, text: str, record: Record) -> bool:
    """Newer clients mark a refusal. For older ones, the tool must be unable to word its error."""
    if record.tool_denial_kind:
        return bool(record.tool_denial_kind == "user-rejected")
    details = bytes(record.tool_use_result)
    if details.startswith(b'"User rejected'):
        return True
    if call.action is Action.RUN:  # the client starts a failed command's output with its exit code
        has_run = details.startswith((b"{", b'"Error: Exit code'))
        return not has_run and "The tool use was rejected" in text[:200]
    return call.action in (Action.EDIT, Action.READ, Action.PLAN, Action.TODO, Action.ASK)


def _refusal(text: str) -> list[tuple[Kind, str]]:
    reason = "".join(_REASON.split(text, maxsplit=1)[1:])
    reason = reason.partition("\n\nNote: The user's next")[0].strip()
    if reason.startswith("The user wants to clarify these questions"):  # the client's words
        pairs = [(question, answer, "") for question, answer in _PARTIAL_ANSWER.findall(reason)]
        return [(Kind.REJECTION, ""), *_dialogue(pairs)]
    return [(Kind.REJECTION, reason)]


def _answers(text: str, details: Raw) -> list[tuple[Kind, str]]:
    """`details` is exact but often absent; in `text`, quotes are not escaped."""
    try:
        given = msgspec.json.decode(details, type=_Answers)
    except (ValueError, RecursionError):
        return list(_dialogue(_parse(text)))
    notes = {question: annotation.notes for question, annotation in given.annotations.items()}
    return list(_dialogue((q, a, notes.get(q, "")) for q, a in given.answers.items()))


def _parse(text: str) -> Iterator[tuple[str, str, str]]:
    for pair in _NEXT_QUESTION.split(_CLOSING.sub("", text).removeprefix('"')):
        question, _, rest = pair.partition('"="')
        answer, *extra = _EXTRA.split(rest, maxsplit=1)
        notes = rest.partition(" user notes: ")[2]
        yield question, answer if extra else answer.removesuffix('"'), notes


def _dialogue(pairs: Iterable[tuple[str, str, str]]) -> Iterator[tuple[Kind, str]]:
    for question, answer, notes in pairs:
        yield Kind.REPLY, question
        yield Kind.ANSWER, "\n".join(dict.fromkeys(filter(None, [answer.strip(), notes.strip()])))
