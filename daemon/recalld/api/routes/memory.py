"""Lessons and notes."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from msgspec.structs import asdict
from pydantic import Field

from recallctl.types.memory import (
    Distillation,
    Lesson,
    LessonKind,
    LessonList,
    LessonStatus,
    MemoryMatch,
    MemoryMatches,
    Pruning,
    SavedLesson,
)
from recalld.api.guards import require_storable
from recalld.api.parameters import (
    MAX_COUNT,
    Folder,
    OneProjectParameters,
    PageParameters,
    Parameters,
    ProjectParameters,
)
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.errors import BadRequest
from recalld.hooks.ranking import project_cards, rank
from recalld.language.wording import searched_terms
from recalld.lessons import ageing, describing, editing, store, vetting
from recalld.lessons.describing import describe
from recalld.lessons.editing import capture
from recalld.lessons.store import Cited
from recalld.state.projects import find_project
from recalld.times import now

_NEXT_TO_GO = 10
INDEX_WAIT_SECONDS = 30

router = APIRouter(prefix="/v1/memory")


class AddParameters(Parameters):
    text: str = Field("", max_length=editing.MAX_NOTE_CHARS)
    project_dir: Folder | None = Field(None, description="A folder of the project that it is for.")
    source: str | None = Field(
        None, min_length=1, description="The turn that it comes from, whose project it joins."
    )
    query: str | None = Field(
        None,
        min_length=1,
        description="A search whose best hit it comes from, or that found `source`. With either "
        "and no `text`, the turn's excerpt is saved.",
    )
    session_id: str | None = Field(None, description="The session in which it is written.")
    by_agent: bool = Field(
        False,
        description="An agent writes it, as `session_id` also implies. It then waits for review "
        "if it may come from a page, a tool or another agent.",
    )


class ListParameters(PageParameters):
    status: LessonStatus | None = Field(None, description="`pending` ones wait for review.")


class LessonParameters(Parameters):
    id: str = Field(min_length=1, description="A lesson's id, or a unique start of it.")


class EditParameters(LessonParameters):
    text: str = Field(max_length=editing.MAX_NOTE_CHARS)


class ChoiceParameters(Parameters):
    ids: list[Annotated[str, Field(min_length=1)]] = Field(
        min_length=1, description="Lessons' ids, or unique starts of them."
    )


class PinParameters(ChoiceParameters):
    pinned: bool = True


class PruneParameters(OneProjectParameters):
    keep: int = Field(ageing.CAP, ge=0, le=ageing.CAP, description="How many entries may stay.")
    confirm: bool = Field(False, description="Without this, the reply only says what would go.")


class MemorySearchParameters(Parameters):
    q: str = Field(min_length=1, description="Words, or a file's path.")
    project_dir: Folder = Field(description="A folder of the project.")
    limit: int = Field(10, ge=1, le=MAX_COUNT)


@router.post("", responses=replies(SavedLesson))
def add_note(daemon: Daemon, asked: AddParameters) -> Response:
    """Save a note, with its secrets masked, or capture a past turn."""
    clean, text = daemon.clean, asked.text
    sources = [Cited(asked.session_id, "", now())] if asked.session_id else []
    if not (asked.source or asked.project_dir):
        raise BadRequest("a note needs project_dir or source")
    daemon.ingest.learn_secrets(text[: editing.MAX_NOTE_CHARS])
    with daemon.history() as history:
        folder = asked.project_dir or ""
        if asked.source or asked.query:
            folder, source = capture(history, folder, asked.source, asked.query)
            sources.append(source)
            text = text or source.quote
        project = find_project(history.db, daemon.memory.state, folder)
        by_agent = bool(asked.by_agent or asked.session_id)
        is_in_doubt = by_agent and vetting.is_borrowed(
            history, clean(text), vetting.turns_behind(history, project, sources)
        )
    with daemon.memory.state.write() as db:
        for source in sources:
            require_storable(daemon, asked.project_dir or folder, source.session)
        path = folder if asked.source or asked.query else project.path
        kind: LessonKind = "note" if asked.text else "excerpt"
        note = editing.add_note(db, clean, text, path, sources, kind, is_in_doubt, by_agent)
        replaced = [] if is_in_doubt else editing.invalidate_contradicted(db, note, project.paths)
        evicted = ageing.enforce_cap(db, [path, *project.paths], spared=note.id)
        [saved], *others = (describe(db, clean, found) for found in ([note], evicted, replaced))
    return reply(SavedLesson(**asdict(saved), evicted=others[0], replaced=others[1]))


@router.get("", responses=replies(LessonList))
def list_lessons(daemon: Daemon, asked: Annotated[ListParameters, Query()]) -> Response:
    """List lessons and notes, newest first."""
    projects = daemon.chosen_projects(asked.project_dir)
    daemon.memory.flush()
    backlog = daemon.memory.backlog(projects)
    with daemon.memory.state.read() as db:
        found = describing.list_lessons(db, daemon.clean, projects, asked.status, asked.limit)
    return reply(LessonList(len(found), found, backlog))


@router.post("/distil", responses=replies(Distillation))
def distil_sessions(daemon: Daemon, asked: ProjectParameters) -> Response:
    """Distil now what is not yet, also the sessions that are still going."""
    daemon.ingest.require_idle(INDEX_WAIT_SECONDS)
    return reply(daemon.memory.distil_now(daemon.chosen_projects(asked.project_dir)))


@router.get("/lesson", responses=replies(Lesson))
def show_lesson(daemon: Daemon, asked: Annotated[LessonParameters, Query()]) -> Response:
    """Return one lesson."""
    daemon.memory.flush()
    with daemon.memory.state.read() as db:
        return reply(describe(db, daemon.clean, [store.find_lesson(db, asked.id)])[0])


@router.get("/search", responses=replies(MemoryMatches))
def search_memory(daemon: Daemon, asked: Annotated[MemorySearchParameters, Query()]) -> Response:
    """Rank a project's approved lessons, notes and modules."""
    projects = daemon.project(asked.project_dir).paths
    with daemon.memory.state.read() as db:
        cards = project_cards(
            db, daemon.memory.state, asked.project_dir, store.lessons_of(db, projects)
        )
    clean = daemon.clean
    found = [
        MemoryMatch(clean(c.id), c.kind, clean(c.text), [*map(clean, c.files)], round(s, 4), ranks)
        for c, s, ranks, *_ in rank(cards, asked.q, searched_terms(asked.q))[: asked.limit]
    ]
    return reply(MemoryMatches(len(found), found))


@router.post("/approve", responses=replies(LessonList))
def approve_lessons(daemon: Daemon, asked: ChoiceParameters) -> Response:
    """Let lessons be recalled, also ones that were invalidated."""
    return reply(_change(daemon, asked.ids, "approve", **editing.approval()))


@router.post("/edit", responses=replies(Lesson))
def edit_lesson(daemon: Daemon, asked: EditParameters) -> Response:
    """Reword a lesson, which also approves it."""
    text = editing.checked(daemon.clean, asked.text)
    daemon.ingest.learn_secrets(asked.text)
    changed = _change(daemon, [asked.id], "edit", text=text, reworded=True, **editing.approval())
    return reply(changed.results[0])


@router.post("/pin", responses=replies(LessonList))
def pin_lessons(daemon: Daemon, asked: PinParameters) -> Response:
    """Keep lessons whatever the cap, which also approves them; or stop doing so."""
    if asked.pinned:
        return reply(_change(daemon, asked.ids, "pin", pinned=True, approved=True))
    return reply(_change(daemon, asked.ids, "unpin", pinned=False))


@router.post("/invalidate", responses=replies(LessonList))
def invalidate_lessons(daemon: Daemon, asked: ChoiceParameters) -> Response:
    """Mark lessons as no longer true. They are kept as history, and never recalled."""
    return reply(_change(daemon, asked.ids, "invalidate", invalidated=now(), invalidated_by=""))


@router.post("/drop", responses=replies(LessonList))
def drop_lessons(daemon: Daemon, asked: ChoiceParameters) -> Response:
    """Remove lessons, and return them. They are not distilled again."""
    with daemon.memory.state.write() as db:
        found = store.find_lessons(db, asked.ids)
        editing.drop(db, found)
        return reply(LessonList(len(found), describe(db, daemon.clean, found)))


@router.post("/prune", responses=replies(Pruning))
def prune_lessons(daemon: Daemon, asked: PruneParameters) -> Response:
    """Name the lessons that go first, and with `confirm` remove those beyond `keep`."""
    projects = daemon.project(asked.project_dir).paths
    daemon.memory.flush()
    with daemon.memory.state.write() as db:
        loose, entries = ageing.weakest_first(db, projects)
        over = loose[: max(0, entries - asked.keep)]
        named = describe(db, daemon.clean, over or loose[:_NEXT_TO_GO])
        if asked.confirm:
            editing.drop(db, over, "prune")
    return reply(Pruning(entries, asked.keep, len(over), asked.confirm, named))


def _change(daemon: Services, ids: list[str], verb: str, **values: Any) -> LessonList:
    with daemon.memory.state.write() as db:
        changed = editing.change(db, store.find_lessons(db, ids), verb, **values)
        return LessonList(len(changed), describe(db, daemon.clean, changed))
