"""Tells what need not be indexed, because the archive holds it in a better form."""

from pathlib import Path

from recalld.archive.manifest import Generation, Manifest
from recalld.archive.segments import PatchedSegments
from recalld.archive.store import Archive, SessionKey
from recalld.index.ledger import Progress
from recalld.ingest.sources import Root
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Role


def is_outdone(key: SessionKey, manifest: Manifest, generation: Generation) -> bool:
    """Tell whether this is a lesser transcript of a session that has a full one."""
    lesser = FORMATS[key.agent].lesser
    return generation.name == lesser and any(
        other.role is Role.TRANSCRIPT and other.name != lesser for other in manifest.generations
    )


def is_imported(archive: Archive, roots: list[Root], key: SessionKey, manifest: Manifest) -> bool:
    """Tell whether it began as a copy of a session that recall has, will have or has forgotten."""
    for generation in manifest.current():
        if find := FORMATS[key.agent].imports.get(generation.name):
            stored = PatchedSegments(archive.session(key).folder / generation.folder)
            if id := find(b"".join(stored.read())):
                return (
                    archive.session(SessionKey(key.machine, "claude", id)).exists()
                    or archive.tombstones.holds("claude", id)
                    or any(
                        any(Path(root.path).glob(f"projects/*/{id}.jsonl"))
                        for root in roots
                        if root.agent == "claude"
                    )
                )
    return False


def has_read_too_much(key: SessionKey, manifest: Manifest, progress: dict[str, Progress]) -> bool:
    """What shows some text to be a duplicate may arrive after the index has read that."""
    read = [g for g in manifest.generations if g.folder in progress and progress[g.folder].offset]
    return key.agent in FORMATS and any(
        is_outdone(key, manifest, old)
        or any(
            g.name in FORMATS[key.agent].imports and g.folder not in progress
            for g in manifest.current()
        )
        for old in read
    )
