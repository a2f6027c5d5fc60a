"""Decides what an event gets, and logs it."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace

from recallctl.protocol.config import Hooks
from recalld.history.sessions import last_compaction, session_copies, working_folder
from recalld.history.view import History
from recalld.hooks import compaction
from recalld.hooks.failure import known_cure
from recalld.hooks.hook import NOTHING, Context, Event, Hook
from recalld.hooks.log import InjectionLog
from recalld.hooks.prompt import recalled
from recalld.hooks.session_start import start_brief
from recalld.paths import enclosing
from recalld.state.database import State, StateUnusable
from recalld.state.projects import find_project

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
    compacted = last_compaction(history.db, event.session)
    project = find_project(history.db, state, event.folder)
    if not project.folders and (outer := _session_folder_above(history, event)):
        event, project = replace(event, folder=outer), find_project(history.db, state, outer)
    hook = Hook(event, history, state, project, log.shown(event, compacted))
    if event.name in SNAPSHOT_EVENTS and switches.snapshot:
        try:
            compaction.store(hook, may_store)
        except StateUnusable as error:
            logging.getLogger(__name__).warning("a snapshot is not stored: %s", error)

    context = _context(hook, switches)
    # What comes too late is never seen, so it must not count as shown.
    if not context.entries or (event.deadline and time.time() > event.deadline):
        return ""
    log.add(event, project.path, context.entries, may_store)
    return context.text


def _session_folder_above(history: History, event: Event) -> str | None:
    """A hook's folder follows the shell, into a submodule too; the session's turns do not."""
    copies = session_copies(history.db, event.session)
    folders = filter(None, (working_folder(history.db, copy.key) for copy in copies))
    return next(iter(enclosing(event.folder, folders)), None)


def _context(hook: Hook, switches: Hooks) -> Context:
    match hook.event.name:
        case "SessionStart" if hook.event.source == "compact":
            is_on = switches.session_start and switches.snapshot
            return compaction.give_back(hook) if is_on else NOTHING
        # A fork inherits its origin's brief, and a new one would retell the origin itself.
        case "SessionStart" if switches.session_start and hook.event.source != "fork":
            return start_brief(hook)
        case "PostToolUseFailure" if switches.tool_failure:
            return known_cure(hook)
        case "UserPromptSubmit" if switches.prompt:
            return recalled(hook)
    return NOTHING
