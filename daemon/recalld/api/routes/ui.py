"""The way in to the web page, whose code is loaded only when it is first asked for."""

import asyncio
import threading
from concurrent.futures import Future

from anyio import CapacityLimiter
from fastapi import APIRouter, Request, Response

from recallctl.types.browsing import SignInLink
from recallctl.wire import read_endpoint
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.web.sign_in import LINK_PATH, LINK_SECONDS, PAGE_ROOT

router = APIRouter()
# A view waits for `/v1` routes, so it must not take the threads that those run on.
_view_threads = CapacityLimiter(8)


@router.post("/v1/ui/link", responses=replies(SignInLink))
async def sign_in_link(daemon: Daemon, request: Request) -> Response:
    """Make a link that signs one browser in to the web page."""
    port, code = read_endpoint(daemon.home)["port"], request.scope["sign_ins"].new_code()
    return reply(SignInLink(f"http://127.0.0.1:{port}{LINK_PATH}?code={code}", LINK_SECONDS))


@router.api_route(PAGE_ROOT + "{view:path}", methods=["GET", "POST"], include_in_schema=False)
async def page(daemon: Daemon, request: Request) -> Response:
    body = await request.body()
    done: Future[Response] = Future()
    async with _view_threads:
        # A pool's thread would keep a stopped daemon alive, waiting for `/v1` to answer.
        threading.Thread(target=_answer, args=(daemon, request, body, done), daemon=True).start()
        return await asyncio.wrap_future(done)


def _answer(daemon: Services, request: Request, body: bytes, done: Future[Response]) -> None:
    if not done.set_running_or_notify_cancel():
        return
    try:
        from recalld.web.routing import answer

        done.set_result(answer(daemon.home, request, body))
    except Exception as error:
        done.set_exception(error)
