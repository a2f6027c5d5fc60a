"""The daemon as a process: starting, following files, and stopping."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.daemon import eventually
from support.transcripts import Claude

from recallctl import Client
from recalld.ingest.pipeline import WORKERS_FROM_BYTES
from recalld.ingest.sources import ACTIVE_FILES

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def bytes_read(pid):
    return int(Path(f"/proc/{pid}/io").read_text().split()[1])


def archived(recall):
    """Look without asking the daemon, which would make it catch up."""
    return len(list(recall.folder.glob("archive/**/*.zst")))


def test_an_appended_line_is_found_by_the_very_next_query(claude, recall):
    sessions = [claude.session() for _ in range(ACTIVE_FILES + 20)]
    for session in sessions:
        session.turn("hello")
    with recall.client() as client:
        client.status(wait=True)
        sessions += [claude.session(cwd=f"/work/new{number}") for number in range(10)]
        for number, session in enumerate(sessions):
            turn = session.user(f"{7000 + number}")
            hits = client.search(f"{7000 + number}").results
            assert [hit.recall_id for hit in hits] == [f"{session.id}:{turn}"]


@pytest.mark.parametrize("how", ["missing", "symlinked", "replaced", "recreated"])
def test_the_projects_folder_is_followed_unasked(home, recall, how):
    projects = recall.root / "projects"
    if how == "symlinked":
        recall.root.mkdir()
        projects.symlink_to(Claude(home / "real").root / "projects")
    elif how != "missing":
        projects.mkdir(parents=True)
    recall.run("status", "--wait")
    if how == "replaced":
        projects.rename(home / "old")
    elif how == "recreated":
        shutil.rmtree(projects)

    for count in (1, 2):
        recall.claude.session().turn("needle")
        eventually(lambda count=count: archived(recall) == count)
    assert recall.json("query", "needle")["count"] == 2


def test_a_large_backlog_goes_through_workers_while_queries_are_answered(claude, recall):
    for day in range(6):
        session = claude.session(day=day)
        for _ in range(5):
            session.turn(f"needle {day}")
            session.add("progress", data={"output": "x" * (WORKERS_FROM_BYTES // 20)})
    with recall.client() as client:
        early = client.search("needle", limit=100)
        assert early.pending or early.count == 30
        status = client.status(wait=True)
        assert (status.pending, status.turns, status.problems) == (0, 30, [])
    if sys.platform == "linux":
        tasks = Path(f"/proc/{status.pid}/task").glob("*/children")
        assert not [pid for task in tasks for pid in task.read_text().split()]


def test_the_newest_sessions_are_indexed_first(claude, engine):
    sessions = [claude.session() for _ in range(5)]
    for age, session in zip([3, 1, 4, 0, 2], sessions, strict=True):
        session.turn("hello")
        os.utime(session.path, (1000 - age, 1000 - age))
    backlog = engine.pipeline.backlog
    backlog.add_changes(engine.pipeline.sources.rescan())
    assert backlog.size == sum(map(len, claude.files().values()))
    order = [backlog.take_newest().key.session for _ in sessions]
    assert order == [sessions[number].id for number in (3, 1, 4, 0, 2)]


@on_linux
def test_an_append_and_a_restart_do_not_read_the_file_again(claude, recall):
    recall.run("status", "--wait")
    recall.run("stop")
    recall.run("status", "--wait")
    to_start = bytes_read(recall.endpoint["pid"])
    session = claude.session()
    session.turn("hello")
    session.add("progress", data={"output": os.urandom(3 << 20).hex()})
    recall.run("status", "--wait")
    recall.run("stop")

    recall.run("status", "--wait")
    session.turn("needle")
    assert recall.json("query", "needle")["count"] == 1
    assert bytes_read(recall.endpoint["pid"]) < to_start + (1 << 20)


def test_ten_clients_at_once_start_one_daemon(recall):
    command = recall.command("status", "--json")
    clients = [
        subprocess.Popen(command, env=recall.environment, stdout=subprocess.PIPE) for _ in range(10)
    ]
    assert {json.loads(client.communicate()[0])["pid"] for client in clients} == {
        recall.endpoint["pid"]
    }

    second = subprocess.run(
        [sys.executable, "-m", "recalld"], env=recall.environment, capture_output=True, text=True
    )
    assert second.returncode == 1
    assert "already running" in second.stderr


@pytest.mark.parametrize(("version", "is_replaced"), [("0.0.1", True), ("99.0.0", False)])
def test_only_an_older_daemon_is_restarted(recall, version, is_replaced):
    pid = recall.json("start")["pid"]
    endpoint = json.dumps({**recall.endpoint, "version": version})
    (recall.folder / "run/endpoint.json").write_text(endpoint)
    assert (recall.json("status")["pid"] != pid) == is_replaced


def test_a_killed_daemon_is_started_again(claude, recall):
    claude.session().turn("needle")
    pid = recall.json("status", "--wait")["pid"]
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not Path(f"/proc/{pid}/fd/0").exists())
    assert recall.json("query", "needle")["count"] == 1


@pytest.mark.parametrize("caller", ["command", "Client"])
def test_a_request_that_a_dying_daemon_never_read_is_sent_again(claude, recall, caller):
    claude.session().turn("needle")
    recall.run("status", "--wait")
    endpoint = recall.endpoint
    recall.run("stop")
    (recall.folder / "run/endpoint.json").write_text(json.dumps(endpoint))
    dying = socket.create_server(endpoint["socket"], family=socket.AF_UNIX)

    def die_at_the_query():
        while True:
            with dying.accept()[0] as connection:
                if b"/v1/health" not in connection.recv(99, socket.MSG_PEEK):
                    dying.close()
                    return
                connection.recv(999)
                connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n{}")

    threading.Thread(target=die_at_the_query, daemon=True).start()
    if caller == "command":
        assert recall.json("query", "needle")["count"] == 1
    else:
        with Client(recall.folder) as client:
            assert client.search("needle").count == 1


def test_stop_leaves_nothing_behind_and_can_be_repeated(recall):
    socket_path = recall.json("start")["socket"]
    assert [recall.json("stop")["stopped"] for _ in range(2)] == [True, False]
    assert not os.path.exists(socket_path)
    assert not (recall.folder / "run/endpoint.json").exists()


def test_it_tells_systemd_that_it_is_ready_and_alive_and_stops_on_sigterm(recall, monkeypatch):
    monkeypatch.chdir(recall.cwd)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("notify")
        manager.settimeout(60)
        environment = {**recall.environment, "NOTIFY_SOCKET": "notify", "WATCHDOG_USEC": "90000"}
        with subprocess.Popen([sys.executable, "-m", "recalld"], env=environment) as daemon:
            try:
                assert [manager.recv(99), manager.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
            finally:
                daemon.terminate()
    assert daemon.returncode == 0
    assert not (recall.folder / "run/endpoint.json").exists()


def test_everything_is_private_also_in_a_home_too_deep_for_a_socket(home, claude, recall):
    recall.folder = home / ("deep" * 30)
    recall.environment["RECALL_HOME"] = str(recall.folder)
    claude.session().turn("needle")
    assert recall.json("query", "needle")["count"] == 1
    paths = [recall.folder, Path(recall.endpoint["socket"]), *recall.folder.rglob("*")]
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_without_recall_home_the_platforms_folders_are_used(home, claude, recall):
    claude.session().turn("needle")
    unset = {"RECALL_HOME": ""}
    try:
        assert recall.json("query", "needle", env=unset)["count"] == 1
    finally:
        recall.run("stop", env=unset)
    assert len(list(home.glob("*/*/recall/archive/archive.json"))) == 1


def test_a_taken_port_is_named(recall):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"port {port}" in recall.error("start", env={"RECALL_PORT": port})


def test_roots_in_the_config_are_followed(home, recall):
    Claude(home / "second").session().turn("needle")
    recall.claude.session().turn("needle")
    recall.folder.mkdir()
    (recall.folder / "config.toml").write_text('[roots]\nclaude = ["~/second"]\n')
    assert recall.json("query", "needle")["count"] == 2
