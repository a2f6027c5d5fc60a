"""Where file events may be late, as on macOS, a query is as fresh without them."""

import os
import shutil

import pytest

from recalld.ingest import sources, watcher
from recalld.ingest.service import Ingest


def wait_for_a_tick(path):
    """The file system's clock is coarse, and two changes within one tick would look like one."""
    path.touch()
    before = path.stat().st_ctime_ns
    while path.stat().st_ctime_ns == before:
        path.touch()


@pytest.fixture
def without_events(claude, engine, monkeypatch):
    """Yield a function that catches up as a query does, and returns the folders that it listed."""
    monkeypatch.setattr(watcher, "CAN_FLUSH", False)
    monkeypatch.setattr(watcher._Handler, "dispatch", lambda *_: None)
    monkeypatch.setattr(sources, "ACTIVE_FILES", 1)
    monkeypatch.setattr(sources, "FRESH_NS", 0)  # `wait_for_a_tick` stands in for this
    for project in ("shop", "blog", "wiki"):
        claude.session(f"/work/{project}", id=project).turn(f"begin the {project}")
    ingest = Ingest(engine.archive, engine.index, engine.pipeline.rules)
    monkeypatch.setattr(engine, "sync", lambda: None)
    assert ingest.wait_until_idle(30)
    wait_for_a_tick(engine.folder / "clock")
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))

    def catch_up():
        listed.clear()
        ingest.catch_up(30)
        wait_for_a_tick(engine.folder / "clock")
        ours = (path for path in listed if isinstance(path, str))  # watchdog's are bytes
        return {os.path.basename(path) for path in ours if f"{claude.root}/projects" in path}

    yield catch_up
    ingest.stop()


def test_an_append_to_an_old_session_is_found_without_listing_a_folder(
    claude, engine, without_events
):
    assert without_events() == set()
    claude.session("/work/shop", id="shop", day=1).turn("an okapi")
    assert without_events() == set()
    assert engine.turns("okapi")


def test_only_the_folders_that_gained_a_name_are_listed(claude, engine, without_events):
    claude.session("/work/blog").turn("an okapi")
    assert without_events() == {"-work-blog"}
    claude.session("/work/new").turn("a zebra")
    assert without_events() == {"projects", "-work-new"}
    assert engine.turns("okapi") and engine.turns("zebra")
    assert without_events() == set()


def test_a_folder_that_goes_and_comes_back_is_followed(claude, engine, without_events):
    shutil.rmtree(claude.root / "projects/-work-wiki")
    without_events()
    assert [found.session_id for found in engine.sessions() if found.purged] == ["wiki"]
    claude.session("/work/wiki").turn("an okapi")
    without_events()
    assert engine.turns("okapi")
