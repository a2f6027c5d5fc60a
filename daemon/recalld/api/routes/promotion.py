"""Promotion, and the versions of what recall wrote."""

from itertools import islice
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from recallctl.types.writing import PromotionList, Proposal, SuggestionList, VersionList
from recalld.api.guards import require_reach
from recalld.api.parameters import (
    MAX_COUNT,
    Confirmable,
    Folder,
    OneProjectParameters,
    Parameters,
    ProjectParameters,
)
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.errors import BadRequest
from recalld.history.projects import Project
from recalld.lessons.editing import MAX_NOTE_CHARS
from recalld.promotion import files, promoting, review, undo
from recalld.promotion.changes import propose
from recalld.promotion.promoting import find_item
from recalld.state.projects import find_project

router = APIRouter(prefix="/v1/memory")

_FILE = "The full path of a CLAUDE.md, AGENTS.md or the like, or of a file in .claude/rules/."


class PromoteParameters(Confirmable):
    id: str = Field(min_length=1, description="A lesson, a note or a turn; a unique start will do.")
    to: str = Field(description=_FILE)
    paths: list[str] = Field([], max_length=50, description="Globs that a new rule loads with.")
    text: str | None = Field(None, max_length=MAX_NOTE_CHARS, description="Another wording.")


class DemoteParameters(Confirmable):
    id: str = Field(min_length=1, description="The id that ends the line, or a unique start of it.")
    file: str | None = Field(None, description=f"{_FILE} By default wherever recall wrote it.")


class SuggestParameters(OneProjectParameters):
    limit: int = Field(10, ge=1, le=MAX_COUNT)


class HistoryParameters(Parameters):
    file: str | None = Field(None, description=_FILE)
    project_dir: Folder | None = Field(None, description="Without `file`: whose memory is meant.")


class RestoreVersionParameters(HistoryParameters, Confirmable):
    version: int | None = Field(None, ge=1, description="By default the one before the present.")


@router.post("/promote", responses=replies(Proposal))
def promote(daemon: Daemon, request: Request, asked: PromoteParameters) -> Response:
    """Show, or with `confirm` make, the change that writes an item into recall's block."""
    path, state = _reached(daemon, request, asked.to), daemon.memory.state
    with daemon.history() as history, state.read() as db:
        item = find_item(db, history, asked.id)
        if asked.text is not None:
            item = item._replace(text=daemon.clean(asked.text))
        change = promoting.promotion(db, item, path, asked.paths)
        reversal = ":" in item.id and review.later_reversal(history, item.sources[0].recall_id)
    proposal = propose(state, daemon.clean, [change], f"promote {item.id}", asked.confirm)
    if reversal:
        proposal.notes.append(f"This turn was {reversal}")
    if files.is_rule(path) and change.before is None and not asked.paths:
        proposal.notes.append("Without --paths, this rule loads in every session.")
    return reply(proposal)


@router.post("/demote", responses=replies(Proposal))
def demote(daemon: Daemon, request: Request, asked: DemoteParameters) -> Response:
    """Show, or with `confirm` make, the change that takes a promotion back."""
    state, problems = daemon.memory.state, list[str]()
    with state.read() as db:
        if asked.file is not None:
            paths = [_reached(daemon, request, asked.file)]
        else:
            paths = list({line.path: None for line in review.written_lines(db, None, problems)})
        changes = promoting.demotion(db, asked.id, paths, problems)
    for change in changes:
        require_reach(daemon, request, change.path)
    proposal = propose(state, daemon.clean, changes, f"demote {asked.id}", asked.confirm)
    proposal.notes += [f"Passed over {problem}" for problem in problems]
    return reply(proposal)


@router.get("/promotions", responses=replies(PromotionList))
def list_promotions(daemon: Daemon, asked: Annotated[ProjectParameters, Query()]) -> Response:
    """List what recall has written to files, and flag what no longer holds."""
    problems: list[str] = []
    with daemon.history() as history:
        state, folder = daemon.memory.state, asked.project_dir
        projects = find_project(history.db, state, folder).paths if folder else None
        with state.read() as db:
            found = review.promotions(db, history, projects, problems)
    return reply(PromotionList(len(found), found, problems))


@router.get("/suggestions", responses=replies(SuggestionList))
def suggest_promotions(daemon: Daemon, asked: Annotated[SuggestParameters, Query()]) -> Response:
    """List what different sessions keep recalling, with the file that would suit it."""
    daemon.memory.flush()
    with daemon.history() as history:
        project = find_project(history.db, daemon.memory.state, asked.project_dir)
        with daemon.memory.state.read() as db:
            found = list(islice(review.suggestions(db, history, project), asked.limit))
    for suggestion in found:
        suggestion.to = daemon.clean(suggestion.to)
        suggestion.paths = list(map(daemon.clean, suggestion.paths))
    return reply(SuggestionList(len(found), found))


@router.get("/history", responses=replies(VersionList))
def list_versions(daemon: Daemon, asked: Annotated[HistoryParameters, Query()]) -> Response:
    """List the kept versions of recall's lines in a file, or of a project's memory."""
    state = daemon.memory.state
    if asked.file is None:
        return reply(undo.memory_history(state, _project(daemon, asked)))
    return reply(undo.file_history(state, files.real_file(files.instruction_file(asked.file))))


@router.post("/restore", responses=replies(Proposal))
def restore_version(daemon: Daemon, request: Request, asked: RestoreVersionParameters) -> Response:
    """Show, or with `confirm` make, the change that brings a version back."""
    state, clean = daemon.memory.state, daemon.clean
    if asked.file is None:
        project = _project(daemon, asked)
        return reply(undo.restore_memory(state, clean, project, asked.version, asked.confirm))
    path = files.real_file(_reached(daemon, request, asked.file))
    return reply(undo.restore_file(state, clean, path, asked.version, asked.confirm))


def _reached(daemon: Services, request: Request, file: str) -> Path:
    path = files.instruction_file(file)
    require_reach(daemon, request, path)
    return path


def _project(daemon: Services, asked: HistoryParameters) -> Project:
    if not asked.project_dir:
        raise BadRequest("give file or project_dir")
    return daemon.project(asked.project_dir)
