"""Putting sessions back."""

import shlex
from collections import Counter
from pathlib import Path

from fastapi import APIRouter, Response
from pydantic import Field

from recallctl.types.archive import Restoration, RestoredFile
from recalld.api.parameters import Parameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.archive.names import session_name
from recalld.archive.restore import restore_session
from recalld.archive.store import SessionKey
from recalld.errors import BadRequest
from recalld.index import ledger
from recalld.search.citations import working_folder
from recalld.transcripts import FORMATS

router = APIRouter(prefix="/v1")


class RestoreParameters(Parameters):
    session: str | None = Field(None, min_length=1, description="A session's id or unique prefix.")
    all: bool = False
    to: str | None = Field(
        None, pattern=r"^/[^\x00]*$", description="An absolute folder to use as the agent's root."
    )


@router.post("/restore", responses=replies(Restoration))
def restore(daemon: Daemon, asked: RestoreParameters) -> Response:
    """Put a session, or everything, back. A file that differs is never overwritten."""
    if asked.all == bool(asked.session):
        raise BadRequest("name one session, or ask for all")
    daemon.ingest.catch_up()
    if asked.session:
        key = daemon.archive.find(asked.session.partition(":")[0])
        keys, resume = _with_linked_files(daemon, key)
    else:
        keys, resume = list(daemon.archive.sessions()), None

    files: list[RestoredFile] = []
    for key in keys:
        roots = [Path(path) for agent, path in daemon.config.roots if agent == key.agent]
        if not (asked.to or roots):
            raise BadRequest(f"no folder is set for {key.agent} sessions; name one with --to")
        files += restore_session(
            daemon.archive.session(key), [Path(asked.to)] if asked.to else roots
        )
    outcomes = Counter(file.outcome for file in files)
    failed = outcomes["conflict"] + outcomes["failed"] + outcomes["partial"]
    return reply(Restoration(outcomes["restored"], outcomes["unchanged"], failed, files, resume))


def _with_linked_files(daemon: Services, key: SessionKey) -> tuple[list[SessionKey], str | None]:
    with daemon.index.read() as db:
        linked, folder = ledger.linked_files(db, key), working_folder(db, key)
    keys = [key, *(key._replace(session=session_name("", path)) for path in linked)]
    if not folder or key.agent not in FORMATS:
        return keys, None
    resume = shlex.join([*FORMATS[key.agent].resume, key.session])
    return keys, f"cd {shlex.quote(folder)} && {resume}"
