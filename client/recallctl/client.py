"""The typed Python client."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypedDict, TypeVar, Unpack

import httpx
import msgspec

from recallctl import launcher, wire
from recallctl.errors import DaemonUnavailable, RecallError
from recallctl.paths import Home
from recallctl.types.archive import Restoration
from recallctl.types.base import Reply
from recallctl.types.search import Hit, ScopeName, SearchResult, Titles
from recallctl.types.sessions import SessionList, Transcript
from recallctl.types.status import Health, Status
from recallctl.zone import local_zone

R = TypeVar("R", bound=Reply)


class ScopeOptions(TypedDict, total=False):
    """Where and when to look, as the flags of `recallctl query`. By default, everywhere."""

    sessions: ScopeName
    project_dir: str
    session_id: str
    sessions_limit: int
    since: str
    until: str
    since_last_compactions: int
    agent: str
    branch: str
    tz: str


class SearchOptions(ScopeOptions, total=False):
    fields: Sequence[str]  # `--in`
    exact: bool
    limit: int
    include_tool_result: bool
    include_thinking: bool
    recency_boost: bool
    no_recency: bool


class Client:
    """Talks to the daemon of `home` (by default `RECALL_HOME`), starting it if `start` is true.

    >>> with Client() as recall:
    ...     for hit in recall.search("why did we move retries").results:
    ...         print(hit.timestamp, hit.text)
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        start: bool = True,
        timeout: float = wire.TIMEOUT_SECONDS,
    ) -> None:
        self._home = Home(home)
        self._start = start
        self._timeout = timeout
        self._http: httpx.Client | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._http:
            self._http.close()
            self._http = None

    def search(self, text: str, **options: Unpack[SearchOptions]) -> SearchResult:
        """Return the turns that answer `text`, best first."""
        return self._request(SearchResult, "POST", "/v1/search", _search_body(text, options))

    def titles(self, text: str = "", **options: Unpack[SearchOptions]) -> Titles:
        """List the turns that match `text`, or all turns, newest first."""
        body = _search_body(text, options) | {"show": "titles"}
        return self._request(Titles, "POST", "/v1/search", body)

    def turn(
        self, id: str, *, include_tool_result: bool = False, include_thinking: bool = False
    ) -> Hit:
        """Return one turn with its whole text."""
        asked = {
            "id": id,
            "include_tool_result": include_tool_result,
            "include_thinking": include_thinking,
        }
        return self._request(SearchResult, "GET", "/v1/search", asked).results[0]

    def show(self, id: str, *, start: int = 0, limit: int | None = None) -> Transcript:
        """Return every message of a turn, or of a session's turns from number `start`."""
        asked = {"id": id, "start": start, "limit": limit}
        return self._request(Transcript, "GET", "/v1/show", asked)

    def sessions(self, *, limit: int | None = None, **scope: Unpack[ScopeOptions]) -> SessionList:
        asked = {"limit": limit, "tz": local_zone(), **scope}
        return self._request(SessionList, "GET", "/v1/sessions", asked)

    def health(self) -> Health:
        return self._request(Health, "GET", "/v1/health", {})

    def status(self, *, wait: bool = False) -> Status:
        """With `wait`, return once everything on disk is archived and indexed."""
        while True:
            status = self._request(Status, "GET", "/v1/status", {"wait": wait}, is_long=wait)
            if status.idle or not wait:
                return status

    def reindex(self) -> Status:
        """Rebuild the index from the archive, and wait for it."""
        self._request(Status, "POST", "/v1/reindex", {}, is_long=True)
        return self.status(wait=True)

    def restore(
        self,
        session: str | None = None,
        *,
        all: bool = False,
        to: str | os.PathLike[str] | None = None,
    ) -> Restoration:
        """Put one session, or `all`, back. Check `failed`: no differing file is overwritten."""
        asked = {"session": session, "all": all, "to": to and os.path.abspath(to)}
        return self._request(Restoration, "POST", "/v1/restore", asked, is_long=True)

    def stop(self) -> bool:
        """Stop the daemon; return whether it was running."""
        self.close()
        return launcher.stop(self._home)

    def _request(
        self,
        reply: type[R],
        method: str,
        path: str,
        values: Mapping[str, Any],
        is_long: bool = False,
    ) -> R:
        given = {name: value for name, value in values.items() if value is not None}
        request: dict[str, Any] = {"params" if method == "GET" else "json": given}
        request["timeout"] = None if is_long else self._timeout
        try:
            try:
                response = self._connection().request(method, path, **request)
            except httpx.ConnectError:
                self.close()  # the daemon was killed since the last request
                response = self._connection().request(method, path, **request)
            if not response.is_success:
                raise wire.failure(response.status_code, response.json())
            return msgspec.json.decode(response.content, type=reply)
        except httpx.HTTPError as error:
            raise DaemonUnavailable(f"the daemon did not answer {path}: {error}") from error
        except (ValueError, httpx.InvalidURL) as error:
            raise RecallError(f"{path} failed: {error}") from error

    def _connection(self) -> httpx.Client:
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


def _search_body(text: str, options: SearchOptions) -> dict[str, Any]:
    body = {"q": text.encode(errors="replace").decode(), "tz": local_zone(), **options}
    return {"in": body.pop("fields", None), **body}
