"""Prints the state of sync and of a team."""

from recallctl.errors import RecallError
from recallctl.protocol.text import local_time, plural, size
from recallctl.terminal import print_json, styled
from recallctl.types.sync import SyncResult, SyncStatus
from recallctl.types.team import SharedProject, TeamStatus

BEYOND_REACH = "Copies that were already pulled are beyond reach."


def describe_sync(sync: SyncStatus) -> str:
    lag = f"{size(sync.unsent)} to send" if sync.unsent else "nothing to send"
    last = f"last synced {local_time(sync.last_synced)}" if sync.last_synced else "never synced"
    return f"{sync.target}: {lag}, {last}" + ("; running now" if sync.running else "")


def report_pass(result: SyncResult, wants_json: bool) -> None:
    """Print what a pass did, and fail if it met a problem."""
    problems = result.problems
    if wants_json:
        print_json(result)
    else:
        sent = f"{plural(result.uploaded, 'object')} ({size(result.uploaded_bytes)})"
        got = f"{plural(result.downloaded, 'object')} ({size(result.downloaded_bytes)})"
        deleted = f", deleted {result.deleted:,}" if result.deleted else ""
        print(f"Sent {sent if result.uploaded else 'nothing'}, read {got}{deleted}.")
        for problem in problems[1:]:
            print(styled(problem, "red"))
    if problems:
        raise RecallError(problems[0])


def describe_team(team: TeamStatus) -> str:
    turns = sum(teammate.turns for teammate in team.teammates)
    last = f", last synced {local_time(team.last_synced)}" if team.last_synced else ""
    return (
        f"{team.name} in {team.target}: sharing {plural(len(team.projects), 'project')}, "
        f"{plural(turns, 'turn')} from {plural(len(team.teammates), 'teammate')}{last}"
    )


def describe_project(project: SharedProject) -> str:
    clones = f" (every clone of {project.remote})" if project.remote else ""
    readers = ", ".join(project.readers)
    return (
        f"{project.project}{clones}: {plural(project.turns, 'turn')} in "
        f"{plural(project.sessions, 'session')}, for {readers + ' and ' if readers else ''}"
        "whoever you add later."
    )


def print_team(team: TeamStatus, wants_json: bool) -> None:
    if wants_json:
        print_json(team)
        return
    rows = [("Team", describe_team(team)), ("Card", team.card)]
    rows += [("Teammate", f"{t.name}, {plural(t.turns, 'turn')}") for t in team.teammates]
    rows += [("Shared", project) for project in team.projects]
    rows += [("Problem", problem) for problem in team.problems]
    for label, text in rows:
        print(styled(label.ljust(8), "bold"), styled(text))
