"""Packs shared turns into pieces, and reads a teammate's piece into the model.

All that leaves for a team is chosen and masked here, and all that comes is cleaned here again.
"""

from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from recalld.archive.store import Archive
from recalld.history.view import readings
from recalld.index.error_lines import error_lines
from recalld.index.text import Cleaner, printable
from recalld.team.layout import Message, Piece, Turn
from recalld.team.offers import Offer
from recalld.transcripts.model import Action, Call, Entry, Kind, Opening, Origin, Reading

# Together these keep a piece below what a reader will unpack, whatever its characters.
RECORD_CHARS = 250_000
PIECE_CHARS = 500_000
_MESSAGE_OVERHEAD = 100


_KINDS = {kind.name.lower(): kind for kind in Kind}
_ACTIONS = {action.value: action for action in Action}
_ORIGINS = {origin.value: origin for origin in Origin}


def pack(archive: Archive, clean: Cleaner, offer: Offer, sent: int) -> Iterator[tuple[int, Piece]]:
    """Yield the pieces for all that follows the offset `sent`, each with the offset after it."""
    messages: dict[str, list[Message]] = {}
    size = reached = 0
    entries = (e for e in _read(archive, clean, offer, sent) if e.end > sent and _is_shared(e))
    for end, of_record in groupby(entries, lambda entry: entry.end):
        if size >= PIECE_CHARS and end > reached:
            yield reached, _piece(offer, messages, clean)
            messages, size = {}, 0
        record = [entry for entry in of_record if entry.turn in offer.ends]
        for entry in record:
            message = _message(entry, clean, RECORD_CHARS // len(record))
            messages.setdefault(entry.turn, []).append(message)
            size += len(message.text + message.replaced + message.subject) + _MESSAGE_OVERHEAD
        reached = max(reached, end)
    yield offer.end, _piece(offer, messages, clean)


def _read(archive: Archive, clean: Cleaner, offer: Offer, sent: int) -> Iterator[Entry]:
    """A reader can only begin where a turn does."""
    offset = min(turn.offset for turn in offer.turns if offer.ends[turn.id] > sent or not sent)
    segments = archive.session(offer.key).segments(offer.folder)
    for reading in readings(offer.key, offer.name, segments, offer.end, offset, clean):
        yield from reading.entries


def _is_shared(entry: Entry) -> bool:
    """What recall answered may be a teammate's, and a result without its call may be anything."""
    call = entry.call
    if entry.kind in (Kind.THINKING, Kind.ERROR):
        return False
    if call and (call.action is Action.RECALL or not call.tool):
        return False
    return entry.kind is not Kind.RESULT or bool(call)


def _message(entry: Entry, clean: Cleaner, limit: int) -> Message:
    call, text = entry.call, entry.text
    if entry.kind is Kind.RESULT:
        # Masked first, for a secret may span lines, or be told by the line before it.
        may_state_error = entry.failed or (call and call.action is Action.RUN)
        text = error_lines(clean(text), entry.failed) if may_state_error else ""
    message = Message(
        entry.record, entry.position, entry.kind.name.lower(), entry.time, clean(text, limit)
    )
    message.replaced, message.failed = clean(entry.replaced, limit), entry.failed
    if call:
        message.action, message.tool = call.action.value, clean(call.tool)
        message.call, message.subject = call.id, clean(call.subject)
    return message


def _piece(offer: Offer, messages: dict[str, list[Message]], clean: Cleaner) -> Piece:
    turns = [_masked(turn, messages[turn.id], clean) for turn in offer.turns if turn.id in messages]
    return Piece(offer.key.agent, offer.key.session, clean(offer.title), turns)


def _masked(turn: Turn, messages: list[Message], clean: Cleaner) -> Turn:
    names = "subagent", "folder", "project", "remote", "cwd", "branch"
    return replace(turn, messages=messages, **{name: clean(getattr(turn, name)) for name in names})


def authored(id: str, author: str) -> str:
    """The index merges turns that share an id, and nobody may add to another's turn."""
    return f"{printable(id).replace(':', '-')}@{author}"


def unpack(piece: Piece, author: str, clean: Cleaner) -> Reading:
    """Kinds that a later version adds are left out. Texts are cleaned by whoever uses them."""
    reading = Reading(chosen_title=piece.title)
    for turn in piece.turns:
        id = authored(turn.id, author)
        reading.openings.append(
            Opening(
                turn=id,
                origin=_ORIGINS.get(turn.origin, Origin.USER),
                time=turn.started,
                offset=turn.offset,
                folder=turn.folder,
                cwd=clean(turn.cwd),
                branch=clean(turn.branch),
                subagent=clean(turn.subagent),
                copied=turn.copied,
            )
        )
        reading.entries += [
            Entry(
                turn=id,
                record=authored(message.record, author),
                position=message.position,
                kind=_KINDS[message.kind],
                time=message.time or turn.started,
                end=turn.offset,
                text=message.text,
                call=_call(message, clean),
                failed=message.failed,
                replaced=message.replaced,
            )
            for message in turn.messages
            if message.kind in _KINDS
        ]
    return reading


def _call(message: Message, clean: Cleaner) -> Call | None:
    if not message.action:
        return None
    action = _ACTIONS.get(message.action, Action.OTHER)
    return Call(printable(message.call), clean(message.tool), action, clean(message.subject))
