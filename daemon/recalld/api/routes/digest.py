"""Summing up a period."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from recallctl.types.digest import Digest
from recalld.api.parameters import ScopeParameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon
from recalld.digest import summary

router = APIRouter(prefix="/v1")


@router.get("/digest", responses=replies(Digest))
def digest(daemon: Daemon, asked: Annotated[ScopeParameters, Query()]) -> Response:
    """Sum up the work of a period, by default a week, by project and branch."""
    with daemon.history() as history:
        return reply(summary.digest(history, asked.filters(), daemon.ingest.pending))
