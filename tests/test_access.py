"""Without the token, from another site, or as another user: nothing is read and nothing is done."""

import os
import re
import signal
import socket
import stat
import struct
import tempfile
from pathlib import Path

import pytest
from support.daemon import Recall

NOBODY = 65534
FOREIGN = [
    *({"Host": host} for host in ("example.com", "127.0.0.1.example.com", "a@localhost", "")),
    *({"Origin": origin} for origin in ("https://example.com", "http://localhost:1", "null", "")),
]


@pytest.fixture(scope="module")
def daemon():
    """Its folders are open to all, so that only recall's own guards stand in the way."""
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)
        os.mkdir(f"{scratch}/recall", 0o755)
        names = {"HOME": "", "CLAUDE_CONFIG_DIR": "/claude", "RECALL_HOME": "/recall"}
        with Recall({name: scratch + folder for name, folder in names.items()}) as daemon:
            daemon.claude.session().turn("the needle")
            daemon.run("status", "--wait")
            yield daemon


@pytest.fixture(scope="module")
def routes(daemon):
    with daemon.http() as http:
        paths = http.get("/openapi.json").json()["paths"]
    return [
        (method.upper(), re.sub("{.*?}", "x", path))
        for path in paths
        for method in paths[path]
        if path.startswith("/v1/") and path != "/v1/health"
    ]


def connect(daemon):
    return socket.create_connection(("127.0.0.1", daemon.endpoint["port"]), timeout=30)


@pytest.mark.parametrize(
    "form", ["", "Bearer", "Bearer {0}x", "Bearer {0:.42}", "Basic {0}", "{0}"]
)
def test_only_the_whole_token_opens_a_route(daemon, routes, form):
    token = (daemon.folder / "token").read_text()
    with daemon.http(token=False) as http:
        for method, path in routes:
            response = http.request(method, path, headers={"Authorization": form.format(token)})
            assert (response.status_code, response.json().keys()) == (401, {"error"}), path


@pytest.mark.parametrize("headers", FOREIGN, ids=str)
def test_a_foreign_host_or_origin_gets_nothing_from_any_route(daemon, routes, headers):
    with daemon.http() as http:
        for method, path in [*routes, ("GET", "/v1/health"), ("OPTIONS", "/v1/search")]:
            response = http.request(method, path, headers=headers)
            assert (response.status_code, response.json().keys()) == (403, {"error"}), path
            assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize(
    "target", ["/v1/health/../search", "/v1/health%2F..%2Fsearch", "//v1/search"]
)
def test_the_open_route_leads_nowhere_else(daemon, target):
    with connect(daemon) as channel:
        channel.sendall(f"GET {target}?q=needle HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert channel.recv(12) == b"HTTP/1.1 401"


def test_a_connection_that_was_reset_does_not_pass_for_the_unix_socket(recall):
    """Such a connection has no peer address, but its request can still be read."""
    recall.run("start")
    pid = recall.endpoint["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        with connect(recall) as channel:
            channel.sendall(b"POST /v1/stop HTTP/1.1\r\nHost: localhost\r\n\r\n")
            channel.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    finally:
        os.kill(pid, signal.SIGCONT)
    assert [recall.json("status", "--wait")["pid"] for _ in range(2)] == [pid, pid]


def test_tcp_listens_on_loopback_alone(daemon):
    if not os.path.exists("/proc/net/tcp"):
        pytest.skip("needs Linux's table of sockets")
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    port = f":{daemon.endpoint['port']:04X}"
    assert [row[1] for row in rows if row[1].endswith(port) and row[3] == "0A"] == [
        f"0100007F{port}"
    ]


def test_every_file_is_private_whatever_the_umask(recall):
    before = os.umask(0)
    try:
        recall.claude.session().turn("hello")
        recall.run("status", "--wait")
    finally:
        os.umask(before)
    paths = [recall.folder, *recall.folder.rglob("*")]
    assert len(paths) > 10
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths}
    assert modes == {(True, 0o700), (False, 0o600)}


def as_nobody(attempt):
    """Return what `attempt` gives to another user, or the name of its error."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
            os.write(writing, attempt())
        except OSError as error:
            os.write(writing, type(error).__name__.encode())
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        outcome = pipe.read()
    os.waitpid(child, 0)
    return outcome


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_another_user_gets_nothing(daemon):
    endpoint = daemon.endpoint

    def ask(family, address, target):
        with socket.socket(family) as channel:
            channel.connect(address)
            channel.sendall(b"GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n" % target)
            return channel.recv(12)

    tcp, search = (socket.AF_INET, ("127.0.0.1", endpoint["port"])), b"/v1/search?q=needle"
    assert as_nobody(lambda: ask(*tcp, b"/v1/health")) == b"HTTP/1.1 200"
    assert as_nobody(lambda: ask(*tcp, search)) == b"HTTP/1.1 401"
    assert as_nobody(lambda: b"%d" % len(os.listdir(daemon.folder.parent))).isdigit()
    assert as_nobody(lambda: os.listdir(daemon.folder)) == b"PermissionError"

    # Each file and the socket must hold by itself, should someone open up the folders.
    paths = [daemon.folder, *daemon.folder.rglob("*")]
    for mode in (0o755, 0o700):
        for folder in filter(Path.is_dir, paths):
            folder.chmod(mode)
        unix = as_nobody(lambda: ask(socket.AF_UNIX, endpoint["socket"], search))
        files = {as_nobody(path.read_bytes) for path in paths if path.is_file()}
        assert {unix} == files == {b"PermissionError"}
    assert ask(socket.AF_UNIX, endpoint["socket"], search) == b"HTTP/1.1 200"


def test_a_token_that_was_deleted_is_replaced_at_the_next_start(recall):
    with recall.http() as old:
        token = old.headers["Authorization"]
    recall.run("stop")
    (recall.folder / "token").unlink()
    with recall.http() as new:
        assert new.get("/v1/status", headers={"Authorization": token}).status_code == 401
        assert new.get("/v1/status").status_code == 200
