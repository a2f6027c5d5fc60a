"""Suggests promoting what different sessions keep recalling."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

import apsw

from recallctl.types.writing import Suggestion
from recalld.clock import DAY_MS, now
from recalld.codemap.attribution import edited_files
from recalld.errors import UserError
from recalld.history.projects import Project
from recalld.history.view import History
from recalld.lessons.ageing import use_times
from recalld.lessons.store import records
from recalld.promotion.items import find_item
from recalld.promotion.rules import RULES_FOLDER
from recalld.promotion.standing import later_reversal, written_lines
from recalld.promotion.writing.lines import glob_for
from recalld.promotion.writing.loading import default_file

MIN_SESSIONS = 3
WITHIN_DAYS = 90


def suggestions(db: apsw.Connection, history: History, project: Project) -> Iterator[Suggestion]:
    """Yield the most recalled first. Recalling a lesson's source turn counts for the lesson."""
    lessons = {record.id: record for record in records(db, project.paths)}
    lesson_of = {s.recall_id: id for id, record in lessons.items() for s in record.sources}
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
