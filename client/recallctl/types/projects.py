"""Projects, and the links that follow one from folder to folder."""

from recallctl.types.base import Reply


class ProjectSummary(Reply):
    """`other_paths` are its clones and former folders."""

    project_path: str
    remote: str | None
    other_paths: list[str]
    sessions: int
    turns: int
    last_active: str


class ProjectLink(Reply):
    old: str
    new: str


class ProjectList(Reply):
    """The project that was last worked in comes first."""

    projects: list[ProjectSummary]
    links: list[ProjectLink]


class ProjectLinks(Reply):
    """The links that were made or undone: one for each project in the folder."""

    links: list[ProjectLink]
