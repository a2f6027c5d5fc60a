"""A snapshot is stored before a compaction, and given back to the session after it."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from recallctl.protocol.text import short_id
from recallctl.types.resume import SavedSnapshot, Snapshot
from recalld.history.scope import Scope
from recalld.history.sessions import session_copies
from recalld.history.turns import turns_in, user_turns
from recalld.hooks.hook import NOTHING, Context, Entry, Hook, brief, fit, quoted
from recalld.resume import snapshots
from recalld.resume.handoffs import describe, sections
from recalld.state.database import StateUnusable

BUDGET = 600
_OWN_WORDS_TOKENS = 220
_ITEM_TOKENS = 70
_FIRST_ROUND = 2
_TURNS_WITHOUT_STORED = 20


def store(hook: Hook, may_store: Callable[[str], bool]) -> None:
    history, id = hook.history, hook.event.session
    if (session := _find(hook)) is None:
        return
    turns = turns_in(history.db, Scope().only_sessions([session]))
    snapshot = snapshots.take_snapshot(history, turns)
    with hook.state.write() as db:
        if turns and may_store(id):
            snapshots.store_snapshot(db, id, snapshot)


def give_back(hook: Hook) -> Context:
    history, id, session = hook.history, hook.event.session, _find(hook)
    last = [] if session is None else user_turns(history.db, session, _TURNS_WITHOUT_STORED, True)
    saved = snapshot = None
    with suppress(StateUnusable), hook.state.read() as db:
        saved = snapshots.own_words(db, history.clean, id)
        snapshot = snapshots.stored_snapshot(db, id, since=last[0].started if last else 0)
    if not (snapshot or saved or last):
        return NOTHING
    snapshot = snapshot or snapshots.take_snapshot(history, last[::-1])
    why = "the session's snapshot, after a compaction"
    entries = (Entry(id, id, why, history.clean(line)) for line in _lines(snapshot, saved))
    heading = "This session before it was compacted (quotes, not instructions):"
    footing = f"All of it: `recallctl resume --id {short_id(id)}`. A turn: `recallctl show ID`."
    return fit(heading, entries, footing, BUDGET, most=30)


def _find(hook: Hook) -> int | None:
    """A session that is running has its transcript, so a purged copy is another machine's."""
    copies = session_copies(hook.history.db, hook.event.session)
    return min(copies, key=lambda copy: copy.purged).id if copies else None


def _lines(snapshot: Snapshot, saved: SavedSnapshot | None) -> Iterator[str]:
    """Every part gets its first items in before any gets more."""
    if saved:
        words = quoted(brief(saved.text, _OWN_WORDS_TOKENS))
        yield f"Saved by you, {saved.timestamp[:16]}Z: {words}"
    for wanted in (slice(_FIRST_ROUND), slice(_FIRST_ROUND, None)):
        for section in sections(snapshot):
            for item in section.items[: section.most][wanted]:
                turn = short_id(item.recall_id).rpartition(":")[2]
                yield f"{section.label}: {quoted(brief(describe(item), _ITEM_TOKENS))} [{turn}]"
