"""What Claude Code's tool calls and their results mean."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw

from recalld.transcripts.claude import decisions
from recalld.transcripts.claude.markup import strip_injected
from recalld.transcripts.model import Action, Call, Clean, Kind

SUBJECT_CHARS = 1000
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
_RUNS_RECALL = re.compile(
    r"(?:^|[;&|(`{\n]|\b(?:run|do|then|else|if) |-m |-l?c ['\"])[ \t]*"
    r"(?:(?:\w+=\S*|time|timeout \S+|env|nice|sudo|exec|command|uvx|xargs) +){0,9}"
    r"""(?:(?:[\w.~$/-]{0,200}/)?recallctl|"[^"\n]{0,200}/recallctl"|'[^'\n]{0,200}/recallctl')"""
    r"(?:\s|$)"
)
_RECALL_TOOLS = ("mcp__recall__", "mcp__plugin_recall_")
_RECALL_HELPER = re.compile(r"(?:recall:)?recall(?:-\w+)?")
_SAVED_AS = re.compile(r"[/\\]tool-results[/\\]([\w.-]*\w)")
_AGENT_FOOTER = re.compile(r"^(?:agentId: [\w-]+ \(|<usage>)", re.M)
_HAND_BACK = re.compile(r"^\[Subagent hand-back\] [^\n]{0,1000}The report follows:\n", re.M)
_EDITED_PLAN = "## Approved Plan (edited by user):"
_MAY_NAME_A_SECRET = re.compile("pass|pwd|secret|token|key|cred|auth|cookie")
_RESULT_TAGS = re.compile(r"</?(?:tool_use_error|persisted-output)>")


def describe_call(id: str, tool: str, input: Any, clean: Clean) -> tuple[Call, Kind, str]:
    """Return a call, its kind and its text. An edit's text is what it wrote."""
    fields = input if isinstance(input, dict) else {"input": input}
    action = _ACTIONS.get(tool, Action.OTHER)
    subject = _first(fields, "command", "file_path", "notebook_path", "description")
    if action is Action.RUN:
        kind, text = Kind.COMMAND, subject
        if description := _first(fields, "description"):
            text = f"{subject}\n# {description}"
    elif action is Action.EDIT:
        kind, text = Kind.EDIT, _edited(fields, "new_string", "content", "new_source")
    elif action is Action.PLAN:
        kind, text = Kind.PLAN, _first(fields, "plan")
    elif action is Action.TODO:
        kind, text = Kind.CALL, "\n".join(_todos(fields))
    else:
        kind, text = Kind.CALL, "\n".join(_strings(fields, clean))
    if _is_recall(tool, action, subject, fields):
        action = Action.RECALL
    name = tool if tool in _ACTIONS else clean(tool, 200)
    return Call(id, name, action, subject and clean(subject, SUBJECT_CHARS)), kind, text


def replaced_text(input: Any) -> str:
    return _edited(input, "old_string") if isinstance(input, dict) else ""


def describe_result(call: Call, raw: str, failed: bool, details: Raw) -> list[tuple[Kind, str]]:
    """Return the pieces of a result, of which some are the user's words or a report."""
    text = strip_injected(raw) if "<" in raw else raw
    if failed and text.startswith(decisions.REFUSALS):
        return decisions.refusal(text)
    if failed and text == "[Request interrupted by user for tool use]":
        return [(Kind.INTERRUPT, "")]
    if (call.action is Action.ASK or not call.tool) and (match := decisions.ANSWERED.match(text)):
        return decisions.answers(text[match.end() :], details)
    if call.action is Action.DELEGATE and not failed:
        return [] if text.startswith(LAUNCHED) else [(Kind.REPORT, _report(text))]
    if call.action is Action.PLAN and _EDITED_PLAN in text:
        approval, _, plan = text.partition(_EDITED_PLAN)
        return [(Kind.RESULT, approval.strip()), (Kind.PLAN, plan.strip())]
    return [(Kind.RESULT, _RESULT_TAGS.sub("", text).strip() if text[:1] == "<" else text)]


def saved_output(raw: str) -> str:
    """Return the name of the side file that holds a result too long for the transcript."""
    head = raw[:1000]
    match = _SAVED_AS.search(head) if "saved to" in head else None
    return f"tool-results/{match[1]}" if match else ""


def is_recall_helper(name: str) -> bool:
    return bool(_RECALL_HELPER.fullmatch(name))


def _is_recall(tool: str, action: Action, subject: str, fields: dict[str, Any]) -> bool:
    if action is Action.RUN:
        return "recallctl" in subject and bool(_RUNS_RECALL.search(subject[:SUBJECT_CHARS]))
    if action is Action.DELEGATE or tool == "Skill":
        return is_recall_helper(_first(fields, "subagent_type", "skill"))
    return tool.startswith(_RECALL_TOOLS)


def _first(fields: dict[str, Any], *names: str) -> str:
    for name in names:
        if isinstance(value := fields.get(name), str):
            return value
    return ""


def _dicts(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _edited(fields: dict[str, Any], *names: str) -> str:
    return "\n".join(_first(edit, *names) for edit in _dicts(fields.get("edits")) or [fields])


def _todos(fields: dict[str, Any]) -> Iterator[str]:
    for todo in _dicts(fields.get("todos")) or [fields]:
        number = _first(todo, "taskId")
        status = _first(todo, "status") or ("" if number else "pending")
        parts = [status and f"[{status}]", number and f"#{number}"]
        yield " ".join(filter(None, [*parts, _first(todo, "content", "subject")]))
        if description := _first(todo, "description"):
            yield description


def _strings(value: Any, clean: Clean, depth: int = 8) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, list):
        for item in value:
            yield from _strings(item, clean, depth - 1)
    elif depth and isinstance(value, dict):
        for key, item in value.items():
            name = _first(value, "name", "key") if key == "value" else key
            if not isinstance(item, str):
                yield from _strings(item, clean, depth - 1)
            elif _MAY_NAME_A_SECRET.search(name.lower()):
                yield _unless_secret(name, item, clean)
            else:
                yield item


def _unless_secret(name: str, value: str, clean: Clean) -> str:
    """Names are left out of a call's text, but often only its name shows a value to be secret."""
    quoted = json.dumps(value, ensure_ascii=False)
    named = clean(f"{name}: {quoted}")
    return value if named == f"{name}: {clean(quoted)}" else named


def _report(text: str) -> str:
    if frame := _HAND_BACK.search(text):
        # The client indents the report, so that only its own lines start at the margin.
        lines = _AGENT_FOOTER.split(text[frame.end() :], maxsplit=1)[0].split("\n")
        return "\n".join(line.removeprefix("  ") for line in lines).strip()
    return _AGENT_FOOTER.split(text, maxsplit=1)[0].strip()
