"""Translates the hooks of other agents into Claude Code's, which the daemon answers, and back."""

from __future__ import annotations

import json
import os
import re
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from recallctl.protocol.wire import Json

_FAILURE = "PostToolUseFailure"
_NAMES = {
    "BeforeAgent": "UserPromptSubmit",
    "sessionStart": "SessionStart",
    "sessionEnd": "SessionEnd",
    "preCompact": "PreCompact",
    "beforeSubmitPrompt": "UserPromptSubmit",
    "postToolUseFailure": _FAILURE,
}
_TAIL_BYTES = 1 << 20
_ROLLOUT_TRIES, _ROLLOUT_SECONDS = 10, 0.02


def as_claude(agent: str, given: Json) -> Json | None:
    """Return None if there is nothing to ask, as after a command that passed."""
    name = given["hook_event_name"]
    asked = given | {"hook_event_name": _NAMES.get(name, name)}
    if agent == "cursor":
        asked["session_id"] = given.get("conversation_id") or given.get("session_id")
        asked["cwd"] = given.get("cwd") or next(iter(given.get("workspace_roots") or ()), None)
        asked["error"] = given.get("error_message")
    elif "cursor_version" in given:
        return None  # Cursor runs Claude Code's hooks as well as its own
    if name == "BeforeAgent" and given["prompt"].startswith("<hook_context>"):
        asked["prompt"] = given["prompt"].partition("</hook_context>")[2].strip()
    if name in ("PostToolUse", "AfterTool", "postToolUse"):
        # To these agents, a command that exits with an error is a tool that succeeded.
        error = _ERROR_OF[agent](given) if agent in _ERROR_OF else ""
        return asked | {"hook_event_name": _FAILURE, "error": error} if error else None
    return asked


def output(agent: str, event: str, context: str | None, message: str | None) -> Json:
    """`event` is the agent's own name for it."""
    if agent in ("cursor", "copilot"):
        key = "additional_context" if agent == "cursor" else "additionalContext"
        return {key: context} if context else {}
    specific = context and {"hookEventName": event, "additionalContext": context}
    fields = {"hookSpecificOutput": specific, "systemMessage": message}
    return {name: value for name, value in fields.items() if value}


def _codex_error(given: Json) -> str:
    """The hook is not told the exit code. The rollout gets that a moment before the hook runs."""
    call = json.dumps(given["tool_use_id"]).encode()
    for _ in range(_ROLLOUT_TRIES):
        with open(given["transcript_path"], "rb") as rollout:
            size = rollout.seek(0, os.SEEK_END)
            rollout.seek(max(0, size - _TAIL_BYTES - 8 * len(given["tool_response"])))
            lines = [line for line in rollout if call in line]
        for line in reversed(lines):
            # Inside a string, these quotes would be escaped.
            if code := re.search(rb'[,{] ?"exit_code": ?(-?\d+)', line):
                return "" if code[1] == b"0" else str(given["tool_response"])
        time.sleep(_ROLLOUT_SECONDS)
    return ""


def _gemini_error(given: Json) -> str:
    response = given["tool_response"]
    said = re.sub(r"</?untrusted_context>\n?", "", str(response.get("llmContent", "")))
    printed, found, code = said.rpartition("\nExit Code: ")
    if found and re.match("-?[1-9]", code):
        return printed.removeprefix("Output: ")
    return str((response.get("error") or {}).get("message", ""))


def _copilot_error(given: Json) -> str:
    printed, _, ending = str(given["tool_result"]["text_result_for_llm"]).rstrip().rpartition("\n")
    return printed if re.search(r"with exit code -?[1-9]\d*>$", ending) else ""


def _cursor_error(given: Json) -> str:
    result = json.loads(given["tool_output"])
    printed = (result.get(name) for name in ("output", "stdout", "stderr"))
    return "\n".join(filter(None, printed)) if result.get("exitCode") else ""


_ERROR_OF = {
    "codex": _codex_error,
    "gemini": _gemini_error,
    "copilot": _copilot_error,
    "cursor": _cursor_error,
}
