"""What Claude Code's tool calls and their results mean."""

import re
from collections.abc import Iterator
from typing import Any

from recalld.transcripts.claude.markup import strip_injected
from recalld.transcripts.model import Action, Call, Clean, Kind

SUBJECT_CHARS = 1000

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
    r"(?:^|[;&|(`\n]|\brun |-m )[ \t]*(?:\w+=\S* +){0,9}(?:[\w.~$/-]{0,200}/)?recallctl(?:\s|$)"
)
_RECALL_TOOLS = ("mcp__recall__", "mcp__plugin_recall_")
_RECALL_HELPER = re.compile(r"(?:recall:)?recall(?:-\w+)?")
_ANSWERS = re.compile(r"(?:User has answered your questions|Your questions have been answered): ")
_ANSWER_SEPARATOR = re.compile(r'", "(?=[^"]*(?:"[^=][^"]*){0,8}"=")')
_SAVED_AS = re.compile(r"[/\\]tool-results[/\\]([\w.-]*\w)")
_AGENT_FOOTER = re.compile(r"\n?(?:agentId: \w+ \(|<usage>)")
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
        kind, text = Kind.CALL, "\n".join(_strings(fields))
    if _is_recall(tool, action, subject, fields):
        action = Action.RECALL
    return Call(id, clean(tool, 200), action, subject and clean(subject, SUBJECT_CHARS)), kind, text


def replaced_text(input: Any) -> str:
    return _edited(input, "old_string") if isinstance(input, dict) else ""


def describe_result(call: Call, raw: str, failed: bool) -> list[tuple[Kind, str]]:
    """Return the pieces of a result, of which some are the user's words or a report."""
    text = strip_injected(raw) if "<" in raw else raw
    if failed and text.startswith("The user doesn't want to"):
        reason = text.partition("the user said:")[2].partition("\n\nNote: The user's next")[0]
        return [(Kind.REJECTION, reason.strip())]
    if (call.action is Action.ASK or not call.tool) and (match := _ANSWERS.match(text)):
        return list(_answers(text[match.end() :]))
    if call.action is Action.DELEGATE and not failed:
        if text.startswith("Async agent launched"):
            return []
        return [(Kind.REPORT, _AGENT_FOOTER.split(text, maxsplit=1)[0].strip())]
    return [(Kind.RESULT, _RESULT_TAGS.sub("", text).strip() if text[:1] == "<" else text)]


def saved_output(raw: str) -> str:
    """Return the name of the side file that holds a result too long for the transcript."""
    head = raw[:1000]
    match = _SAVED_AS.search(head) if "saved to" in head else None
    return f"tool-results/{match[1]}" if match else ""


def _is_recall(tool: str, action: Action, subject: str, fields: dict[str, Any]) -> bool:
    if action is Action.RUN:
        return "recallctl" in subject and bool(_RUNS_RECALL.search(subject[:SUBJECT_CHARS]))
    if action is Action.DELEGATE or tool == "Skill":
        return bool(_RECALL_HELPER.fullmatch(_first(fields, "subagent_type", "skill")))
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


def _strings(value: Any, depth: int = 8) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item, depth - 1)


def _answers(text: str) -> Iterator[tuple[Kind, str]]:
    pairs = text.rpartition(". You can now continue")[0] or text
    for pair in _ANSWER_SEPARATOR.split(pairs.removeprefix('"').removesuffix('"')):
        question, _, answer = pair.partition('"="')
        yield Kind.REPLY, question
        yield Kind.ANSWER, answer
