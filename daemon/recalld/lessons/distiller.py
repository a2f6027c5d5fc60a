"""Distils one session at a time, holding the index and `state.db` only for moments."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from recalld.archive.store import Archive
from recalld.history.scope import Scope
from recalld.history.turns import cite
from recalld.history.view import History
from recalld.index.database import Index
from recalld.index.text import Cleaner
from recalld.lessons import store
from recalld.lessons.ageing import enforce_cap
from recalld.lessons.distilling import Due, TurnFindings, distil_turn, due_sessions, unread_turns
from recalld.lessons.intake import Intake, is_new
from recalld.lessons.rewording import DRAFTS_A_CALL, Draft, draft, reword
from recalld.lessons.store import StoredLesson
from recalld.lessons.vetting import rechecked
from recalld.state.database import State
from recalld.state.model import Model
from recalld.state.projects import find_project


class Interrupted(Exception):
    """The session stays due, and is read again later."""


@dataclass(frozen=True)
class Distiller:
    state: State
    index: Index
    archive: Archive
    clean: Cleaner
    model: Model
    may_store: Callable[[str, str], bool]  # given a folder and a session
    _taking: threading.Lock = field(default_factory=threading.Lock)

    def due(self) -> list[Due]:
        distilled = {}
        if self.state.stamp():
            with self.state.read() as db:
                distilled = dict(list(db.execute("SELECT session, ended FROM distilled")))
        with self.index.read() as db:
            sessions = due_sessions(db, distilled)
        return [due for due in sessions if self.may_store(due.project, due.session)]

    def recheck(self) -> None:
        """Judge what an earlier release stored. The index must be complete."""
        if not self.state.stamp():
            return
        with self.state.read() as db:
            waiting = dict(list(db.execute("SELECT lesson, approved FROM unchecked")))
            found = store.select(db, "id IN (SELECT lesson FROM unchecked)")
        for lesson in found:
            is_untouched = lesson.touched in (0, lesson.created)
            with self.index.read() as index:
                history = History(index, self.archive, self.clean)
                judged = is_untouched and rechecked(history, lesson, bool(waiting[lesson.id]))
            with self.state.write() as db:
                if store.select(db, "id = ?", lesson.id) == [lesson]:  # else it is tried again
                    store.save(db, judged or lesson)
                    db.execute("DELETE FROM unchecked WHERE lesson = ?", (lesson.id,))

    def distil(self, due: Due, pause: Callable[[], None]) -> list[StoredLesson]:
        """Return the new lessons. `pause` is called between turns, and may raise `Interrupted`."""
        with self.index.read() as db:
            epoch, turns = self.index.epoch, unread_turns(db, due)
        given, drafts = [], []
        for cited in turns:
            pause()
            with self.index.read() as db:
                history = History(db, self.archive, self.clean)
                if self.index.epoch != epoch:  # its turns have other numbers now
                    raise Interrupted
                if not cite(db, [cited.id], Scope()):
                    raise Interrupted  # it was forgotten meanwhile
                found = distil_turn(history, cited)
                if (found.lessons or found.retractions) and self._may_keep(found):
                    given.append(found)
                    worded = found.lessons if self.model.is_on else []
                    drafts += [draft(history, cited.id, lesson) for lesson in worded]
        pause()
        with self._taking:  # so that no draft costs two calls of the model
            self._reword(drafts)
            return self._take(due, given, epoch)

    def _reword(self, drafts: list[Draft]) -> None:
        if drafts:
            with self.state.read() as db:
                drafts = [each for each in drafts if is_new(db, each.lesson.id)]
        for start in range(0, len(drafts), DRAFTS_A_CALL):
            reword(self.model, drafts[start : start + DRAFTS_A_CALL])

    def _take(self, due: Due, given: list[TurnFindings], epoch: int) -> list[StoredLesson]:
        added = []
        with self.index.read() as index:
            named = {found.cited.project for found in given}
            paths = {name: find_project(index, self.state, name).paths for name in named}
        with self.index.read(), self.state.write() as db:
            # Asked inside the transaction, which a `forget` comes wholly before or after.
            is_allowed = self.may_store(due.project, due.session) and all(
                map(self._may_keep, given)
            )
            if self.index.epoch != epoch or not is_allowed:
                raise Interrupted
            for project in named:
                projects = [project, *paths[project]]
                intake = Intake(db, projects)
                for found in given:
                    if found.cited.project == project:
                        intake.take(found)
                if intake.added:
                    enforce_cap(db, projects)
                added += [new for id in intake.added for new in store.select(db, "id = ?", id)]
            db.execute("REPLACE INTO distilled VALUES (?, ?)", (due.session, due.ended))
        return added

    def _may_keep(self, found: TurnFindings) -> bool:
        sessions = {source.session for lesson in found.lessons for source in lesson.sources}
        return all(
            self.may_store(found.cited.project, session)
            for session in {found.cited.session_id, *sessions}
        )
