"""Works out what `setup` would change. Nothing here writes, so a refusal leaves all as it was."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import tomlkit

from recallctl import programs
from recallctl.errors import RecallError
from recallctl.protocol.agents import AGENTS
from recallctl.protocol.config import load_config
from recallctl.protocol.extras import has_extra, install_hint
from recallctl.protocol.paths import Home, agent_root, claude_root, named_root
from recallctl.service import manager
from recallctl.service.base import Manager
from recallctl.setup import hooks, mcp_entry, other_agents, retention, variables
from recallctl.setup.claude_files import documents, has_plugin, servers_file, settings_file
from recallctl.setup.edits import Content, Edit, json_edit, read_json
from recallctl.setup.json_text import Object

SERVICE = "service"


@dataclass
class Plan:
    edits: list[Edit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    manager: Manager | None = None  # set if it works, and its service is ours to change
    paths: list[Path] = field(default_factory=list)  # all that were looked at, changed or not
    is_partial: bool = False  # a note names a piece that cannot be changed

    def add(self, edit: Edit) -> None:
        self.paths.append(edit.path)
        if edit.is_needed():
            edit.check_writable()
            self.edits.append(edit)

    def changes(self, piece: str) -> bool:
        return any(edit.piece == piece for edit in self.edits)

    def drop(self, piece: str) -> None:
        self.edits = [edit for edit in self.edits if piece not in (edit.piece, edit.agent)]


def installation(home: Home, prompt_hook: bool | None, semantic: bool) -> Plan:
    """A `prompt_hook` of None leaves that hook as it is."""
    _check_paths(home)
    plan = Plan()
    _add_config(plan, home, semantic)
    _add_service(plan, home)
    settings = read_json(settings_file())
    by_plugin = has_plugin(settings)
    if by_plugin:
        plan.notes.append("The recall plugin provides the hooks, skill, subagent and MCP server.")
    if settings.get("disableAllHooks"):
        plan.notes.append(f"No hook runs while disableAllHooks is set in {settings_file()}.")

    def register_hooks(settings: Object) -> None:
        events = [] if by_plugin else list(hooks.EVENTS)
        if prompt_hook or (
            prompt_hook is None and hooks.PROMPT_EVENT in hooks.registered(settings)
        ):
            events.append(hooks.PROMPT_EVENT)
        hooks.register(settings, hooks.for_claude(events, hooks.shell_command(home)))

    plan.add(json_edit("hooks", settings_file(), register_hooks))
    if by_plugin:
        _add_removal_of_extensions(plan)
    else:
        _add_extensions(plan, home)
    _add_other_agents(plan, home, is_wanted=True, prompt_hook=prompt_hook)
    plan.add(retention.raising())
    if not shutil.which("recallctl"):
        plan.notes.append("Put recallctl on your PATH, so that agents can run it by name.")
    return plan


def removal(home: Home) -> Plan:
    plan, native = Plan(), manager.native()
    if native.serves(home):
        plan.manager = native if native.is_working() else None
        plan.add(Edit(SERVICE, native.file, lambda _: None))
    plan.add(json_edit("hooks", settings_file(), lambda found: hooks.register(found, {})))
    _add_removal_of_extensions(plan)
    _add_other_agents(plan, home, is_wanted=False)
    plan.add(retention.restoring(home))
    if has_plugin(read_json(settings_file())):
        plan.notes.append("The plugin stays until you run `claude plugin uninstall recall`.")
    plan.notes += (
        f"recall stays in {root} until you run this again with that as CLAUDE_CONFIG_DIR."
        for root in _other_roots_with_hooks(home)
    )
    plan.notes.append(f"Your archive and index stay in {home.data}, and config.toml stays too.")
    return plan


def _other_roots_with_hooks(home: Home) -> Iterator[str]:
    with suppress(RecallError, ValueError, OSError):  # a faulty file must not stop the removal
        for root in load_config(home).recorded_roots.get("claude", ()):
            is_other = not _is_among(claude_root(), [root])
            if is_other and hooks.registered(read_json(settings_file(root))):
                yield root


def _check_paths(home: Home) -> None:
    for path in (
        *map(agent_root, AGENTS),
        *programs.command("recallctl"),
        *programs.environment(home).values(),
    ):
        if os.fsencode(path).decode(errors="replace") != path:
            raise RecallError(f"{path!r} is not UTF-8, so no settings file can name it; rename it")


def _add_config(plan: Plan, home: Home, semantic: bool) -> None:
    if semantic and not has_extra("semantic"):
        raise RecallError(f"--semantic needs its extra: {install_hint('semantic')}")
    recorded = load_config(home).recorded_roots.get("claude", ())
    plan.add(_config_edit(home, semantic))
    usual = os.path.expanduser("~/.claude")
    if os.path.isdir(f"{usual}/projects") and not _is_among(usual, [claude_root(), *recorded]):
        plan.notes.append(
            f"{usual} also holds transcripts. To archive those too, "
            "run setup again without CLAUDE_CONFIG_DIR."
        )


def _add_service(plan: Plan, home: Home) -> None:
    native = manager.native()
    on_demand = "so the daemon starts on demand, with a Claude Code session or a command."
    if not native.is_working():
        plan.notes.append(f"There is no {native.name} to run a service for you, {on_demand}")
        return
    if native.file.exists() and not native.serves(home):
        plan.notes.append(f"{native.file} is not for this RECALL_HOME and stays, {on_demand}")
        return
    config = load_config(home)
    environment = programs.environment(home) | variables.for_service(config)
    if secrets := variables.left_out(config):
        plan.notes.append(
            f"The service does not get {', '.join(secrets)}, because setup stores no secret. "
            f"If it needs that, add it under [environment] in {home.config}."
        )
    service = [*programs.command("recalld"), "--replace"], environment, home.log
    plan.add(Edit(SERVICE, native.file, lambda _: native.render(*service).decode()))
    plan.manager = native
    if native.stops_at_logout():
        plan.notes.append(
            "systemd stops the service when you log out. If agents run here while you are away "
            "(tmux, ssh, cron), keep it running with `loginctl enable-linger`."
        )


def _add_extensions(plan: Plan, home: Home) -> None:
    for document in documents():
        if document.is_the_users():
            plan.notes.append(f"{document.path} is your own, and stays as it is.")
        else:
            plan.add(document.edit(is_wanted=True))
    plan.add(
        json_edit(
            "mcp", servers_file(), lambda state: mcp_entry.register(state, home, mcp_entry.TYPED)
        )
    )
    if mcp_entry.is_taken(read_json(servers_file())):
        plan.notes.append(
            "Another MCP server is named recall, so this one is not registered. To replace it, "
            "run `claude mcp remove --scope user recall` and then setup."
        )


def _add_other_agents(
    plan: Plan, home: Home, is_wanted: bool, prompt_hook: bool | None = None
) -> None:
    """These are extras, so a file that cannot be changed does not stop the rest."""
    ignored = load_config(home).ignore_agents if is_wanted else ()
    for settings in other_agents.installed():
        if settings.agent in ignored:
            continue
        for edit in settings.edits(home, is_wanted, prompt_hook):
            try:
                plan.add(edit)
            except (RecallError, OSError) as error:
                plan.notes.append(f"{edit.title}: not changed. {error}")
                plan.is_partial = True
        with suppress(ValueError, OSError):
            if is_wanted and mcp_entry.is_taken(settings.servers()):
                plan.notes.append(f"Another MCP server is named recall in {settings.mcp_path}.")


def _add_removal_of_extensions(plan: Plan) -> None:
    for document in documents():
        if not document.is_the_users():
            plan.add(document.edit(is_wanted=False))
    plan.add(json_edit("mcp", servers_file(), mcp_entry.unregister))


def _config_edit(home: Home, semantic: bool) -> Edit:
    """Record the roots and `semantic`, keeping the user's comments and layout."""

    def change(text: Content) -> Content:
        config = tomlkit.parse((text or "").removeprefix("\ufeff"))
        unchanged = config.unwrap()
        if semantic:
            config["semantic"] = True
        for agent in AGENTS:
            root, recorded = agent_root(agent), unchanged.get("roots", {}).get(agent, [])
            # With none recorded, the usual root is followed anyway.
            is_needed = agent == "claude" or named_root(agent) or (recorded and os.path.isdir(root))
            if not is_needed or _is_among(root, recorded):
                continue
            if "roots" not in config:
                config["roots"] = {}
            if agent in config["roots"]:
                config["roots"][agent].append(root)
            else:
                config["roots"][agent] = [root]
        return text if config.unwrap() == unchanged else config.as_string()

    return Edit("config", Path(home.config), change)


def _is_among(root: str, roots: Iterable[str]) -> bool:
    return os.path.realpath(root) in {os.path.realpath(os.path.expanduser(path)) for path in roots}
