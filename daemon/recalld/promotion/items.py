"""What an id to promote stands for: a lesson, a note or a turn."""

import apsw

from recallctl.protocol.text import short_id
from recalld.errors import Conflict, NotFound
from recalld.history.turns import find_turn
from recalld.history.view import History
from recalld.index.text import Cleaner
from recalld.lessons.editing import excerpt
from recalld.lessons.store import Cited, Record, find_record
from recalld.promotion.writing.versions import Item
from recalld.transcripts.times import format_time


def find_item(db: apsw.Connection, history: History, id: str) -> Item:
    try:
        record = find_record(db, id)
    except NotFound:
        return _turn(history, id)
    if record.invalidated:
        raise Conflict(
            f"{record.id} was invalidated on {format_time(record.invalidated)[:10]}; "
            f"if it still holds, run `recallctl memory approve {record.id}` first"
        )
    return lesson_item(record, history.clean)


def lesson_item(record: Record, clean: Cleaner) -> Item:
    return Item(record.id, clean(record.text), record.project, record.sources)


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
