"""Listing projects, and telling recall that one has moved."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field

from recallctl.types.projects import ProjectLink, ProjectLinks, ProjectList
from recalld.api.parameters import Folder, Parameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.archive.capture import Capture
from recalld.archive.links import Link
from recalld.errors import Unavailable
from recalld.history.activity import summarise_projects
from recalld.history.linking import links_from, plan_links
from recalld.history.projects import stored_links
from recalld.index.text import printable
from recalld.local import INDEX_WAIT_SECONDS
from recalld.state.database import StateUnusable
from recalld.state.projects import noted_projects

router = APIRouter(prefix="/v1")

Named = Annotated[Folder, Field(pattern=r"^[^\x00]*$")]


class UnlinkParameters(Parameters):
    old: Named = Field(description="Where the project was. It need not exist any more.")


class LinkParameters(UnlinkParameters):
    new: Named = Field(description="Where it is now.")


@router.get("/projects", responses=replies(ProjectList))
def list_projects(daemon: Daemon) -> Response:
    """List the projects that have sessions, and the links."""
    with daemon.history() as history:
        projects, links = summarise_projects(history.db), stored_links(history.db)
    return reply(ProjectList(projects, _described(links)))


@router.post("/projects/link", responses=replies(ProjectLinks))
def link_project(daemon: Daemon, asked: LinkParameters) -> Response:
    """Make a project's history follow it to another folder. Nothing more is shared with a team."""
    daemon.ingest.require_idle(INDEX_WAIT_SECONDS)
    noted: list[str] = []
    with suppress(StateUnusable):  # the sessions can be linked all the same
        noted = noted_projects(daemon.memory.state)
    with daemon.index.read() as db:
        added = plan_links(db, _links(daemon), noted, asked.old, asked.new)
    return _change(daemon, added=added, removed=[])


@router.post("/projects/unlink", responses=replies(ProjectLinks))
def unlink_project(daemon: Daemon, asked: UnlinkParameters) -> Response:
    """Undo a link. Each folder keeps what was said and noted in it."""
    return _change(daemon, added=[], removed=links_from(_links(daemon), asked.old))


def _links(daemon: Services) -> list[Link]:
    capture = Capture.load(daemon.archive)
    if capture.damage:
        raise Unavailable(capture.damage)
    return capture.links


def _change(daemon: Services, added: list[Link], removed: list[Link]) -> Response:
    daemon.ingest.exclusively(lambda: Capture.load(daemon.archive).relink(added, removed))
    daemon.sharing.team.schedule.hurry()  # a rule may now cover what was shared
    return reply(ProjectLinks(_described([*added, *removed])))


def _described(links: list[Link]) -> list[ProjectLink]:
    return [ProjectLink(printable(link.old.root), printable(link.folder)) for link in links]
