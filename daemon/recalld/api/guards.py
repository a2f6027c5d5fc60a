"""What a request may touch: the user's folders, and `state.db`."""

import os
from pathlib import Path

from fastapi import Request

from recalld.api.access import is_on_unix_socket
from recalld.api.services import Services
from recalld.archive.repositories import find_repository
from recalld.errors import Conflict, UserError
from recalld.history.projects import project_paths


class OutOfReach(UserError):
    code = "out_of_reach"
    status = 403


def require_reach(daemon: Services, request: Request, path: Path) -> None:
    """The socket is the user's own. A token may have been handed to another program."""
    if is_on_unix_socket(request.scope):
        return
    real = Path(os.path.realpath(path))
    with daemon.index.read() as db:
        projects = set(map(Path, project_paths(db)))
    projects -= {Path.home(), *Path.home().parents}
    if projects.isdisjoint([real, *real.parents, Path(find_repository(str(real)).root)]):
        raise OutOfReach(f"{path} is in no project with sessions; use `recallctl` for it")


def require_storable(daemon: Services, folder: str, session: str) -> None:
    """Refuse a forgotten, frozen or excluded session.

    Call it inside the write, so that a `forget` comes wholly before or after.
    """
    if not daemon.memory.may_store(folder, session):
        raise Conflict(
            f"nothing was saved: session {session} is forgotten or excluded, or capture was off "
            "during it; save it from another session, or from a terminal"
        )
