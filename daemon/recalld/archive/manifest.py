"""What the archive knows about a session beyond its bytes."""

from msgspec import Struct, field

from recalld.transcripts.model import Role


class Generation(Struct, rename="camel"):
    """One life of one file, from empty until it was rewritten."""

    folder: str  # within the session's folder
    name: str
    role: Role
    root: str  # the agent's root, and the path under it, where the file was last seen
    path: str
    superseded: bool = False  # a later generation took its place
    size: int = 0  # at least this much was archived; it shows when a last segment is lost

    def __post_init__(self) -> None:
        if "/" in self.folder or self.folder in ("", ".", ".."):
            raise ValueError("a generation's folder must lie within its session's")


class Repository(Struct, rename="camel", frozen=True):
    """The repository that a working folder belonged to when it was first seen."""

    root: str
    remote: str = ""
    confirmed: bool = False  # a `.git` was found; otherwise `root` is inferred from the path


class Manifest(Struct, rename="camel"):
    session: str
    generations: list[Generation] = field(default_factory=list)
    repositories: dict[str, Repository] = field(default_factory=dict)  # by working folder

    def current(self) -> list[Generation]:
        return [generation for generation in self.generations if not generation.superseded]
