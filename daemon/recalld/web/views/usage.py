"""Tokens over time, and who used them."""

from typing import get_args

from fastapi import Response

from recallctl.protocol.text import short_id
from recallctl.types.base import Json
from recallctl.types.usage import Grouping
from recalld.web.chart import COLOURS, RANGES, Period
from recalld.web.templating import project_labels, url
from recalld.web.visit import Visit

GROUPINGS = [name for name in get_args(Grouping) if name != "day"]
_MOST_ROWS = 100
_NAMES = ("model", "agent", "sessionId", "branch", "projectPath")


def usage(visit: Visit) -> Response:
    by, period = visit.text("by") or "model", Period(visit.number("days", 0), visit.zone)
    asked = {"since": period.since, "until": period.until, "tz": visit.zone_name}
    found = visit.api("usage", by=[by], **asked)
    rows = {_key(row): {**row, "days": {}} for row in found["results"]}
    for daily in visit.api("usage", by=[by, "day"], **asked)["results"]:
        if row := rows.get(_key(daily)):  # a group may have begun between the two questions
            row["days"][daily["day"]] = daily["tokens"]
    projects = project_labels(sorted({row["projectPath"] or "" for row in rows.values()}))
    for row in rows.values():
        row["label"], row["link"] = _label(row, by, projects)
    return visit.render(
        "usage.html",
        found=found,
        rows=list(rows.values()),
        most=_MOST_ROWS,
        chart=period.chart(list(rows.values())),
        by=by,
        groupings=GROUPINGS,
        colours=COLOURS,
        ranges=RANGES,
        days=period.days,
    )


def _key(row: Json) -> tuple[str | None, ...]:
    return tuple(row[name] for name in _NAMES)


def _label(row: Json, by: str, projects: dict[str, str]) -> tuple[str, str | None]:
    path = row["projectPath"]
    if by == "session":
        link = url("session", id=row["sessionId"]) if row["title"] else None
        return row["title"] or short_id(row["sessionId"]), link
    if by == "project":
        return projects[path or ""], path and url("", project=path)
    name = row.get(by) or "(none)"
    return f"{name} in {projects[path]}" if path else name, None
