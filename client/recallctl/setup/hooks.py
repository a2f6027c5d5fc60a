"""recall's entries under `hooks` in an agent's settings. Most nest them in groups; some do not."""

import json
import os
import re
import shlex
from itertools import dropwhile
from pathlib import Path
from typing import Any

from recallctl import programs
from recallctl.protocol.agents import AGENTS
from recallctl.protocol.paths import Home
from recallctl.setup.json_text import Object

PROMPT_EVENT = "UserPromptSubmit"

# The plugin's file, so that both ways of installing register the same.
_PLUGIN_HOOKS: Object = json.loads(Path(__file__).with_name("hooks.json").read_bytes())["hooks"]
EVENTS = tuple(_PLUGIN_HOOKS)
# Once recall is uninstalled, Claude Code would otherwise report a failure at each event.
_NEVER_FAILING = " || true"


def shell_command(home: Home, *agent: str) -> str:
    variables = [f"{name}={shlex.quote(v)}" for name, v in programs.environment(home).items()]
    program = shlex.join([*programs.command("recallctl"), "hook", *agent])
    return " ".join([*variables, program]) + _NEVER_FAILING


def split_command(command: str) -> tuple[list[str], dict[str, str]]:
    """Return the words and the variables of a shell command."""
    words = shlex.split(command.removesuffix(_NEVER_FAILING))
    program = list(dropwhile(re.compile(r"\w+=").match, words))
    return program, dict(word.partition("=")[::2] for word in words[: len(words) - len(program)])


def runs_recall(words: list[str], subcommand: str) -> bool:
    """Tell whether this is `recallctl SUBCOMMAND` and no more, from any installation."""
    if words[-1:] != [subcommand]:
        return False
    is_script = len(words) == 2 and os.path.basename(words[0]) == "recallctl"
    return is_script or words[1:-1] in (["-P", "-m", "recallctl"], ["-m", "recallctl"])


def registered(settings: Object) -> dict[str, str]:
    """Return recall's command for each event that has one."""
    return {
        event: hook["command"]
        for event, groups in _by_event(settings).items()
        for group in groups
        for hook in _hooks_of(group)
        if _is_ours(hook)
    }


def for_claude(events: list[str], command: str) -> dict[str, Object]:
    models = {e: _PLUGIN_HOOKS["SessionStart" if e == PROMPT_EVENT else e][0] for e in events}
    return {e: {**m, "hooks": [{**m["hooks"][0], "command": command}]} for e, m in models.items()}


def register(settings: Object, events: dict[str, Object]) -> None:
    """Leave recall's hook once on each of `events`, and on no other. Each comes with its entry."""
    by_event, present = _by_event(settings), registered(settings)
    for event in dict.fromkeys([*present, *events]):
        groups = by_event.setdefault(event, [])
        ours = [(group, hook) for group in groups for hook in _hooks_of(group) if _is_ours(hook)]
        if event in events and ours:
            # Its matcher and timeout may be the user's.
            ours.pop(0)[1]["command"] = _hooks_of(events[event])[0]["command"]
        elif event in events:
            groups.append(events[event])
        for group, hook in ours:
            group["hooks"] = [other for other in _hooks_of(group) if other is not hook]
            if not group["hooks"]:
                groups[:] = [other for other in groups if other is not group]
        if not groups:
            del by_event[event]
    if by_event:
        settings["hooks"] = by_event
    elif present:
        del settings["hooks"]


def _by_event(settings: Object) -> dict[str, list[Any]]:
    by_event = settings.get("hooks", {})
    if not isinstance(by_event, dict):
        raise ValueError("`hooks` is not an object")
    for event, groups in by_event.items():
        if not isinstance(groups, list):
            raise ValueError(f"`hooks.{event}` is not a list")
    return by_event


def _hooks_of(group: object) -> list[Any]:
    """Where there are no groups, a hook stands for its own."""
    hooks = group.get("hooks", [group]) if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []


def _is_ours(hook: object) -> bool:
    command = hook.get("command") if isinstance(hook, dict) else None
    try:
        words = split_command(command)[0] if isinstance(command, str) else []
    except ValueError:  # unbalanced quotes
        return False
    return runs_recall(words[:-1] if words and words[-1] in AGENTS else words, "hook")
