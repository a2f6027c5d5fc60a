"""Opens the two sockets, and tells clients where they are."""

import json
import os
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from recallctl import __version__
from recallctl.protocol.paths import Home
from recalld.archive.durable import replace_file
from recalld.errors import Conflict

_LONGEST_SOCKET_PATH = 103  # macOS; Linux allows four more


@contextmanager
def listen(home: Home, port: int) -> Iterator[list[socket.socket]]:
    """Yield the Unix socket and the TCP one. The caller holds the daemon's lock."""
    with ExitStack() as stack:
        tcp = stack.enter_context(listen_on_port(port))
        path = Path(home.run, "recalld.sock")
        if len(os.fsencode(path)) > _LONGEST_SOCKET_PATH:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="recall-", dir="/tmp"))
            path = Path(folder, path.name)
        path.unlink(missing_ok=True)
        unix = stack.enter_context(socket.socket(socket.AF_UNIX))
        unix.bind(str(path))
        stack.callback(path.unlink, missing_ok=True)
        path.chmod(0o600)
        unix.listen(socket.SOMAXCONN)
        yield [unix, tcp]


def listen_on_port(port: int) -> socket.socket:
    # Without the protocol named, asyncio leaves Nagle's delay on: 40 ms a request.
    tcp = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    tcp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        tcp.bind(("127.0.0.1", port))
        tcp.listen(socket.SOMAXCONN)
    except OSError as error:
        tcp.close()
        raise Conflict(
            f"cannot listen on port {port} ({error.strerror}); set `port` or RECALL_PORT to "
            "another, or to 0 for any free one"
        ) from error
    return tcp


@contextmanager
def announce(home: Home, sockets: list[socket.socket]) -> Iterator[None]:
    unix, tcp = sockets
    endpoint = {
        "pid": os.getpid(),
        "port": tcp.getsockname()[1],
        "socket": unix.getsockname(),
        "version": __version__,
    }
    with _published(Path(home.endpoint), json.dumps(endpoint).encode()):
        yield


def load_token(home: Home) -> str:
    path = Path(home.token)
    if not path.exists() or not path.read_bytes().strip():
        replace_file(path, secrets.token_urlsafe(32).encode())
    return path.read_text("ascii", "replace").strip()


@contextmanager
def _published(path: Path, data: bytes) -> Iterator[None]:
    """Put a small file up even on a full disk: its block is kept between runs."""
    spare = path.with_suffix(".spare")
    try:
        replace_file(path, data)
    except OSError:
        with suppress(FileNotFoundError):
            path.replace(spare)  # left by a daemon that was killed
        if not spare.exists():
            raise
        with open(spare, "r+b") as file:
            file.write(data)
            file.truncate()
        spare.replace(path)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            path.replace(spare)
