"""The real archive, index and search in the test's own process: no daemon, and no waiting."""

from contextlib import contextmanager

import msgspec

from recalld.archive.store import Archive
from recalld.index.counts import count
from recalld.index.database import Index
from recalld.index.facts import FACTS
from recalld.index.text import Cleaner
from recalld.ingest.pipeline import Pipeline
from recalld.ingest.sources import Root
from recalld.search import sessions
from recalld.search.fields import parse_fields
from recalld.search.history import History
from recalld.search.query import Query, search
from recalld.search.scope import Filters, resolve_scope


class Engine:
    def __init__(self, folder, root):
        self.folder, self.root = folder, root
        self.exclude = ()
        (folder / "archive").mkdir(parents=True)
        (folder / "archive/archive.json").write_text('{"version": 1, "machine": "here"}')
        self._open()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.pipeline.close()
        self.index.close()

    def _open(self):
        self.archive = Archive(self.folder / "archive")
        self.index = Index(self.folder / "index.db")
        roots = [Root("claude", str(self.root))]
        self.pipeline = Pipeline(self.archive, self.index, roots, (), lambda: None, self.exclude)
        self.pipeline.publish_capture()
        self.pipeline.queue_archived(everything=False)

    def restart(self, without_index=False):
        self.__exit__()
        if without_index:
            for file in self.index.files():
                file.unlink(missing_ok=True)
        self._open()

    def sync(self):
        self.pipeline.backlog.add_changes(self.pipeline.sources.rescan())
        while self.pipeline.step() or self.pipeline.backlog:
            pass

    @contextmanager
    def history(self):
        self.sync()
        with self.index.read() as db:
            yield History(db, self.archive, Cleaner())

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
            return sessions.show(history, id)

    def said(self, id):
        """Return each turn of a session as a list of (kind, text)."""
        return [[(m.kind, m.text) for m in turn.messages] for turn in self.show(id).turns]

    def sessions(self, **filters):
        with self.history() as history:
            scope = resolve_scope(history.db, Filters(**filters))
            return sessions.list_sessions(history.db, scope, 1000, 0).results

    def counts(self):
        with self.history() as history:
            return count(history.db)

    def content(self):
        """Return all that the index holds, without the row numbers that depend on order."""
        passage = "turns.uuid, passages.id & 268435455"
        of_passage = "JOIN turns ON turns.id = passages.id >> 28"
        queries = {
            "turns": """SELECT uuid, origin, subagent, path, project, cwd, branch, started, ended,
                        passages, length, name FROM turns JOIN folders ON folders.id = folder""",
            "passages": f"SELECT {passage}, key, part, time, text FROM passages {of_passage}",
            "copies": """SELECT uuid, files.folder, start, end, forked FROM copies
                         JOIN turns ON turns.id = turn JOIN files ON files.id = file""",
            "files": "SELECT folder, path, size, damaged, unknown FROM files",
            "compactions": "SELECT time FROM compactions",
            "totals": "SELECT * FROM totals",
        }
        for fact in FACTS:
            columns = ", ".join(f"{fact.table}.{name}" for name in ("key", "time", *fact.columns))
            queries[fact.table] = (
                f"SELECT uuid, {columns} FROM {fact.table} JOIN turns ON id = turn"
            )
        self.sync()
        db = self.index.writer
        for table in ("terms", "bulk_terms"):
            db.execute(
                f"""CREATE VIRTUAL TABLE IF NOT EXISTS temp.{table}_list
                    USING fts5vocab (main, {table}, instance)"""
            )
            queries[table] = f"""SELECT {passage}, term FROM {table}_list
                                 LEFT JOIN passages ON passages.id = doc LEFT {of_passage}"""
        content = {name: sorted(db.execute(sql), key=repr) for name, sql in queries.items()}
        return {**content, "sessions": msgspec.to_builtins(self.sessions())}
