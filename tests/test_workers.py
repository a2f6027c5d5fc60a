"""Worker processes, and how much a job looks at."""

import os
import pickle
import signal
import socket
import sys
from pathlib import Path

import pytest

from recalld.archive.segments import Segments
from recalld.ingest import backlog, pipeline, workers
from recalld.ingest.service import Ingest


def children():
    lists = Path("/proc/self/task").glob("*/children")
    return {int(pid) for listed in lists for pid in listed.read_text().split()}


@pytest.fixture
def sessions(claude, monkeypatch):
    monkeypatch.setattr(pipeline, "WORKERS_FROM_BYTES", 1)
    sessions = [claude.session() for _ in range(30)]
    for session in sessions:
        session.turn("needle")
    return sessions


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_killed_worker_loses_nothing_and_none_outlives_the_backlog(sessions, engine):
    others = children()
    engine.pipeline.backlog.add_changes(engine.pipeline.sources.rescan())
    engine.pipeline.step()
    [leader] = children() - others
    os.killpg(leader, signal.SIGKILL)
    while engine.pipeline.step() or engine.pipeline.backlog:
        pass
    assert "a worker failed" in str(engine.pipeline.problems)
    assert engine.counts().turns == len(sessions)
    assert not engine.pipeline.problems
    assert children() == others


@pytest.mark.parametrize("is_daemon_dead", [False, True])
def test_a_worker_archives_nothing_once_its_daemon_is_dead(claude, engine, is_daemon_dead):
    """Its job knows nothing of the secrets that the next daemon is told to remove."""
    (session := claude.session()).turn("needle")
    engine.pipeline.rescan(set())
    job = engine.pipeline._job(engine.pipeline.backlog.take_newest())
    stored = engine.archive.session(job.key)
    ours, theirs = socket.socketpair()
    with stored.locked():
        worker = workers._start([theirs.detach()])
        ours.sendall(pickle.dumps(job))
        if is_daemon_dead:
            ours.close()
    if not is_daemon_dead:
        with ours, ours.makefile("rb") as stream:
            assert list(pickle.load(stream).stamps) == [str(session.path)]
    assert worker.wait() == 0
    assert stored.generation_folders() == ([] if is_daemon_dead else [f"{session.id}.jsonl@1"])


def test_an_append_looks_at_no_other_file_of_its_session(claude, engine, monkeypatch):
    session = claude.session()
    session.turn("first")
    for number in range(5):
        session.side_file(f"tool-results/{number}.txt", b"output")
    engine.sync()
    listed, starts = set(), Segments.starts
    monkeypatch.setattr(Segments, "starts", lambda self: listed.add(self.folder) or starts(self))
    session.turn("second")
    engine.sync()
    assert [folder.name for folder in listed] == [f"{session.id}.jsonl@1"]
    assert engine.counts().turns == 2


def test_in_a_large_backlog_the_askers_project_is_searchable_at_once(claude, engine, monkeypatch):
    monkeypatch.setattr(pipeline, "WORKERS_FROM_SESSIONS", 5)
    monkeypatch.setattr(pipeline.Workers, "has_room", False)  # as if they were busy
    monkeypatch.setattr(pipeline.Workers, "is_idle", False)
    monkeypatch.setattr(backlog, "HURRIED_SESSIONS", 2)
    for number in range(20):
        session = claude.session("/work/shop" if number < 3 else "/work/blog", id=f"s{number}")
        session.turn("needle")
        os.utime(session.path, (number + 1, number + 1))
    ingest = Ingest(engine.archive, engine.index, engine.pipeline.rules)
    ingest.catch_up(30, "/work/shop")
    ingest.stop()
    assert {key.session for key in engine.archive.sessions()} == {"s1", "s2"}
    assert ingest._pipeline.backlog.take_newest().key.session == "s0"
    monkeypatch.setattr(engine, "sync", lambda: None)
    assert len(engine.turns("needle")) == 2
