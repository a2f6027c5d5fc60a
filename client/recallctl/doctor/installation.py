"""Checks of what `setup` installs."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning
from recallctl.errors import RecallError
from recallctl.protocol.paths import Home, agent_root
from recallctl.service.manager import native
from recallctl.setup import hooks, mcp_entry, other_agents
from recallctl.setup.claude_files import (
    Document,
    documents,
    has_plugin,
    servers_file,
    settings_file,
)
from recallctl.setup.edits import read, read_json
from recallctl.setup.json_text import Object

SETUP = "`recallctl setup`"
BY_PLUGIN = ok("provided by the plugin")


def check_hooks(facts: Facts) -> Iterator[Verdict]:
    """Whether Claude Code will run recall's hooks, once each."""
    for root, settings in _roots_with_settings(facts):
        yield _judge_hooks(facts, settings, str(settings_file(root)))


def _judge_hooks(facts: Facts, settings: Object, path: str) -> Verdict:
    try:
        commands = hooks.registered(settings)
    except ValueError as error:
        return problem(f"{path}: {error}", "correct the file")
    for command in commands.values():
        if fault := _fault_of(*hooks.split_command(command), facts.home):
            return fault
    if settings.get("disableAllHooks"):
        return warning(f"disableAllHooks is set in {path}", "remove it")
    missing = [event for event in hooks.EVENTS if event not in commands]
    if has_plugin(settings) and not shutil.which("recallctl"):
        return warning("the plugin runs recallctl, which is not on this PATH", "add its folder")
    if has_plugin(settings):
        is_doubled = len(missing) < len(hooks.EVENTS)
        return warning(f"both the plugin and {path} run them", SETUP) if is_doubled else BY_PLUGIN
    if missing:
        return warning(f"not registered in {path} for {', '.join(missing)}", SETUP)
    return ok(f"{', '.join(commands)} in {path}")


def check_mcp(facts: Facts) -> Iterator[Verdict]:
    """Whether the MCP server is registered, and could start."""
    for root, settings in _roots_with_settings(facts):
        yield BY_PLUGIN if has_plugin(settings) else _judge_mcp(facts, servers_file(root))


def _judge_mcp(facts: Facts, path: Path) -> Verdict:
    free_the_name = "`claude mcp remove --scope user recall`"
    try:
        return _judge_server(facts.home, read_json(path), path, free_the_name)
    except ValueError as error:
        return problem(f"{path}: {error}", "correct the file")


def check_skill(facts: Facts) -> Iterator[Verdict]:
    """Whether the skills are installed and current."""
    return _check_document(facts, "skill")


def check_subagent(facts: Facts) -> Iterator[Verdict]:
    """Whether the subagent is installed and current."""
    return _check_document(facts, "subagent")


def check_agents(facts: Facts) -> Iterator[Verdict]:
    """Whether the other agents that are installed are followed, and have what `setup` offers."""
    for settings in other_agents.installed():
        if settings.agent in facts.config.ignore_agents:
            yield ok(f"{settings.title} is ignored")
            continue
        followed = map(os.path.realpath, facts.config.roots_of(settings.agent))
        if os.path.realpath(root := agent_root(settings.agent)) not in followed:
            yield warning(f"{settings.title}: {root} is not archived", SETUP)
        try:
            verdict = _judge_agent(facts.home, settings)
            yield verdict._replace(message=f"{settings.title}: {verdict.message}")
        except (ValueError, OSError) as error:
            yield warning(f"{settings.mcp_path}: {error}", "correct it, or add the server by hand")
        except RecallError as error:
            yield warning(str(error), "correct it")


def _judge_agent(home: Home, settings: other_agents.Settings) -> Verdict:
    verdict = _judge_server(home, settings.servers(), settings.mcp_path, "rename it")
    if verdict.level != "ok":
        return verdict
    for edit in settings.edits(home, is_wanted=True, prompt_hook=None):
        if edit.piece != settings.agent and edit.is_needed():
            return warning(f"{edit.path} lacks this installation's {edit.piece.split()[1]}", SETUP)
    return ok(f"the hooks, the skill and the MCP server are in {settings.folder}")


def check_service(facts: Facts) -> Iterator[Verdict]:
    """Whether a service manager keeps the daemon running."""
    manager = native()
    if not manager.serves(facts.home):
        # Without a service of ours, the manager is none of our business and is not asked.
        yield ok(f"none, so the daemon starts on demand; {SETUP} installs one where it can")
    elif fault := _fault_of(*manager.read(), facts.home):
        yield fault
    elif not manager.is_working():
        yield warning(f"{manager.name} does not answer here", "ask again from a login session")
    elif not manager.is_enabled():
        yield warning(f"{manager.file} is not enabled, so it will not start at login", SETUP)
    elif not manager.is_running():
        yield warning(f"{manager.name} is not running the daemon", SETUP)
    elif manager.stops_at_logout():
        yield ok("running under systemd until you log out; `loginctl enable-linger` keeps it up")
    else:
        yield ok(f"running under {manager.name}")


def _roots_with_settings(facts: Facts) -> Iterator[tuple[str, Object]]:
    for root in facts.claude_roots:
        try:
            settings = read_json(settings_file(root))
        except (RecallError, OSError):
            continue  # the check `cleanup` reports it
        yield root, settings


def _fault_of(command: list[str], environment: dict[str, str], home: Home) -> Verdict | None:
    """Tell why a registered command would not reach this home's daemon."""
    program = os.path.expanduser(os.path.expandvars(command[0])) if command else "its program"
    # A bare name is looked up on a PATH that we may not share.
    if not command or (os.sep in program and not shutil.which(program)):
        return problem(f"cannot run {program}: recall was moved or reinstalled", SETUP)
    other = environment.get("RECALL_HOME")
    if other and Home(other).chosen != home.chosen:
        return warning(f"uses another RECALL_HOME, {other}", f"{SETUP}, to use this one")
    return None


def _judge_server(home: Home, servers: Object, path: Path, free_the_name: str) -> Verdict:
    """Raise ValueError if `servers` is malformed."""
    if server := mcp_entry.registered(servers):
        return _fault_of(*server, home) or ok(f"the MCP server is registered in {path}")
    if mcp_entry.is_taken(servers):
        fix = f"{free_the_name}, then {SETUP}"
        return warning(f"another server is named recall in {path}", fix)
    return warning(f"the MCP server is not registered in {path}", SETUP)


def _check_document(facts: Facts, piece: str) -> Iterator[Verdict]:
    for root, settings in _roots_with_settings(facts):
        if has_plugin(settings):
            yield BY_PLUGIN
        else:
            yield from _judge_documents(d for d in documents(root) if d.piece == piece)


def _judge_documents(installed: Iterator[Document]) -> Iterator[Verdict]:
    for document in installed:
        if document.is_the_users():
            yield ok(f"{document.path} is your own")
        elif (present := read(document.path)) == document.text:
            yield ok(str(document.path))
        else:
            state = "is not installed" if present is None else "differs from this version's"
            yield warning(f"{document.path} {state}", SETUP)
