"""Forgetting sessions."""

from contextlib import suppress
from functools import partial

import apsw
from fastapi import APIRouter, Response
from pydantic import Field

from recallctl.types.archive import Derived, Forgetting
from recalld.api.parameters import MAX_COUNT, Parameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.errors import BadRequest, Unavailable
from recalld.index import ledger
from recalld.ingest import forgetting
from recalld.memory.forgetting import derived_notes, purge_session
from recalld.memory.state import State, StateUnusable
from recalld.search.scope import Filters, resolve_scope
from recalld.search.traces import Traces, find_traces

INDEX_WAIT_SECONDS = 600
_NOTE_CHARS = 120

router = APIRouter(prefix="/v1")


class ForgetParameters(Parameters):
    session: str | None = Field(None, min_length=1, description="A session's id or unique prefix.")
    session_ids: list[str] = Field([], description="Whole ids, such as those of a preview.")
    project_dir: str | None = Field(None, min_length=1, description="A folder of the project.")
    since: str | None = Field(None, description="Sessions with a turn that starts from then on.")
    until: str | None = Field(None, description="Sessions with a turn that starts before then.")
    tz: str | None = Field(None, description="An IANA zone or an offset; default the daemon's.")
    with_derived: bool = Field(False, description="Also the forks, notes and files that quote it.")
    confirm: bool = Field(False, description="Without this, the reply only says what would go.")


@router.post("/forget", responses=replies(Forgetting))
def forget(daemon: Daemon, asked: ForgetParameters) -> Response:
    """Erase whole sessions from the archive and all that is derived from it, for good."""
    has_filters = any(value is not None for value in (asked.project_dir, asked.since, asked.until))
    if bool(asked.session) + bool(asked.session_ids) + has_filters != 1:
        raise BadRequest("name a session, or else a project, a range of dates or both")
    # A session or a fork that is not indexed yet would be missed.
    if not daemon.ingest.wait_until_idle(INDEX_WAIT_SECONDS):
        raise Unavailable("the index is still being built; try again after `status --wait`")
    with daemon.index.read() as db:
        ids = _in_scope(db, asked) if has_filters else _named(daemon, db, asked)
        whole_project = bool(asked.project_dir) and asked.since is None and asked.until is None
        traces = find_traces(db, daemon.archive, ids, asked.with_derived, whole_project)

    state = State(daemon.home.state)
    going = sorted(ids | {key.session for key in traces.keys})
    with suppress(StateUnusable):  # reported below, once all else is erased
        notes = {n.id: n.text for id in going for n in derived_notes(state, daemon.clean, id)}
        traces.derived += [Derived("note", id, text[:_NOTE_CHARS]) for id, text in notes.items()]
    if asked.confirm and ids:
        _erase(daemon, state, traces, going, asked.with_derived)
    return reply(
        Forgetting(
            forgotten=asked.confirm,
            sessions=traces.sessions,
            files=traces.files,
            size=traces.size,
            sources=traces.sources,
            derived=traces.derived,
            with_derived=asked.with_derived,
            notes=traces.notes,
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
    return {name if name in known else archive.find(name).session for name in names}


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


def _erase(
    daemon: Services, state: State, traces: Traces, sessions: list[str], drop_notes: bool
) -> None:
    def purge_state() -> None:
        for session in sessions:
            purge_session(state, daemon.clean, session, drop_notes)

    # Before, because only the rest is finished after a crash; after, for a hook may come between.
    with suppress(StateUnusable):
        purge_state()
    daemon.ingest.exclusively(partial(forgetting.forget, daemon.archive, daemon.index, traces.keys))
    daemon.ingest.catch_up()  # its forks are being read again
    daemon.semantic.purge()
    try:
        purge_state()
    except StateUnusable as error:
        raise StateUnusable(f"forgotten, but for what the notes database holds: {error}") from error
