"""Which turns a request is about: where, when and by which agent."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import apsw

from recallctl.types.search import ScopeName
from recalld.archive.repositories import read_repository
from recalld.errors import BadRequest
from recalld.history.gaps import gap_notes
from recalld.history.projects import Project, project_of
from recalld.index.counts import SAVED_FROM_PURGE
from recalld.transcripts import FORMATS
from recalld.when import parse_when, parse_zone

# One row for each copy of each turn. A scope is a condition on it.
COPIES = """copies JOIN turns ON turns.id = copies.turn
            JOIN sessions ON sessions.id = copies.session"""
TOMORROW = "(unixepoch() + 86400) * 1000"  # a later time comes from a wrong clock
# When a session ended, leaving out the turns of such a clock.
LAST_ACTIVE = f"""CASE WHEN sessions.ended <= {TOMORROW} THEN sessions.ended
    WHEN sessions.started <= {TOMORROW} THEN (
        SELECT max(t.ended) FROM copies c JOIN turns t ON t.id = c.turn
        WHERE c.session = sessions.id AND t.ended <= {TOMORROW}) END"""
_NARROWING = ("since", "until", "agent", "branch", "pushback", "purged")
_IN_PROJECT = "turns.folder IN (SELECT value FROM json_each(:folders))"
_SINCE = f"turns.started >= :since AND (turns.started <= {TOMORROW} OR :since > {TOMORROW})"

# Which turns `--pushback` keeps. The `pushback` table has the moments; their place matters too.
_ANSWERED_WITHIN_MS = 10 * 60 * 1000
_SAME_MOMENT_MS = 2000

# Ending a plan in a fresh session leaves an interruption in both: after the plan in the old
# one, and before any prompt in the new one. The user objected to nothing.
_STOPPED = f"""
    SELECT stop.turn FROM pushback stop CROSS JOIN turns t ON t.id = stop.turn
    WHERE stop.kind = 'rejected' OR stop.kind = 'interrupted' AND t.name != '' AND NOT EXISTS (
        SELECT 1 FROM pushback plan WHERE plan.turn = stop.turn AND plan.kind = 'handover'
        AND stop.time - plan.time BETWEEN 0 AND {_SAME_MOMENT_MS})"""

# "Don't touch the schema" corrects nobody as the first thing said in a session.
_CORRECTED = """
    SELECT said.turn FROM pushback said CROSS JOIN copies here ON here.turn = said.turn
    WHERE said.kind = 'corrected' AND EXISTS (
        SELECT 1 FROM copies earlier
        WHERE earlier.file = here.file AND earlier.start < here.start)"""

# An interruption has no words. They are in the prompt that follows, unless that just says to go on.
_EXPLAINED = f"""
    SELECT next.id FROM pushback stop
    CROSS JOIN turns stopped ON stopped.id = stop.turn AND stopped.ended = stop.time
    CROSS JOIN copies here ON here.turn = stop.turn
    CROSS JOIN turns next ON next.id = (
        SELECT later.turn FROM copies later CROSS JOIN turns t ON t.id = later.turn
        WHERE later.file = here.file AND later.start > here.start AND t.origin = 'user'
        ORDER BY later.start LIMIT 1)
    WHERE stop.kind = 'interrupted' AND stopped.name != ''
    AND next.started - stop.time < {_ANSWERED_WITHIN_MS}
    AND NOT (length(next.name) < 30 AND (
        next.name LIKE '%continue%' OR next.name LIKE '%go on%' OR next.name LIKE '%carry on%'))"""

_PUSHBACK_TURNS = f"{_STOPPED} UNION {_CORRECTED} UNION {_EXPLAINED}"


@dataclass(frozen=True, kw_only=True)
class Filters:
    sessions: ScopeName | None = None
    project_dir: str | None = None
    session_id: str | None = None
    sessions_limit: int | None = None
    since: str | None = None
    until: str | None = None
    since_last_compactions: int | None = None
    agent: str | None = None
    branch: str | None = None
    pushback: bool = False
    purged: bool = False
    tz: str | None = None
    all_outside_projects: bool = False


@dataclass
class Scope:
    name: ScopeName = "all"
    notes: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)  # their named parameters
    narrowed_by: list[str] = field(default_factory=list)  # filters other than the place
    strangers: list[int] = field(default_factory=list)  # other repositories' folders at its paths
    project_path: str = ""  # if it is one project's

    @property
    def where(self) -> str:
        return " AND ".join(self.conditions) or "1"

    @property
    def is_everything(self) -> bool:
        return not self.conditions

    def require(self, condition: str, **values: Any) -> None:
        self.conditions.append(condition)
        self.values.update(values)

    def narrowed(self, condition: str, **values: Any) -> "Scope":
        return replace(self, conditions=[*self.conditions, condition], values=self.values | values)

    def only_turn(self, turn: int) -> "Scope":
        return self.narrowed("turns.id = :turn", turn=turn)

    def only_sessions(self, sessions: list[int]) -> "Scope":
        return self.narrowed(f"sessions.id IN ({', '.join(map(str, sessions))})")

    def without_session(self, session_id: str) -> "Scope":
        return self.narrowed("sessions.uuid != :asking", asking=session_id)

    def without_context_of(self, session_id: str) -> "Scope":
        """Leave out the turns that a session has taken since it was last compacted."""
        return self.narrowed(
            """turns.id NOT IN (
                   SELECT c.turn FROM sessions s CROSS JOIN copies c ON c.session = s.id
                   CROSS JOIN turns t ON t.id = c.turn
                   WHERE s.uuid = :asking AND t.ended >= coalesce(
                       (SELECT max(time) FROM compactions WHERE session = s.id), 0))""",
            asking=session_id,
        )

    def admits_note(self, created: int) -> bool:
        """Of all filters, only the place and the time can be true of a note, which has no turn."""
        bounds = {n: self.values[n] for n in ("folders", "since", "until") if n in self.values}
        is_in_time = bounds.get("since", 0) <= created < bounds.get("until", float("inf"))
        return len(bounds) >= len(self.conditions) and bool(is_in_time)

    def notes_for(self, sessions: int) -> list[str]:
        """With no session in scope, other words will not help, and a wider place may not."""
        if sessions or not self.narrowed_by:
            return self.notes
        return [*self.notes, f"No turn here passes the filters ({', '.join(self.narrowed_by)})."]

    def in_any_project(self) -> "Scope":
        """Return a scope with the same times and filters, for all that may touch its files."""
        scope = self.everywhere()
        if self.strangers:
            scope.require(f"turns.folder NOT IN ({', '.join(map(str, self.strangers))})")
        return scope

    def everywhere(self) -> "Scope":
        """Return a scope with the same times and filters, in all projects."""
        conditions = [condition for condition in self.conditions if condition != _IN_PROJECT]
        return replace(self, conditions=conditions, values=dict(self.values))

    def projects(self, db: apsw.Connection) -> set[str] | None:
        """Return the root of each clone of the project in scope, or None for any project."""
        if _IN_PROJECT not in self.conditions:
            return None
        sql = "SELECT project FROM folders WHERE id IN (SELECT value FROM json_each(:folders))"
        return {project for (project,) in db.execute(sql, self.values)}

    def turn_ids(self, db: apsw.Connection) -> list[int] | None:
        """Return the turns in scope, or None for all."""
        if not self.conditions:
            return None
        sql = f"SELECT json_group_array(DISTINCT turns.id) FROM {COPIES} WHERE {self.where}"
        ids: list[int] = json.loads(db.execute(sql, self.values).get)
        return ids

    def newest_sessions(self, db: apsw.Connection, limit: int) -> list[int]:
        """Of a session that several machines hold, return the copy that ends last."""
        sql = f"""SELECT sessions.id, max({LAST_ACTIVE}) AS last FROM {COPIES} WHERE {self.where}
                  GROUP BY sessions.uuid, sessions.agent
                  ORDER BY last DESC, sessions.uuid LIMIT :limit"""
        return [id for id, _ in db.execute(sql, {**self.values, "limit": limit})]

    def session_count(self, db: apsw.Connection) -> int:
        sql = "SELECT count(DISTINCT uuid) FROM sessions WHERE started IS NOT NULL"
        if self.conditions:
            sql = f"SELECT count(DISTINCT sessions.uuid) FROM {COPIES} WHERE {self.where}"
        count: int = db.execute(sql, self.values).get
        return count


def project_scope(project: Project) -> Scope:
    return Scope("project").narrowed(_IN_PROJECT, folders=json.dumps(project.folders))


def resolve_scope(db: apsw.Connection, filters: Filters) -> Scope:
    scope = _place(db, filters)
    scope.narrowed_by = [name for name in _NARROWING if getattr(filters, name)]
    zone = parse_zone(filters.tz)
    if filters.agent:
        if filters.agent not in FORMATS:
            raise BadRequest(f"there is no agent {filters.agent!r}; use {', '.join(FORMATS)}")
        scope.require("sessions.agent = :agent", agent=filters.agent)
    if filters.branch:
        scope.require("turns.branch = :branch", branch=filters.branch)
    if filters.pushback:
        scope.require(f"turns.id IN ({_PUSHBACK_TURNS})")
    if filters.purged:
        scope.require(f"sessions.uuid IN ({SAVED_FROM_PURGE})")
    if filters.sessions_limit and filters.until is None:
        newest = json.dumps(scope.newest_sessions(db, filters.sessions_limit))
        scope.require(
            """sessions.uuid IN (
                   SELECT uuid FROM sessions WHERE id IN (SELECT value FROM json_each(:newest)))""",
            newest=newest,
        )
    if filters.since is not None:
        scope.require(_SINCE, since=parse_when(filters.since, "since", zone))
    if filters.until is not None:
        scope.require("turns.started < :until", until=parse_when(filters.until, "until", zone))
    if filters.since_last_compactions:
        scope.require(
            """turns.started >= coalesce((
                   SELECT time FROM compactions WHERE compactions.session = sessions.id
                   ORDER BY time DESC LIMIT 1 OFFSET :compactions - 1), 0)""",
            compactions=filters.since_last_compactions,
        )
    period = scope.values.get("since"), scope.values.get("until")
    scope.notes += gap_notes(db, scope.name, filters.project_dir, filters.session_id, *period)
    return scope


def _place(db: apsw.Connection, filters: Filters) -> Scope:
    default: ScopeName = (
        "project" if filters.project_dir else "this" if filters.session_id else "all"
    )
    scope = Scope(filters.sessions or default)
    if scope.name == "this":
        if not filters.session_id:
            raise BadRequest("sessions=this needs session_id")
        scope.require("sessions.uuid = :session", session=filters.session_id)
    elif scope.name == "project":
        if not filters.project_dir:
            raise BadRequest("sessions=project needs project_dir")
        project = project_of(db, filters.project_dir)
        if not project.own:
            may_widen = filters.all_outside_projects and not filters.sessions
            if may_widen and not (project.others or _may_be_in_repository(filters.project_dir)):
                return Scope(
                    notes=[f"{filters.project_dir} is no project, so this covers all projects."]
                )
            scope.notes.append(f"No history for {filters.project_dir}. Try --sessions all.")
        scope.strangers = [folder.id for folder in project.others]
        scope.project_path = project.path
        scope.require(_IN_PROJECT, folders=json.dumps(project.folders))
    return scope


def _may_be_in_repository(folder: str) -> bool:
    try:
        return read_repository(folder).confirmed
    except PermissionError:
        return True
