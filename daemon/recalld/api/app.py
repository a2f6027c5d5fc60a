"""Puts the routes together, and turns every failure into the one error format."""

from collections.abc import Iterable
from http import HTTPStatus
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from recallctl import __version__
from recalld.api import routes
from recalld.api.access import OPEN_PATH, AccessControl
from recalld.api.bodies import BodyLimits
from recalld.api.replies import error_reply, reply_schemas
from recalld.api.retry import RetryAfterRebuild
from recalld.api.services import Services
from recalld.errors import UserError
from recalld.index.text import Cleaner

_PROBLEMS_NAMED = 5
# A command or a hook may be waiting for these while the daemon starts.
_FIRST_ROUTES = ("search", "status", "hooks")


class Api(FastAPI):
    """Adds most routes only when one is asked for: building them is a quarter of a start."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._unloaded = [module.name for module in iter_modules(routes.__path__)]
        self._paths: set[str] = set()
        self._load(_FIRST_ROUTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._unloaded and scope.get("path") not in self._paths:
            self._load(list(self._unloaded))
        await super().__call__(scope, receive, send)

    def _load(self, modules: Iterable[str]) -> None:
        for module in modules:
            router = import_module(f"{routes.__name__}.{module}").router
            self.include_router(router)
            self._paths.update(route.path for route in router.routes)
            self._unloaded.remove(module)

    def openapi(self) -> dict[str, Any]:
        self._load(list(self._unloaded))
        document = super().openapi()
        components = document.setdefault("components", {})
        components.setdefault("schemas", {}).update(reply_schemas())
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        document["paths"][OPEN_PATH]["get"]["security"] = []
        return document


def create_app(services: Services, token: str) -> FastAPI:
    app = Api(
        title="recall",
        version=__version__,
        docs_url=None,  # both pages load scripts from other hosts
        redoc_url=None,
        telemetry={"auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.services = services
    app.add_middleware(RetryAfterRebuild)
    app.add_middleware(BodyLimits)
    app.add_middleware(AccessControl, token=token)  # added last, so it runs first
    for kind in (UserError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _describe_failure)
    return app


async def _describe_failure(request: Request, error: Exception) -> Response:
    match error:
        case UserError():
            return error_reply(error.status, error.code, str(error))
        case RequestValidationError():
            clean, problems = request.app.state.services.clean, error.errors()[:_PROBLEMS_NAMED]
            message = "; ".join(_describe_invalid(problem, clean) for problem in problems)
            return error_reply(422, "bad_request", message)
        case HTTPException():
            code = HTTPStatus(error.status_code).phrase.lower().replace(" ", "_")
            response = error_reply(error.status_code, code, f"{request.url.path}: {error.detail}")
            response.headers.update(error.headers or {})
            return response
    return error_reply(500, "internal", f"{type(error).__name__} in the daemon; see its log")


def _describe_invalid(problem: dict[str, Any], clean: Cleaner) -> str:
    if problem["type"] == "json_invalid":
        return f"the body is not valid JSON, at character {problem['loc'][1]}"
    name = clean(".".join(map(str, problem["loc"][1:])), 60) or problem["loc"][0]
    if problem["type"] == "extra_forbidden":
        return f"{name}: unknown parameter"
    value = problem.get("input")
    got = f" (got {clean(str(value), 60)!r})" if isinstance(value, str | int | float) else ""
    return f"{name}: {problem['msg']}{got}"
