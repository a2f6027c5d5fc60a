"""Puts archived files back where their agent looks for them."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from recallctl.types.archive import FileOutcome, RestoredFile
from recalld.archive import bundles
from recalld.archive.durable import append_file, make_folder, sync_folder
from recalld.archive.journal import Newest
from recalld.archive.manifest import Generation, Manifest
from recalld.archive.segments import FILLER_END, PatchedSegments
from recalld.archive.store import SessionArchive
from recalld.errors import ArchiveDamage
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Role

# The watcher ignores these, so that a half-restored file is not archived as a new one.
RESTORING_PREFIX = ".recall-restore-"
EXPORTS = "restored"  # under the root of an agent that must import a session itself
NOT_EXACT = "a secret was removed from the archive's copy, so that is not exact"
_RENEWED = "its `lastUpdated` is now, so that it is not purged again; --to gives an exact copy"


def restore_session(
    session: SessionArchive,
    roots: list[Path],
    paths: Mapping[str, str] | None = None,
    number: str | None = None,
    indexed: Mapping[str, int] | None = None,
    is_for_agent: bool = False,
) -> list[RestoredFile]:
    """Restore the newest generation of each file, under its own root if that is among `roots`.

    Otherwise it goes under the first: an archive from elsewhere never chooses where to write.
    Another machine's session comes with `paths`, by name, and may continue the files here.
    With `number`, a transcript that has such a generation is restored as it was then.
    `indexed` has the sizes that the index knows, by folder; a manifest's may lag behind.
    A transcript `is_for_agent` unless it is only a copy, and must then outlive the next purge.
    """
    try:
        manifest = session.load()
    except ArchiveDamage as error:
        return [RestoredFile(session.folder.name, str(session.folder), 0, "failed", str(error))]
    for generation in manifest.generations:
        generation.size = max(generation.size, (indexed or {}).get(generation.folder, 0))
    restored = []
    for generation in manifest.current():
        earlier = [
            g for g in manifest.generations if g.superseded and g.name == generation.file_name
        ]
        chosen = next((g for g in earlier if g.number == number and g.role is not Role.SIDE), None)
        segments, size = _content(session, manifest, chosen or generation)
        root = Path(generation.root) if Path(generation.root) in roots else roots[0]
        path = (paths or {}).get(generation.file_name, generation.path)
        if bundles.is_part(generation.path) and session.key.agent in FORMATS:
            restored += _restore_part(session, root, generation, segments, size)
            continue
        target = root / path
        is_new = is_for_agent and generation.role is Role.TRANSCRIPT and not os.path.lexists(target)
        if renewed := is_new and _renewed(session, root, segments, size):
            segments, size = renewed, len(renewed.data)
        outcome, note = _restore_file(session, path, segments, size, target, paths is not None)
        note = note or (NOT_EXACT if (chosen or generation).removals else "")
        if manifest.blanked and ".jsonl" in generation.name:
            outcome, note = _of_blanked(session, outcome, note, segments, size, target)
        note = note or ("" if chosen else _left_behind(session, generation, earlier, size))
        note = note or (_RENEWED if renewed else "")
        restored.append(RestoredFile(manifest.session, _shown(target), size, outcome, note or None))
    return restored


def _restore_part(
    session: SessionArchive, root: Path, generation: Generation, stored: PatchedSegments, size: int
) -> list[RestoredFile]:
    """Recall never writes to a bundle. It puts a document beside it, if the agent imports any."""
    format, source = FORMATS[session.key.agent], root / generation.path
    if not format.to_export:
        return []
    with suppress(OSError):
        if _has_content(session, source, stored.read(0, size)):
            return [RestoredFile(session.key.session, _shown(source), size, "unchanged", None)]
    export = _Changed(stored, format.to_export(b"".join(stored.read(0, size))))
    path, size = f"{EXPORTS}/{Path(generation.file_name).stem}.json", len(export.data)
    outcome, note = _restore_file(session, path, export, size, root / path, False)
    note = note or (NOT_EXACT if generation.removals else "")
    note = note or f"`{' '.join(format.import_command)}` takes it from there"
    return [RestoredFile(session.key.session, _shown(root / path), size, outcome, note)]


def _renewed(
    session: SessionArchive, root: Path, stored: PatchedSegments, size: int
) -> "_Changed | None":
    if not ((format := FORMATS.get(session.key.agent)) and format.renewed):
        return None
    settings = b""
    with suppress(OSError):
        settings = (root / "settings.json").read_bytes()
    data = b"".join(stored.read(0, size))
    renewed = format.renewed(data, settings)
    return None if renewed == data or stored.lost else _Changed(stored, renewed)


class _Changed(PatchedSegments):
    """Stands for the archived bytes, in the form that the agent needs."""

    def __init__(self, stored: PatchedSegments, data: bytes) -> None:
        super().__init__(stored.folder, stored.lost)
        self.data = data

    def read(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        yield self.data[start:end]


def _shown(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")


def _of_blanked(
    session: SessionArchive,
    outcome: FileOutcome,
    note: str,
    segments: PatchedSegments,
    size: int,
    target: Path,
) -> tuple[FileOutcome, str]:
    """A fork of a forgotten session is archived without that one's text, which its source has."""
    if outcome in ("restored", "unchanged"):
        return "partial", "spaces stand for what it had copied from a forgotten session"
    if outcome == "conflict" and not segments.lost and target.is_file():
        with session.open_source(str(target)) as file:
            pieces = (p for chunk in segments.read(0, size) for p in chunk.splitlines(True))
            if all(file.read(len(p)) == p or p.isspace() for p in pieces) and not file.read(1):
                os.utime(target)
                return "unchanged", ""
    return outcome, note


def _left_behind(
    session: SessionArchive, newest: Generation, earlier: list[Generation], size: int
) -> str:
    """A session that is still open when its file is purged starts a new one, without its past."""
    sized = [(_size(session, other), other) for other in earlier]
    for held, other in sorted(sized, key=lambda pair: pair[0], reverse=True):
        is_transcript = other.role is not Role.SIDE
        is_log = held and is_transcript and not newest.is_journal
        if held > size or (is_log and _opening(session, other) != _opening(session, newest)):
            what = "an earlier, longer version" if held > size else "an earlier part"
            remedy = f"; --generation {other.number} restores it" if is_transcript else ""
            return f"{what} ({held} bytes) is in {session.folder / other.folder}{remedy}"
    return ""


def _opening(session: SessionArchive, generation: Generation) -> bytes:
    chunks = PatchedSegments(session.folder / generation.folder).read()
    return bytes(next(iter(chunks), b"")).partition(b"\n")[0]


def _content(
    session: SessionArchive, manifest: Manifest, generation: Generation
) -> tuple[PatchedSegments, int]:
    """Return what reads the file's bytes, and how many they are."""
    if generation.is_journal:
        newest = Newest(session.folder / generation.folder, generation.size)
        if newest.lost:  # so that it never passes for whole, once it is archived in its turn
            newest.data += FILLER_END
        elif FILLER_END in newest.data:
            newest.lost.add(newest.folder)
        return newest, len(newest.data)
    return _Original(session, manifest, generation), _size(session, generation)


def _size(session: SessionArchive, generation: Generation) -> int:
    return max(session.segments(generation.folder).extent().size, generation.size)


class _Original(PatchedSegments):
    """A file that was restored with holes is archived in its turn, on any machine.

    Its holes are filled from an earlier generation that has been mended since, or count as lost.
    """

    def __init__(self, session: SessionArchive, manifest: Manifest, generation: Generation) -> None:
        super().__init__(session.folder / generation.folder)
        self._is_text = generation.role is not Role.SIDE
        self._earlier = [
            session.segments(other.folder)
            for other in manifest.generations
            if other.superseded and other.name == generation.name and other is not generation
        ]

    def _decompress(self, start: int, size: int) -> bytes:
        data = super()._decompress(start, size)
        if self.path(start) in self.lost or not self._has_holes(data):
            return data
        for earlier in self._earlier:
            original = earlier.sound_part(start)
            copy = data[: len(original)]
            if copy.endswith(FILLER_END) and original.startswith(copy[:-1].rstrip(b"\0")):
                data = original + data[len(original) :]
        if self._has_holes(data):
            self.lost.add(self.path(start))
        return data

    def _has_holes(self, data: bytes) -> bool:
        """A side file may be binary; but it does not grow, so a hole ends with its segment."""
        return FILLER_END in data if self._is_text else data.endswith(b"\0" + FILLER_END)


def _restore_file(
    session: SessionArchive,
    path: str,
    segments: PatchedSegments,
    size: int,
    target: Path,
    may_continue: bool,
) -> tuple[FileOutcome, str]:
    relative = PurePosixPath(path)
    if relative.is_absolute() or ".." in relative.parts:
        return "failed", "its manifest names a path outside the agent's folder"
    try:
        if not os.path.lexists(target):
            create_file(target, segments.read(0, size))
            return _unless_lost("restored", segments)
        held = target.stat().st_size
        if may_continue and held < size and _has_content(session, target, segments.read(0, held)):
            append_file(target, b"".join(segments.read(held, size)))
            return _unless_lost("restored", segments)
        if not _has_content(session, target, segments.read(0, size)):
            if segments.lost:
                return (
                    "conflict",
                    f"{_named(segments.lost)} is damaged; run `recallctl check --deep`",
                )
            return "conflict", "a different file is there; move it away, or use --to DIR"
        os.utime(target)  # the purge goes by this time
        return _unless_lost("unchanged", segments)
    except OSError as error:
        return "failed", str(error)


def _unless_lost(outcome: FileOutcome, segments: PatchedSegments) -> tuple[FileOutcome, str]:
    if segments.lost:
        return "partial", f"NULs stand for what is lost of {_named(segments.lost)}"
    return outcome, ""


def _named(segments: set[Path]) -> str:
    return (
        f"{min(segments)} and {len(segments) - 1} more" if len(segments) > 1 else str(min(segments))
    )


def create_file(target: Path, chunks: Iterable[bytes]) -> None:
    make_folder(target.parent)
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=RESTORING_PREFIX) as partial:
        partial.writelines(chunks)
        partial.flush()
        os.fsync(partial.fileno())
        os.link(partial.name, target)  # unlike a rename, this never overwrites
    sync_folder(target.parent)


def _has_content(session: SessionArchive, target: Path, chunks: Iterable[bytes]) -> bool:
    with session.open_source(str(target)) as file:
        return all(file.read(len(chunk)) == chunk for chunk in chunks) and not file.read(1)
