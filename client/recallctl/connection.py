"""The Python client's connection to the daemon. No httpx error gets past it."""

import os
from collections.abc import Mapping
from typing import Any, TypeVar

import httpx
import msgspec

from recallctl import launcher, wire
from recallctl.errors import DaemonUnavailable, RecallError
from recallctl.protocol.paths import Home, full_path
from recallctl.types.base import Reply

R = TypeVar("R", bound=Reply)
_PATHS = {"project_dir", "to", "file"}


class Connection:
    def __init__(self, home: Home, start: bool, timeout: float) -> None:
        self._home = home
        self._start = start
        self._timeout = timeout
        self._http: httpx.Client | None = None

    def close(self) -> None:
        if self._http:
            self._http.close()
            self._http = None

    def request(
        self,
        reply: type[R],
        method: str,
        path: str,
        values: Mapping[str, Any],
        is_long: bool = False,
    ) -> R:
        given = {name: value for name, value in values.items() if value is not None}
        given |= {name: full_path(given[name]) for name in _PATHS & given.keys()}
        request: dict[str, Any] = {"params" if method == "GET" else "json": given}
        request["timeout"] = None if is_long else self._timeout
        try:
            try:
                response = self._client().request(method, path, **request)
            except httpx.NetworkError:
                self.close()  # the daemon ended before it read the request
                response = self._client().request(method, path, **request)
            if not response.is_success:
                raise wire.failure(response.status_code, response.json())
            return msgspec.json.decode(response.content, type=reply)
        except httpx.HTTPError as error:
            raise DaemonUnavailable(f"the daemon did not answer {path}: {error}") from error
        except (ValueError, httpx.InvalidURL) as error:
            raise RecallError(f"{path} failed: {error}") from error

    def _client(self) -> httpx.Client:
        if not os.path.exists(self._home.endpoint):
            self.close()
        if not self._http:
            find = launcher.ensure_running if self._start else wire.read_endpoint
            # There is no TLS to verify, and loading certificates takes 25 ms.
            transport = httpx.HTTPTransport(uds=find(self._home)["socket"], verify=False)
            self._http = httpx.Client(
                transport=transport, base_url="http://localhost", trust_env=False
            )
        return self._http
