"""A session's table of contents, cut into runs of turns that are each quick to fetch."""

from bisect import bisect_right
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from recalld.errors import NotFound
from recalld.web.blocks import Block, Json

RUN_PASSAGES = 80
FIRST_RUN_PASSAGES = 24  # enough to fill a screen; the reader is waiting for these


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
    """Put each subagent, compaction and summary in the turn during which it began."""
    chapters: list[Chapter] = []
    for position, turn in enumerate(outline["turns"]):
        is_aside = turn["subagent"] or turn["origin"] == "summary"
        if is_aside and chapters and not chapters[-1].turn["subagent"]:
            chapters[-1].asides.append(Block("nested", turn))
        else:
            chapters.append(Chapter(position, turn))
    starts = [chapter.turn["timestamp"] for chapter in chapters]
    summaries = [turn["timestamp"] for turn in outline["turns"] if turn["origin"] == "summary"]
    for stamped in outline["compactions"] if chapters else []:
        time = min([stamped, *(written for written in summaries if _is_near(written, stamped))])
        chapter = chapters[max(0, bisect_right(starts, time) - 1)]
        chapter.asides.append(Block("compaction", {"timestamp": time}))
        chapter.asides.sort(key=lambda aside: (aside.item["timestamp"], aside.kind != "compaction"))
    return chapters


def _is_near(written: str, stamped: str) -> bool:
    """A compaction is often stamped a moment after its own summary."""
    gap = datetime.fromisoformat(stamped) - datetime.fromisoformat(written)
    return gap < timedelta(seconds=2)


def runs_of(chapters: list[Chapter], first: Chapter | None = None) -> list[list[Chapter]]:
    """A run is one call to `show`, so no nested turn lies inside it. One run starts at `first`."""
    runs: list[list[Chapter]] = []
    size = 0
    for chapter in chapters:
        size += chapter.turn["passages"]
        follows = runs and runs[-1][-1].position + 1 == chapter.position
        most = FIRST_RUN_PASSAGES if runs and runs[-1][0] is first else RUN_PASSAGES
        if not follows or size > most or chapter is first:
            runs.append([])
            size = chapter.turn["passages"]
        runs[-1].append(chapter)
    return runs


def chapter_holding(chapters: list[Chapter], id: str) -> Chapter:
    for chapter in chapters:
        if chapter.holds(id):
            return chapter
    raise NotFound(f"the session no longer has the turn {id}; reload the page")
