"""Reviewing lessons."""

from collections import Counter

from fastapi import Response

from recalld.errors import BadRequest
from recalld.web.projects import project_labels
from recalld.web.visit import Visit

PAGE_SIZE = 100
STATUSES = {"pending": "To review", "approved": "Approved", "invalidated": "No longer true"}


def lessons(visit: Visit) -> Response:
    memory = visit.get("/v1/memory")
    everything, project = memory["results"], visit.text("project")
    own = [lesson for lesson in everything if project in ("", lesson["projectPath"])]
    counts = Counter(lesson["status"] for lesson in own)
    status = visit.text("status") or ("pending" if counts["pending"] or not own else "approved")
    listed = [lesson for lesson in own if lesson["status"] == status]
    listed.sort(key=lambda lesson: not lesson["pinned"])
    if visit.text("id"):
        status, listed = "", [visit.get("/v1/memory/lesson", id=visit.text("id"))]
    limit = visit.number("limit", PAGE_SIZE)
    return visit.render(
        "lessons.html",
        lessons=listed[:limit],
        more=limit + PAGE_SIZE if len(listed) > limit else None,
        status=status,
        statuses=STATUSES,
        counts=counts,
        distilling=memory["distilling"],
        projects=project_labels(sorted({lesson["projectPath"] for lesson in everything})),
    )


def review(visit: Visit) -> Response:
    id, verb = visit.required("id"), visit.text("verb")
    if verb == "edit":
        lesson = visit.post("/v1/memory/edit", id=id, text=visit.text("text"))
    elif verb in ("pin", "unpin"):
        [lesson] = visit.post("/v1/memory/pin", ids=[id], pinned=verb == "pin")["results"]
    elif verb in ("approve", "drop"):
        [lesson] = visit.post(f"/v1/memory/{verb}", ids=[id])["results"]
    else:
        raise BadRequest("a lesson can be approved, edited, pinned, unpinned or dropped")
    return visit.render("lesson.html", lesson=lesson, done=verb)
