"""The checks of `recallctl doctor`, run in the daemon."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Response
from pydantic import Field

from recallctl.doctor import diagnose
from recallctl.doctor.facts import Facts
from recallctl.types.doctor import Diagnosis
from recallctl.types.status import Status
from recalld.api.parameters import Folder, Parameters
from recalld.api.replies import replies, reply
from recalld.api.routes.status import StatusParameters, status
from recalld.api.services import Daemon
from recalld.index.text import printable

router = APIRouter(prefix="/v1")


class DoctorParameters(Parameters):
    project_dir: Folder | None = Field(None, description="A project whose settings count too.")


@router.get("/doctor", responses=replies(Diagnosis))
def doctor(daemon: Daemon, asked: Annotated[DoctorParameters, Query()]) -> Response:
    """Look for problems, and say how to fix each."""
    state = msgspec.json.decode(
        status(daemon, StatusParameters.model_validate({})).body, type=Status
    )
    diagnosis = diagnose(Facts(daemon.home, asked.project_dir, state))
    for finding in diagnosis.findings:
        finding.message = daemon.clean(finding.message)
        finding.fix = finding.fix and printable(finding.fix)
    return reply(diagnosis)
