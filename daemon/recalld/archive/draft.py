"""Archives a new, small session in memory, so that one write and two syncs store all of it."""

from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from recalld.archive import small
from recalld.archive.durable import encode_document
from recalld.archive.manifest import Manifest
from recalld.archive.segments import Segments
from recalld.archive.store import SessionArchive


class Draft(SessionArchive):
    """It takes one transcript of at most a segment. Nothing is archived before `store`."""

    def __init__(self, session: SessionArchive) -> None:
        super().__init__(session.folder, session.key, session.removals)
        self._manifest = Manifest(session.key.session)
        self._segment: _SegmentInMemory | None = None

    def load(self) -> Manifest:
        return self._manifest

    def save(self, manifest: Manifest) -> None:
        self._manifest = manifest

    def generation_folders(self) -> list[str]:
        return [generation.folder for generation in self._manifest.generations]

    def segments(self, generation_folder: str) -> Segments:
        self._segment = self._segment or _SegmentInMemory(self.folder / generation_folder)
        return self._segment

    def store(self) -> None:
        if (segment := self._segment) and segment.frames:
            manifest = encode_document(self._manifest)
            small.write(self.folder, small.Small(segment.folder.name, manifest, segment.frames))
        elif self._manifest.generations:  # the source was emptied just now
            super().save(self._manifest)


class _SegmentInMemory(Segments):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.frames = b""

    def starts(self) -> list[int]:
        return [0] if self.frames else []

    def _open(self, start: int) -> BinaryIO:
        return BytesIO(self.frames)

    def _replace(self, start: int, stored: bytes) -> None:
        self.frames = stored
