"""The memory of a running daemon. Its thread distils sessions and writes down uses."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from recallctl.config import Config
from recallctl.paths import Home
from recallctl.types.memory import MemoryStatus
from recallctl.types.search import SearchResult
from recalld.archive.capture import Capture
from recalld.archive.store import Archive
from recalld.index.database import Index
from recalld.index.text import Cleaner
from recalld.memory.lessons import hits, store
from recalld.memory.lessons.shelf import Shelf
from recalld.memory.lessons.uses import Use, record_uses
from recalld.memory.model import Model
from recalld.memory.state import State, StateUnusable, now
from recalld.search.history import History
from recalld.search.query import CONFIDENT_AMONG, Query
from recalld.search.scope import Scope
from recalld.transcripts import FORMATS

LOOK_SECONDS = 60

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
        self._shelf = Shelf(self.state)
        self._uses: dict[tuple[str, str], Use] = {}
        self._flushing = threading.Lock()
        self._woken = threading.Event()
        self._stopping = False
        threading.Thread(target=self._run, name="memory", daemon=True).start()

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
        hits.add_lessons(self._shelf, history, query, scope, folder or "", reply)
        user = session or time.strftime("%Y-%m-%d")
        for place, hit in enumerate(reply.results[:CONFIDENT_AMONG]):
            is_recalled = hit.confident and not hit.superseded_by and hit.session_id != session
            if is_recalled and (hit.lesson or place == 0):
                item = hit.lesson.id if hit.lesson else hit.recall_id
                self._uses[item, user] = Use(item, user, hit.project_path, now())

    def fetch_note(self, history: History, id: str) -> SearchResult | None:
        """A note that cites no turn is a hit under its own id."""
        with suppress(StateUnusable), self.state.read() as db:
            for record in store.select(db, "id = ?", id):
                hit = hits.note_hit(history, record, [], None)
                return SearchResult(0, 1, "all", True, 0, [hit], [])
        return None

    def flush(self) -> None:
        """Write down the uses, which wait in memory so that a query never waits for the disk."""
        with self._flushing:
            if uses := [self._uses.pop(key) for key in list(self._uses)]:
                with suppress(StateUnusable), self.state.write() as db:
                    record_uses(db, filter(self._may_count, uses))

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
        self.flush()

    def _may_count(self, use: Use) -> bool:
        sessions = use.session, use.item.partition(":")[0]
        return all(self.may_store(use.project, session) for session in sessions)

    def _run(self) -> None:
        while not self._stopping:
            self._woken.wait(LOOK_SECONDS)
            self.flush()
