"""Notes, and what hooks injected."""

from recallctl.types.base import Reply


class Note(Reply):
    """`sources` are the turns that it cites, and the sessions in which it was written."""

    id: str
    kind: str
    text: str
    project_path: str
    timestamp: str
    sources: list[str]


class NoteList(Reply):
    count: int
    results: list[Note]


class Injection(Reply):
    """An entry that a hook put before the agent of a session. `id` names what it quotes."""

    session_id: str
    project_path: str
    timestamp: str
    event: str
    id: str
    reason: str
    text: str


class InjectionList(Reply):
    """The newest `count` entries, oldest first."""

    count: int
    results: list[Injection]
