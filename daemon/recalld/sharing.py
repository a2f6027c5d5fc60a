"""Sync and the team, together. Nothing runs, and no library loads, until it is set up."""

import logging
import threading
from contextlib import suppress

from recalld.errors import UserError
from recalld.index import ledger
from recalld.index.database import IndexDamaged
from recalld.local import INDEX_WAIT_SECONDS, LocalData
from recalld.memory.forgetting import purge_edits
from recalld.sync.service import Sync
from recalld.team.service import Team

log = logging.getLogger(__name__)


class Sharing:
    def __init__(self, local: LocalData, secret_patterns: tuple[str, ...]) -> None:
        self.sync = Sync(local)
        self.team = Team(local, secret_patterns)
        _EditFollower(local, self.team)

    def problems(self) -> list[str]:
        own = [f"sync: {problem}" for problem in self.sync.problems()]
        return own + [f"team: {problem}" for problem in self.team.problems()]

    def stop(self) -> None:
        self.team.schedule.halting.set()  # so that both wind down at once
        self.sync.schedule.stop()
        self.team.stop()


class _EditFollower:
    """Carries an edit of a transcript to what was made from it: memory, vectors, shared turns."""

    def __init__(self, local: LocalData, team: Team) -> None:
        self._local, self._team = local, team
        self._is_due = threading.Event()
        self._working = threading.Lock()
        local.index.on_edits = self._notice
        with suppress(IndexDamaged):  # its successor finds them again
            with local.index.read() as db:
                edits = ledger.load_edits(db)
            self._notice(edits)

    def _notice(self, edits: list[ledger.Edit]) -> None:
        """The memory is cleaned at once, so that the next hook cannot quote it."""
        try:
            if edits and purge_edits(self._local.state, edits):
                self._is_due.set()
                threading.Thread(target=self._finish, name="edits", daemon=True).start()
        except (UserError, OSError) as error:
            log.warning("edited text stays in the memory until the next start: %s", error)

    def _finish(self) -> None:
        local, team = self._local, self._team
        with self._working, suppress(UserError, IndexDamaged):  # `status` reports these
            if not (self._is_due.is_set() and local.ingest.wait_until_idle(INDEX_WAIT_SECONDS)):
                return
            self._is_due.clear()
            try:
                team.replace_shared()
            finally:
                local.semantic.wait_until_idle(INDEX_WAIT_SECONDS)
                local.semantic.purge()
