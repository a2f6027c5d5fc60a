"""What Claude Code's tool calls and their results mean."""

import re
from collections.abc import Iterator
from typing import Any

from recalld.transcripts import calls
from recalld.transcripts.calls import SUBJECT_CHARS, Use
from recalld.transcripts.claude import decisions
from recalld.transcripts.claude.markup import strip_injected
from recalld.transcripts.claude.records import Record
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


def describe_call(id: str, tool: str, input: Any, clean: Clean) -> tuple[Call, Use]:
    fields = input if isinstance(input, dict) else {"input": input}
    use = _use(_ACTIONS.get(tool, Action.OTHER), fields, clean)
    action = Action.RECALL if _is_recall(tool, use.action, fields) else use.action
    name = tool if tool in _ACTIONS else clean(tool, 200)
    return Call(id, name, action, use.subject and clean(use.subject, SUBJECT_CHARS)), use


def describe_result(call: Call, raw: str, failed: bool, record: Record) -> list[tuple[Kind, str]]:
    """Return the pieces of a result, of which some are the user's words or a report."""
    said = strip_injected(raw) if "<" in raw else raw
    if failed and said.startswith(decisions.REFUSALS):
        refusal = decisions.refusal(said)
        # Any tool can print these words. With no reason, they put none in the user's mouth.
        if refusal == [(Kind.REJECTION, "")] or decisions.is_from_client(call, said, record):
            return refusal
    if failed and said == "[Request interrupted by user for tool use]":
        return [(Kind.INTERRUPT, "")]
    if match := decisions.ANSWERED.match(said):
        details = record.tool_use_result
        if call.action is Action.ASK or (not call.tool and b'"answers"' in bytes(details)):
            return decisions.answers(said[match.end() :], details)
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
