"""A session's table of contents, cut into runs of turns that are each quick to fetch."""

from bisect import bisect_right
from dataclasses import dataclass, field

from recalld.api.page.blocks import Block, Json
from recalld.errors import NotFound

RUN_PASSAGES = 80


@dataclass
class Chapter:
    """A turn of the main conversation. `position` is its place among all the session's turns."""

    position: int
    turn: Json
    asides: list[Block] = field(default_factory=list)

    def holds(self, id: str) -> bool:
        return any(id == item.get("recallId") for item in (self.turn, *self._aside_items))

    @property
    def is_compacted(self) -> bool:
        return any(aside.kind == "compaction" for aside in self.asides)

    @property
    def _aside_items(self) -> list[Json]:
        return [aside.item for aside in self.asides]


def chapters_of(outline: Json) -> list[Chapter]:
    """Put each subagent and compaction in the turn during which it began."""
    chapters: list[Chapter] = []
    for position, turn in enumerate(outline["turns"]):
        if turn["subagent"] and chapters and not chapters[-1].turn["subagent"]:
            chapters[-1].asides.append(Block("subagent", turn))
        else:
            chapters.append(Chapter(position, turn))
    starts = [chapter.turn["timestamp"] for chapter in chapters]
    for time in outline["compactions"] if chapters else []:
        # The summary that follows one may open a turn in the same millisecond.
        chapter = chapters[max(0, bisect_right(starts, time) - 1)]
        chapter.asides.append(Block("compaction", {"timestamp": time}))
        chapter.asides.sort(key=lambda aside: aside.item["timestamp"])
    return chapters


def runs_of(chapters: list[Chapter], first: Chapter | None = None) -> list[list[Chapter]]:
    """A run is one call to `show`, so no subagent lies inside it. One run starts at `first`."""
    runs: list[list[Chapter]] = []
    size = 0
    for chapter in chapters:
        size += chapter.turn["passages"]
        follows = runs and runs[-1][-1].position + 1 == chapter.position
        if not follows or size > RUN_PASSAGES or chapter is first:
            runs.append([])
            size = chapter.turn["passages"]
        runs[-1].append(chapter)
    return runs


def chapter_holding(chapters: list[Chapter], id: str) -> Chapter:
    for chapter in chapters:
        if chapter.holds(id):
            return chapter
    raise NotFound(f"the session no longer has the turn {id}; reload the page")
