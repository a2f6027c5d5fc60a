"""When Claude Code deletes transcripts."""

import json
import os
import sys
from collections.abc import Iterator
from glob import escape, glob
from pathlib import Path
from typing import NamedTuple

from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning
from recallctl.protocol.text import plural
from recallctl.setup import json_text, retention
from recallctl.setup.claude_files import servers_file, settings_file
from recallctl.setup.edits import read
from recallctl.setup.json_text import Object
from recallctl.setup.retention import DEFAULT_DAYS, KEY

# Below this, a holiday with the daemon stopped is enough to lose history.
SHORT_DAYS = 14

_PROJECT_FILES = (".claude/settings.local.json", ".claude/settings.json")


class Setting(NamedTuple):
    path: str
    days: int | None = None
    fault: Verdict | None = None


def check_cleanup(facts: Facts) -> Iterator[Verdict]:
    """When Claude Code deletes transcripts: `cleanupPeriodDays`, in every file that can set it."""
    faults: dict[Verdict, None] = {}
    periods: dict[Setting, None] = {}
    for root in facts.claude_roots:
        here = None
        for project in [facts.project_dir, *_known_projects(root)]:
            settings = [_read(path) for path in _files_by_precedence(root, project)]
            faults.update((setting.fault, None) for setting in settings if setting.fault)
            effective = next((s for s in settings if s.days), Setting("", DEFAULT_DAYS))
            here = here or effective
            # One sweep covers every project, with the settings of whichever session runs it.
            if effective is here or (effective.days or 0) < (here.days or 0):
                periods[effective] = None
    yield from faults
    yield from map(_judge_cleanup, periods)


def _judge_cleanup(setting: Setting) -> Verdict:
    days = setting.days or DEFAULT_DAYS
    source = f"in {setting.path}" if setting.path else "by default"
    message = (
        f"{KEY} is {days} {source}: Claude Code deletes the transcripts of all projects "
        f"after {plural(days, 'idle day')}"
    )
    if days < SHORT_DAYS:
        return warning(message, "raise it, or keep the daemon running with `recallctl setup`")
    return ok(message)


def _files_by_precedence(root: str, project: str | None) -> list[str]:
    managed = os.environ.get("RECALL_MANAGED_SETTINGS_DIR") or (
        "/Library/Application Support/ClaudeCode"
        if sys.platform == "darwin"
        else "/etc/claude-code"
    )
    return [
        *sorted(glob(os.path.join(escape(managed), "managed-settings.d/*.json")), reverse=True),
        os.path.join(managed, "managed-settings.json"),
        *(os.path.join(project, name) for name in _PROJECT_FILES if project),
        str(settings_file(root)),
    ]


def _known_projects(root: str) -> list[str]:
    """Return the folders that Claude Code has been run in."""
    try:
        projects = _load(servers_file(root)).get("projects")
    except (OSError, ValueError):
        return []
    return list(filter(os.path.isdir, projects)) if isinstance(projects, dict) else []


def _read(path: str) -> Setting:
    try:
        settings = _load(Path(path))
    except (OSError, ValueError) as error:
        message = f"{path} cannot be read, so Claude Code ignores it: {error}"
        return Setting(path, fault=problem(message, "correct the file"))
    if KEY not in settings:
        return Setting(path)
    if days := retention.days(settings):
        return Setting(path, days)
    message = (
        f"{KEY} is {json.dumps(settings[KEY])[:40]} in {path}, which is invalid: Claude Code "
        "ignores the whole file, hooks and permissions included"
    )
    if settings[KEY] == 0:
        message += ", and some versions write no transcripts at all"
    return Setting(path, fault=problem(message, "remove it, or set it to a number such as 365"))


def _load(path: Path) -> Object:
    return json_text.parse(read(path) or "") if os.path.isfile(path) else {}
