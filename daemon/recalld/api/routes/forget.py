"""Forgetting sessions."""

from contextlib import suppress

import apsw
from fastapi import APIRouter, Response
from pydantic import Field

from recallctl.types.archive import Derived, Forgetting, ForgottenLesson
from recalld.api.parameters import MAX_COUNT, Folder, Parameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.errors import BadRequest, UserError
from recalld.history.scope import Filters, resolve_scope
from recalld.history.traces import find_traces
from recalld.index import ledger
from recalld.lessons.store import StoredLesson
from recalld.memory.forgetting import lessons_from
from recalld.promotion.review import files_quoting
from recalld.state.database import StateUnusable

INDEX_WAIT_SECONDS = 600
_NOTE_CHARS = 120

router = APIRouter(prefix="/v1")


class ForgetParameters(Parameters):
    session: str | None = Field(None, min_length=1, description="A session's id or unique prefix.")
    session_ids: list[str] = Field([], description="Whole ids, such as those of a preview.")
    project_dir: Folder | None = Field(None, description="A folder of the project.")
    since: str | None = Field(None, description="Sessions with a turn that starts from then on.")
    until: str | None = Field(None, description="Sessions with a turn that starts before then.")
    tz: str | None = Field(None, description="An IANA zone or an offset; default the daemon's.")
    with_derived: bool = Field(False, description="Also the forks, files and your own lessons.")
    everywhere: bool = Field(False, description="Also on synced machines, and in their store.")
    confirm: bool = Field(False, description="Without this, the reply only says what would go.")


@router.post("/forget", responses=replies(Forgetting))
def forget(daemon: Daemon, asked: ForgetParameters) -> Response:
    """Erase whole sessions from the archive and all that is derived from it, for good."""
    has_filters = any(value is not None for value in (asked.project_dir, asked.since, asked.until))
    if bool(asked.session) + bool(asked.session_ids) + has_filters != 1:
        raise BadRequest("name a session, or else a project, a range of dates or both")
    if asked.everywhere and not daemon.sharing.sync.status():
        raise BadRequest("sync is not set up, so there is nowhere else; leave out --everywhere")
    # A session or a fork that is not indexed yet would be missed.
    daemon.ingest.require_idle(INDEX_WAIT_SECONDS)
    with daemon.index.read() as db:
        ids = _in_scope(db, asked) if has_filters else _named(daemon, db, asked)
        project = None
        if asked.project_dir and asked.since is None and asked.until is None:
            project = resolve_scope(db, Filters(project_dir=asked.project_dir))
        traces = find_traces(db, daemon.archive, ids, asked.with_derived, project)

    state = daemon.memory.state
    going = sorted(ids | {key.session for key in traces.keys})
    lessons = []
    # An unusable `state.db` is reported below, once all else is erased.
    with suppress(StateUnusable), state.read() as db:
        lost, staying = map(_oldest_first, lessons_from(db, set(going)))
        lessons = [ForgottenLesson(r.id, r.kind, daemon.clean(r.text, _NOTE_CHARS)) for r in lost]
        traces.derived += [
            Derived("note", note.id, daemon.clean(note.text, _NOTE_CHARS)) for note in staying
        ]
        traces.notes += files_quoting(db, going)
    team = daemon.sharing.team
    if is_shared := team.shares(traces.keys):
        traces.notes.append("It is withdrawn from your team; pulled copies are beyond reach.")
    if asked.confirm and ids:
        try:
            daemon.local.erase(traces.keys, going, asked.with_derived, asked.everywhere)
        finally:
            daemon.sharing.sync.schedule.hurry()  # the store should not wait to hear of it
        try:
            if is_shared or (asked.everywhere and team.target()):
                team.retract()
        except UserError as error:
            traces.notes.append(f"Forgotten here, but {error}")
    return reply(
        Forgetting(
            forgotten=asked.confirm,
            sessions=traces.sessions,
            files=traces.files,
            size=traces.size,
            sources=traces.sources,
            derived=traces.derived,
            with_derived=asked.with_derived,
            notes=traces.notes + _fate_elsewhere(daemon, asked.everywhere),
            everywhere=asked.everywhere,
            lessons=lessons,
        )
    )


def _named(daemon: Services, db: apsw.Connection, asked: ForgetParameters) -> set[str]:
    """An id that is already forgotten will do, so that the command can be repeated."""
    archive = daemon.archive
    known = {key[2] for key in (*archive.sessions(), *ledger.session_keys(db))}
    known |= {session for _, session in archive.tombstones}
    if asked.session and ":" in asked.session and asked.session not in known:
        raise BadRequest("only whole sessions can be forgotten; leave out the turn's id")
    names = asked.session_ids or [asked.session or ""]
    return {name if name in known else archive.whole_id(name) for name in names}


def _oldest_first(lessons: list[StoredLesson]) -> list[StoredLesson]:
    return sorted(lessons, key=lambda lesson: (lesson.created, lesson.id))


def _in_scope(db: apsw.Connection, asked: ForgetParameters) -> set[str]:
    filters = Filters(
        sessions="project" if asked.project_dir else "all",
        project_dir=asked.project_dir,
        since=asked.since,
        until=asked.until,
        tz=asked.tz,
    )
    keys = ledger.sessions_by_id(db)
    return {keys[id][2] for id in resolve_scope(db, filters).newest_sessions(db, MAX_COUNT)}


def _fate_elsewhere(daemon: Services, everywhere: bool) -> list[str]:
    if not (sync := daemon.sharing.sync.status()):
        return []
    if everywhere:
        return [
            "Your other machines erase it when they next sync. "
            f"{sync.target} keeps it for seven days more."
        ]
    return [f"{sync.target} and your other machines keep their copies; --everywhere erases those."]
