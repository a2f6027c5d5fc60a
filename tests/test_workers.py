"""Worker processes, and how much a job looks at."""

import os
import signal
import sys
from pathlib import Path

import pytest

from recalld.archive.segments import Segments
from recalld.ingest import pipeline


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
