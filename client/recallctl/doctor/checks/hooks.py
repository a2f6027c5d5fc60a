"""Whether Claude Code will run recall's hooks, once each."""

import shutil
from collections.abc import Iterator

from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning
from recallctl.doctor.registration import BY_PLUGIN, SETUP, fault_of, roots_with_settings
from recallctl.setup import hooks
from recallctl.setup.claude_files import has_plugin, settings_file
from recallctl.setup.json_text import Object


def check(facts: Facts) -> Iterator[Verdict]:
    for root, settings in roots_with_settings(facts):
        yield _judge(facts, settings, str(settings_file(root)))


def _judge(facts: Facts, settings: Object, path: str) -> Verdict:
    try:
        commands = hooks.registered(settings)
    except ValueError as error:
        return problem(f"{path}: {error}", "correct the file")
    for command in commands.values():
        if fault := fault_of(*hooks.split_command(command), facts.home):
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
