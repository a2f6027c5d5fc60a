"""What a reader of history needs besides its text: its shape over time, and a session's."""

from recallctl.types.base import Reply


class ProjectActivity(Reply):
    """`days` has the turns that began on each local date, oldest first."""

    project_path: str
    sessions: int
    turns: int
    days: dict[str, int]


class Activity(Reply):
    """The busiest project comes first. Clones of one remote are one project."""

    projects: list[ProjectActivity]
    agents: list[str]


class OutlineTurn(Reply):
    """`name` is the start of its prompt, and `passages` a measure of its size."""

    recall_id: str
    timestamp: str
    name: str
    origin: str
    subagent: str | None
    passages: int


class Outline(Reply):
    """A session's turns in the order of `show`. `turn` is the one that was asked for, if any."""

    session_id: str
    turn: str | None
    turns: list[OutlineTurn]
    compactions: list[str]
    ended: str = ""


class Completion(Reply):
    """`word` is null if what was typed is a word of the history, or the start of none."""

    word: str | None


class SignInLink(Reply):
    """It signs one browser in, once, within `seconds`."""

    url: str
    seconds: int
