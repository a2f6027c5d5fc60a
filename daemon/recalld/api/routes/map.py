"""The project map."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from recallctl.types.map import MapBuild, MapModule, ModuleLesson, ModuleList
from recallctl.types.writing import Proposal
from recalld.api.guards import require_reach
from recalld.api.parameters import MAX_COUNT, Confirmable, Folder, Parameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.codemap.attribution import lessons_by_file
from recalld.codemap.store import ProjectMap, project_root, require_map
from recalld.promotion import rules
from recalld.promotion.changes import propose
from recalld.promotion.files import instruction_file
from recalld.promotion.promoting import lesson_item
from recalld.promotion.versions import Item
from recalld.state.projects import find_project
from recalld.times import format_time

router = APIRouter(prefix="/v1/memory")


class BuildParameters(Parameters):
    project_dir: Folder = Field(description="A folder of the project.")


class MapParameters(BuildParameters):
    path: str = Field("", description="Only this file or folder: its path, or the end of that.")
    limit: int = Field(20, ge=1, le=MAX_COUNT)


class RulesParameters(BuildParameters, Confirmable):
    to: str | None = Field(None, description="The index's file; by default the one loaded.")
    top: int = Field(20, ge=0, le=MAX_COUNT, description="Modules that get a rule without lessons.")
    remove: bool = Field(False, description="Take the index and the rules out again.")


@router.post("/build", responses=replies(MapBuild))
def build_map(daemon: Daemon, request: Request, asked: BuildParameters) -> Response:
    """Build a project's map, or bring it up to date."""
    from recalld.codemap.building import build  # the daemon starts without the languages

    root = project_root(asked.project_dir)
    require_reach(daemon, request, root)
    model = daemon.memory.model
    ask = model.ask if model.is_on else None
    built, tally = build(daemon.memory.state, daemon.clean, root, ask)
    imports = sum(len(module.imports) for module in built.modules)
    notes = [f"Skipped: {reason}." for reason in tally.skipped]
    notes += [f"Summaries were not reworded: {model.problem}."] if model.problem else []
    return reply(MapBuild(built.root, len(built.modules), imports, tally.read, tally.parsed, notes))


@router.get("/map", responses=replies(ModuleList))
def show_map(daemon: Daemon, asked: Annotated[MapParameters, Query()]) -> Response:
    """List a project's modules, the most important first."""
    found, clean = require_map(daemon.memory.state, asked.project_dir), daemon.clean
    lessons, importers = _lessons(daemon, found), found.importers()
    inside = f"{asked.path.rstrip('/')}/".removeprefix(f"{found.root}/").lstrip("/")
    wanted = [(n, m) for n, m in enumerate(found.modules, 1) if f"{m.path}/".startswith(inside)]
    wanted = wanted or [
        (n, m) for n, m in enumerate(found.modules, 1) if f"/{inside}" in f"/{m.path}/"
    ]
    shown = [
        MapModule(
            path=module.path,
            summary=clean(module.summary),
            rank=rank,
            importance=module.importance,
            imports=list(map(clean, module.imports)),
            imported_by=list(map(clean, importers[module.path])),
            lessons=[ModuleLesson(item.id, item.text) for item in lessons.get(module.path, [])],
        )
        for rank, module in wanted[: asked.limit]
    ]
    return reply(ModuleList(found.root, format_time(found.built), len(wanted), len(shown), shown))


@router.post("/rules", responses=replies(Proposal))
def write_rules(daemon: Daemon, request: Request, asked: RulesParameters) -> Response:
    """Show, or with `confirm` make, the changes that write the map's index and rules."""
    state, root, clean = daemon.memory.state, project_root(asked.project_dir), daemon.clean
    index = instruction_file(asked.to or str(rules.index_file(root)))
    for path in (index, root / rules.RULES_FOLDER):
        require_reach(daemon, request, path)
    modules = [] if asked.remove else require_map(state, str(root)).modules
    project = ProjectMap(str(root), 0, modules)
    lessons = _lessons(daemon, project)
    with state.read() as db:
        changes = [rules.index_change(db, index, modules, clean)]
        changes += rules.rule_changes(db, project, lessons, asked.top, clean)
    return reply(propose(state, clean, changes, "rules", asked.confirm))


def _lessons(daemon: Services, project: ProjectMap) -> dict[str, list[Item]]:
    with daemon.history() as history:
        paths = find_project(history.db, daemon.memory.state, project.root).paths
        with daemon.memory.state.read() as db:
            found = lessons_by_file(db, history.db, paths)
    return {path: [lesson_item(r, daemon.clean) for r in held] for path, held in found.items()}
