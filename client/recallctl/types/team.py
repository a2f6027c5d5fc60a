"""Replies about sharing with a team."""

from recallctl.types.base import Reply


class TeamMember(Reply):
    """`turns` counts those of theirs that can be searched here."""

    name: str
    card: str
    turns: int


class TeamStatus(Reply):
    """`card` is what teammates add; it is no secret. `projects` are those that the user shares.

    `last_synced` is the last pass without a problem since the daemon started.
    """

    target: str
    name: str
    card: str
    key_file: str
    every: int
    teammates: list[TeamMember]
    projects: list[str]
    last_synced: str | None
    problems: list[str]


class TeamSetup(Reply):
    team: TeamStatus
    key_created: bool


class SharedProject(Reply):
    """The turns that this machine has of a project, and who reads them while it is `shared`."""

    project: str
    remote: str | None
    shared: bool
    sessions: int
    turns: int
    readers: list[str]


class TeamDeparture(Reply):
    """`removed` is false if the user's objects may be left in the store."""

    removed: bool
