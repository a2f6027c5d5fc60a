"""A file as history knew it."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from recallctl.types.files import FileHistory
from recalld.api.guards import require_reach
from recalld.api.parameters import LOCAL_PATH, ScopeParameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.history.scope import resolve_scope
from recalld.versions import answer

router = APIRouter(prefix="/v1")


class CatParameters(ScopeParameters):
    path: str = Field(description="It starts at `project_dir`, or at the top of its repository.")
    at: str | None = Field(None, description="A time, a turn's id, or a version such as `v3`.")
    versions: bool = Field(False, description="Give the diff of every version.")


class WriteParameters(CatParameters):
    to: str = Field(pattern=LOCAL_PATH, description="The full path of a new file.")


@router.get("/cat", responses=replies(FileHistory))
def cat(daemon: Daemon, asked: Annotated[CatParameters, Query()]) -> Response:
    """Rebuild a file from the writes, edits, reads and checkpoints that history holds."""
    return reply(_cat(daemon, asked, None))


@router.post("/cat", responses=replies(FileHistory))
def write(daemon: Daemon, request: Request, asked: WriteParameters) -> Response:
    """The same, and write it unmasked to a new file. Nothing is overwritten."""
    require_reach(daemon, request, Path(asked.to))
    return reply(_cat(daemon, asked, asked.to))


def _cat(daemon: Services, asked: CatParameters, to: str | None) -> FileHistory:
    question = answer.Question(
        asked.path, asked.project_dir, asked.at, asked.tz, asked.versions, to
    )
    with daemon.history() as history:
        scope = resolve_scope(history.db, asked.filters())
        return answer.cat(history, scope, question, daemon.ingest.pending)
