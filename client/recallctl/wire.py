"""Speaks just enough HTTP to the daemon's Unix socket. httpx takes too long to import."""

from __future__ import annotations

import _socket  # `socket` adds 3 ms of enums and selectors

from recallctl import __version__, quick_json
from recallctl.errors import DaemonUnavailable, RequestError
from recallctl.protocol import limits
from recallctl.protocol.paths import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    Json = dict[str, Any]

TIMEOUT_SECONDS = 120.0
WARNING_HEADER = b"recall-warning"

warnings: set[str] = set()  # what the daemon had to say beside its replies, for a command's end

_UNRESERVED = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~")


class NotListening(DaemonUnavailable):
    """No daemon read the request, so it is safe to start a daemon and try again."""


def get(path: str, timeout: float | None = TIMEOUT_SECONDS, /, **parameters: object) -> Json:
    return call(Home(), "GET", path, parameters, timeout)


def post(path: str, timeout: float | None = TIMEOUT_SECONDS, /, **body: object) -> Json:
    return call(Home(), "POST", path, body, timeout)


def call(
    home: Home, method: str, path: str, values: Mapping[str, object], timeout: float | None
) -> Json:
    """Send a request, first starting the daemon if it is down, or replacing an older one."""
    try:
        endpoint = read_endpoint(home)
        if not is_older(endpoint):
            return send(endpoint, method, path, values, timeout)
    except NotListening:
        pass
    from recallctl.launcher import ensure_running

    return send(ensure_running(home), method, path, values, timeout)


def read_endpoint(home: Home) -> Json:
    try:
        with open(home.endpoint, "rb") as file:
            endpoint = quick_json.loads(file.read())
        if isinstance(endpoint, dict) and isinstance(endpoint.get("socket"), str):
            return endpoint
    except (OSError, ValueError):
        pass
    raise NotListening("the daemon is not running; `recallctl start` starts it")


def is_older(endpoint: Json) -> bool:
    def numbers(version: object) -> list[int]:
        return [int(part) for part in str(version).split(".") if part.isdecimal()]

    return numbers(endpoint.get("version")) < numbers(__version__)


def send(
    endpoint: Json, method: str, path: str, values: Mapping[str, object], timeout: float | None
) -> Json:
    """Send `values` in the URL of a GET, or else as a JSON body. None values are left out."""
    given = {name: value for name, value in values.items() if value is not None}
    body = b"" if method == "GET" else quick_json.dumps(given).encode()
    target = f"{path}?{_query_string(given)}" if method == "GET" else path
    if len(target) > limits.MAX_URL_BYTES:
        raise RequestError(414, "url_too_long", limits.URL_TOO_LONG)
    if len(body) > limits.MAX_BODY_BYTES:
        raise RequestError(413, "too_large", limits.BODY_TOO_LARGE)
    head = (
        f"{method} {target} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return _parse(_exchange(endpoint["socket"], head.encode() + body, timeout))


def failure(status: int, reply: object) -> RequestError:
    error = reply.get("error") if isinstance(reply, dict) else None
    if isinstance(error, dict):
        return RequestError(status, str(error.get("code")), str(error.get("message")))
    return RequestError(status, "failed", f"the daemon answered with HTTP status {status}")


def _exchange(address: str, request: bytes, timeout: float | None) -> bytes:
    channel = _socket.socket(_socket.AF_UNIX)
    try:
        channel.settimeout(timeout)
        try:
            channel.connect(address)
        except OSError as error:
            raise NotListening(
                f"cannot reach the daemon ({error}); try `recallctl start`"
            ) from error
        channel.sendall(request)
        return b"".join(iter(lambda: channel.recv(1 << 18), b""))
    except ConnectionError as error:  # a Unix socket is reset only if it closes with bytes unread
        raise NotListening(f"the daemon is going away ({error}); try again") from error
    except OSError as error:
        raise DaemonUnavailable(f"the daemon did not answer ({error}); try again") from error
    finally:
        channel.close()


def _parse(response: bytes) -> Json:
    head, _, body = response.partition(b"\r\n\r\n")
    if warning := head.partition(b"\r\n" + WARNING_HEADER + b": ")[2].partition(b"\r\n")[0]:
        warnings.add(warning.decode(errors="replace"))
    if not head[9:12].isdigit():
        raise DaemonUnavailable("the daemon closed the connection without an answer; try again")
    try:
        reply = quick_json.loads(body)
    except ValueError:
        reply = None
    if head[9:10] != b"2" or not isinstance(reply, dict):
        raise failure(int(head[9:12]), reply)
    return reply


def _query_string(values: Mapping[str, object]) -> str:
    return "&".join(
        f"{name}={_quote(str(item))}"
        for name, value in values.items()
        for item in (value if isinstance(value, list) else [value])
    )


def _quote(text: str) -> str:
    encoded = text.encode(errors="replace")
    return "".join(chr(byte) if byte in _UNRESERVED else f"%{byte:02X}" for byte in encoded)
