"""Decides what an event gets, and logs it."""

import logging
import time
from collections.abc import Callable

from recallctl.config import Hooks
from recalld.memory.hooks import compaction
from recalld.memory.hooks.context import NOTHING, Context
from recalld.memory.hooks.digest import digest
from recalld.memory.hooks.event import Event, Occasion
from recalld.memory.hooks.failure import known_fix
from recalld.memory.hooks.log import InjectionLog
from recalld.memory.hooks.prompt import recalled
from recalld.memory.project import find_project
from recalld.memory.state import State, StateUnusable
from recalld.search.history import History

SNAPSHOT_EVENTS = ("PreCompact", "SessionEnd")
EVENTS = ("SessionStart", "PostToolUseFailure", "UserPromptSubmit", *SNAPSHOT_EVENTS)


def answer(
    event: Event,
    history: History,
    state: State,
    log: InjectionLog,
    switches: Hooks,
    may_store: Callable[[str], bool],
) -> str:
    """Return the text to inject, which is usually none."""
    if event.source == "compact":
        log.reset(event.session)
    compacted = history.db.execute(
        "SELECT max(time) FROM sessions JOIN compactions ON session = id WHERE uuid = ?",
        (event.session,),
    ).get
    project = find_project(history.db, event.folder)
    occasion = Occasion(event, history, state, project, log.shown(event, compacted or 0))
    if event.name in SNAPSHOT_EVENTS and switches.snapshot:
        try:
            compaction.store(occasion, may_store)
        except StateUnusable as error:
            logging.getLogger(__name__).warning("a snapshot is not stored: %s", error)

    context = _context(occasion, switches)
    # What comes too late is never seen, so it must not count as shown.
    if not context.entries or (event.deadline and time.time() > event.deadline):
        return ""
    log.add(event, project.path, context.entries, may_store)
    return context.text


def _context(occasion: Occasion, switches: Hooks) -> Context:
    match occasion.event.name:
        case "SessionStart" if occasion.event.source == "compact":
            is_on = switches.session_start and switches.snapshot
            return compaction.give_back(occasion) if is_on else NOTHING
        case "SessionStart" if switches.session_start:
            return digest(occasion)
        case "PostToolUseFailure" if switches.tool_failure:
            return known_fix(occasion)
        case "UserPromptSubmit" if switches.prompt:
            return recalled(occasion)
    return NOTHING
