"""Where in the user's folders a request may read and write."""

import os
from pathlib import Path

from fastapi import Request

from recalld.api.access import is_on_unix_socket
from recalld.api.services import Services
from recalld.archive.repositories import find_repository
from recalld.errors import UserError


class OutOfReach(UserError):
    code = "out_of_reach"
    status = 403


def require_reach(daemon: Services, request: Request, path: Path) -> None:
    """The socket is the user's own. A token may have been handed to another program."""
    if is_on_unix_socket(request.scope):
        return
    real = Path(os.path.realpath(path))
    with daemon.index.read() as db:
        projects = {Path(project) for (project,) in db.execute("SELECT project FROM folders")}
    projects -= {Path.home(), *Path.home().parents}
    if projects.isdisjoint([real, *real.parents, Path(find_repository(str(real)).root)]):
        raise OutOfReach(f"{path} is in no project with sessions; use `recallctl` for it")
