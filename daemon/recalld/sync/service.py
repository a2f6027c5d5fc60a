"""What the daemon holds of sync. Nothing runs, and no library loads, until it is set up."""

from recallctl.config import Config
from recallctl.paths import Home
from recallctl.types.sync import SyncStatus
from recalld.archive.store import Archive
from recalld.index.database import Index
from recalld.index.text import Cleaner
from recalld.ingest.service import Ingest
from recalld.search.meaning.service import Semantic
from recalld.sync.edits import EditFollower
from recalld.sync.parts import Parts
from recalld.sync.personal import Personal
from recalld.sync.team.service import Team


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
        self.parts = Parts(home, archive, index, ingest, semantic, clean, config.exclude)
        self.personal = Personal(self.parts)
        self.team = Team(self.parts, config.secret_patterns)
        self.parts.finish_erasing()
        EditFollower(self.parts, self.team)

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
