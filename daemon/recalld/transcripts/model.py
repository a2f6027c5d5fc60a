"""The one model that every agent's transcripts are read into, and how a reader is driven."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, IntEnum, StrEnum, auto
from typing import NamedTuple, Protocol

from msgspec import Struct, field

from recalld.transcripts.contents import Change, Checkpoint, Sight
from recalld.transcripts.fields import Object

JOURNAL = ".journal"  # ends the name under which a file that is rewritten whole is archived
PIECE = "$piece"  # in a line of such a journal, the key of a piece's text


# Bounds the memory that a pass needs, and how long it keeps other sessions waiting.
PASS_BYTES = 8 << 20


class Kind(IntEnum):
    """What a piece of a turn is. The index packs this into four bits."""

    PROMPT = 0  # typed by the user
    REJECTION = 1  # the user refused a tool call; the text is their reason, if they gave one
    ANSWER = 2  # the user's answer to a question from the agent
    TASK = 3  # what an agent asked of its subagent
    PLAN = 4
    REPLY = 5
    REPORT = 6  # what a subagent or a background job handed back
    SUMMARY = 7  # written at a compaction
    COMMAND = 8
    EDIT = 9
    CALL = 10  # any other tool call
    ERROR = 11  # a failure of the agent itself; the index adds the error lines of results
    RESULT = 12
    THINKING = 13
    INTERRUPT = 14
    PULL_REQUEST = 15  # the client's note of the pull request being worked on; its URL


class Action(StrEnum):
    """What a tool does, whatever its agent calls it."""

    RUN = "run"
    EDIT = "edit"
    READ = "read"
    PLAN = "plan"
    TODO = "todo"
    ASK = "ask"
    DELEGATE = "delegate"
    RECALL = "recall"  # a call to this product; neither it nor its result is indexed
    OTHER = "other"


class Origin(StrEnum):
    """Who opened a turn."""

    USER = "user"
    SUBAGENT = "subagent"
    SUMMARY = "summary"


class Call(Struct, array_like=True):
    """A tool call, as much of it as its result needs to be understood."""

    id: str
    tool: str  # empty for a result whose call the reader has not seen
    action: Action
    subject: str  # the start of the command, or the file's path; already cleaned
    folder: str = ""  # where the shell was


class Opening(Struct, array_like=True):
    """The start of a turn. A new reader that starts at `offset` finds the same turn."""

    turn: str
    origin: Origin
    time: int  # milliseconds since the epoch, like every time in the daemon
    offset: int
    folder: str  # where the session works; unlike `cwd`, it does not follow the shell
    cwd: str
    branch: str
    subagent: str = ""
    copied: bool = False  # known to be a fork's copy of another session's turn
    remote: str = ""  # of the repository that `folder` is in, if the agent records it


class Entry(Struct):
    """One message, call or result. `record` and `position` identify it in every copy."""

    turn: str
    record: str
    position: int
    kind: Kind
    time: int
    end: int  # the offset after its record
    text: str
    call: Call | None = None
    failed: bool = False
    replaced: str = ""  # for an edit, the text that `text` took the place of
    saved_as: str = ""  # the session's file that holds the whole of a long result
    attachments: Sequence[str] = ()  # `image` or `document`, for each that came with it


class Tokens(NamedTuple):
    """No token is in two of these."""

    input: int = 0
    output: int = 0  # thinking included
    cache_read: int = 0
    cache_write: int = 0
    long_cache_write: int = 0  # kept for an hour, which costs more


class Request(Struct, array_like=True):
    """One request to a model. `id` is the same in every record and copy that repeats it."""

    id: str
    turn: str  # empty for one that the client made for itself
    time: int
    model: str
    tokens: Tokens


class Reading(Struct):
    """What one stretch of a transcript held."""

    openings: list[Opening] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    compactions: list[int] = field(default_factory=list)
    titles_by_record: dict[str, str] = field(default_factory=dict)  # may name another session's
    chosen_title: str = ""
    generated_title: str = ""
    linked_files: set[str] = field(default_factory=set)  # root-relative, such as its plan
    folders: set[str] = field(default_factory=set)  # all that any record was written in
    unplaced: int | None = None  # where text begins whose folder only a later record will tell
    damaged: int = 0
    unknown: int = 0
    version: str = ""  # of the agent, if these records name it
    imported: set[str] = field(default_factory=set)  # turns that may be another agent's, retold
    # What the client showed the agent beside a prompt, with the turn. It is not indexed.
    attached: list[tuple[str, str]] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    # The content of files, by the id of a call. Few need it, so the costly parts are put off.
    changes: dict[str, Change] = field(default_factory=dict)
    sights: dict[str, Callable[[], Sight]] = field(default_factory=dict)
    surroundings: dict[str, Callable[[], Iterable[str]]] = field(default_factory=dict)  # of edits
    checkpoints: list[Callable[[], Iterable[Checkpoint]]] = field(default_factory=list)


class Clean(Protocol):
    """Masks a text's secrets, then cuts it. Readers use it on any text that they remember."""

    def __call__(self, text: str, limit: int | None = None) -> str: ...


class Reader(Protocol):
    def read(self, chunks: Iterable[bytes], offset: int, budget: int) -> tuple[Reading, int]:
        """Read from `offset` for about `budget` bytes; also return where to go on from."""

    def save(self) -> bytes:
        """Return the state from which a new reader carries on as this one would."""


class Role(StrEnum):
    TRANSCRIPT = "transcript"
    SUBAGENT = "subagent"
    SIDE = "side"


class Placement(Struct, frozen=True):
    """Whose file a path is. `name` stays the same when the session moves."""

    session: str  # empty for a file that no session owns
    name: str
    role: Role


class Lineage(Struct, frozen=True):
    """What one line of a transcript says of where its text comes from."""

    record: str = ""  # the same in every copy, and not made from its text
    origins: tuple[str, ...] = ()  # the sessions that it says it was copied from
    is_new: bool = False  # unless it is a copy; other lines may retell the conversation so far
    is_header: bool = False  # the copies follow it, up to the first prompt that is not one


class Disk(Protocol):
    """What a format may ask about a transcript's surroundings. Whatever is missing is empty."""

    def read(self, path: str) -> bytes: ...

    def subfolders(self, path: str) -> list[str]: ...


class Takes(Enum):
    """Which sessions' parts of a bundle are archived."""

    ALL = auto()
    HELD = auto()  # of those that recall has a transcript of
    LOST = auto()  # of those that it has none of


class Bundle(Struct, frozen=True):
    """A file in the agent's root that holds something of many sessions.

    Each session's part is archived as a file of its own, with the path `FILE/SESSION.jsonl`.
    """

    file: str  # a glob
    takes: Takes
    # Gives the session of a JSON record, and its time. None for OpenCode's database.
    owner: Callable[[Object], tuple[str, object]] | None = None
    listed_in: str = ""  # the field that lists the records, unless each is a line


class Format(Struct, frozen=True):
    folders: tuple[str, ...]  # under the agent's root; the first holds the transcripts
    resume: tuple[str, ...]  # the command that continues a session, given its id
    # Takes a root-relative path, and a function giving the file's first bytes if it needs them.
    # Returns None for a file that is not to be archived, or while it is too early to tell.
    place: Callable[[str, Callable[[], bytes]], Placement | None]
    # Takes the session id, the file's name, the saved state (empty for none) and a cleaner.
    reader: Callable[[str, str, bytes, Clean], Reader]
    # Undoes `place`: takes a session id, a file's name and a working folder, and gives a path.
    locate: Callable[[str, str, str], str] = lambda session, name, folder: name
    # Where a session works, given a transcript's absolute path and first bytes; empty if unknown.
    working_folder: Callable[[str, bytes, Disk], str] | None = None
    lineage: Callable[[bytes], Lineage] | None = None  # if its sessions can be forked
    is_timed: bool = True  # otherwise the archive notes when each part of a file was written
    compresses: bool = False  # the agent may turn `NAME` into `NAME.zst`
    rewritten: tuple[str, ...] = ()  # the endings of the names of files that are rewritten whole
    # Cuts such a file into pieces that join up to it exactly, and mostly outlive a rewrite.
    pieces: Callable[[bytes], list[bytes]] = lambda data: re.split(rb"(?=\n)", data)
    # For `import`: where a file with this name and start belongs; empty if it is not this agent's.
    identify: Callable[[str, bytes], str] = lambda name, head: ""
    bundles: tuple[Bundle, ...] = ()
    lesser: str = ""  # the name of a transcript that is read only if the session has no other
    # By the name of a side file: what finds in it the title that the user gave.
    titles: dict[str, Callable[[bytes], str]] = field(default_factory=dict)
    # The same for the id of the Claude Code session that this one began as a copy of.
    imports: dict[str, Callable[[bytes], str]] = field(default_factory=dict)
    # If sessions are no files: what turns an archived one into the document that the agent
    # imports, what undoes that, and the command.
    to_export: Callable[[bytes], bytes] | None = None
    from_export: Callable[[bytes], bytes] | None = None
    import_command: tuple[str, ...] = ()
    # If its purge goes by a time inside a transcript: takes that, and the root's `settings.json`,
    # and gives the transcript that will be kept.
    renewed: Callable[[bytes, bytes], bytes] | None = None

    def resume_line(self, session: str, folder: str | None, exports: Iterable[str] = ()) -> str:
        """Return what a shell runs to continue a session, after importing the files `exports`."""
        steps = [("cd", folder)] if folder else []
        imports = [(*self.import_command, path) for path in exports]
        return " && ".join(map(shlex.join, [*steps, *imports, (*self.resume, session)]))


def passes(
    reader: Reader,
    read_from: Callable[[int], Iterable[bytes]],
    offset: int = 0,
    end: int | None = None,
    budget: int = PASS_BYTES,
) -> Iterator[tuple[Reading, int]]:
    """Yield what each pass read and the offset that it reached, up to `end` or a torn line."""
    while end is None or offset < end:
        reading, reached = reader.read(read_from(offset), offset, budget)
        yield reading, reached
        if reached == offset:
            return
        offset = reached


def only_cut(text: str, limit: int | None = None) -> str:
    """Stands in for the masker where no text that is read is kept."""
    return text[:limit]
