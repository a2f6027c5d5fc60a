"""Says how sharing with a team stands."""

from __future__ import annotations

from recallctl.protocol.text import plural
from recallctl.terminal import local_time, print_json, styled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from recallctl.wire import Json

BEYOND_REACH = "Copies that were already pulled are beyond reach."


def describe_team(team: Json) -> str:
    turns = sum(teammate["turns"] for teammate in team["teammates"])
    last = f", last synced {local_time(team['lastSynced'])}" if team["lastSynced"] else ""
    return (
        f"{team['name']} in {team['target']}: sharing {plural(len(team['projects']), 'project')}, "
        f"{plural(turns, 'turn')} from {plural(len(team['teammates']), 'teammate')}{last}"
    )


def describe_project(project: Json) -> str:
    clones = f" (every clone of {project['remote']})" if project["remote"] else ""
    readers = ", ".join(project["readers"])
    return (
        f"{project['project']}{clones}: {plural(project['turns'], 'turn')} in "
        f"{plural(project['sessions'], 'session')}, for {readers + ' and ' if readers else ''}"
        "whoever you add later."
    )


def print_team(team: Json, as_json: bool) -> None:
    if as_json:
        print_json(team)
        return
    rows = [("Team", describe_team(team)), ("Card", team["card"])]
    rows += [("Teammate", f"{t['name']}, {plural(t['turns'], 'turn')}") for t in team["teammates"]]
    rows += [("Shared", project) for project in team["projects"]]
    rows += [("Problem", problem) for problem in team["problems"]]
    for label, text in rows:
        print(styled(label.ljust(8), "bold"), styled(text))
