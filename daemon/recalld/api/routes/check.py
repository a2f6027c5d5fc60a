"""Checking the stored data."""

from fastapi import APIRouter, Response
from pydantic import Field

from recallctl.types.archive import CheckResult, Damage
from recalld.api.parameters import Parameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon
from recalld.state.database import State

router = APIRouter(prefix="/v1")


class CheckParameters(Parameters):
    deep: bool = Field(False, description="Read every byte, and compare it with its checksum.")


@router.post("/check", responses=replies(CheckResult))
def check(daemon: Daemon, asked: CheckParameters) -> Response:
    """Look for damage in the archive and the databases, and mend what can be mended."""
    result = daemon.checker(asked.deep).run(daemon.ingest)
    if problem := State(daemon.home.state).problem():
        result.ok = False
        result.damage.append(Damage(daemon.home.state, problem, mended=False))
    return reply(result)
