"""Finds the daemon, and speaks just enough HTTP to its Unix socket.

It carries `query` and `hook`, and the launcher that they may need: importing httpx takes several
times as long as they do. Everything else uses the `Client`.
"""

from __future__ import annotations

import json
import socket

from recallctl import __version__
from recallctl.errors import DaemonUnavailable, NotListening, RequestError
from recallctl.protocol import limits
from recallctl.protocol.paths import Home
from recallctl.protocol.sandbox import why_unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    Json = dict[str, Any]

TIMEOUT_SECONDS = 120.0
WARNING_HEADER = b"recall-warning"

warnings: set[str] = set()  # what the daemon had to say beside its replies, for a command's end


def read_endpoint(home: Home) -> Json:
    try:
        with open(home.endpoint, "rb") as file:
            endpoint = json.loads(file.read())
        if isinstance(endpoint, dict) and isinstance(endpoint.get("socket"), str):
            return endpoint
    except (OSError, ValueError):
        pass
    raise NotListening("the daemon is not running; `recallctl start` starts it")


def current_endpoint(home: Home) -> Json:
    """A daemon older than this client counts as none, so that it gets replaced."""
    if is_older(endpoint := read_endpoint(home)):
        raise NotListening("the daemon is out of date")
    return endpoint


def is_older(endpoint: Json) -> bool:
    def numbers(version: object) -> list[int]:
        return [int(part) for part in str(version).split(".") if part.isdecimal()]

    return numbers(endpoint.get("version")) < numbers(__version__)


def send(
    endpoint: Json, method: str, path: str, values: Mapping[str, object], timeout: float
) -> Json:
    body = json_body(values)
    head = (
        f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return _parse(_exchange(endpoint["socket"], head.encode() + body, timeout))


def json_body(values: Mapping[str, object]) -> bytes:
    """None values are left out."""
    body = json.dumps({name: value for name, value in values.items() if value is not None})
    if len(body) > limits.MAX_BODY_BYTES:
        raise RequestError(413, "too_large", limits.BODY_TOO_LARGE)
    return body.encode()


def failure(status: int, reply: object) -> RequestError:
    error = reply.get("error") if isinstance(reply, dict) else None
    if isinstance(error, dict):
        return RequestError(status, str(error.get("code")), str(error.get("message")))
    return RequestError(status, "failed", f"the daemon answered with HTTP status {status}")


def _exchange(address: str, request: bytes, timeout: float) -> bytes:
    with _connect(address, timeout) as channel:
        try:
            channel.sendall(request)
            return b"".join(iter(lambda: channel.recv(1 << 18), b""))
        except ConnectionError as error:  # a Unix socket is reset only with bytes unread
            raise why_unreachable(error, address) from error
        except OSError as error:
            raise DaemonUnavailable(f"the daemon did not answer ({error}); try again") from error


def _connect(address: str, timeout: float) -> socket.socket:
    channel = None
    try:
        channel = socket.socket(socket.AF_UNIX)  # a sandbox may refuse even this
        channel.settimeout(timeout)
        channel.connect(address)
    except OSError as error:
        if channel:
            channel.close()
        raise why_unreachable(error, address) from error
    return channel


def _parse(response: bytes) -> Json:
    head, _, body = response.partition(b"\r\n\r\n")
    if warning := head.partition(b"\r\n" + WARNING_HEADER + b": ")[2].partition(b"\r\n")[0]:
        warnings.add(warning.decode(errors="replace"))
    if not head[9:12].isdigit():
        raise DaemonUnavailable("the daemon closed the connection without an answer; try again")
    try:
        reply = json.loads(body)
    except ValueError:
        reply = None
    if head[9:10] != b"2" or not isinstance(reply, dict):
        raise failure(int(head[9:12]), reply)
    return reply
