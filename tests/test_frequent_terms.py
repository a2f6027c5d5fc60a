"""The packed lists of ids always agree with FTS5."""

import random

import pytest

from recalld.index import frequent_terms
from recalld.index.frequent_terms import ids_of, matching_ids, pack_next
from recalld.index.removal import remove_sessions
from recalld.ingest.tidying import Tidier

WORDS = ["walrus", "pelican", "okapi"]


@pytest.fixture(autouse=True)
def small_index_is_packed(monkeypatch):
    monkeypatch.setattr(frequent_terms, "FEWEST_PASSAGES", 1)
    monkeypatch.setattr(frequent_terms, "PASSAGES_PER_TERM", 1)


def pack(engine):
    def steps():
        while pack_next(engine.index.writer):
            pass

    engine.sync()
    engine.exclusively(steps)


def lists(engine):
    """Return each word's ids, having checked them against FTS5."""
    with engine.history() as history:
        found = {word: ids_of(history.db, word).tolist() for word in WORDS}
        assert found == {w: matching_ids(history.db, "terms", [w]).tolist() for w in WORDS}
    return found


def count(engine, table):
    with engine.history() as history:
        return history.db.execute(f"SELECT count(*) FROM {table}").get


def test_new_turns_and_old_ones_that_grow_are_found(claude, engine, monkeypatch):
    chance = random.Random(1)
    sessions = [claude.session(day=day) for day in range(4)]
    for session in sessions:
        session.turn("walrus pelican", "okapi walrus")
    pack(engine)
    assert count(engine, "frequent_terms WHERE ids NOT NULL") == len(WORDS)

    monkeypatch.setattr(frequent_terms, "MOST_NEW_SHARE", 1)
    written = dict.fromkeys(WORDS, 4) | {"walrus": 8}
    for _ in range(24):
        session, word = chance.choice(sessions), chance.choice(WORDS)
        chance.choice([session.reply, session.reply, session.user])(word)
        written[word] += 1
        engine.sync()
        assert {word: len(ids) for word, ids in lists(engine).items()} == written
    assert count(engine, "regrown_turns") > 0


def test_a_removed_session_leaves_no_packed_term(claude, engine):
    gone = claude.session()
    gone.turn("walrus pelican")
    claude.session(day=1).turn("walrus okapi")
    pack(engine)

    def remove():
        db = engine.index.writer
        remove_sessions(db, [(engine.archive.machine, "claude", gone.id)])
        packed = db.execute("SELECT count(*) FROM frequent_terms").get
        left.append((packed, [len(ids_of(db, word)) for word in WORDS]))

    left = []
    engine.exclusively(remove)
    assert left == [(0, [1, 0, 1])]


def test_packing_leaves_no_log_on_the_disk(claude, engine):
    def steps():
        tidier = Tidier(engine.index)
        while tidier.pack_next():
            pass
        assert engine.index.path.with_name("index.db-wal").stat().st_size == 0

    claude.session().turn("walrus pelican", "okapi walrus")
    engine.sync()
    engine.exclusively(steps)
    assert count(engine, "frequent_terms") > 0
