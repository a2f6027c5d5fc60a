"""All that a signed-in browser can do. A GET changes nothing."""

from collections.abc import Callable
from urllib.parse import parse_qsl

from fastapi import Request, Response

from recallctl.types.base import Json
from recalld.errors import NotFound, UserError
from recalld.index.text import Cleaner
from recalld.web.views import files, keeping, reader, search, usage
from recalld.web.visit import Visit

_VIEWS: dict[tuple[str, str], Callable[[Visit], Response]] = {
    ("GET", ""): search.search,
    ("GET", "parts/results"): search.results,
    ("POST", "ask"): search.ask,
    ("GET", "session"): reader.session,
    ("GET", "document"): reader.document,
    ("GET", "parts/snapshot"): reader.snapshot,
    ("GET", "parts/turns"): reader.turns,
    ("GET", "parts/step"): reader.step,
    ("GET", "parts/size"): reader.size,
    ("GET", "file"): files.file,
    ("GET", "overview"): keeping.overview,
    ("GET", "parts/health"): keeping.health,
    ("GET", "usage"): usage.usage,
    ("GET", "lessons"): keeping.lessons,
    ("POST", "lessons"): keeping.review,
    ("GET", "injected"): keeping.injected,
    ("POST", "injected"): keeping.silence,
    ("GET", "export"): keeping.export,
    ("POST", "restore"): keeping.restore,
    ("GET", "forget"): keeping.ask_to_forget,
    ("POST", "forget"): keeping.forget,
}


def answer(api: Callable[..., Json], clean: Cleaner, request: Request, body: bytes) -> Response:
    form = body.decode(errors="replace") if request.method == "POST" else request.url.query
    visit = Visit(api, dict(parse_qsl(form)), request.headers.get("x-time-zone"))
    try:
        if view := _VIEWS.get((request.method, request.path_params["view"])):
            return view(visit)
        raise NotFound("there is no such page")
    except UserError as error:
        message = clean(str(error))
        return visit.render("error.html", error.status, status=error.status, message=message)
