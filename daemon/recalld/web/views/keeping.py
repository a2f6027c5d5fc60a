"""Looking after what is kept: the overview, lessons, and export, restore and forget.

The page does the last three for one session, and never in bulk.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, islice
from urllib.parse import quote

import msgspec
from fastapi import Response
from fastapi.responses import StreamingResponse

from recallctl.protocol.text import is_lesson_id, short_id
from recallctl.protocol.transcript import as_markdown
from recallctl.types.memory import CURE_OUTCOMES
from recallctl.types.sessions import Transcript
from recalld.errors import BadRequest, UserError
from recalld.web.chart import COLOURS, RANGES, Period
from recalld.web.shell import HEADERS
from recalld.web.templating import project_labels
from recalld.web.visit import Visit

LESSONS_AT_ONCE = 100
_LINES_AT_ONCE = 500
STATUSES = {"pending": "To review", "approved": "Approved", "invalidated": "No longer true"}

_EVENTS = {
    "SessionStart": "at the start",
    "UserPromptSubmit": "on a prompt",
    "PostToolUseFailure": "on a failure",
}
_NAME_CHARS = 60
_DAMAGE_LISTED = 50


def overview(visit: Visit) -> Response:
    period = Period(visit.number("days", 0), visit.zone)
    activity = visit.api("activity", since=period.since, until=period.until, tz=visit.zone_name)
    projects = activity["projects"]
    return visit.render(
        "overview.html",
        status=visit.api("status"),
        projects=projects,
        labels=project_labels([project["projectPath"] for project in projects]),
        chart=period.chart(projects),
        colours=COLOURS,
        ranges=RANGES,
        days=period.days,
    )


def health(visit: Visit) -> Response:
    """All that `doctor` and `check` have to say."""
    findings = [found for found in visit.api("doctor")["findings"] if found["level"] != "ok"]
    known = "\n".join(finding["message"] for finding in findings)
    fix = "`recallctl check --deep`, which mends what it can"
    for damage in visit.api("check")["damage"][:_DAMAGE_LISTED]:
        if damage["path"] not in known:
            message = f"{damage['path']}: {damage['problem']}"
            findings.append(
                {"check": "archive", "level": "problem", "message": message, "fix": fix}
            )
    findings.sort(key=lambda finding: finding["level"] != "problem")
    return visit.render("health.html", findings=findings)


def lessons(visit: Visit) -> Response:
    memory = visit.api("lessons")
    everything, project = memory["results"], visit.text("project")
    own = [lesson for lesson in everything if project in ("", lesson["projectPath"])]
    counts = Counter(lesson["status"] for lesson in own)
    status = visit.text("status") or ("pending" if counts["pending"] or not own else "approved")
    listed = [lesson for lesson in own if lesson["status"] == status]
    listed.sort(key=lambda lesson: not lesson["pinned"])
    if visit.text("id"):
        status, listed = "", [visit.api("lesson", id=visit.text("id"))]
    limit = visit.number("limit", LESSONS_AT_ONCE)
    return visit.render(
        "lessons.html",
        lessons=listed[:limit],
        exists=_existence(visit),
        more=limit + LESSONS_AT_ONCE if len(listed) > limit else None,
        status=status,
        statuses=STATUSES,
        counts=counts,
        distilling=memory["distilling"],
        projects=project_labels(sorted({lesson["projectPath"] for lesson in everything})),
    )


def review(visit: Visit) -> Response:
    id, verb = visit.required("id"), visit.text("verb")
    if verb == "edit":
        lesson = visit.api("edit", id=id, text=visit.text("text"))
    elif verb in ("pin", "unpin"):
        [lesson] = visit.api("pin", ids=[id], pinned=verb == "pin")["results"]
    elif verb in ("approve", "drop"):
        [lesson] = visit.api(verb, ids=[id])["results"]
    else:
        raise BadRequest("a lesson can be approved, edited, pinned, unpinned or dropped")
    return visit.render("lesson.html", lesson=lesson, done=verb, exists=_existence(visit))


def _existence(visit: Visit) -> Callable[[str], bool]:
    """A lesson outlives what it cites, and a link must not lead to something that is gone."""

    @cache
    def ids_in(holder: str) -> list[str]:
        try:
            if is_lesson_id(holder):
                return [visit.api("lesson", id=holder)["id"]]
            turns = visit.api("outline", id=holder)["turns"]
        except UserError:
            return []
        return [holder, *(turn["recallId"] for turn in turns)] if turns else []

    return lambda id: id in ids_in(id.partition(":")[0])


def injected(visit: Visit) -> Response:
    entries = visit.api("injections", limit=LESSONS_AT_ONCE)["results"][::-1]
    return visit.render("injected.html", entries=entries, events=_EVENTS, outcomes=CURE_OUTCOMES)


def silence(visit: Visit) -> Response:
    id, is_silent = visit.required("id"), visit.text("verb") == "silence"
    visit.api("silence", ids=[id], silent=is_silent)
    return visit.render("silence.html", id=id, silenced=is_silent)


def export(visit: Visit) -> Response:
    """What `recallctl show --format markdown` prints."""
    portions = _portions(visit)
    first = next(portions)  # before the headers, so that an unknown id gets its error
    lines = (f"{line}\n" for line in as_markdown(chain([first], portions), False, False))
    # Each piece is a hand-over between threads, which is too much for one line.
    text = iter(lambda: "".join(islice(lines, _LINES_AT_ONCE)), "")
    session = first.session
    words = f"{session.title[:_NAME_CHARS]} {short_id(session.session_id)}".lower()
    name = quote("-".join(re.findall(r"\w+", words)))
    headers = {**HEADERS, "content-disposition": f"attachment; filename*=UTF-8''{name}.md"}
    return StreamingResponse(text, 200, headers, "text/markdown")


def _portions(visit: Visit) -> Iterator[Transcript]:
    start: int | None = 0
    while start is not None:
        found = visit.api("show", id=visit.required("id"), start=start, portion=True)
        yield (portion := msgspec.convert(found, Transcript))
        start = portion.next


def restore(visit: Visit) -> Response:
    return visit.render("restored.html", done=visit.api("restore", session=visit.required("id")))


def ask_to_forget(visit: Visit) -> Response:
    return visit.render("forget.html", plan=visit.api("forget", session=visit.required("id")))


def forget(visit: Visit) -> Response:
    if visit.text("confirm") != "yes":
        raise BadRequest("nothing was forgotten; tick the box to confirm")
    done = visit.api(
        "forget",
        session=visit.required("id"),
        with_derived=visit.text("with_derived") == "yes",
        confirm=True,
    )
    return visit.render("forget.html", plan=done)
