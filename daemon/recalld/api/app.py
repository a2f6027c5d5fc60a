"""Puts the routes together, and turns every failure into the one error format."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from recallctl import __version__
from recalld.api.access import OPEN_PATH, AccessControl
from recalld.api.middleware import BodyLimits, RetryAfterRebuild
from recalld.api.parameters import describe_invalid
from recalld.api.replies import error_reply, reply_schemas
from recalld.api.routes import ROUTERS
from recalld.api.services import Services
from recalld.errors import UserError


class Api(FastAPI):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for router in ROUTERS:
            self.include_router(router)

    def openapi(self) -> dict[str, Any]:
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
            message = describe_invalid(error.errors(), request.app.state.services.clean)
            return error_reply(422, "bad_request", message)
        case HTTPException():
            code = HTTPStatus(error.status_code).phrase.lower().replace(" ", "_")
            response = error_reply(error.status_code, code, f"{request.url.path}: {error.detail}")
            response.headers.update(error.headers or {})
            return response
    return error_reply(500, "internal", f"{type(error).__name__} in the daemon; see its log")
