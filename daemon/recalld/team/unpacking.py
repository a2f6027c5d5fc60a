"""Reads a teammate's piece into the model. It is cleaned here, whatever its author did."""

from recalld.index.text import Cleaner, printable
from recalld.team.layout import Message, Piece
from recalld.transcripts.model import Action, Call, Entry, Kind, Opening, Origin, Reading

_KINDS = {kind.name.lower(): kind for kind in Kind}
_ACTIONS = {action.value: action for action in Action}
_ORIGINS = {origin.value: origin for origin in Origin}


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
