"""Arranges a session for reading: turns into chapters, and a turn's messages into blocks."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from recallctl.types.base import Json
from recalld.errors import NotFound
from recalld.web.code import DiffLine, changes, diff, language_of

OPEN_DIFF_LINES = 16
_CALLS = ("command", "edit", "call")

RUN_PASSAGES = 80
FIRST_RUN_PASSAGES = 24  # enough to fill a screen; the reader is waiting for these


@dataclass
class Step:
    """A call with its results, or some thinking. `number` is its message's place in the turn."""

    number: int
    message: Json
    results: list[Json] = field(default_factory=list)
    is_match: bool = False

    @property
    def name(self) -> str:
        return str(self.message["tool"] or self.message["kind"].capitalize())

    @property
    def gist(self) -> str:
        return " ".join((self.message["subject"] or self.message["text"])[:200].split())

    @property
    def is_about_a_file(self) -> bool:
        subject = self.message["subject"] or ""
        return self.is_edit or (subject.startswith("/") and " " not in subject)

    @property
    def failed(self) -> bool:
        return any(message["failed"] for message in (self.message, *self.results))

    @property
    def is_edit(self) -> bool:
        return bool(self.message["kind"] == "edit")

    @property
    def is_open(self) -> bool:
        is_short = self.is_edit and 0 < self.line_counts.total() <= OPEN_DIFF_LINES
        return self.is_match or (is_short and not self.failed)

    @cached_property
    def line_counts(self) -> Counter[str]:
        runs = changes(self.message["replaced"] or "", self.message["text"])
        return Counter(change for change, lines in runs for _ in lines)

    def diff(self) -> list[DiffLine]:
        language = language_of(self.message["subject"] or "")
        return diff(self.message["replaced"] or "", self.message["text"], language)


@dataclass
class Block:
    """`kind` is `steps`, `edit`, `compaction`, a `nested` turn, or a prose message's kind."""

    kind: str
    item: Json
    steps: list[Step] = field(default_factory=list)

    @property
    def tools(self) -> list[tuple[str, int]]:
        return Counter(step.name for step in self.steps).most_common()


def arrange(turn: Json, asides: list[Block]) -> list[Block]:
    """`asides` are the nested turns and compactions that began during the turn, oldest first."""
    blocks: list[Block] = []
    calls: dict[str, Step] = {}
    waiting = list(asides)
    for number, message in enumerate(turn["messages"]):
        kind = message["kind"]
        while waiting and _comes_before(waiting[0], message):
            blocks.append(waiting.pop(0))
        if kind == "result" and message["callId"] in calls:
            calls[message["callId"]].results.append(message)
        elif kind in (*_CALLS, "result", "thinking"):
            step = Step(number, message)
            if kind in _CALLS:
                calls[message["callId"]] = step
            if step.is_edit or not blocks or blocks[-1].kind != "steps":
                blocks.append(Block("edit" if step.is_edit else "steps", message))
            blocks[-1].steps.append(step)
        elif kind != "pull_request":  # repeated after every step; the header links to it
            blocks.append(Block(kind, message))
    return blocks + waiting


def _comes_before(aside: Block, message: Json) -> bool:
    if (aside.kind, message["kind"]) == ("compaction", "summary"):
        return bool(aside.item["timestamp"] <= message["timestamp"])
    return bool(aside.item["timestamp"] < message["timestamp"])


def unfold_match(blocks: list[Block], words: list[str]) -> None:
    """Open the step that a search found, if no prose holds as many of the words."""

    def held(*messages: Json) -> int:
        return sum(any(word in m.get("text", "") for m in messages) for word in words)

    in_prose = max((held(block.item) for block in blocks if not block.steps), default=0)
    steps = (step for block in blocks for step in block.steps)
    best = max(steps, key=lambda step: held(step.message, *step.results), default=None)
    if best and held(best.message, *best.results) > in_prose:
        best.is_match = True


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
