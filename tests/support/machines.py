"""Several machines in the test's own process, each with real ingest, sharing a folder as store."""

import json
from contextlib import contextmanager
from pathlib import Path

from recallctl.protocol.paths import Home
from recalld.archive.store import Archive
from recalld.history.scope import Filters, resolve_scope
from recalld.history.view import History
from recalld.index.database import Index
from recalld.index.text import Cleaner
from recalld.ingest.checking import Checker
from recalld.ingest.pipeline import Rules
from recalld.ingest.service import Ingest
from recalld.ingest.sources import Root
from recalld.local import LocalData
from recalld.search.query import Query, search
from recalld.search.semantic.service import Semantic
from recalld.sync.service import Sync
from recalld.sync.settings import Target
from recalld.team.service import Team
from recalld.times import now
from support.damage import files_under
from support.transcripts import Claude


def archived(folder):
    """Return the source bytes of every generation in an archive, by its path there."""
    archive = Archive(Path(folder))
    return {
        (*key, generation.folder): b"".join(session.segments(generation.folder).read())
        for key in archive.sessions()
        for session in [archive.session(key)]
        for generation in session.load().generations
    }


class Machine:
    def __init__(self, folder, name):
        self.folder, self.name = folder, name
        self.home, self.claude = Home(folder / "recall"), Claude(folder / "claude")
        self.days_later, self.exclude = 0, ()
        marker = Path(self.home.archive, "archive.json")
        if not marker.exists():
            marker.parent.mkdir(parents=True)
            marker.write_text(json.dumps({"version": 1, "machine": name}))
        self.start()

    def start(self):
        self.archive = Archive(Path(self.home.archive))
        self.index = Index(Path(self.home.index), self.archive.machine)
        self.roots = [Root("claude", str(self.claude.root))]
        self.ingest = Ingest(self.archive, self.index, Rules(self.roots, (), self.exclude))
        semantic = Semantic(None, Path(self.home.data), self.index, lambda: True)
        clean = Cleaner((), self.index.secrets)
        self.local = LocalData(
            self.home, self.archive, self.index, self.ingest, semantic, clean, self.exclude
        )
        self.personal = Sync(self.local, lambda: now() + self.days_later * 86_400_000)
        self.team = Team(self.local, ())

    def stop(self):
        self.team.schedule.stop()
        self.personal.schedule.stop()
        self.ingest.stop()
        self.index.close()

    @contextmanager
    def stopped(self):
        self.settle()
        self.stop()
        yield
        self.start()

    def settle(self):
        assert self.ingest.wait_until_idle(120)

    def init(self, store, key):
        return self.personal.init(Target(str(store)), str(key), every=0)

    def sync(self, ok=True):
        result = self.personal.run()
        assert result.ok == ok, result.problems
        return result

    def sync_in_background(self):
        """Run the pass that the daemon runs unasked."""
        self.settle()
        result = self.personal.schedule.run(is_asked=False)
        self.settle()
        return result

    def archived(self):
        self.settle()
        return archived(self.home.archive)

    def stored(self, session):
        self.settle()
        return self.archive.session(self.archive.find(session.id))

    def check(self):
        self.settle()
        return Checker(self.archive, self.index, self.roots, deep=True).run(self.ingest)

    def search(self, text, **filters):
        self.settle()
        with self.index.read() as db:
            scope = resolve_scope(db, Filters(**filters))
            return search(History(db, self.archive, Cleaner()), Query(text), scope, 0).results


class Machines:
    """Called with a name, it gives a new machine that is set up to sync."""

    def __init__(self, folder):
        self.folder, self.store, self.key = folder, folder / "store", folder / "sync.key"
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for machine in self._started:
            machine.stop()

    def __call__(self, name, init=True):
        self._started.append(machine := Machine(self.folder / name, name))
        if init:
            machine.init(self.store, self.key)
        return machine

    def objects(self):
        return files_under(self.store)

    def pieces(self):
        return sorted(self.store.glob("*/??/*/*/*.age"), key=lambda path: path.name)
