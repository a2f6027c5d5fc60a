"""state.db holds what cannot be made again."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import apsw
import pytest

from recallctl.types.memory import Source
from recallctl.types.resume import Evidence
from recalld.hooks.log import injections
from recalld.index.text import Cleaner
from recalld.lessons.describing import list_lessons
from recalld.lessons.editing import add_note
from recalld.lessons.intake import is_new
from recalld.lessons.versions import version_texts
from recalld.memory.forgetting import lessons_from, purge_sessions
from recalld.resume.snapshots import own_words, stored_snapshot
from recalld.state import database as state_module
from recalld.state.database import MIGRATIONS, State, StateUnusable

SAMPLES = Path(__file__).with_name("samples") / "state"
clean = Cleaner()


def run_sql(path, sql):
    with closing(apsw.Connection(str(path))) as db:
        return db.execute(sql).fetchall()


def stored(home, version=1):
    run_sql(home / "state.db", (SAMPLES / f"{version}.sql").read_text("utf-8"))
    return State(home / "state.db")


def notes(state):
    with state.read() as db:
        return list_lessons(db, clean, None)


def layout(state):
    with state.read() as db:
        return db.execute(
            """SELECT t.name, c.*, k.*, i.name, l.wr FROM sqlite_schema t
               LEFT JOIN pragma_table_info(t.name) c LEFT JOIN pragma_foreign_key_list(t.name) k
               LEFT JOIN pragma_index_info(t.name) i LEFT JOIN pragma_table_list(t.name) l
               ORDER BY t.name, c.cid, k.id, i.seqno"""
        ).fetchall()


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_the_sample_of_every_version_opens_whole(home, engine, version):
    state = stored(home, version)
    text, time = "Prices are whole cents. 税込み。", "2026-03-02T09:00:00.000Z"
    [note] = notes(state)
    assert (note.id, note.text, note.timestamp) == ("n0123456789", text, time)
    assert (note.status, note.pinned, note.uses) == ("approved", True, 1)
    assert note.sources == [
        Source("first:opening", time, "Keep prices as integers.", "price format")
    ]
    with state.read() as db, engine.history() as history:
        assert (
            version_texts(db, clean, 1)[0]
            == "n0123456789 note, approved: Prices are whole cents.\n"
        )
        assert own_words(db, clean, "first").text == "Next: round the refunds."
        snapshot = stored_snapshot(db, "first", since=0)
        assert snapshot.goal == Evidence("Round the cart total", "first:opening")
        assert snapshot.files_changed == [Evidence("src/cart.py", "first:opening")]
        [shown] = injections(db, history, None, "second", 10)
        assert (shown.id, shown.text) == ("n0123456789", "Prices are whole cents.")
        assert not is_new(db, "l0123456789")
        for (table,) in list(db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")):
            is_newer = f"CREATE TABLE {table} " not in (SAMPLES / f"{version}.sql").read_text(
                "utf-8"
            )
            is_read_again = table == "distilled" and version < 4
            assert is_newer or is_read_again or db.execute(f"SELECT count(*) FROM {table}").get, (
                table
            )
    assert layout(state) == layout(State(home / "new.db"))


def test_a_migration_happens_wholly_or_not_at_all(home, monkeypatch):
    state, step = stored(home), "ALTER TABLE lessons ADD COLUMN colour;"
    before = notes(state), state.path.read_bytes()
    monkeypatch.setattr(state_module, "MIGRATIONS", [*MIGRATIONS, step, "SELECT * FROM nowhere"])
    with pytest.raises(apsw.SQLError):
        notes(state)
    assert state.path.read_bytes() == before[1]
    monkeypatch.setattr(state_module, "MIGRATIONS", [*MIGRATIONS, step])
    assert notes(state) == before[0]
    assert run_sql(state.path, "SELECT colour FROM lessons") == [(None,)]


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda path: run_sql(path, "PRAGMA user_version = 999"), "newer recall"),
        (lambda path: run_sql(path, "PRAGMA application_id = 0"), "not recall's"),
        (lambda path: path.write_bytes(b"not a database, but precious" * 40), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
    ],
    ids=["newer", "foreign", "overwritten", "truncated"],
)
def test_a_file_that_cannot_be_used_is_reported_and_untouched(home, harm, cause):
    state = stored(home)
    assert state.problem() == ""
    harm(state.path)
    before = state.path.read_bytes()
    with pytest.raises(StateUnusable, match=cause), state.write() as db:
        add_note(db, clean, "more", "/work/shop", [])
    assert cause in state.problem()
    assert state.path.read_bytes() == before


def test_threads_may_all_be_first(home):
    def add(number):
        with State(home / "state.db").write() as db:
            add_note(db, clean, f"note {number}", "/work/shop", [])

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(add, range(8)))
    assert len(notes(State(home / "state.db"))) == 8
    assert (home / "state.db").stat().st_mode & 0o777 == 0o600


def test_a_purged_session_leaves_no_bytes(home):
    state = stored(home)
    with state.read() as db:
        _, derived = lessons_from(db, {"first"})
    purge_sessions(state, {"first"}, drop_notes=False)
    assert [note.text for note in notes(state)] == [note.text for note in derived]
    assert b"as integers" not in state.path.read_bytes()
    assert b"refunds" not in state.path.read_bytes()
    assert b"whole cents" in state.path.read_bytes()
    purge_sessions(state, {"first"}, drop_notes=True)
    assert b"whole cents" not in b"".join(path.read_bytes() for path in home.glob("state.db*"))


def test_search_goes_on_without_it(claude, recall):
    claude.session().turn("move retries", "To the job runner.")
    recall.folder.mkdir()
    (recall.folder / "state.db").write_bytes(b"scrambled" * 100)
    assert recall.json("query", "retries")["count"] == 1
    assert "state.db is damaged" in recall.error("memory", "add", "anything")
    assert (recall.folder / "state.db").read_bytes() == b"scrambled" * 100


def test_a_lesson_that_was_reworded_under_the_first_format_is_known_as_such(home):
    state = stored(home, 1)
    lessons = {"reworded": ("Use cents.", 5), "approved": ("Keep it.", 5), "found": ("Odd.", 0)}
    for id, (text, touched) in lessons.items():
        run_sql(
            state.path,
            f"""INSERT INTO lessons VALUES ('{id}', 'decision', '/work/shop', '{text}',
                    1, 1, 1, 0, {touched}, NULL, '', '[]');
                INSERT INTO lesson_sources VALUES ('{id}', 'old', 'turn', 1, 'So: Keep it.', '')""",
        )
    with state.read() as db:
        going, staying = lessons_from(db, {"old"})
    assert ({r.id for r in going}, [r.id for r in staying]) == ({"approved", "found"}, ["reworded"])
