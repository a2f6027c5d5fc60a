"""Distils one session at a time, holding the index and `state.db` only for moments."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import apsw

from recalld.archive.store import Archive
from recalld.errors import UserError
from recalld.history.scope import Scope
from recalld.history.turns import cite
from recalld.history.view import History
from recalld.index.database import Index, IndexDamaged
from recalld.index.text import Cleaner
from recalld.lessons import store
from recalld.lessons.ageing import enforce_cap
from recalld.lessons.distilling import Due, TurnFindings, distil_turn, due_sessions, unread_turns
from recalld.lessons.intake import Intake
from recalld.lessons.observing import observations, reconcile
from recalld.lessons.store import StoredLesson
from recalld.lessons.vetting import rechecked
from recalld.state.database import State
from recalld.state.model import is_models_folder
from recalld.state.projects import find_project

log = logging.getLogger(__name__)


class Interrupted(Exception):
    """The session stays due, and is read again later."""


PASSING = (Interrupted, UserError, IndexDamaged, apsw.Error)  # no fault of what was being read


@dataclass(frozen=True)
class Distiller:
    state: State
    index: Index
    archive: Archive
    clean: Cleaner
    may_store: Callable[[str, str], bool]  # given a folder and a session

    @contextmanager
    def history(self) -> Iterator[History]:
        with self.index.read() as db:
            yield History(db, self.archive, self.clean)

    def due(self, progress: Literal["distilled", "learnt"] = "distilled") -> list[Due]:
        read = {}
        if self.state.stamp():
            with self.state.read() as db:
                read = dict(list(db.execute(f"SELECT session, ended FROM {progress}")))
        with self.index.read() as db:
            sessions = [due for due in due_sessions(db, read) if not is_models_folder(due.project)]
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
            with self.history() as history:
                judged = is_untouched and rechecked(history, lesson, bool(waiting[lesson.id]))
            with self.state.write() as db:
                if store.select(db, "id = ?", lesson.id) == [lesson]:  # else it is tried again
                    store.save(db, judged or lesson)
                    db.execute("DELETE FROM unchecked WHERE lesson = ?", (lesson.id,))

    def distil(self, due: Due, pause: Callable[[], None]) -> list[StoredLesson]:
        """Return the new lessons. `pause` is called between turns, and may raise `Interrupted`."""
        with self.index.read() as db:
            epoch, turns = self.index.epoch, unread_turns(db, due)
        given = []
        for cited in turns:
            pause()
            with self.history() as history:
                if self.index.epoch != epoch:  # its turns have other numbers now
                    raise Interrupted
                if not cite(history.db, [cited.id], Scope()):
                    raise Interrupted  # it was forgotten meanwhile
                found = distil_turn(history, cited)
                if (found.lessons or found.retractions) and self._may_keep(found):
                    given.append(found)
        pause()
        return self._take(due, given, epoch)

    def observe(self, pause: Callable[[], None]) -> list[StoredLesson]:
        """Compare the sessions of each project that has had a new one. Return the new lessons."""
        added = []
        while folder := min(self.unobserved(), default=""):
            pause()
            try:
                added += self._observe(folder)
            except PASSING:
                raise
            except Exception:  # one odd project must not hold up the others
                log.exception("the sessions of %s cannot be compared", folder)
                with self.state.write() as db:
                    _mark_observed(db, [folder])
        return added

    def unobserved(self) -> list[str]:
        """Return the projects that have had a session since theirs were last compared."""
        if not self.state.stamp():
            return []
        with self.state.read() as db:
            return [folder for (folder,) in db.execute("SELECT project FROM unobserved")]

    def _observe(self, folder: str) -> list[StoredLesson]:
        with self.history() as history:
            epoch, project = self.index.epoch, find_project(history.db, self.state, folder)
            seen = observations(history, project)
        with self.index.read(), self.state.write() as db:
            if self.index.epoch != epoch:
                raise Interrupted
            sessions = {source.session for each in seen for source in each.sources}
            barred = {session for session in sessions if not self.may_store(folder, session)}
            seen = [o for o in seen if barred.isdisjoint(s.session for s in o.sources)]
            added = reconcile(db, project, seen)
            enforce_cap(db, project.paths)
            _mark_observed(db, [folder, *project.paths])
        return added

    def _take(self, due: Due, given: list[TurnFindings], epoch: int) -> list[StoredLesson]:
        added = []
        with self.index.read() as index:
            named = sorted({found.cited.project for found in given})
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
            db.execute("REPLACE INTO unobserved SELECT ?1 WHERE ?1 != ''", (due.project,))
        return added

    def _may_keep(self, found: TurnFindings) -> bool:
        sessions = {source.session for lesson in found.lessons for source in lesson.sources}
        return all(
            self.may_store(found.cited.project, session)
            for session in {found.cited.session_id, *sessions}
        )


def _mark_observed(db: apsw.Connection, folders: list[str]) -> None:
    db.execute(f"DELETE FROM unobserved WHERE {store.AMONG_PROJECTS}", (store.among(folders),))
