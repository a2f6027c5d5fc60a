"""What the routes work with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from recallctl.protocol.config import Config
from recallctl.protocol.paths import Home
from recalld.archive.store import Archive
from recalld.history.deadline import deadline
from recalld.history.projects import Project
from recalld.history.view import History
from recalld.index.database import Index
from recalld.index.text import Cleaner
from recalld.ingest.checking import Checker, WeeklyCheck
from recalld.ingest.service import Ingest
from recalld.ingest.sources import Root
from recalld.local import LocalData
from recalld.memory.service import Memory
from recalld.search.semantic.service import Semantic
from recalld.sharing import Sharing
from recalld.state.projects import find_project
from recalld.team.asking import TeamHistory


@dataclass(frozen=True)
class Services:
    home: Home
    config: Config
    archive: Archive
    index: Index
    ingest: Ingest
    semantic: Semantic
    local: LocalData
    sharing: Sharing
    memory: Memory
    weekly_check: WeeklyCheck
    clean: Cleaner
    config_mistake: Callable[[], str]
    shut_down: Callable[[], None]

    @contextmanager
    def history(self, folder: str | None = None) -> Iterator[History]:
        """Catch up on what has just been written, then lend a view of the past."""
        self.ingest.catch_up(folder=folder)
        with self.index.read() as db, deadline(db, self.config.query_seconds):
            yield History(db, self.archive, self.clean)

    @contextmanager
    def team_history(self) -> Iterator[TeamHistory]:
        """Lend a view of teammates' turns. Only a request that asks for them may use it."""
        index = self.sharing.team.team_index()
        with index.read() as db, deadline(db, self.config.query_seconds):
            yield TeamHistory(db, self.archive, self.clean)

    def project(self, folder: str) -> Project:
        with self.index.read() as db:
            return find_project(db, self.memory.state, folder)

    def chosen_projects(self, folder: str | None) -> list[str] | None:
        """Return the paths that a folder's lessons are kept under. None stands for all."""
        return self.project(folder).paths if folder else None

    def checker(self, deep: bool) -> Checker:
        return Checker(
            self.archive, self.index, [Root(*root) for root in self.config.all_roots], deep
        )

    def stop_background_work(self) -> None:
        """Stop all but ingest, which outlives a change of settings and is used by the rest."""
        self.weekly_check.stop()
        self.memory.stop()
        self.sharing.stop()
        self.semantic.stop()


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Daemon = Annotated[Services, Depends(_services)]
