"""The project map."""

from recallctl.types.base import Reply


class MapBuild(Reply):
    """Of the modules' files `read` were touched since the last build, and `parsed` were new."""

    project_path: str
    modules: int
    imports: int
    read: int
    parsed: int
    notes: list[str]


class ModuleLesson(Reply):
    id: str
    text: str


class MapModule(Reply):
    """A source file. The most important has the `rank` 1 and the `importance` 1."""

    path: str
    summary: str
    rank: int
    importance: float
    imports: list[str]
    imported_by: list[str]
    lessons: list[ModuleLesson]


class ModuleList(Reply):
    """`timestamp` is when the map was built."""

    project_path: str
    timestamp: str
    total_matched: int
    count: int
    results: list[MapModule]
