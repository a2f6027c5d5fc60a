"""Who is in the team, and what is shared with them. Both are the user's word, never the store's."""

import re

from msgspec import Struct, field

from recalld.archive.manifest import Repository
from recalld.archive.repositories import has_same_remote, is_same
from recalld.errors import BadRequest
from recalld.sync.settings import Target

SETUP = "team join"
NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,31}")
_CARD = re.compile(rf"({NAME.pattern}):(age1[a-z0-9]{{58}}):([0-9a-f]{{64}})")


class Member(Struct, frozen=True):
    name: str
    recipient: str  # the age key that objects are encrypted to
    signer: str  # the Ed25519 key that proves theirs

    @property
    def card(self) -> str:
        return f"{self.name}:{self.recipient}:{self.signer}"


class Share(Struct, frozen=True):
    """A project that is shared, as it was at the time."""

    root: str
    remote: str
    clone: str = ""
    first_commit: str = ""

    @property
    def repository(self) -> Repository:
        return Repository(self.root, self.remote, True, self.clone, self.first_commit)

    def covers(self, other: "Share") -> bool:
        """Every clone counts, and another repository that takes the same path does not."""
        ours, theirs = self.repository, other.repository
        is_meant = not ours.is_marked or is_same(ours, theirs)
        return has_same_remote(ours, theirs) or (other.root == self.root and is_meant)


class Settings(Struct):
    target: Target
    key_file: str
    every: int
    me: Member
    teammates: list[Member] = field(default_factory=list)
    projects: list[Share] = field(default_factory=list)

    @property
    def members(self) -> list[Member]:
        return [self.me, *self.teammates]

    def shares(self, project: Share) -> bool:
        return any(shared.covers(project) for shared in self.projects)


def parse_card(card: str) -> Member:
    """The error does not repeat the text, which may be a secret key pasted by mistake."""
    if not (found := _CARD.fullmatch(card.strip())):
        raise BadRequest("that is no card (NAME:age1...:HEX); `recallctl team` prints its owner's")
    return Member(*found.groups())
