"""The hooks, the skill and the MCP server in the settings of each agent but Claude Code."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from recallctl import programs
from recallctl.protocol.agents import AGENTS
from recallctl.protocol.paths import PROJECT_VARIABLE, Home, agent_root, in_home
from recallctl.setup import codex_settings, hooks, json_text, mcp_entry
from recallctl.setup.claude_files import Document
from recallctl.setup.edits import Content, Edit, json_edit, read
from recallctl.setup.json_text import Object


class _Layout(NamedTuple):
    mcp_file: str
    server: Object  # what its entry needs besides the command
    hooks_file: str
    events: dict[str, str]  # each with its matcher, if it needs one
    prompt_event: str
    timeout: Object
    is_flat: bool = False  # its hooks are in no groups, and its file has a version
    allows_comments: bool = False

    def parse(self, text: str) -> Object:
        return json_text.parse(json_text.without_comments(text) if self.allows_comments else text)


_LAYOUTS = {
    "codex": _Layout(
        "config.toml",
        {},
        "hooks.json",
        {"SessionStart": "", "PostToolUse": "Bash", "PreCompact": "", "SessionEnd": ""},
        "UserPromptSubmit",
        {"timeout": 3},  # the most that it allows at a session's end
    ),
    "gemini": _Layout(
        "settings.json",
        {},
        "settings.json",
        {"SessionStart": "", "AfterTool": "run_shell_command", "SessionEnd": ""},
        "BeforeAgent",
        {"timeout": 5000},  # in milliseconds
        allows_comments=True,
    ),
    "cursor": _Layout(
        "mcp.json",
        # It may start one server in the home folder.
        {**mcp_entry.TYPED, "env": {PROJECT_VARIABLE: "${workspaceFolder}"}},
        "hooks.json",
        {"sessionStart": "", "postToolUse": "Shell", "postToolUseFailure": "", "sessionEnd": ""},
        "beforeSubmitPrompt",
        {"timeout": 5},
        is_flat=True,
    ),
    "copilot": _Layout(
        "mcp-config.json",
        {"type": "local", "tools": ["*"]},
        "hooks/recall.json",
        {"SessionStart": "", "PostToolUse": "Bash", "PostToolUseFailure": "", "SessionEnd": ""},
        "UserPromptSubmit",
        {"timeoutSec": 5},
        is_flat=True,
    ),
}
_PLUGIN_SETTINGS = "const RECALL = "


class Settings(NamedTuple):
    """An agent that is configured by JSON or TOML files."""

    agent: str
    folder: Path

    @property
    def title(self) -> str:
        return AGENTS[self.agent].title

    @property
    def mcp_path(self) -> Path:
        return self.folder / _LAYOUTS[self.agent].mcp_file

    @property
    def hooks_path(self) -> Path:
        return self.folder / _LAYOUTS[self.agent].hooks_file

    @property
    def skill(self) -> Document:
        return Document(f"{self.agent} skill", self.folder / "skills/recall/SKILL.md", "recall.md")

    def servers(self) -> Object:
        """Return the servers as `mcp_entry` takes them, or raise ValueError."""
        text = read(self.mcp_path) or ""
        if self.mcp_path.suffix == ".json":
            return _LAYOUTS[self.agent].parse(text)
        return codex_settings.as_json(text.removeprefix("\ufeff"))

    def edits(self, home: Home, is_wanted: bool, prompt_hook: bool | None) -> list[Edit]:
        """A `prompt_hook` of None leaves that hook as it is."""
        hooked = self.hooks_edit(home, is_wanted, prompt_hook)
        return [self.mcp_edit(home, is_wanted), hooked, self.skill.edit(is_wanted)]

    def mcp_edit(self, home: Home, is_wanted: bool) -> Edit:
        def change(state: Object) -> None:
            if is_wanted:
                mcp_entry.register(state, home, _LAYOUTS[self.agent].server)
            else:
                mcp_entry.unregister(state)

        if self.mcp_path.suffix == ".json":
            return json_edit(self.agent, self.mcp_path, change, _LAYOUTS[self.agent].parse)
        return codex_settings.toml_edit(self.agent, self.mcp_path, change)

    def hooks_edit(self, home: Home, is_wanted: bool, prompt_hook: bool | None) -> Edit:
        layout = _LAYOUTS[self.agent]
        hook = {"type": "command", "command": hooks.shell_command(home, self.agent)}

        def entry(matcher: str) -> Object:
            own, matching = hook | layout.timeout, {"matcher": matcher} if matcher else {}
            return matching | (own if layout.is_flat else {"hooks": [own]})

        def change(settings: Object) -> None:
            events = dict(layout.events)
            if prompt_hook or (
                prompt_hook is None and layout.prompt_event in hooks.registered(settings)
            ):
                events[layout.prompt_event] = ""
            if is_wanted and layout.is_flat:
                settings.setdefault("version", 1)
            hooks.register(settings, {e: entry(m) for e, m in events.items() if is_wanted})

        return json_edit(f"{self.agent} hooks", self.hooks_path, change, layout.parse)


class PluginSettings(Settings):
    """OpenCode's hooks are a plugin. That adds the server too, so its settings stay as they are."""

    @property
    def mcp_path(self) -> Path:
        return self.hooks_path

    @property
    def hooks_path(self) -> Path:
        return self.folder / "plugins/recall.js"

    def servers(self) -> Object:
        if not (given := _plugin_settings(read(self.hooks_path))):
            return {}
        program, *words = given["command"]
        server = {"command": program, "args": [*words, "mcp"], "env": given["environment"]}
        return {"mcpServers": {mcp_entry.NAME: server}}

    def edits(self, home: Home, is_wanted: bool, prompt_hook: bool | None) -> list[Edit]:
        return [self.hooks_edit(home, is_wanted, prompt_hook), self.skill.edit(is_wanted)]

    def hooks_edit(self, home: Home, is_wanted: bool, prompt_hook: bool | None) -> Edit:
        edit = Document(f"{self.agent} plugin", self.hooks_path, "opencode-plugin.js").edit(
            is_wanted
        )

        def change(present: Content) -> Content:
            if (template := edit.change(present)) is None or template == present:
                return template
            was_on = bool(_plugin_settings(present).get("promptHook"))
            given = {
                "command": programs.command("recallctl"),
                "environment": programs.environment(home),
                "promptHook": was_on if prompt_hook is None else prompt_hook,
            }
            return template.replace(f"{_PLUGIN_SETTINGS}{{}}", _PLUGIN_SETTINGS + json.dumps(given))

        return replace(edit, change=change)


def installed() -> list[Settings]:
    """An agent counts as installed once it has made its root."""
    found = []
    for agent in (name for name, agent in AGENTS.items() if agent.is_set_up):
        if not os.path.isdir(root := agent_root(agent)):
            continue
        if agent in _LAYOUTS:
            found.append(Settings(agent, Path(root)))
        else:
            folder = Path(os.environ.get("XDG_CONFIG_HOME") or in_home(".config"), agent)
            found.append(PluginSettings(agent, folder))
    return found


def _plugin_settings(text: Content) -> Object:
    return json_text.parse((text or "").partition(_PLUGIN_SETTINGS)[2].partition("\n")[0])
