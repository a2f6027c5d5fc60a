"""OpenCode's database: read while it is in use, and archived a session at a time."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.other_transcripts import OpenCode


@pytest.fixture
def session(home):
    (session := OpenCode(home, home / "shop")).turn("Find the numbat", "It hides.")
    return session


def files(session):
    return {path.name: path.read_bytes() for path in session.root.iterdir()}


def test_reading_writes_nothing_and_waits_for_no_writer(engine, session):
    before = files(session)
    assert len(engine.turns("numbat")) == 1
    assert files(session) == before  # and no log was made

    with closing(sqlite3.connect(session.path, isolation_level=None)) as writer:
        writer.execute("SELECT 1 FROM session")
        session.turn("And the quokka?")  # this stays in the log
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM part")
        assert len(engine.turns("quokka")) == 1
        writer.execute("ROLLBACK")
        assert writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0  # not busy


def test_a_message_that_changes_later_stays_in_its_turn_once(engine, session):
    engine.sync()
    session.turn("Again", "Still hidden.")
    engine.sync()
    session.sql("UPDATE message SET data = json_set(data, '$.cost', 1), time_updated = 2e12")
    session.sql("UPDATE session SET title = 'Numbats'")
    assert engine.said(session.id) == [
        [("prompt", "Find the numbat"), ("reply", "It hides.")],
        [("prompt", "Again"), ("reply", "Still hidden.")],
    ]
    assert [found.title for found in engine.sessions()] == ["Numbats"]


def test_a_database_that_cannot_be_read_is_named_and_purges_nothing(engine, session):
    engine.sync()
    session.sql("ALTER TABLE message RENAME TO message_v9")
    assert [found.purged for found in engine.sessions()] == [False]
    [problem] = engine.pipeline.sources.problems.values()
    assert str(session.path) in problem and "no such table: message" in problem


def test_a_session_is_followed_restored_and_forgotten_alone(home, recall, session):
    (other := OpenCode(home, home / "shop")).turn("A bilby")
    recall.json("status", "--wait")
    session.turn("And a dingo", "Howl.")
    assert recall.json("query", "dingo", "--sessions", "all")["count"] == 1
    assert recall.json("restore", session.id)["unchanged"] == 1

    session.sql("DELETE FROM session WHERE id = ?", session.id)
    assert recall.json("status", "--wait")["purged"] == 1
    before = session.path.read_bytes()
    restored = recall.json("restore", session.id)
    path = session.root / f"restored/{session.id}.json"
    assert restored["resume"].endswith(f"opencode import {path} && opencode --session {session.id}")
    export = json.loads(path.read_bytes())
    assert (export["info"]["projectID"], len(export["messages"])) == ("p", 4)
    assert export["messages"][0]["info"]["summary"] == {"diffs": [{"file": "cart.py"}]}
    assert export["messages"][-1]["parts"][0]["text"] == "Howl."
    assert session.path.read_bytes() == before

    recall.json("forget", other.id, "--yes")
    other.turn("Another bilby")
    assert recall.json("query", "bilby", "--sessions", "all")["count"] == 0
    assert recall.json("check", "--deep")["ok"]
