"""Tells whether what was written to the user's files still holds, and suggests what to add."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import apsw

from recallctl.protocol.text import clipped, short_id
from recallctl.types.writing import Promotion, Suggestion
from recalld.codemap.attribution import edited_files
from recalld.errors import UserError
from recalld.history.projects import Project
from recalld.history.scope import Scope
from recalld.history.turns import cite, find_turn
from recalld.history.view import History
from recalld.lessons.ageing import use_times
from recalld.lessons.store import AMONG_PROJECTS, StoredLesson, among, lessons_of
from recalld.promotion.changes import own_lines
from recalld.promotion.document import glob_for, read_line
from recalld.promotion.files import default_file
from recalld.promotion.promoting import find_item
from recalld.promotion.rules import RULES_FOLDER
from recalld.search.superseding import supersession_of
from recalld.times import DAY_MS, format_time, now

_REASON_CHARS = 200

MIN_SESSIONS = 3
WITHIN_DAYS = 90


class Written(NamedTuple):
    path: Path
    id: str
    text: str
    turns: list[str]
    is_forgotten: bool


def written_lines(
    db: apsw.Connection, projects: Collection[str] | None, problems: list[str]
) -> Iterator[Written]:
    """Yield the lines that the files hold now. A file that cannot be read is a problem."""
    origins: dict[str, dict[str, list[tuple[str, str, int]]]] = defaultdict(dict)
    for path, item, *origin in db.execute(
        f"""SELECT path, item, session, turn, forgotten FROM written_items
            WHERE {AMONG_PROJECTS} ORDER BY path""",
        (among(projects),),
    ):
        origins[path].setdefault(item, []).append(tuple(origin))
    for path, items in origins.items():
        try:
            lines = own_lines(Path(path))
        except UserError as error:
            problems.append(str(error))
            continue
        for text, id in map(read_line, lines):
            if sources := items.get(id):
                turns = [f"{session}:{turn}" for session, turn, _ in sources if turn]
                yield Written(Path(path), id, text, turns, any(gone for *_, gone in sources))


def reversed_lines(db: apsw.Connection, projects: Collection[str]) -> list[Written]:
    """Those whose lessons have been invalidated. It is quick enough for a hook."""
    sql = "SELECT id FROM lessons WHERE invalidated AND id IN (SELECT item FROM written_items)"
    invalid = {id for (id,) in db.execute(sql)}
    return (
        [line for line in written_lines(db, projects, []) if line.id in invalid] if invalid else []
    )


def files_quoting(db: apsw.Connection, sessions: Collection[str]) -> list[str]:
    """Say, for `forget`, which of the user's files have lines from these sessions."""
    sql = "SELECT item FROM written_items WHERE session IN (SELECT value FROM json_each(?))"
    items = {item for (item,) in db.execute(sql, (among(sessions),))}
    return [
        f"{line.path} keeps a line from it until you run `recallctl memory demote {line.id}`."
        for line in (written_lines(db, None, []) if items else [])
        if line.id in items
    ]


def promotions(
    db: apsw.Connection, history: History, projects: Collection[str] | None, problems: list[str]
) -> list[Promotion]:
    lessons = {lesson.id: lesson for lesson in lessons_of(db, projects)}
    return [
        _judged(db, history, line, lessons.get(line.id))
        for line in written_lines(db, projects, problems)
    ]


def later_reversal(history: History, turn: str, after: int = 0) -> str:
    """Say which turn reversed this one, if any did."""
    with suppress(UserError):
        if supersession := supersession_of(history, find_turn(history.db, turn).id):
            later = cite(history.db, [supersession.by.turn], Scope())[supersession.by.turn]
            said = clipped(" ".join(supersession.text.split()), _REASON_CHARS)
            if later.started > after:
                return f"reversed on {_day(later.started)} in {short_id(later.recall_id)}: {said}"
    return ""


def _judged(
    db: apsw.Connection, history: History, line: Written, lesson: StoredLesson | None
) -> Promotion:
    found = Promotion(line.id, str(line.path), history.clean(line.text), "current", "")
    # A fix or a preference may share its turn with a choice, and outlive it.
    turns = [] if lesson and lesson.kind in ("fix", "preference") else line.turns
    vouched = max(lesson.touched, lesson.last_said) if lesson else 0
    supersessions = (later_reversal(history, turn, vouched) for turn in turns)
    if line.is_forgotten:
        found.status, found.reason = "forgotten", "the session that it came from was forgotten"
    elif lesson and lesson.invalidated:
        by = f" by {short_id(lesson.invalidated_by)}" if lesson.invalidated_by else ""
        found.status, found.reason = "reversed", f"invalidated on {_day(lesson.invalidated)}{by}"
    elif reason := next(filter(None, supersessions), ""):
        found.status, found.reason = "reversed", reason
    elif db.execute("SELECT 1 FROM dropped WHERE id = ?", (line.id,)).get:
        found.status, found.reason = "dropped", "it was dropped from the memory"
    return found


def _day(time: int) -> str:
    return format_time(time)[:10]


def suggestions(db: apsw.Connection, history: History, project: Project) -> Iterator[Suggestion]:
    """Yield the most recalled first. Recalling a lesson's source turn counts for the lesson."""
    lessons = {lesson.id: lesson for lesson in lessons_of(db, project.paths)}
    lesson_of = {s.recall_id: id for id, lesson in lessons.items() for s in lesson.sources}
    since, counts = now() - WITHIN_DAYS * DAY_MS, dict[str, int]()
    for used, times in use_times(db, project.paths).items():
        # One search can recall both, so the two counts are not added.
        id = lesson_of.get(used, used)
        counts[id] = max(counts.get(id, 0), sum(time >= since for time in times))
    lines = [w for w in written_lines(db, project.paths, []) if RULES_FOLDER not in str(w.path)]
    promoted = {id for line in lines for id in (line.id, *line.turns)}
    for id in sorted(counts.keys() - promoted, key=lambda id: (-counts[id], id)):
        if counts[id] < MIN_SESSIONS:
            return
        if id in lessons and not lessons[id].approved:
            continue
        try:
            item = find_item(db, history, id)
        except UserError:
            continue  # gone, or invalidated
        turns = [source.recall_id for source in item.sources]
        if promoted.intersection(turns) or (id not in lessons and later_reversal(history, id)):
            continue
        is_general = id in lessons and lessons[id].kind == "preference"
        edited = [] if is_general else edited_files(history.db, {id: item.sources})[id]
        yield Suggestion(item.id, item.text, counts[id], *_place(project.path, sorted(edited)))


def _place(root: str, edited: list[str]) -> tuple[str, list[str]]:
    """What concerns one folder need only be loaded with that folder."""
    if folder := edited and posixpath.commonpath([posixpath.dirname(path) for path in edited]):
        name = re.sub(r"\W+", "-", folder).strip("-")
        return f"{root}/.claude/rules/{name}.md", [glob_for(f"{folder}/") + "**"]
    return str(default_file(Path(root))), []
