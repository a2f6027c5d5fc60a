"""Puts archived files back where their agent looks for them."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from recallctl.types.archive import FileOutcome, RestoredFile
from recalld.archive.durable import make_folder, sync_folder
from recalld.archive.manifest import Generation
from recalld.archive.segments import PatchedSegments
from recalld.archive.store import SessionArchive
from recalld.errors import ArchiveDamage

# The watcher ignores these, so that a half-restored file is not archived as a new one.
RESTORING_PREFIX = ".recall-restore-"


def restore_session(session: SessionArchive, roots: list[Path]) -> list[RestoredFile]:
    """Restore the newest generation of each file, under its own root if that is among `roots`.

    Otherwise it goes under the first: an archive from elsewhere never chooses where to write.
    """
    try:
        manifest = session.load()
    except ArchiveDamage as error:
        return [RestoredFile(session.folder.name, str(session.folder), 0, "failed", str(error))]
    restored = []
    for generation in manifest.current():
        segments = PatchedSegments(session.folder / generation.folder)
        size = max(segments.extent().size, generation.size)
        root = Path(generation.root) if Path(generation.root) in roots else roots[0]
        target = root / generation.path
        outcome, note = _restore_file(generation, segments, size, target)
        earlier = [
            session.segments(other.folder)
            for other in manifest.generations
            if other.superseded and other.name == generation.name
        ]
        longest = max(earlier, key=lambda other: other.extent().size, default=segments)
        if not note and (longer := longest.extent().size) > size:
            note = f"an earlier, longer version ({longer} bytes) is in {longest.folder}"
        shown = os.fsencode(target).decode(errors="replace")
        restored.append(RestoredFile(manifest.session, shown, size, outcome, note or None))
    return restored


def _restore_file(
    generation: Generation, segments: PatchedSegments, size: int, target: Path
) -> tuple[FileOutcome, str]:
    relative = PurePosixPath(generation.path)
    if relative.is_absolute() or ".." in relative.parts:
        return "failed", "its manifest names a path outside the agent's folder"
    try:
        if not os.path.lexists(target):
            _create(target, segments.read(0, size))
            if segments.lost:
                return "partial", f"NULs stand for what is lost of {_named(segments.lost)}"
            return "restored", ""
        if not _has_content(target, segments.read(0, size)):
            if segments.lost:
                return (
                    "conflict",
                    f"{_named(segments.lost)} is damaged; run `recallctl check --deep`",
                )
            return "conflict", "a different file is there; move it away, or use --to DIR"
        os.utime(target)  # the purge goes by this time
        return "unchanged", ""
    except OSError as error:
        return "failed", str(error)


def _named(segments: set[Path]) -> str:
    return (
        f"{min(segments)} and {len(segments) - 1} more" if len(segments) > 1 else str(min(segments))
    )


def _create(target: Path, chunks: Iterable[bytes]) -> None:
    make_folder(target.parent)
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=RESTORING_PREFIX) as partial:
        partial.writelines(chunks)
        partial.flush()
        os.fsync(partial.fileno())
        os.link(partial.name, target)  # unlike a rename, this never overwrites
    sync_folder(target.parent)


def _has_content(target: Path, chunks: Iterable[bytes]) -> bool:
    with open(target, "rb") as file:
        return all(file.read(len(chunk)) == chunk for chunk in chunks) and not file.read(1)
