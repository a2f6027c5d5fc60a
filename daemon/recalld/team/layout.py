"""The names and the contents of a team's objects; docs/formats.md has the format.

These types are the format, so they stand apart from the readers' model, which may change.
"""

import re
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct, field

VERSION = 1

_HEAD = re.compile(r"[^/]+/[0-9a-f]{16}/head\.age")
_PIECE = re.compile(
    r"(?P<stream>[^/]+/[0-9a-f]{16}/(?P<session>[0-9a-f]{16})-[0-9a-f]{16})"
    r"/(?P<start>[0-9]{12})-(?P<end>[0-9]{12})\.age"
)

Time = Annotated[int, Meta(ge=-(1 << 45), lt=253_402_214_400_000)]  # what a date can show
Count = Annotated[int, Meta(ge=0, lt=10**12)]


class Head(Struct):
    """One for each machine of each member. It only saves listing objects that are unchanged."""

    version: int
    token: str  # new with every write
    state: str = ""  # stands for all that the machine meant to share


class Message(Struct, omit_defaults=True):
    record: str
    position: Count
    kind: str
    time: Time
    text: str
    replaced: str = ""
    failed: bool = False
    action: str = ""  # this and the rest describe a tool call
    tool: str = ""
    call: str = ""
    subject: str = ""


class Turn(Struct):
    id: str
    origin: str
    subagent: str
    started: Time
    offset: Count
    copied: bool
    folder: str
    project: str
    remote: str
    cwd: str
    branch: str
    messages: list[Message] = field(default_factory=list)


class Piece(Struct):
    """What one stretch of a transcript adds to its shared turns."""

    agent: str
    session: str
    title: str
    turns: list[Turn]


class Place(NamedTuple):
    """A piece's name. `start` and `end` are offsets in a transcript that only its author has."""

    stream: str
    session: str
    start: int
    end: int


def head_name(prefix: str) -> str:
    return f"{prefix}/head.age"


def is_head(name: str) -> bool:
    return bool(_HEAD.fullmatch(name))


def machine_prefix(name: str) -> str:
    return "/".join(name.split("/")[:2])


def stream_of(name: str) -> str:
    return name.rpartition("/")[0]


def piece_name(stream: str, start: int, end: int) -> str:
    return f"{stream}/{start:012}-{end:012}.age"


def place_of(name: str) -> Place | None:
    if not (found := _PIECE.fullmatch(name)):
        return None
    return Place(found["stream"], found["session"], int(found["start"]), int(found["end"]))
