"""Puts a lesson, a note or a turn into a file, and takes it out.

The file itself says what is promoted there.
"""

from collections.abc import Sequence
from pathlib import Path

import apsw

from recallctl.protocol.text import short_id
from recalld.errors import BadRequest, Conflict, NotFound
from recalld.history.turns import find_turn
from recalld.history.view import History
from recalld.index.invisible import visible
from recalld.index.text import Cleaner
from recalld.lessons.editing import excerpt
from recalld.lessons.store import Cited, StoredLesson, find_lesson
from recalld.promotion import files
from recalld.promotion.changes import Change, own_lines, plan
from recalld.promotion.document import decode, header_of, paths_header, read_line
from recalld.promotion.rules import RULES_FOLDER
from recalld.promotion.versions import Item
from recalld.times import format_time


def find_item(db: apsw.Connection, history: History, id: str) -> Item:
    try:
        lesson = find_lesson(db, id)
    except NotFound:
        return _turn(history, id)
    if lesson.invalidated:
        raise Conflict(
            f"{lesson.id} was invalidated on {format_time(lesson.invalidated)[:10]}; "
            f"if it still holds, run `recallctl memory approve {lesson.id}` first"
        )
    return lesson_item(lesson, history.clean)


def lesson_item(lesson: StoredLesson, clean: Cleaner) -> Item:
    return Item(lesson.id, clean(lesson.text), lesson.project, lesson.sources)


def _turn(history: History, id: str) -> Item:
    try:
        cited = find_turn(history.db, id)
    except NotFound:
        raise NotFound(
            f"no lesson, note or turn has the id {id!r}; see `recallctl memory list` or `query`"
        ) from None
    source = Cited(cited.session_id, cited.turn_id, cited.started)
    text = history.clean(excerpt(history, cited.id))
    return Item("".join(short_id(cited.recall_id).split()), text, cited.project, [source])


def promotion(db: apsw.Connection, item: Item, path: Path, globs: Sequence[str]) -> Change:
    """Promoting again rewords the line where it stands."""
    if not item.text.strip():
        raise BadRequest(f"{item.id} has no words to write; give some with --text")
    if f"/{RULES_FOLDER}/" in str(path):
        raise BadRequest(f"`memory rules` rewrites the files in {RULES_FOLDER}; choose another")
    if globs and not files.is_rule(path):
        raise BadRequest("only a file in .claude/rules/ can be scoped to paths")
    if not all(glob.strip() and glob.isprintable() and visible(glob) == glob for glob in globs):
        raise BadRequest("each of the paths must be a pattern, such as src/**/*.py")

    def edit(lines: list[str]) -> list[str]:
        changed = [item.line if read_line(line)[1] == item.id else line for line in lines]
        return changed if item.line in changed else [*changed, item.line]

    change = plan(db, path, edit, [item], paths_header(globs))
    if globs and header_of(decode(change.after or b"")) != paths_header(globs):
        raise Conflict(f"{path} is there already, with other paths; edit them, or name a new file")
    return change


def demotion(
    db: apsw.Connection, id: str, paths: Sequence[Path], problems: list[str]
) -> list[Change]:
    """`problems` are those of the files that could not be looked through."""
    held = {path: {read_line(line)[1] for line in own_lines(path)} for path in paths}
    meant = {item for items in held.values() for item in items if item and _starts(item, id)}
    if not meant and problems:
        raise Conflict(problems[0])
    if not meant:
        raise NotFound(f"{id!r} is not promoted there; `recallctl memory promoted` lists what is")
    if len(meant) > 1:
        raise BadRequest(f"{id!r} starts several ids ({', '.join(sorted(meant)[:3])}); type more")

    def edit(lines: list[str]) -> list[str]:
        return [line for line in lines if read_line(line)[1] not in meant]

    return [plan(db, path, edit) for path, items in held.items() if items & meant]


def _starts(item: str, id: str) -> bool:
    """As with `show`, a turn may be named without its session."""
    (session, _, turn), (given, _, rest) = item.rpartition(":"), short_id(id).rpartition(":")
    return session.startswith(given) and turn.startswith(rest)
