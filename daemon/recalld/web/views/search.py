"""Searching, and without a question the newest sessions."""

import re
from datetime import date, timedelta
from typing import get_args

from fastapi import Response

from recallctl.types.base import Json
from recallctl.types.search import Category
from recalld.errors import BadRequest
from recalld.web.excerpts import excerpts
from recalld.web.templating import project_labels
from recalld.web.visit import Visit

PAGE_SIZE = 20
PERIODS = {
    "today": "Today",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
    "90d": "Last 90 days",
    "1y": "Last year",
}
_FIELDS = {"all": "text,tool,result,thinking", "prompt": "prompt"}
_LAST_WORD = re.compile(r"(?:^| )([A-Za-z]{3,30})$")


def search(visit: Visit) -> Response:
    """The form. Its results are a part of their own, so that a bad filter can be put right."""
    activity = visit.api("activity")
    return visit.render(
        "search.html",
        projects=project_labels([project["projectPath"] for project in activity["projects"]]),
        agents={agent: agent.capitalize() for agent in activity["agents"]},
        categories={name: f"{name.capitalize()}s" for name in get_args(Category)},
        periods=PERIODS,
    )


def results(visit: Visit) -> Response:
    question, limit = visit.text("q"), visit.number("limit", PAGE_SIZE)
    scope = _scope(visit)
    is_filtered = any(scope.values()) or any(map(visit.text, ("category", "in")))
    paging = {"limit": limit, "more": limit + PAGE_SIZE, "is_filtered": is_filtered}
    if not question.strip():
        listed = visit.api("sessions", limit=limit, tz=visit.zone_name, **scope)
        roots = [] if listed["count"] or is_filtered else visit.api("status")["roots"]
        return visit.render("sessions.html", listed=listed, roots=roots, **paging)

    is_exact = visit.text("in") == "exact"
    word = None if is_exact else _completion(visit, question)
    found = visit.api(
        "search",
        q=f"{question.rpartition(' ')[0]} {word}".strip() if word else question,
        limit=limit,
        exact=is_exact,
        category=visit.text("category") or None,
        tz=visit.zone_name,
        **scope,
        **{"in": [_FIELDS[visit.text("in")]] if visit.text("in") in _FIELDS else None},
    )
    return visit.render("hits.html", found=found, word=word, excerpts=excerpts, **paging)


def ask(visit: Visit) -> Response:
    """It calls the user's model, so only a press of the button does it."""
    answer = visit.api("ask", q=visit.required("q"), tz=visit.zone_name, **_scope(visit))
    return visit.render("answer.html", answer=answer)


def _completion(visit: Visit, question: str) -> str | None:
    last = None if "\n" in question else _LAST_WORD.search(question[-40:])  # a paste is finished
    return visit.api("completion", start=last[1])["word"] if last else None


def _scope(visit: Visit) -> Json:
    project, session = visit.text("project") or None, visit.text("session") or None
    has_dates = visit.text("when") == "dates"
    return {
        "sessions": "this" if session else "project" if project else None,
        "session_id": session,
        "project_dir": project,
        "purged": bool(visit.text("purged")) or None,
        "agent": visit.text("agent") or None,
        "since": visit.text("from" if has_dates else "when") or None,
        "until": _day_after(visit.text("to")) if has_dates and visit.text("to") else None,
    }


def _day_after(day: str) -> str:
    try:
        return (date.fromisoformat(day) + timedelta(days=1)).isoformat()
    except (ValueError, OverflowError):
        raise BadRequest("the last day must be a date such as 2026-03-02") from None
