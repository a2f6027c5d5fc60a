"""The typed Python client."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypedDict, Unpack

from recallctl import launcher, wire
from recallctl.connection import Connection
from recallctl.paths import Home
from recallctl.types.archive import CaptureState, CheckResult, Forgetting, Restoration
from recallctl.types.digest import Digest
from recallctl.types.doctor import Diagnosis
from recallctl.types.hooks import HookOutput
from recallctl.types.memory import InjectionList, Note, NoteList
from recallctl.types.resume import Resumption, SavedSnapshot
from recallctl.types.search import Category, Hit, ScopeName, SearchResult, Titles
from recallctl.types.sessions import SessionList, Transcript
from recallctl.types.status import Health, Status
from recallctl.types.why import WhyResult
from recallctl.zone import local_zone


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
    pushback: bool
    tz: str


class SearchOptions(ScopeOptions, total=False):
    fields: Sequence[str]  # `--in`
    category: Category
    exact: bool
    explain: bool
    limit: int
    include_tool_result: bool
    include_thinking: bool
    recency_boost: bool
    no_recency: bool


class ForgetOptions(TypedDict, total=False):
    session_ids: Sequence[str]
    project_dir: str
    since: str
    until: str
    tz: str
    with_derived: bool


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
        self._connection = Connection(self._home, start, timeout)
        self._request = self._connection.request

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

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

    def why(self, target: str, *, limit: int = 10, **scope: Unpack[ScopeOptions]) -> WhyResult:
        """Return the turns that changed a file or a line, or made a commit or a pull request."""
        asked = {"target": target, "limit": limit, "tz": local_zone(), **scope}
        return self._request(WhyResult, "GET", "/v1/why", asked)

    def digest(self, **scope: Unpack[ScopeOptions]) -> Digest:
        """Return what was worked on in a period, by project and branch."""
        return self._request(Digest, "GET", "/v1/digest", {"tz": local_zone(), **scope})

    def resume(
        self,
        topic: str = "",
        *,
        id: str | None = None,
        handoff: bool = False,
        **scope: Unpack[ScopeOptions],
    ) -> Resumption:
        """Return where the work stopped; with `handoff`, also write that to a file."""
        asked = {"q": topic, "id": id, "tz": local_zone(), **scope}
        if handoff:
            return self._request(Resumption, "POST", "/v1/handoffs", asked)
        return self._request(Resumption, "GET", "/v1/resume", asked)

    def save_snapshot(
        self, session_id: str, text: str, *, project_dir: str | None = None
    ) -> SavedSnapshot:
        asked = {"session_id": session_id, "text": text, "project_dir": project_dir}
        return self._request(SavedSnapshot, "POST", "/v1/snapshots", asked)

    def add_note(
        self,
        text: str,
        *,
        project_dir: str | None = None,
        source: str | None = None,
        session_id: str | None = None,
    ) -> Note:
        """Save a note. `source` is the turn that it comes from."""
        asked = {
            "text": text,
            "project_dir": project_dir,
            "source": source,
            "session_id": session_id,
        }
        return self._request(Note, "POST", "/v1/memory", asked)

    def notes(self, *, project_dir: str | None = None, limit: int | None = None) -> NoteList:
        asked = {"project_dir": project_dir, "limit": limit}
        return self._request(NoteList, "GET", "/v1/memory", asked)

    def drop_note(self, id: str) -> Note:
        return self._request(Note, "POST", "/v1/memory/drop", {"id": id})

    def hook(self, event: Mapping[str, Any]) -> HookOutput:
        """Answer the input of a Claude Code hook."""
        return self._request(HookOutput, "POST", "/v1/hooks", event)

    def injections(
        self,
        *,
        project_dir: str | None = None,
        session_id: str | None = None,
        limit: int | None = None,
    ) -> InjectionList:
        """List what hooks have injected, and why."""
        asked = {"project_dir": project_dir, "session_id": session_id, "limit": limit}
        return self._request(InjectionList, "GET", "/v1/memory/injections", asked)

    def doctor(self, *, project_dir: str | None = None) -> Diagnosis:
        return self._request(Diagnosis, "GET", "/v1/doctor", {"project_dir": project_dir})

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

    def check(self, *, deep: bool = False) -> CheckResult:
        """Look for damage in the archive, and mend what the sources still hold."""
        return self._request(CheckResult, "POST", "/v1/check", {"deep": deep}, is_long=True)

    def forget(
        self, session: str | None = None, *, confirm: bool = False, **which: Unpack[ForgetOptions]
    ) -> Forgetting:
        """Say what would be removed; with `confirm`, remove it for good."""
        asked = {"session": session, "confirm": confirm, "tz": local_zone(), **which}
        return self._request(Forgetting, "POST", "/v1/forget", asked, is_long=True)

    def capture(self, on: bool | None = None, *, project_dir: str | None = None) -> CaptureState:
        """Turn capture on or off, everywhere or for a project; with no value, only report."""
        if on is None:
            return self._request(CaptureState, "GET", "/v1/capture", {})
        asked = {"on": on, "project_dir": project_dir}
        return self._request(CaptureState, "POST", "/v1/capture", asked, is_long=True)

    def stop(self) -> bool:
        """Stop the daemon; return whether it was running."""
        self.close()
        return launcher.stop(self._home)


def _search_body(text: str, options: SearchOptions) -> dict[str, Any]:
    body = {"q": text.encode(errors="replace").decode(), "tz": local_zone(), **options}
    return {"in": body.pop("fields", None), **body}
