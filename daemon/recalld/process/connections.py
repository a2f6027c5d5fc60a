"""Bounds what a connection can cost before its request reaches the app and shows a token."""

import asyncio
from http import HTTPStatus

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from recallctl.protocol.limits import MAX_URL_BYTES, URL_TOO_LONG
from recallctl.types.base import ErrorDetail, ErrorReply

MAX_HEAD_BYTES = 128 << 10
HEAD_SECONDS = 10
# Well under the 256 descriptors that macOS allows, so that the archive can still open files.
MAX_TCP_CONNECTIONS = 100


class BoundedProtocol(HttpToolsProtocol):
    url = b""
    _head_bytes = 0
    _is_in_head = True
    _head_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if self.server and self.server[1] is not None:
            servers = [getattr(other, "server", None) for other in self.connections]
            if servers.count(self.server) > MAX_TCP_CONNECTIONS:
                self._refuse(503, "unavailable", f"over {MAX_TCP_CONNECTIONS} connections are open")
            self._expect_head()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        was_in_head, cycle = self._is_in_head, self.cycle
        super().data_received(data)
        if was_in_head and self.cycle is cycle:
            # The parser keeps an unfinished header to itself, however long it grows.
            self._head_bytes += len(data)
            if self._is_head_too_large():
                self.send_400_response("")
        if not self.cycle or self.cycle.response_complete:
            self._expect_head()

    def on_headers_complete(self) -> None:
        self._head_bytes = sum(len(name) + len(value) for name, value in self.headers)
        if self._is_head_too_large():
            raise ValueError  # the parser stops, and `send_400_response` says why
        self._is_in_head, self._head_bytes = False, 0
        self._stop_timer()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._is_in_head = True
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        if len(self.url) > MAX_URL_BYTES:
            self._refuse(414, "url_too_long", URL_TOO_LONG)
        elif self._head_bytes > MAX_HEAD_BYTES:
            self._refuse(431, "head_too_large", f"the headers are over {MAX_HEAD_BYTES >> 10} KiB")
        else:
            self._refuse(400, "bad_request", "the request is not valid HTTP")

    def _is_head_too_large(self) -> bool:
        return len(self.url) > MAX_URL_BYTES or self._head_bytes > MAX_HEAD_BYTES

    def _expect_head(self) -> None:
        self._head_timer = self._head_timer or self.loop.call_later(
            HEAD_SECONDS, self.transport.abort
        )

    def _stop_timer(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer = None

    def _refuse(self, status: int, code: str, message: str) -> None:
        if self.transport.is_closing():
            return
        body = msgspec.json.encode(ErrorReply(ErrorDetail(code, message)))
        head = (
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: application/json\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        self.transport.close()
