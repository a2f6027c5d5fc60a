"""Reads from the archive what some turns saw of a file and did to it. Nothing here is masked."""

import json
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from recalld.history.scope import Scope
from recalld.history.scripts import may_write
from recalld.history.turns import Turn, cite, turns_at
from recalld.history.view import History, Span
from recalld.paths import absolute, comparable
from recalld.transcripts.agents.claude.files import CHECKPOINTS
from recalld.transcripts.calls import SUBJECT_CHARS
from recalld.transcripts.contents import Change, Checkpoint, Sight
from recalld.transcripts.model import Action, Call, Kind, only_cut

MAX_CHECKPOINT_BYTES = 16 << 20


class Encounter(NamedTuple):
    """A call that worked on a file, or a copy that the agent made of it."""

    turn: Turn
    time: int
    path: str  # in full
    sight: Sight
    change: Change | None = None  # None for a read
    calm_since: int = 0  # nothing else is known to have run from then on
    copy: bytes | None = None


def encounters(history: History, turns: dict[int, Turn], paths: Collection[str]) -> list[Encounter]:
    """Return those with the files at `paths`, as `comparable` spells them, oldest first."""
    found: dict[object, Encounter] = {}
    for span in history.spans(turns):
        for key, encounter in _in_span(history, span, turns, paths):
            found.setdefault(key, encounter)  # a fork repeats it
    return sorted(found.values(), key=lambda encounter: encounter.time)


def _in_span(
    history: History, span: Span, turns: dict[int, Turn], paths: Collection[str]
) -> Iterator[tuple[object, Encounter]]:
    ids, copies = json.loads(span.turns), history.side_files(span.key, CHECKPOINTS)
    changes: dict[str, Change] = {}
    checkpoints: set[Checkpoint] = set()
    folder, last_run = "", 0
    indexed = cache(lambda path: history.clean(path, SUBJECT_CHARS))
    # The records that say what a copy is of lie anywhere in the file.
    for reading in history.read(history.whole(span) if copies else span, only_cut):
        changes |= reading.changes
        folder = folder or next((opening.folder for opening in reading.openings), "")
        checkpoints.update(*(listed() for listed in reading.checkpoints if copies))
        for entry in reading.entries:
            if not (call := entry.call) or entry.kind is not Kind.RESULT:
                continue
            if _may_write(call):
                last_run = entry.time
            if entry.failed or entry.turn not in ids or call.action is Action.RUN:
                continue
            turn = turns[ids[entry.turn]]
            path = absolute(indexed(call.subject), turn.cwd)
            if call.action in (Action.EDIT, Action.READ) and comparable(path) in paths:
                sight = reading.sights.get(call.id, Sight)()
                change = sight.change or changes.get(call.id, Change())
                edit = change if call.action is Action.EDIT else None
                calm_since = entry.time if history.lost else max(turn.started, last_run)
                yield (turn.id, call.id), Encounter(turn, entry.time, path, sight, edit, calm_since)

    for tracked, name, time in sorted(checkpoints):
        path = absolute(indexed(tracked), folder)
        if comparable(path) in paths and name in copies:
            during = cite(history.db, turns_at(history.db, span.key.session, time), Scope())
            turn = next(iter(during.values()), turns[min(ids.values())])
            if (copy := _read_copy(history, span, *copies[name])) is not None:
                yield (name, time), Encounter(turn, time, path, Sight(), copy=copy)


def _may_write(call: Call) -> bool:
    if call.action is Action.RUN:
        return may_write(call.subject)
    return call.action in (Action.OTHER, Action.DELEGATE, Action.ASK, Action.PLAN, Action.RECALL)


def _read_copy(history: History, span: Span, folder: str, size: int) -> bytes | None:
    if size > MAX_CHECKPOINT_BYTES:
        return None
    lost = len(history.lost)
    data = b"".join(history.segments(span.key, folder).read(0, size))
    return data if len(history.lost) == lost else None
