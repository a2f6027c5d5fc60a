"""Turning capture off and on."""

import os

from fastapi import APIRouter, Response
from pydantic import Field

from recallctl.types.archive import CaptureGap, CaptureState
from recalld.api.parameters import LOCAL_PATH, Folder, Parameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.archive.capture import Capture
from recalld.archive.manifest import Repository
from recalld.archive.repositories import read_repository, why_denied
from recalld.errors import Unavailable
from recalld.ingest.admission import UNDECIDED
from recalld.times import format_time

OFF_WAIT_SECONDS = 10
ON_WAIT_SECONDS = 600

router = APIRouter(prefix="/v1")


class CaptureParameters(Parameters):
    on: bool
    project_dir: Folder | None = Field(
        None, pattern=LOCAL_PATH, description="A folder of the project; default everywhere."
    )


@router.get("/capture", responses=replies(CaptureState))
def capture_state(daemon: Daemon) -> Response:
    """Tell where capture is off, and when it was."""
    return reply(_state(daemon))


@router.post("/capture", responses=replies(CaptureState))
def set_capture(daemon: Daemon, asked: CaptureParameters) -> Response:
    """Turn capture off or on. A session written to while it is off stays frozen for good."""
    project = _project(asked.project_dir) if asked.project_dir else None
    ingest = daemon.ingest
    # What is on disk now is dealt with under the old rule: archived, or else frozen.
    is_settled = ingest.wait_until_idle(ON_WAIT_SECONDS if asked.on else OFF_WAIT_SECONDS)
    undecided = next((text for text in ingest.obstacles() if text.startswith(UNDECIDED)), "")
    if asked.on and (ingest.failure or undecided or not is_settled):
        reason = ingest.failure or undecided or "the index is still being built"
        raise Unavailable(f"capture stays as it is, because {reason}; try again later")
    ingest.switch_capture(asked.on, project)
    ingest.wait_until_idle(OFF_WAIT_SECONDS)  # what is passed over counts as pending until judged
    return reply(_state(daemon))


def _project(folder: str) -> Repository:
    try:
        return read_repository(os.path.realpath(folder))
    except PermissionError as error:  # without its remote, the rule would miss the clones
        raise Unavailable(f"capture stays as it is: {why_denied(error)}") from error


def _state(daemon: Services) -> CaptureState:
    capture = Capture.load(daemon.archive)
    is_off = any(gap.until is None and not gap.project for gap in capture.gaps)
    return CaptureState(
        on=not (is_off or capture.damage),
        gaps=[
            CaptureGap(
                gap.project or None,
                format_time(gap.since),
                None if gap.until is None else format_time(gap.until),
            )
            for gap in capture.gaps
        ],
        exclude=list(daemon.config.exclude),
        frozen=len(set(daemon.archive.frozen)),
        problem=capture.damage or None,
    )
