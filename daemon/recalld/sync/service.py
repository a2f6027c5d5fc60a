"""Runs sync passes, one at a time: when asked, and in the background."""

from recallctl.config import Config
from recallctl.paths import Home
from recallctl.types.sync import SyncStatus
from recalld.archive.store import Archive
from recalld.index.database import Index
from recalld.index.text import Cleaner
from recalld.ingest.service import Ingest
from recalld.search.meaning.service import Semantic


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
        self._home = home

    def status(self) -> SyncStatus | None:
        return None

    def problems(self) -> list[str]:
        return []

    def stop(self) -> None:
        pass
