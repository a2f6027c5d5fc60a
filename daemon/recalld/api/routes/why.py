"""Asking from the code."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from recallctl.types.why import WhyResult
from recalld.api.parameters import ScopeParameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon
from recalld.history.scope import resolve_scope
from recalld.why import answer

router = APIRouter(prefix="/v1")


class WhyParameters(ScopeParameters):
    target: str = Field(
        description="FILE, FILE:LINE, a commit's hash, or a pull request's number or URL. "
        "A relative path starts at `project_dir`, or at the top of its repository."
    )
    limit: int = Field(10, ge=1, le=10_000)


@router.get("/why", responses=replies(WhyResult))
def why(daemon: Daemon, asked: Annotated[WhyParameters, Query()]) -> Response:
    """Find the turns that changed a file, wrote a line, or made a commit or a pull request."""
    with daemon.history() as history:
        scope, pending = resolve_scope(history.db, asked.filters()), daemon.ingest.pending
        return reply(
            answer.why(history, asked.target, scope, asked.project_dir, asked.limit, pending)
        )
