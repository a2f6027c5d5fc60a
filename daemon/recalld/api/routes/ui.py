"""The way in to the web page, whose code is loaded only when it is first asked for."""

from collections.abc import Callable
from functools import partial
from typing import Any

from anyio import CapacityLimiter, from_thread, to_thread
from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from recallctl.protocol.wire import read_endpoint
from recallctl.types.browsing import SignInLink
from recalld.api.parameters import Parameters, ScopeParameters, describe_invalid
from recalld.api.replies import ReplyResponse, replies, reply
from recalld.api.routes import (
    ask,
    files,
    forget,
    learning,
    memory,
    restore,
    search,
    sessions,
    status,
    work,
)
from recalld.api.services import Daemon, Services
from recalld.errors import BadRequest
from recalld.web.sign_in import LINK_PATH, LINK_SECONDS, PAGE_ROOT

router = APIRouter()
# Rendering can be slow, so views do not take the threads that hooks and queries run on.
_view_threads = CapacityLimiter(8)
# All that a signed-in browser can have a view ask.
_OPEN_TO_VIEWS: dict[str, tuple[Callable[..., Response], type[Parameters]]] = {
    "search": (search.search, search.SearchParameters),
    "ask": (ask.ask, ask.AskParameters),
    "completion": (sessions.completion, sessions.CompletionParameters),
    "sessions": (sessions.list_sessions, sessions.ListParameters),
    "show": (sessions.show, sessions.ShowParameters),
    "outline": (sessions.outline, sessions.OutlineParameters),
    "activity": (sessions.activity, ScopeParameters),
    "resume": (work.resume, work.ResumeParameters),
    "cat": (files.cat, files.CatParameters),
    "usage": (work.usage, work.UsageParameters),
    "status": (status.status, status.StatusParameters),
    "doctor": (lambda *asked: from_thread.run(status.doctor, *asked), status.DoctorParameters),
    "check": (status.look, status.CheckParameters),
    "restore": (restore.restore, restore.RestoreParameters),
    "forget": (forget.forget, forget.ForgetParameters),
    "lessons": (memory.list_lessons, memory.ListParameters),
    "lesson": (memory.show_lesson, memory.LessonParameters),
    "edit": (memory.edit_lesson, memory.EditParameters),
    "pin": (memory.pin_lessons, memory.PinParameters),
    "approve": (memory.approve_lessons, memory.ChoiceParameters),
    "drop": (memory.drop_lessons, memory.ChoiceParameters),
    "injections": (learning.list_injections, learning.InjectionParameters),
    "silence": (learning.silence_entries, learning.SilenceParameters),
}


@router.post("/v1/ui/link", responses=replies(SignInLink))
async def sign_in_link(daemon: Daemon, request: Request) -> Response:
    """Make a link that signs one browser in to the web page."""
    port, code = read_endpoint(daemon.home)["port"], request.scope["sign_ins"].new_code()
    return reply(SignInLink(f"http://127.0.0.1:{port}{LINK_PATH}?code={code}", LINK_SECONDS))


@router.api_route(PAGE_ROOT + "{view:path}", methods=["GET", "POST"], include_in_schema=False)
async def page(daemon: Daemon, request: Request) -> Response:
    body = await request.body()
    return await to_thread.run_sync(_answer, daemon, request, body, limiter=_view_threads)


def _answer(daemon: Services, request: Request, body: bytes) -> Response:
    from recalld.web.routing import answer

    return answer(partial(_ask, daemon), daemon.clean, request, body)


def _ask(daemon: Services, name: str, /, **values: object) -> Any:
    """Call a route, so that a view's question is checked and masked as any other is."""
    route, parameters = _OPEN_TO_VIEWS[name]
    try:
        asked = parameters.model_validate({k: v for k, v in values.items() if v is not None})
    except ValidationError as error:
        problems = [{**problem, "loc": ("view", *problem["loc"])} for problem in error.errors()]
        raise BadRequest(describe_invalid(problems, daemon.clean)) from error
    response = route(daemon, asked)
    assert isinstance(response, ReplyResponse)
    return response.guarded(daemon.clean)
