"""A file's versions."""

from fastapi import Response

from recalld.web.code import language_of
from recalld.web.visit import Visit


def file(visit: Visit) -> Response:
    found = visit.api(
        "cat",
        path=visit.required("path"),
        project_dir=visit.text("project") or None,
        at=visit.text("at") or None,
        tz=visit.zone_name,
    )
    return visit.render("file.html", file=found, language=language_of(found["target"]))
