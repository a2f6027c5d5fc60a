"""Sync and the team, together. Nothing runs, and no library loads, until it is set up."""

from recallctl.protocol.config import Config
from recallctl.protocol.paths import Home
from recallctl.types.sync import SyncStatus
from recalld.archive.store import Archive
from recalld.index.database import Index
from recalld.index.text import Cleaner
from recalld.ingest.service import Ingest
from recalld.local import LocalData
from recalld.search.semantic.service import Semantic
from recalld.sync.personal import Personal
from recalld.team.edits import EditFollower
from recalld.team.service import Team


class Sync:
    def __init__(
        self,
        home: Home,
        config: Config,
        archive: Archive,
        index: Index,
        ingest: Ingest,
        semantic: Semantic,
        clean: Cleaner,
    ) -> None:
        self.local = LocalData(home, archive, index, ingest, semantic, clean, config.exclude)
        self.personal = Personal(self.local)
        self.team = Team(self.local, config.secret_patterns)
        self.local.finish_erasing()
        EditFollower(self.local, self.team)

    def status(self) -> SyncStatus | None:
        return self.personal.status()

    def problems(self) -> list[str]:
        own = [f"sync: {problem}" for problem in self.personal.problems()]
        return own + [f"team: {problem}" for problem in self.team.problems()]

    def hurry(self) -> None:
        """Something was forgotten, which should not wait for the next pass."""
        self.personal.schedule.hurry()

    def stop(self) -> None:
        self.team.schedule.halting.set()  # so that both wind down at once
        self.personal.schedule.stop()
        self.team.stop()
