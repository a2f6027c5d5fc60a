"""Exporting, restoring and forgetting one session. The page can do none of them in bulk."""

import re
from urllib.parse import quote

from fastapi import Response

from recallctl.protocol.text import short_id
from recallctl.views.transcript import as_markdown
from recalld.errors import BadRequest
from recalld.web.shell import HEADERS
from recalld.web.visit import Visit

_NAME_CHARS = 60


def export(visit: Visit) -> Response:
    """What `recallctl show --format markdown` prints."""
    transcript = visit.get("/v1/show", id=visit.required("id"))
    text = "".join(f"{line}\n" for line in as_markdown(transcript, False, False))
    session = transcript["session"]
    words = f"{session['title'][:_NAME_CHARS]} {short_id(session['sessionId'])}".lower()
    name = quote("-".join(re.findall(r"\w+", words)))
    headers = {**HEADERS, "content-disposition": f"attachment; filename*=UTF-8''{name}.md"}
    return Response(text, 200, headers, "text/markdown")


def restore(visit: Visit) -> Response:
    return visit.render(
        "restored.html", done=visit.post("/v1/restore", session=visit.required("id"))
    )


def ask_to_forget(visit: Visit) -> Response:
    return visit.render("forget.html", plan=visit.post("/v1/forget", session=visit.required("id")))


def forget(visit: Visit) -> Response:
    if visit.text("confirm") != "yes":
        raise BadRequest("nothing was forgotten; tick the box to confirm")
    done = visit.post(
        "/v1/forget",
        session=visit.required("id"),
        with_derived=visit.text("with_derived") == "yes",
        confirm=True,
    )
    return visit.render("forget.html", plan=done)
