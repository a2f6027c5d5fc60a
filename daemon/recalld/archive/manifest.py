"""What the archive knows about a session beyond its bytes."""

import os
from bisect import bisect

from msgspec import UNSET, Struct, UnsetType, field

from recalld.archive import bundles
from recalld.transcripts.model import JOURNAL, Reading, Role

COMPRESSED = ".zst"
MANIFEST = "manifest.json"


class Generation(Struct, rename="camel"):
    """One life of one file, from empty until it was rewritten."""

    folder: str  # within the session's folder
    name: str
    role: Role
    root: str  # the agent's root, and the path under it, where the file was last seen
    path: str
    superseded: bool = False  # a later generation took its place
    size: int = 0  # at least this much was archived; it shows when a last segment is lost
    # What some formats do not record: where the session works, and from which offset on the
    # file's bytes were written when.
    working_folder: str = ""
    written: list[tuple[int, int]] = field(default_factory=list)
    # The ids of the secrets that were overwritten in it. Absent for none, because sync names a
    # manifest by its content.
    scrubbed: list[str] | UnsetType = UNSET

    def __post_init__(self) -> None:
        if "/" in self.folder or self.folder in ("", ".", ".."):
            raise ValueError("a generation's folder must lie within its session's")

    @property
    def number(self) -> str:
        return self.folder.rpartition("@")[2]

    @property
    def removals(self) -> list[str]:
        return [] if self.scrubbed is UNSET else self.scrubbed

    @property
    def is_journal(self) -> bool:
        return self.role is not Role.SIDE and self.name.endswith(JOURNAL)

    @property
    def file_name(self) -> str:
        return self.name.removesuffix(JOURNAL) if self.is_journal else self.name

    def source(self) -> str | None:
        """Return the file that this mirrors, which its agent may have compressed; None if gone."""
        path = os.path.join(self.root, self.path)
        return next(filter(bundles.exists, (path, path + COMPRESSED)), None)

    def fill_in(self, reading: Reading) -> None:
        """Supply the folder and the times that the file itself leaves out."""
        for opening in reading.openings if self.working_folder else ():
            opening.folder = opening.folder or self.working_folder
            opening.cwd = opening.cwd or self.working_folder
        if self.written:
            for opening in reading.openings:
                opening.time = opening.time or self._time_at(opening.offset)
            for entry in reading.entries:
                entry.time = entry.time or self._time_at(entry.end - 1)

    def _time_at(self, offset: int) -> int:
        return self.written[max(0, bisect(self.written, offset, key=lambda mark: mark[0]) - 1)][1]


class Repository(Struct, rename="camel", frozen=True):
    """The repository that a working folder belonged to when it was first seen."""

    root: str
    remote: str = ""
    confirmed: bool = False  # a `.git` was found; otherwise `root` is inferred from the path
    # What tells it from another repository that takes the same path; empty if unknown.
    clone: str = ""  # marks this one `.git`, whatever becomes of its remote
    first_commit: str = ""

    @property
    def is_marked(self) -> bool:
        return bool(self.remote or self.clone)


class Manifest(Struct, rename="camel"):
    session: str
    generations: list[Generation] = field(default_factory=list)
    repositories: dict[str, Repository] = field(default_factory=dict)  # by working folder
    # It is a fork of a forgotten session, whose text is left out. Otherwise this is not written,
    # because sync knows a manifest by a digest of its fields.
    blanked: bool | UnsetType = UNSET

    def has_transcript(self) -> bool:
        return any(generation.role is Role.TRANSCRIPT for generation in self.generations)

    def current(self) -> list[Generation]:
        return [generation for generation in self.generations if not generation.superseded]
