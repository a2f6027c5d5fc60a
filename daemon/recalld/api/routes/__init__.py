"""The routes, in the order of `/openapi.json`."""

from recalld.api.routes import (
    ask,
    capture,
    forget,
    hooks,
    map,
    memory,
    projects,
    promotion,
    restore,
    search,
    secrets,
    sessions,
    sharing,
    status,
    ui,
    work,
)

ROUTERS = [
    search.router,
    ask.router,
    sessions.router,
    work.router,
    hooks.router,
    memory.router,
    promotion.router,
    map.router,
    projects.router,
    capture.router,
    restore.router,
    forget.router,
    secrets.router,
    sharing.router,
    status.router,
    ui.router,
]
