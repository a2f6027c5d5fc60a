"""The daemon outlives a damaged index, a disk that takes no writes, and being killed."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from support.daemon import eventually
from support.damage import DAMAGE, small_disk

from recalld.index.database import Index


def zero_the_middle(path):
    """The first pages are sound, so that only a query finds this."""
    data = path.read_bytes()
    position = data.index(b"Backpressure") // 8192 * 8192
    with open(path, "r+b") as file:
        file.seek(position)
        file.write(bytes(8192))


def test_a_damaged_index_is_rebuilt_unasked(claude, recall):
    session = claude.session()
    session.turn("why queues", "Backpressure.")
    recall.run("status", "--wait")
    session.path.unlink()
    for damage in (*DAMAGE.values(), zero_the_middle):
        recall.run("stop")
        damage(recall.folder / "index.db")
        assert recall.json("query", "backpressure")["count"] == 1
        assert recall.json("status", "--wait")["problems"] == []


def test_an_index_damaged_under_a_running_daemon_is_rebuilt_unasked(claude, recall):
    session, index = claude.session(), recall.folder / "index.db"
    session.turn("why queues", "Backpressure.")
    with recall.client() as client:
        pid = client.status(wait=True).pid
        for number, damage in enumerate(DAMAGE.values(), 1):
            damage(index)
            DAMAGE["garbage"](index.with_name("index.db-wal"))
            assert client.search("backpressure").count == 1
            session.turn("needle")
            assert client.search("needle").count == number
            eventually(index.exists)
        assert (client.status(wait=True).pid, client.status().problems) == (pid, [])


def test_check_finds_damage_in_the_index_that_no_query_has_met(claude, recall):
    claude.session().turn("why queues", "Backpressure.")
    recall.run("status", "--wait")
    recall.run("stop")
    zero_the_middle(recall.folder / "index.db")
    assert "index.db" in recall.error("check")
    assert recall.json("check", "--deep")["ok"]


def assert_it_catches_up(recall, claude, home, turns):
    status = recall.json("status", "--wait")
    assert (status["problems"], status["pending"], status["turns"]) == ([], 0, turns)
    assert recall.json("check", "--deep")["ok"]
    recall.run("restore", "--all", "--to", home / "out")
    assert {path: (home / "out" / path).read_bytes() for path in claude.files()} == claude.files()


def test_an_archive_that_was_deleted_is_not_taken_for_granted(home, claude, recall):
    claude.session().turn("needle")
    recall.run("status", "--wait")
    recall.run("stop")
    shutil.rmtree(recall.folder / "archive")
    assert_it_catches_up(recall, claude, home, turns=1)
    assert recall.json("reindex")["files"] == 1


@pytest.mark.parametrize("start", ["running", "stopped", "killed", "without an index"])
def test_on_a_full_disk_it_answers_says_why_and_catches_up(home, claude, recall, start):
    session = claude.session()
    session.turn("needle")
    with small_disk(recall) as disk:
        pid = recall.json("status", "--wait")["pid"]
        if start == "killed":
            os.kill(pid, signal.SIGKILL)
        elif start != "running":
            recall.run("stop")
        if start == "without an index":
            (disk.folder / "index.db").unlink()
        disk.fill()
        session.turn(random.Random(1).randbytes(40_000).hex())
        claude.session().turn("a new session")

        status = recall.json("status", "--wait")
        assert any(why in status["problems"][0] for why in ("disk is full", "No space left"))
        answer = recall.json("query", "needle")
        assert answer["count"] == (0 if start == "without an index" else 1)
        assert answer["pending"] > 0
        disk.free()
        assert_it_catches_up(recall, claude, home, turns=3)


@pytest.mark.parametrize("what", ["archive", "all but run"])
def test_in_a_read_only_folder_it_answers_says_why_and_catches_up(home, claude, recall, what):
    session = claude.session()
    session.turn("needle")
    with small_disk(recall) as disk:
        recall.run("status", "--wait")
        recall.run("stop")
        folder = recall.folder / "archive" if what == "archive" else recall.folder
        disk.mount("--bind", recall.folder / "run", recall.folder / "run")
        disk.mount("--rbind", folder, folder)
        disk.mount("-o", "remount,bind,ro", folder)
        session.turn("later")

        assert "read-only" in recall.json("status", "--wait")["problems"][0].lower()
        assert recall.json("query", "needle")["count"] == 1
        assert recall.json("show", session.id)["turns"]
        disk.mount("-o", "remount,bind,rw", folder)
        assert_it_catches_up(recall, claude, home, turns=2)


def test_a_purge_is_logged_marked_and_counted(claude, recall):
    purged, kept = claude.session(), claude.session(day=1)
    for session in (purged, kept):
        session.turn("hello")
    subagent = kept.subagent("a1")
    subagent.turn("look")
    recall.run("status", "--wait")
    recall.run("stop")
    purged.path.unlink()
    subagent.path.unlink()
    assert recall.json("status", "--wait")["purged"] == 1
    listed = recall.json("sessions", "--sessions", "all")["results"]
    assert [session["purged"] for session in listed] == [True, False]
    assert "[purged]" in recall.run("sessions", "--sessions", "all").stdout
    log = (recall.folder / "run/recalld.log").read_text()
    assert [log.count(f"{gone.path} is gone") for gone in (purged, subagent, kept)] == [1, 1, 0]


def test_a_short_soak_ends_exact():
    soak = Path(__file__).parents[1] / "bench/soak.py"
    options = ["--writers=6", "--clients=2", "--kills=5", "--seconds=3", "--seed=7"]
    done = subprocess.run([sys.executable, soak, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert report["faults"] == []
    assert report["turns"] > 0
    assert report["replies"]["200"] > 0


def test_an_index_that_is_being_rewritten_does_not_pass_for_damaged(home):
    with closing(Index(home / "index.db")) as index, ThreadPoolExecutor(1) as pool:
        rewriting = pool.submit(lambda: [index.rewrite() for _ in range(10)])
        verdicts = set()
        while not rewriting.done():
            verdicts.add(index.damage())
        assert (verdicts, len(rewriting.result())) == ({""}, 10)
