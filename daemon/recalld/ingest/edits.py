"""Tells a transcript that was edited from one that began again, by the archive alone.

A file that starts with a record of an earlier generation is that same conversation, and what it
leaves out was removed on purpose. One that starts with a new record has lost its past to a purge.
"""

from collections.abc import Iterable, Iterator

from recalld.archive.manifest import Generation, Manifest
from recalld.archive.segments import FILLER_END, PatchedSegments
from recalld.archive.store import SessionArchive, SessionKey
from recalld.history.view import readings
from recalld.index.ledger import Progress
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Entry, Role


def find_edits(
    session: SessionArchive, key: SessionKey, manifest: Manifest, progress: dict[str, Progress]
) -> dict[str, dict[str, int]]:
    """Return the generations that an edit has replaced, and the index does not know it of.

    Each comes with the turns that lost text, and the time of the first such text.
    """

    found = {}
    for old in rewritten(key, manifest):
        if (known := progress.get(old.folder)) and known.edited:
            continue
        is_arriving = not known or known.size < session.segments(old.folder).extent().size
        for new in _successors(manifest, old):
            has_begun = new.folder in progress and progress[new.folder].has_text
            if (is_arriving or not has_begun) and _replaces(session, key, new, old):
                was, now = _entries(session, key, old), _entries(session, key, new)
                found[old.folder] = changed_turns(was, now)
                break
    return found


def rewritten(key: SessionKey, manifest: Manifest) -> list[Generation]:
    """Some agents rewrite their chats themselves, and drop what the user still wants to find."""
    return [
        generation
        for generation in (manifest.generations if key.agent in FORMATS else [])
        if generation.superseded and generation.role is not Role.SIDE
        if not generation.file_name.endswith(FORMATS[key.agent].rewritten)
    ]


def _successors(manifest: Manifest, old: Generation) -> list[Generation]:
    """Sync may list a generation that it brought back after the one that is current."""
    named = [generation for generation in manifest.generations if generation.name == old.name]
    place = named.index(old)
    return named[place + 1 :] + [
        g for g in named[:place] if not g.superseded and g.path == old.path
    ]


def _replaces(session: SessionArchive, key: SessionKey, new: Generation, old: Generation) -> bool:
    first = next(_entries(session, key, new), None)
    if not (first and _identity(first) in map(_identity, _entries(session, key, old))):
        return False
    # What `restore` could not put back was not edited out.
    return _has_filler(session, old) or not _has_filler(session, new)


def _identity(entry: Entry) -> object:
    """Some formats' ids come from the text, which an edit changes and a new life may repeat."""
    return (entry.time, entry.kind) if entry.time else entry.record


def _has_filler(session: SessionArchive, generation: Generation) -> bool:
    segments = session.segments(generation.folder)
    return any(FILLER_END in segments.sound_part(start) for start in segments.starts())


def changed_turns(old: Iterable[Entry], new: Iterable[Entry]) -> dict[str, int]:
    kept = set(map(_content, new))
    changed: dict[str, int] = {}
    for entry in old:
        if _content(entry) not in kept:
            changed.setdefault(entry.turn, entry.time)
    return changed


def _content(entry: Entry) -> int:
    return hash((entry.turn, entry.kind, entry.text, entry.replaced))


def _entries(session: SessionArchive, key: SessionKey, generation: Generation) -> Iterator[Entry]:
    segments = PatchedSegments(session.folder / generation.folder)
    for reading in readings(key, generation.name, segments, segments.extent().size):
        yield from reading.entries
