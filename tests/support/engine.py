"""The real archive, index and search in the test's own process: no daemon, and no waiting."""

from contextlib import contextmanager
from pathlib import Path

import msgspec

from recallctl.protocol.agents import AGENTS
from recalld.archive.repositories import find_repository
from recalld.archive.restore import restore_session
from recalld.archive.store import Archive
from recalld.history import listing
from recalld.history.projects import all_projects
from recalld.history.scope import Filters, resolve_scope
from recalld.history.view import History
from recalld.index.counts import count
from recalld.index.database import Index
from recalld.index.text import Cleaner
from recalld.ingest.checking import Checker
from recalld.ingest.pipeline import Pipeline, Rules
from recalld.ingest.sources import Root
from recalld.search.fields import parse_fields
from recalld.search.query import Query, search
from recalld.transcripts import FORMATS
from support.index_content import index_content


class Engine:
    def __init__(self, folder, root):
        self.folder, self.root = folder, root
        self.exclude = ()
        (folder / "archive").mkdir(parents=True)
        (folder / "archive/archive.json").write_text('{"version": 1, "machine": "here"}')
        self.index = Index(self.folder / "index.db")
        self._open()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.pipeline.close()
        self.index.close()

    def _open(self):
        self.archive = Archive(self.folder / "archive")
        others = [agent for agent in FORMATS if agent != "claude"]
        roots = [Root("claude", str(self.root))]
        roots += [Root(a, str(self.root.parent / (AGENTS[a].root or f".{a}"))) for a in others]
        rules = Rules(roots, (), self.exclude)
        self.pipeline = Pipeline(self.archive, self.index, rules, lambda: None)
        self.pipeline.publish_capture()
        self.pipeline.queue_archived(everything=False)

    def restart(self, without_index=False):
        self.pipeline.close()
        if without_index:
            self.index.reset()
        else:
            self.index.reopen()
        self._open()

    def sync(self):
        self.pipeline.rescan(set())
        while self.pipeline.step() or self.pipeline.backlog:
            pass

    @contextmanager
    def history(self):
        self.sync()
        with self.index.read() as db:
            yield History(db, self.archive, Cleaner((), self.index.secrets))

    def search(self, text, fields=(), **options):
        """`options` are the fields of `Filters` and of `Query`."""
        filters = {name: options.pop(name) for name in Filters.__annotations__ if name in options}
        with self.history() as history:
            scope = resolve_scope(history.db, Filters(**filters))
            return search(history, Query(text, parse_fields(fields), **options), scope, 0)

    def turns(self, text, **options):
        """Return the ids of the turns found, best first."""
        return [hit.recall_id.split(":")[1] for hit in self.search(text, **options).results]

    def show(self, id):
        with self.history() as history:
            return listing.show(history, id)

    def said(self, id):
        """Return each turn of a session as a list of (kind, text)."""
        return [[(m.kind, m.text) for m in turn.messages] for turn in self.show(id).turns]

    def sessions(self, **filters):
        with self.history() as history:
            scope = resolve_scope(history.db, Filters(**filters))
            return listing.list_sessions(history.db, scope, 1000, 0).results

    def projects(self):
        with self.history() as history:
            return [project.path for project in all_projects(history.db)]

    def counts(self):
        with self.history() as history:
            return count(history.db)

    def content(self):
        """Return all that the index holds."""
        sessions = msgspec.to_builtins(self.sessions())
        return {**index_content(self.index.writer), "sessions": sessions}

    def check(self, deep=True):
        """Return the name of each damaged file, and whether it was mended."""
        self.sync()
        roots = self.pipeline.sources.roots
        result = Checker(self.archive, self.index, roots, deep).run(self)
        return [(Path(damage.path).name, damage.mended) for damage in result.damage]

    def exclusively(self, task):
        """With `catch_up`, this stands in for the ingest thread."""
        self.sync()
        task()
        self.restart()

    def catch_up(self):
        self.sync()

    def capture(self, on, project=None):
        repository = project and find_repository(project)
        self.exclusively(lambda: self.pipeline.switch_capture(on, repository))

    def restore(self, root):
        self.sync()
        sessions = map(self.archive.session, self.archive.sessions())
        return [file for session in sessions for file in restore_session(session, [root])]

    def stored(self, session):
        """Return a session's folder in the archive."""
        self.sync()
        return self.archive.session(self.archive.find(session.id))

    def generations(self, session):
        stored = self.stored(session)
        return [b"".join(stored.segments(g.folder).read()) for g in stored.load().generations]
