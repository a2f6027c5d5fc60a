"""The typed Python client. No httpx error gets past it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self, TypedDict, TypeVar, Unpack
from urllib.parse import urlencode

import httpx
import msgspec

from recallctl import launcher
from recallctl.errors import DaemonUnavailable, NotListening, RecallError, RequestError, UsageError
from recallctl.protocol import wire
from recallctl.protocol.limits import MAX_URL_BYTES, URL_TOO_LONG
from recallctl.protocol.paths import Home, PathLike, full_path
from recallctl.protocol.sandbox import why_unreachable
from recallctl.protocol.text import local_zone
from recallctl.types.archive import CaptureState, CheckResult, Forgetting, Imported, Restoration
from recallctl.types.base import Reply
from recallctl.types.browsing import Activity, Completion, Outline, SignInLink
from recallctl.types.commands import CommandList
from recallctl.types.digest import Digest
from recallctl.types.doctor import Diagnosis
from recallctl.types.files import FileHistory
from recallctl.types.hooks import HookOutput
from recallctl.types.map import MapBuild, ModuleList
from recallctl.types.memory import (
    Distillation,
    FrictionList,
    InjectionList,
    Learning,
    Lesson,
    LessonList,
    LessonStatus,
    MemoryMatches,
    NextPacket,
    Pruning,
    SavedLesson,
    Silence,
)
from recallctl.types.picking import Choices, Launch
from recallctl.types.projects import ProjectLinks, ProjectList
from recallctl.types.resume import Resumption, SavedSnapshot
from recallctl.types.search import Answer, Category, Hit, ScopeName, SearchResult, Titles
from recallctl.types.secrets import SecretRemoval, Secrets
from recallctl.types.sessions import SessionList, Transcript
from recallctl.types.status import Health, Status
from recallctl.types.sync import MachineName, SyncResult, SyncSetup, SyncSwitch
from recallctl.types.team import SharedProject, TeamDeparture, TeamSetup, TeamStatus
from recallctl.types.usage import Grouping, Usage
from recallctl.types.why import WhyResult
from recallctl.types.writing import PromotionList, Proposal, SuggestionList, VersionList

R = TypeVar("R", bound=Reply)
_PATHS = {"project_dir", "to", "file", "near", "old", "new"}
EVERY_SECONDS = 300
_STORE_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
)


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
    purged: bool
    all_outside_projects: bool
    tz: str


class SearchOptions(ScopeOptions, total=False):
    also: Sequence[str]  # the same question in other words
    brief: bool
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


class ForgetOptions(TypedDict, total=False):
    session_ids: Sequence[str]
    project_dir: PathLike
    since: str
    until: str
    tz: str
    with_derived: bool
    everywhere: bool


class Client:
    """Talks to the daemon of `home` (by default `RECALL_HOME`), starting it if `start` is true.

    >>> with Client() as recall:
    ...     for hit in recall.search("why did we move retries").results:
    ...         print(hit.timestamp, hit.text)
    """

    def __init__(
        self,
        home: PathLike | None = None,
        *,
        start: bool = True,
        timeout: float = wire.TIMEOUT_SECONDS,
    ) -> None:
        self._home = Home(home)
        self._start = start
        self._timeout = timeout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Each request has a connection of its own, so there is nothing to release."""

    # Questions about the past

    def search(self, text: str, **options: Unpack[SearchOptions]) -> SearchResult:
        """Return the turns that answer `text`, best first."""
        return self._request(SearchResult, "POST", "/v1/search", _search_body(text, options))

    def ask(self, question: str, **scope: Unpack[ScopeOptions]) -> Answer:
        """Answer in a few sentences with verified citations. This calls `model_command`."""
        asked = {"q": question, "tz": local_zone(), **scope}
        return self._request(Answer, "POST", "/v1/ask", asked, is_long=True)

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

    def show_in_portions(self, id: str) -> Iterator[Transcript]:
        """Yield what `show` returns a few megabytes at a time, cut between turns."""
        start: int | None = 0
        while start is not None:
            asked = {"id": id, "start": start, "portion": True}
            yield (portion := self._request(Transcript, "GET", "/v1/show", asked))
            start = portion.next

    def sessions(self, *, limit: int | None = None, **scope: Unpack[ScopeOptions]) -> SessionList:
        asked = {"limit": limit, "tz": local_zone(), **scope}
        return self._request(SessionList, "GET", "/v1/sessions", asked)

    def why(self, target: str, *, limit: int = 10, **scope: Unpack[ScopeOptions]) -> WhyResult:
        """Return the turns that changed a file or a line, or made a commit or a pull request."""
        asked = {"target": target, "limit": limit, "tz": local_zone(), **scope}
        return self._request(WhyResult, "GET", "/v1/why", asked)

    def cat(
        self,
        path: PathLike,
        *,
        at: str | None = None,
        versions: bool = False,
        to: PathLike | None = None,
        **scope: Unpack[ScopeOptions],
    ) -> FileHistory:
        """Return a file as it was `at` a time, turn or version; with `to`, write it unmasked."""
        asked = {"path": os.fspath(path), "at": at, "versions": versions, "to": to}
        method = "GET" if to is None else "POST"
        return self._request(FileHistory, method, "/v1/cat", {**asked, "tz": local_zone(), **scope})

    def commands(
        self, text: str = "", *, limit: int = 20, **scope: Unpack[ScopeOptions]
    ) -> CommandList:
        """List the distinct commands that have all the words of `text`; those that worked first."""
        asked = {"q": text, "limit": limit, "tz": local_zone(), **scope}
        return self._request(CommandList, "GET", "/v1/commands", asked)

    def usage(self, *by: Grouping, **scope: Unpack[ScopeOptions]) -> Usage:
        """Return tokens and their estimated cost, by day unless `by` says otherwise."""
        return self._request(Usage, "GET", "/v1/usage", {"by": by, "tz": local_zone(), **scope})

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

    def choices(self, text: str = "", *, limit: int = 40, **scope: Unpack[ScopeOptions]) -> Choices:
        """List the sessions that `pick` offers for `text`, each with a preview."""
        asked = {"q": text, "limit": limit, "tz": local_zone(), **scope}
        return self._request(Choices, "GET", "/v1/pick", asked)

    def launch(self, id: str, *, near: PathLike | None = None) -> Launch:
        """Restore a session if need be, and return the command that continues it."""
        return self._request(Launch, "POST", "/v1/pick", {"id": id, "near": near}, is_long=True)

    def save_snapshot(
        self, session_id: str, text: str, *, project_dir: PathLike | None = None
    ) -> SavedSnapshot:
        asked = {"session_id": session_id, "text": text, "project_dir": project_dir}
        return self._request(SavedSnapshot, "POST", "/v1/snapshots", asked)

    # What the web page is built on

    def activity(self, *, since: str | None = None, tz: str | None = None) -> Activity:
        """Count turns by project and day."""
        return self._request(Activity, "GET", "/v1/activity", {"since": since, "tz": tz})

    def outline(self, id: str) -> Outline:
        """List the turns of a session, or of a turn's session, without reading them."""
        return self._request(Outline, "GET", "/v1/outline", {"id": id})

    def complete_word(self, start: str) -> Completion:
        return self._request(Completion, "GET", "/v1/completion", {"start": start})

    def sign_in_link(self) -> SignInLink:
        """Return a link that opens the web page, once."""
        return self._request(SignInLink, "POST", "/v1/ui/link", {})

    # Lessons and notes, and what hooks give the agent

    def add_note(
        self,
        text: str = "",
        *,
        project_dir: PathLike | None = None,
        source: str | None = None,
        query: str | None = None,
        session_id: str | None = None,
        by_agent: bool = False,
    ) -> SavedLesson:
        """Save a note. It comes from the turn `source`, or from the best hit for `query`.

        With no `text`, that turn's excerpt is saved.
        """
        asked = {
            "text": text,
            "project_dir": project_dir,
            "source": source,
            "query": query,
            "session_id": session_id,
            "by_agent": by_agent,
        }
        return self._request(SavedLesson, "POST", "/v1/memory", asked)

    def lessons(
        self,
        *,
        project_dir: PathLike | None = None,
        status: LessonStatus | None = None,
        limit: int | None = None,
    ) -> LessonList:
        """List lessons and notes, newest first. Those that are `pending` wait for review."""
        asked = {"project_dir": project_dir, "status": status, "limit": limit}
        return self._request(LessonList, "GET", "/v1/memory", asked)

    def distil(self, *, project_dir: PathLike | None = None) -> Distillation:
        """Distil lessons now, without waiting for sessions to end."""
        return self._request(
            Distillation, "POST", "/v1/memory/distil", {"project_dir": project_dir}, is_long=True
        )

    def lesson(self, id: str) -> Lesson:
        return self._request(Lesson, "GET", "/v1/memory/lesson", {"id": id})

    def search_memory(
        self, text: str, *, project_dir: PathLike, limit: int | None = None
    ) -> MemoryMatches:
        """Rank a project's approved lessons, notes and modules."""
        asked = {"q": text, "project_dir": project_dir, "limit": limit}
        return self._request(MemoryMatches, "GET", "/v1/memory/search", asked)

    def approve_lessons(self, *ids: str) -> LessonList:
        return self._request(LessonList, "POST", "/v1/memory/approve", {"ids": ids})

    def edit_lesson(self, id: str, text: str) -> Lesson:
        return self._request(Lesson, "POST", "/v1/memory/edit", {"id": id, "text": text})

    def pin_lessons(self, *ids: str, pinned: bool = True) -> LessonList:
        return self._request(LessonList, "POST", "/v1/memory/pin", {"ids": ids, "pinned": pinned})

    def invalidate_lessons(self, *ids: str) -> LessonList:
        return self._request(LessonList, "POST", "/v1/memory/invalidate", {"ids": ids})

    def drop_lessons(self, *ids: str) -> LessonList:
        return self._request(LessonList, "POST", "/v1/memory/drop", {"ids": ids})

    def prune_lessons(
        self, *, project_dir: PathLike, keep: int | None = None, confirm: bool = False
    ) -> Pruning:
        """Name the lessons that go first, and with `confirm` remove those beyond `keep`."""
        asked = {"project_dir": project_dir, "keep": keep, "confirm": confirm}
        return self._request(Pruning, "POST", "/v1/memory/prune", asked)

    def hook(self, event: Mapping[str, Any]) -> HookOutput:
        """Answer the input of a Claude Code hook."""
        return self._request(HookOutput, "POST", "/v1/hooks", event)

    def injections(
        self,
        *,
        project_dir: PathLike | None = None,
        session_id: str | None = None,
        limit: int | None = None,
    ) -> InjectionList:
        """List what hooks have injected, and why."""
        asked = {"project_dir": project_dir, "session_id": session_id, "limit": limit}
        return self._request(InjectionList, "GET", "/v1/memory/injections", asked)

    def silence(self, *ids: str, silent: bool = True) -> Silence:
        """Keep hooks from injecting these entries; with `silent=False`, let them again."""
        return self._request(Silence, "POST", "/v1/memory/silence", {"ids": ids, "silent": silent})

    def friction(self, *, project_dir: PathLike, limit: int | None = None) -> FrictionList:
        """Rank the errors that keep coming, with their cures."""
        asked = {"project_dir": project_dir, "limit": limit}
        return self._request(FrictionList, "GET", "/v1/memory/friction", asked, is_long=True)

    def next_packet(self, *, project_dir: PathLike, sessions: int | None = None) -> NextPacket:
        """Return the next stretch of the newest sessions for a model to read."""
        asked = {"project_dir": project_dir, "sessions": sessions}
        return self._request(NextPacket, "GET", "/v1/memory/packet", asked, is_long=True)

    def answer_packet(self, packet: str, answer: str) -> Learning:
        """Store those of a model's facts that the packet bears out."""
        asked = {"packet": packet, "answer": answer}
        return self._request(Learning, "POST", "/v1/memory/packet", asked, is_long=True)

    # Promotion and the project map. Without a proposal's token in `confirm`, nothing is written

    def suggestions(self, project_dir: PathLike, *, limit: int | None = None) -> SuggestionList:
        """List what different sessions keep recalling."""
        asked = {"project_dir": project_dir, "limit": limit}
        return self._request(SuggestionList, "GET", "/v1/memory/suggestions", asked)

    def promote(
        self,
        id: str,
        to: PathLike,
        *,
        paths: Sequence[str] = (),
        text: str | None = None,
        confirm: str | None = None,
    ) -> Proposal:
        """Write a lesson, a note or a turn to the file `to`."""
        asked = {"id": id, "to": to, "paths": list(paths), "text": text, "confirm": confirm}
        return self._request(Proposal, "POST", "/v1/memory/promote", asked)

    def demote(
        self, id: str, *, file: PathLike | None = None, confirm: str | None = None
    ) -> Proposal:
        asked = {"id": id, "file": file, "confirm": confirm}
        return self._request(Proposal, "POST", "/v1/memory/demote", asked)

    def promotions(self, *, project_dir: PathLike | None = None) -> PromotionList:
        """List what is promoted, and whether it still holds."""
        asked = {"project_dir": project_dir}
        return self._request(PromotionList, "GET", "/v1/memory/promotions", asked)

    def versions(
        self, *, file: PathLike | None = None, project_dir: PathLike | None = None
    ) -> VersionList:
        """List the versions of recall's lines in a file, or else of a project's memory."""
        asked = {"file": file, "project_dir": project_dir}
        return self._request(VersionList, "GET", "/v1/memory/history", asked)

    def restore_version(
        self,
        version: int | None = None,
        *,
        file: PathLike | None = None,
        project_dir: PathLike | None = None,
        confirm: str | None = None,
    ) -> Proposal:
        """Bring a version back; by default the one before the present."""
        asked = {"version": version, "file": file, "project_dir": project_dir, "confirm": confirm}
        return self._request(Proposal, "POST", "/v1/memory/restore", asked)

    def build_map(self, project_dir: PathLike) -> MapBuild:
        asked = {"project_dir": project_dir}
        return self._request(MapBuild, "POST", "/v1/memory/build", asked, is_long=True)

    def modules(
        self, project_dir: PathLike, *, path: str | None = None, limit: int | None = None
    ) -> ModuleList:
        """List the modules of a project's map, the most important first."""
        asked = {"project_dir": project_dir, "path": path, "limit": limit}
        return self._request(ModuleList, "GET", "/v1/memory/map", asked)

    def write_rules(
        self,
        project_dir: PathLike,
        *,
        to: PathLike | None = None,
        top: int | None = None,
        remove: bool = False,
        confirm: str | None = None,
    ) -> Proposal:
        """Write the map, as last built, as an index and as rules for single modules."""
        asked = {"project_dir": project_dir, "to": to, "top": top, "remove": remove}
        return self._request(Proposal, "POST", "/v1/memory/rules", {**asked, "confirm": confirm})

    # Keeping, restoring and removing history

    def restore(
        self,
        session: str | None = None,
        *,
        all: bool = False,
        to: PathLike | None = None,
        machine: str | None = None,
        project_dir: PathLike | None = None,
        generation: int | None = None,
        near: PathLike | None = None,
    ) -> Restoration:
        """Put one session, or `all`, back. Check `failed`: no differing file is overwritten."""
        asked = {"session": session, "all": all, "generation": generation, "to": to}
        asked |= {"machine": machine, "project_dir": project_dir, "near": near}
        return self._request(Restoration, "POST", "/v1/restore", asked, is_long=True)

    def import_history(self, path: PathLike) -> Imported:
        """Archive the transcripts in a folder, a file, a tar or a zip. Check `problems`."""
        asked = {"path": full_path(path)}
        return self._request(Imported, "POST", "/v1/import", asked, is_long=True)

    def check(self, *, deep: bool = False) -> CheckResult:
        """Look for damage in the archive, and mend what the sources still hold."""
        return self._request(CheckResult, "POST", "/v1/check", {"deep": deep}, is_long=True)

    def forget(
        self, session: str | None = None, *, confirm: bool = False, **which: Unpack[ForgetOptions]
    ) -> Forgetting:
        """Say what would be removed; with `confirm`, remove it for good."""
        asked = {"session": session, "confirm": confirm, "tz": local_zone(), **which}
        return self._request(Forgetting, "POST", "/v1/forget", asked, is_long=True)

    def secrets(self) -> Secrets:
        """List what was masked. No value is ever returned."""
        return self._request(Secrets, "GET", "/v1/secrets", {})

    def remove_secret(
        self, id: str | None = None, *, value: str | None = None, confirm: bool = False
    ) -> SecretRemoval:
        """Say where a secret is; with `confirm`, overwrite it for good, also in the archive."""
        asked = {"id": id, "value": value, "confirm": confirm}
        return self._request(SecretRemoval, "POST", "/v1/secrets/remove", asked, is_long=True)

    def capture(
        self, on: bool | None = None, *, project_dir: PathLike | None = None
    ) -> CaptureState:
        """Turn capture on or off, everywhere or for a project; with no value, only report."""
        if on is None:
            return self._request(CaptureState, "GET", "/v1/capture", {})
        asked = {"on": on, "project_dir": project_dir}
        return self._request(CaptureState, "POST", "/v1/capture", asked, is_long=True)

    # Projects

    def projects(self) -> ProjectList:
        """List the projects that have sessions, and the links."""
        return self._request(ProjectList, "GET", "/v1/projects", {})

    def link_project(self, old: PathLike, new: PathLike) -> ProjectLinks:
        """Make the history of a folder that was renamed or moved follow it."""
        asked = {"old": old, "new": new}
        return self._request(ProjectLinks, "POST", "/v1/projects/link", asked, is_long=True)

    def unlink_project(self, old: PathLike) -> ProjectLinks:
        """Undo the link from `old`."""
        asked = {"old": old}
        return self._request(ProjectLinks, "POST", "/v1/projects/unlink", asked, is_long=True)

    # Sync

    def init_sync(
        self,
        target: PathLike,
        key: PathLike,
        *,
        every: int = EVERY_SECONDS,
        environment: Mapping[str, str] | None = None,
    ) -> SyncSetup:
        """Set sync up. `environment` holds the AWS_* variables; by default, this process's."""
        asked = _store_body(target, key, every, environment)
        return self._request(SyncSetup, "POST", "/v1/sync/init", asked, is_long=True)

    def sync(self) -> SyncResult:
        """Send what is new here, and fetch what is new or lost. Check `ok`."""
        return self._request(SyncResult, "POST", "/v1/sync", {}, is_long=True)

    def turn_sync_off(self) -> SyncSwitch:
        """Stop syncing, and remove the saved credentials. The store and the key stay."""
        return self._request(SyncSwitch, "POST", "/v1/sync/off", {}, is_long=True)

    def rename_machine(self) -> MachineName:
        """Give a copied home a machine name of its own. This stops the daemon."""
        renamed = self._request(MachineName, "POST", "/v1/sync/rename", {}, is_long=True)
        launcher.stop(self._home)
        return renamed

    # A team. To search its turns, pass `team=True` to `search` or `titles`

    def team(self) -> TeamStatus:
        return self._request(TeamStatus, "GET", "/v1/team", {})

    def join_team(
        self,
        target: PathLike,
        key: PathLike,
        name: str,
        *,
        every: int = EVERY_SECONDS,
        environment: Mapping[str, str] | None = None,
    ) -> TeamSetup:
        """Join, sharing nothing yet. `environment` holds the AWS_* variables, if given."""
        asked = _store_body(target, key, every, environment) | {"name": name}
        return self._request(TeamSetup, "POST", "/v1/team/join", asked, is_long=True)

    def add_teammate(self, card: str) -> TeamStatus:
        """Let the card's owner read what is shared, and fetch what they share."""
        return self._request(TeamStatus, "POST", "/v1/team/add", {"card": card}, is_long=True)

    def remove_teammate(self, name: str) -> TeamStatus:
        """Remove the objects that they could read, and their turns here."""
        return self._request(TeamStatus, "POST", "/v1/team/remove", {"name": name}, is_long=True)

    def share_project(self, project_dir: PathLike, *, confirm: bool = False) -> SharedProject:
        """Share a project's turns, past and future. Without `confirm`, only count them."""
        asked = {"project_dir": project_dir, "confirm": confirm}
        return self._request(SharedProject, "POST", "/v1/team/share", asked, is_long=True)

    def withdraw_project(self, project_dir: PathLike) -> SharedProject:
        """Stop sharing a project, and remove its objects."""
        asked = {"project_dir": project_dir}
        return self._request(SharedProject, "POST", "/v1/team/withdraw", asked, is_long=True)

    def sync_team(self) -> SyncResult:
        """Send what is newly shared, and fetch what teammates share. Check `ok`."""
        return self._request(SyncResult, "POST", "/v1/team/sync", {}, is_long=True)

    def leave_team(self, *, force: bool = False) -> TeamDeparture:
        """Remove all of the user's objects, and teammates' turns. `force` needs no store."""
        return self._request(
            TeamDeparture, "POST", "/v1/team/leave", {"force": force}, is_long=True
        )

    # The state of the daemon

    def doctor(self, *, project_dir: PathLike | None = None) -> Diagnosis:
        return self._request(Diagnosis, "GET", "/v1/doctor", {"project_dir": project_dir})

    def health(self) -> Health:
        return self._request(Health, "GET", "/v1/health", {})

    def status(self, *, wait: bool = False, timeout: float | None = None) -> Status:
        """With `wait`, return once everything on disk is archived and indexed.

        After `timeout` seconds it returns anyway, and `idle` tells which it was.
        """
        asked = {"wait": wait, "timeout": timeout}
        while True:
            status = self._request(Status, "GET", "/v1/status", asked, is_long=wait)
            if status.idle or not wait or timeout is not None:
                return status

    def reindex(self, *, wait: bool = True) -> Status:
        """Rebuild the index from the archive."""
        status = self._request(Status, "POST", "/v1/reindex", {}, is_long=True)
        return self.status(wait=True) if wait else status

    def stop(self) -> bool:
        """Stop the daemon; return whether it was running."""
        return launcher.stop(self._home)

    def _request(
        self,
        reply: type[R],
        method: str,
        path: str,
        values: Mapping[str, Any],
        is_long: bool = False,
    ) -> R:
        request = _build_request(method, path, values, None if is_long else self._timeout)
        find = wire.current_endpoint if self._start else wire.read_endpoint
        try:
            response = _send(find(self._home)["socket"], request)
        except NotListening:
            if not self._start:
                raise
            response = _send(launcher.ensure_running(self._home)["socket"], request)
        if warning := dict(response.headers.raw).get(wire.WARNING_HEADER):
            wire.warnings.add(warning.decode(errors="replace"))
        try:
            if not response.is_success:
                raise wire.failure(response.status_code, response.json())
            return msgspec.json.decode(response.content, type=reply)
        except ValueError as error:
            raise RecallError(f"{path} failed: {error}") from error


def _build_request(
    method: str, path: str, values: Mapping[str, Any], seconds: float | None
) -> httpx.Request:
    given = {name: value for name, value in values.items() if value is not None}
    given |= {name: full_path(given[name]) for name in _PATHS & given.keys()}
    if method == "GET":
        path, body = f"{path}?{urlencode(given, doseq=True, errors='replace')}", b""
    else:
        body = wire.json_body(given)
    if len(path) > MAX_URL_BYTES:
        raise RequestError(414, "url_too_long", URL_TOO_LONG)
    return httpx.Request(
        method,
        f"http://localhost{path}",
        content=body,
        headers={"content-type": "application/json"},
        extensions={"timeout": httpx.Timeout(seconds).as_dict()},
    )


def _send(socket: str, request: httpx.Request) -> httpx.Response:
    # There is no TLS to verify, and loading certificates takes 25 ms.
    transport = httpx.HTTPTransport(uds=socket, verify=False)
    try:
        with httpx.Client(transport=transport, trust_env=False) as http:
            return http.send(request)
    except httpx.NetworkError as error:  # a Unix socket is reset only with bytes unread
        raise why_unreachable(error, socket) from error
    except httpx.HTTPError as error:
        raise DaemonUnavailable(f"the daemon did not answer ({error}); try again") from error


def _search_body(text: str, options: SearchOptions) -> dict[str, Any]:
    body = {"q": text.encode(errors="replace").decode(), "tz": local_zone(), **options}
    return {"in": body.pop("fields", None), **body}


def _store_body(
    target: PathLike, key: PathLike, every: int, environment: Mapping[str, str] | None
) -> dict[str, object]:
    """The caller's variables go along, because the daemon may have been started without them."""
    target, variables = os.fspath(target), os.environ if environment is None else environment
    if not (target and os.fspath(key)):  # an unset shell variable must not mean the current folder
        raise UsageError("the target and the key must not be empty")
    return {
        "target": target if "://" in target else full_path(target),
        "key": full_path(key),
        "every": every,
        "environment": {name: variables[name] for name in _STORE_VARIABLES if name in variables},
    }
