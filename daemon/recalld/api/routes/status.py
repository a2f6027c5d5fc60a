"""The state of the daemon and its data: status, check, doctor, reindex and stop."""

import os
import sys
import time
from contextlib import suppress
from typing import Annotated

import msgspec
from anyio import CapacityLimiter, run_process
from fastapi import APIRouter, Query, Response
from pydantic import Field

from recallctl import __version__
from recallctl.types.archive import CheckResult, Damage
from recallctl.types.doctor import Diagnosis
from recallctl.types.status import Health, SkippedFile, Status, Unread
from recalld.api.parameters import Folder, Parameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.errors import Unavailable
from recalld.history.projects import all_projects, unreadable_folders
from recalld.index.counts import count, files_with_skips, unread_by_version
from recalld.index.database import IndexDamaged
from recalld.index.text import printable, without_controls
from recalld.state.database import StateUnusable

MAX_LISTED = 50

router = APIRouter(prefix="/v1")
_one_doctor = CapacityLimiter(1)


class StatusParameters(Parameters):
    wait: bool = Field(
        False, description="Answer once all on disk is archived, indexed and embedded."
    )
    timeout: float = Field(3600, ge=0, le=3600, description="The most seconds to wait.")


@router.get("/health", responses=replies(Health))
async def health() -> Response:
    """Tell that the daemon is up. This route alone needs no token."""
    return reply(Health("ok", __version__))


@router.get("/status", responses=replies(Status))
def status(daemon: Daemon, asked: Annotated[StatusParameters, Query()]) -> Response:
    """Report counts, sizes and problems."""
    if asked.wait:
        until = time.monotonic() + asked.timeout
        idle = daemon.ingest.wait_until_idle(asked.timeout)
        idle = idle and daemon.semantic.wait_until_idle(until - time.monotonic())
        with suppress(StateUnusable):  # it is among the problems
            daemon.memory.mask_stored()
        return reply(_status(daemon, idle))
    daemon.ingest.catch_up()
    return reply(_status(daemon, daemon.ingest.is_idle))


@router.post("/reindex", responses=replies(Status))
def reindex(daemon: Daemon) -> Response:
    """Start rebuilding the index from the archive. `status` follows the progress."""
    with suppress(IndexDamaged):  # the old index may be the only witness of what is lost
        daemon.checker(deep=True).check_sessions(daemon.ingest)
    daemon.ingest.rebuild()
    return reply(_status(daemon, daemon.ingest.is_idle))


@router.post("/stop", responses=replies(Health))
async def stop(daemon: Daemon) -> Response:
    """Stop the daemon."""
    daemon.shut_down()
    return reply(Health("stopping", __version__))


def _status(daemon: Services, idle: bool) -> Status:
    pending = daemon.ingest.pending  # read first, so that the counts are at least as new
    with daemon.index.read() as db:
        counts, skips = count(db), files_with_skips(db, MAX_LISTED)
        unread = [Unread(*row) for row in unread_by_version(db)[:MAX_LISTED]]
        projects, unreadable = len(all_projects(db)), unreadable_folders(db)
    problems = [*filter(None, [daemon.config_mistake(), daemon.memory.state.problem()])]
    problems += [*daemon.ingest.problems(), *unreadable, *daemon.sharing.problems()]
    semantic, memory = daemon.semantic.status(), daemon.memory.status()
    problems[:0] = filter(None, [semantic.problem if semantic else None, memory.problem])
    index_bytes = 0
    for file in daemon.index.files():
        with suppress(OSError):
            index_bytes += file.stat().st_size
    return Status(
        version=__version__,
        pid=os.getpid(),
        roots=[printable(path) for _, path in daemon.config.present_roots],
        watching=daemon.ingest.is_watching,
        idle=idle and not (semantic and semantic.state in ("loading", "embedding")),
        pending=pending,
        index_bytes=index_bytes,
        skipped_files=[SkippedFile(*skip) for skip in skips],
        problems=[printable(problem) for problem in problems[:MAX_LISTED]],
        memory=memory,
        semantic=semantic,
        sync=daemon.sharing.sync.status(),
        team=daemon.sharing.team.status() if daemon.sharing.team.target() else None,
        projects=projects,
        unread=unread,
        **counts._asdict(),
    )


class CheckParameters(Parameters):
    deep: bool = Field(False, description="Read every byte, and compare it with its checksum.")


@router.post("/check", responses=replies(CheckResult))
def check(daemon: Daemon, asked: CheckParameters) -> Response:
    """Look for damage in the archive and the databases, and mend what can be mended."""
    result = daemon.checker(asked.deep).run(daemon.ingest)
    if problem := daemon.memory.state.problem():
        result.ok = False
        result.damage.append(Damage(daemon.home.state, problem, mended=False))
    return reply(result)


@router.get("/check", responses=replies(CheckResult))
def look(daemon: Daemon, asked: Annotated[CheckParameters, Query()]) -> Response:
    """Look for damage in the archive, and mend nothing."""
    return reply(daemon.checker(asked.deep).look())


class DoctorParameters(Parameters):
    project_dir: Folder | None = Field(None, description="A project whose settings count too.")


@router.get("/doctor", responses=replies(Diagnosis))
async def doctor(daemon: Daemon, asked: Annotated[DoctorParameters, Query()]) -> Response:
    """Look for problems, and say how to fix each."""
    # The checks belong to the command, which must also work with the daemon down.
    command = [sys.executable, "-P", "-m", "recallctl", "doctor", "--json"]
    folder = without_controls(asked.project_dir or "/")
    async with _one_doctor:
        done = await run_process([*command, "--project-dir", folder], check=False)
    if not done.stdout:
        raise Unavailable(f"`recallctl doctor` failed: {done.stderr.decode(errors='replace')}")
    return reply(msgspec.json.decode(done.stdout, type=Diagnosis))
