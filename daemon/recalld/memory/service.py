"""The memory of a running daemon. Its thread distils sessions and writes down uses."""

import logging
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from recallctl.protocol.config import Config
from recallctl.protocol.paths import Home
from recallctl.types.memory import Distillation, Lesson, MemoryStatus
from recallctl.types.search import SearchResult
from recalld.archive.capture import Capture
from recalld.archive.store import Archive
from recalld.errors import UserError
from recalld.history.scope import Scope
from recalld.history.view import History
from recalld.hooks.log import InjectionLog
from recalld.index.database import Index, IndexDamaged
from recalld.index.text import Cleaner
from recalld.lessons import hits, store
from recalld.lessons.ageing import Use, record_uses
from recalld.lessons.distiller import PASSING, Distiller, Interrupted
from recalld.lessons.distilling import Due
from recalld.lessons.hits import LessonLookup
from recalld.lessons.learner import Learner
from recalld.lessons.store import StoredLesson
from recalld.memory.masking import mask_stored, observe_again
from recalld.search.query import CONFIDENT_AMONG, Query
from recalld.state.database import State, StateUnusable
from recalld.state.model import Model
from recalld.state.projects import find_project
from recalld.times import DAY_MS, now
from recalld.transcripts import FORMATS

LOOK_SECONDS = 60.0
SETTLE_SECONDS = 2.0  # after a start, and between looks while the index is busy
STOP_SECONDS = 3.0
MODEL_REST_SECONDS = 3600  # after a failure, or when the budget is spent
READ_WITHIN_MS = 30 * DAY_MS  # older sessions go to the model only on request
QUIET_SECONDS = 0.5  # after a query or a hook

log = logging.getLogger(__name__)


class Memory:
    def __init__(
        self,
        home: Home,
        config: Config,
        archive: Archive,
        index: Index,
        clean: Cleaner,
        is_indexed: Callable[[], bool],
    ) -> None:
        """Distilling waits while `is_indexed` says no."""
        self._config, self._archive, self._is_indexed = config, archive, is_indexed
        self.state = State(home.state)
        settings = config.memory
        self.model = Model(settings.model_command, settings.model_calls_per_day, self.state, clean)
        self._distiller = Distiller(self.state, index, archive, clean, self.may_store)
        self.learner = Learner(self._distiller)
        self._model_rests_until = 0.0
        self._asking = threading.Lock()  # so that no packet costs two calls
        self._distilling = threading.Lock()  # so that no session is read twice
        self._hurry = threading.Lock()  # held by a request that distils, or waits to
        self.injections = InjectionLog(self.state)
        self._clean, self._secrets = clean, index.secrets
        self._masked_for = -1  # how many secrets were known when what is stored was last masked
        self._masking = threading.Lock()
        self._ended: set[str] = set()
        self._failed: set[Due] = set()  # tried again when they go on, or after a restart
        self._unanswered: set[Due] = set()  # likewise, by the model
        self._busy_until = 0.0
        self._lookup = LessonLookup(self.state)
        self._uses: dict[tuple[str, str], Use] = {}
        self._flushing = threading.Lock()
        self._woken = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="memory", daemon=True)
        self._thread.start()

    def may_store(self, folder: str, session: str) -> bool:
        """Forgotten, frozen and excluded sessions stay out of `state.db`."""
        capture = Capture.load(self._archive, self._config.exclude)
        return all(capture.allows(agent, session, folder) for agent in FORMATS)

    def add_lessons(
        self,
        history: History,
        query: Query,
        scope: Scope,
        reply: SearchResult,
        folder: str | None,
        session: str | None,
    ) -> None:
        """Rank lessons among a search's results, and count what it recalled as used."""
        is_project = scope.name == "project"
        projects = find_project(history.db, self.state, folder or "").paths if is_project else None
        hits.add_lessons(self._lookup, history, query, scope, projects, reply)
        user = session or time.strftime("%Y-%m-%d")
        for place, hit in enumerate(reply.results[:CONFIDENT_AMONG]):
            is_recalled = hit.confident and not hit.superseded_by and hit.session_id != session
            if is_recalled and (hit.lesson or place == 0):
                item = hit.lesson.id if hit.lesson else hit.recall_id
                self._uses[item, user] = Use(item, user, hit.project_path, now())

    def notice_request(self) -> None:
        """Call this before the work, which distilling then does not slow."""
        self._busy_until = time.monotonic() + QUIET_SECONDS

    def notice_end(self, session: str) -> None:
        if self._config.memory.distil:
            self._ended.add(session)
            self._woken.set()

    def backlog(self, projects: Collection[str] | None) -> int:
        """Count the sessions that are over and may still give lessons, and get on with them."""
        self._recheck()
        if not self._config.memory.distil:
            return 0
        # In this order, since a session that is no longer due has left its project to be compared.
        unread = sum(map(self._is_over, self._due(projects)))
        uncompared = [p for p in self._distiller.unobserved() if projects is None or p in projects]
        if count := max(unread, len(uncompared)):
            self._woken.set()
        return count

    def distil_now(self, projects: Collection[str] | None) -> Distillation:
        """Also the sessions that are still going."""
        self._recheck()
        sessions = 0
        added: list[StoredLesson | Lesson] = []
        with suppress(Interrupted):
            with self._hurry, self._distilling:
                for due in self._due(projects):
                    with suppress(Interrupted):
                        added += self._distil(due, lambda: None)
                        sessions += 1
                added += self._distiller.observe(lambda: None)
            self._ask_model(self.learner.due(projects), lambda: None, added)
        statuses = [lesson.status for lesson in added]
        return Distillation(sessions, statuses.count("approved"), statuses.count("pending"))

    def observe_now(self, folder: str) -> None:
        with suppress(Interrupted), self._hurry, self._distilling:
            with self.state.write() as db:
                db.execute("REPLACE INTO unobserved VALUES (?)", (folder,))
            self._distiller.observe(lambda: None)

    def fetch_note(self, history: History, id: str) -> SearchResult | None:
        """A note that cites no turn is a hit under its own id."""
        with suppress(StateUnusable), self.state.read() as db:
            for note in store.select(db, "id = ?", id):
                hit = hits.note_hit(history, note, [], None)
                return SearchResult(0, 1, "all", True, 0, [hit], [])
        return None

    def flush(self) -> None:
        """Write down the uses, which wait in memory so that a query never waits for the disk."""
        with self._flushing:
            if uses := [self._uses.pop(key) for key in list(self._uses)]:
                with suppress(StateUnusable), self.state.write() as db:
                    record_uses(db, filter(self._may_count, uses))

    def mask_stored(self) -> None:
        """Bring what is stored up to date with the rules, and with the secrets known by now."""
        with self._masking:
            if (known := len(self._secrets)) != self._masked_for:
                mask_stored(self.state, self._clean)
                if self._masked_for >= 0:
                    observe_again(self.state)
                self._masked_for = known

    def status(self) -> MemoryStatus:
        approved = pending = calls = 0
        if self.state.stamp():
            with suppress(StateUnusable):
                with self.state.read() as db:
                    approved, pending = store.counts(db)
                calls = self.model.calls_today()
        budget = self.model.budget if self.model.is_on else None
        return MemoryStatus(approved, pending, calls, budget, self.model.problem or None)

    def stop(self) -> None:
        self._stopping = True
        self._woken.set()
        self.model.stop()
        self._thread.join(STOP_SECONDS)  # it must not write under settings that no longer hold
        self.flush()

    def _recheck(self) -> None:
        if self._is_indexed():
            self._distiller.recheck()

    def _due(self, projects: Collection[str] | None) -> list[Due]:
        left = (due for due in self._distiller.due() if due not in self._failed)
        return [due for due in left if projects is None or due.project in projects]

    def _may_count(self, use: Use) -> bool:
        sessions = use.session, use.item.partition(":")[0]
        return all(self.may_store(use.project, session) for session in sessions)

    def _is_over(self, due: Due) -> bool:
        quiet = now() - due.ended >= self._config.memory.idle_minutes * 60_000
        return quiet or due.session in self._ended

    def _run(self) -> None:
        seconds = SETTLE_SECONDS
        while not self._stopping:
            self._woken.wait(seconds)
            self._woken.clear()
            seconds = LOOK_SECONDS
            try:
                self.flush()
                self.mask_stored()
                if not self._is_indexed():
                    raise Interrupted
                self._distiller.recheck()
                if self._config.memory.distil:
                    seconds = self._distil_what_is_over()
            except Interrupted:
                seconds = SETTLE_SECONDS
            except (UserError, IndexDamaged) as error:  # `status` reports these
                log.debug("distilling waits: %s", error)
            except Exception:
                log.exception("distilling failed")

    def _distil_what_is_over(self) -> float:
        """Return the seconds until it is worth looking again."""
        self._give_way()
        ended, waits = set(self._ended), [LOOK_SECONDS]
        with self._distilling:
            for due in self._due(None):
                if self._hurry.locked():  # it may want only one project, and must not wait for all
                    raise Interrupted
                if self._is_over(due):
                    self._distil(due, self._give_way)
                else:
                    waits.append(self._config.memory.idle_minutes * 60 - (now() - due.ended) / 1000)
            self._distiller.observe(self._give_way)
        if self.model.is_on and time.monotonic() >= self._model_rests_until:
            recent = (due for due in self.learner.due(None) if now() - due.ended < READ_WITHIN_MS)
            self._ask_model([due for due in recent if self._is_over(due)], self._give_way, [])
        self._ended -= ended
        return max(min(waits), SETTLE_SECONDS)

    def _distil(self, due: Due, pause: Callable[[], None]) -> list[StoredLesson]:
        try:
            return self._distiller.distil(due, pause)
        except PASSING:
            raise
        except Exception:  # one odd session must not hold up all that come after it
            log.exception("session %s cannot be distilled", due.session)
            self._failed.add(due)
            return []

    def _ask_model(
        self, sessions: list[Due], pause: Callable[[], None], added: list[StoredLesson | Lesson]
    ) -> None:
        """What the model fails to answer stays unread, and is offered again after a rest."""
        for due in sessions if self.model.is_on else ():
            while True:
                pause()
                with self._asking:
                    if due in self._unanswered or not (packet := self.learner.next_packet([due])):
                        break
                    if (answer := self.model.ask(packet.text)) is None:
                        self._model_rests_until = time.monotonic() + MODEL_REST_SECONDS
                        return
                    try:
                        added += self.learner.take(packet.id, answer).results
                    except UserError as error:
                        self.model.problem = f"the model's answer was not used: {error}"
                        self._unanswered.add(due)

    def _give_way(self) -> None:
        """Threads share one interpreter, so this one rests while anyone is waiting for another."""
        while time.monotonic() < self._busy_until and not (
            self._stopping or self._ended or self._hurry.locked()
        ):
            time.sleep(QUIET_SECONDS)
        if self._stopping or not self._is_indexed():
            raise Interrupted
