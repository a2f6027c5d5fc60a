"""Groups a turn's parts into the blocks of the page, and chapters into what is fetched at once."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from recallctl.protocol.order import CALLS, Chapter, Part, parts_of
from recallctl.types.base import Json
from recalld.errors import NotFound
from recalld.web.code import DiffLine, changes, diff, language_of

OPEN_DIFF_LINES = 16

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
    is_match: bool = False

    @property
    def tools(self) -> list[tuple[str, int]]:
        return Counter(step.name for step in self.steps).most_common()


def arrange(turn: Json, asides: list[Part]) -> list[Block]:
    blocks: list[Block] = []
    for part in parts_of(turn, asides):
        if part.kind in (*CALLS, "result", "thinking"):
            step = Step(part.number, part.item, part.results)
            if step.is_edit or not blocks or blocks[-1].kind != "steps":
                blocks.append(Block("edit" if step.is_edit else "steps", part.item))
            blocks[-1].steps.append(step)
        else:
            blocks.append(Block(part.kind, part.item))
    return blocks


def mark_match(blocks: list[Block], words: list[str]) -> None:
    """Mark the block that holds most of the words that a search found. Prose wins a tie."""

    def held(*messages: Json) -> int:
        texts = [m.get(name) or "" for m in messages for name in ("text", "subject", "replaced")]
        return sum(any(word in text for text in texts) for word in words)

    said = max((b for b in blocks if not b.steps), key=lambda b: held(b.item), default=None)
    steps = [(held(s.message, *s.results), s, block) for block in blocks for s in block.steps]
    in_prose = held(said.item) if said else 0
    if steps and (best := max(steps, key=lambda found: found[0]))[0] > in_prose:
        best[1].is_match = best[2].is_match = True
    elif said and in_prose:
        said.is_match = True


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
