"""When Claude Code deletes transcripts: `cleanupPeriodDays`, in every file that can set it."""

import json
import os
import sys
from collections.abc import Iterator
from glob import escape, glob
from typing import Any, NamedTuple

from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning
from recallctl.terminal import plural

KEY = "cleanupPeriodDays"
DEFAULT_DAYS = 30
# Below this, a holiday with the daemon stopped is enough to lose history.
SHORT_DAYS = 14

_PROJECT_FILES = (".claude/settings.local.json", ".claude/settings.json")


class Setting(NamedTuple):
    path: str
    days: int | None = None
    fault: Verdict | None = None


def check(facts: Facts) -> Iterator[Verdict]:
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
    yield from map(_judge, periods)


def _judge(setting: Setting) -> Verdict:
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
        os.path.join(root, "settings.json"),
    ]


def _known_projects(root: str) -> list[str]:
    """Return the folders that Claude Code has been run in."""
    for path in (os.path.join(root, ".claude.json"), root + ".json"):
        try:
            projects = _load(path).get("projects")
        except (OSError, ValueError):
            continue
        if isinstance(projects, dict):
            return [folder for folder in projects if os.path.isdir(folder)]
    return []


def _read(path: str) -> Setting:
    try:
        days = _load(path).get(KEY)
    except (OSError, ValueError) as error:
        message = f"{path} cannot be read, so Claude Code ignores it: {error}"
        return Setting(path, fault=problem(message, "correct the file"))
    if days is None:
        return Setting(path)
    if type(days) in (int, float) and days >= 1 and days % 1 == 0:
        return Setting(path, int(days))
    message = (
        f"{KEY} is {json.dumps(days)[:40]} in {path}, which is invalid: Claude Code ignores the "
        "whole file, hooks and permissions included"
    )
    if days == 0:
        message += ", and some versions write no transcripts at all"
    return Setting(path, fault=problem(message, "remove it, or set it to a number such as 365"))


def _load(path: str) -> dict[str, Any]:
    if not os.path.isfile(path):
        return {}
    with open(path, encoding="utf-8-sig") as file:
        try:
            settings = json.loads(file.read().strip() or "{}")
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    return settings
