"""What is kept, how it is doing, and when the work was done."""

from datetime import date, datetime, timedelta

from fastapi import Response

from recalld.web.chart import COLOURS, lay_out
from recalld.web.projects import project_labels
from recalld.web.visit import Visit

RANGES = {30: "30 days", 90: "90 days", 365: "Year", 0: "All"}
_LONGEST_DAYS = 3650  # one wrong clock must not squeeze the chart into a corner


def overview(visit: Visit) -> Response:
    days, today = min(visit.number("days", 0), _LONGEST_DAYS), datetime.now(visit.zone).date()
    first = today - timedelta(days=(days or _LONGEST_DAYS) - 1)
    projects = visit.get(
        "/v1/activity",
        since=first.isoformat(),
        until=(today + timedelta(days=2)).isoformat(),
        tz=visit.zone_name,
    )["projects"]
    active = sorted(date.fromisoformat(day) for project in projects for day in project["days"])
    chart = None
    if active:
        last = max(today, active[-1]) if days else active[-1]
        chart = lay_out(projects, first if days else min(active[0], last - timedelta(13)), last)
    return visit.render(
        "overview.html",
        status=visit.get("/v1/status"),
        projects=projects,
        labels=project_labels([project["projectPath"] for project in projects]),
        chart=chart,
        colours=COLOURS,
        ranges=RANGES,
        days=days,
    )
