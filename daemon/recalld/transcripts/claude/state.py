"""What the reader remembers from one append to the next."""

from msgspec import Struct, field

from recalld.transcripts.model import Call

MAIN = ""  # the conversation itself, as against a subagent's


class Queued(Struct, array_like=True):
    """Text typed while the agent was working."""

    id: str
    text: str
    time: int
    offset: int
    delivered: int | None = None  # when


class State(Struct, array_like=True):
    folder: str = ""
    cwd: str = ""
    branch: str = ""
    time: int = 0
    turns: dict[str, str] = field(default_factory=dict)  # the open turn of each subagent, and MAIN
    calls: dict[str, tuple[str, Call]] = field(default_factory=dict)  # unanswered, with their turn
    # Early clients interleave unnamed subagents in one file: only parent links tell them apart.
    sidechains: dict[str, str] = field(default_factory=dict)
    queue: list[Queued] = field(default_factory=list)
    housekeeping: dict[str, None] = field(default_factory=dict)  # subagents that are left out
    first_summary: tuple[str, int] = ("", 0)  # the turn and time of one that starts the file
