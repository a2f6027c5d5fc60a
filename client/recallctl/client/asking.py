"""Questions about the past."""

from collections.abc import Sequence
from typing import Any, TypedDict, Unpack

from recallctl.client.base import Part
from recallctl.protocol.paths import PathLike
from recallctl.types.digest import Digest
from recallctl.types.resume import Resumption, SavedSnapshot
from recallctl.types.search import Category, Hit, ScopeName, SearchResult, Titles
from recallctl.types.sessions import SessionList, Transcript
from recallctl.types.why import WhyResult
from recallctl.zone import local_zone


class ScopeOptions(TypedDict, total=False):
    """Where and when to look, as the flags of `recallctl query`. By default, everywhere."""

    sessions: ScopeName
    project_dir: PathLike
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
    team: bool


class Asking(Part):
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
        self, session_id: str, text: str, *, project_dir: PathLike | None = None
    ) -> SavedSnapshot:
        asked = {"session_id": session_id, "text": text, "project_dir": project_dir}
        return self._request(SavedSnapshot, "POST", "/v1/snapshots", asked)


def _search_body(text: str, options: SearchOptions) -> dict[str, Any]:
    body = {"q": text.encode(errors="replace").decode(), "tz": local_zone(), **options}
    return {"in": body.pop("fields", None), **body}
