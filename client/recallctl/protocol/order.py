"""The order in which a session is read, on the page, in `show` and in an export alike.

A transcript lists turns by their start. A reader wants each subagent and compaction inside the
turn during which it began, and each result beside its call.
"""

from bisect import bisect_right
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from recallctl.types.base import Json

CALLS = ("command", "edit", "call")
TYPED = ("prompt", "rejection", "answer")  # the user's words, which are not Markdown


@dataclass
class Part:
    """`kind` is a message's, `compaction`, or `nested` for a turn inside another."""

    kind: str
    item: Json
    number: int = 0  # of a message, its place in the turn
    results: list[Json] = field(default_factory=list)


@dataclass
class Chapter:
    """A turn of the main conversation. `position` is its place among all the session's turns."""

    position: int
    turn: Json
    asides: list[Part] = field(default_factory=list)

    def holds(self, id: str) -> bool:
        items = (self.turn, *(aside.item for aside in self.asides))
        return any(id == item.get("recallId") for item in items)

    @property
    def is_compacted(self) -> bool:
        return any(aside.kind == "compaction" for aside in self.asides)


def chapters_of(session: Json) -> list[Chapter]:
    """Put each subagent, compaction and summary of an outline or a transcript in its turn."""
    chapters: list[Chapter] = []
    for position, turn in enumerate(session["turns"]):
        is_aside = turn["subagent"] or turn["origin"] == "summary"
        if is_aside and chapters and not chapters[-1].turn["subagent"]:
            chapters[-1].asides.append(Part("nested", turn))
        else:
            chapters.append(Chapter(position, turn))
    starts = [chapter.turn["timestamp"] for chapter in chapters]
    summaries = [turn["timestamp"] for turn in session["turns"] if turn["origin"] == "summary"]
    for stamped in session["compactions"] if chapters else []:
        time = min([stamped, *(written for written in summaries if _is_near(written, stamped))])
        chapter = chapters[max(0, bisect_right(starts, time) - 1)]
        chapter.asides.append(Part("compaction", {"timestamp": time}))
        chapter.asides.sort(key=lambda aside: (aside.item["timestamp"], aside.kind != "compaction"))
    return chapters


def parts_of(turn: Json, asides: list[Part]) -> list[Part]:
    """`asides` are the nested turns and compactions that began during the turn, oldest first."""
    parts: list[Part] = []
    calls: dict[str, Part] = {}
    waiting = list(asides)
    for number, message in enumerate(turn["messages"]):
        kind = message["kind"]
        while waiting and _comes_before(waiting[0], message):
            parts.append(waiting.pop(0))
        if kind == "result" and message["callId"] in calls:
            calls[message["callId"]].results.append(message)
        elif kind != "pull_request":  # the client repeats it after every step
            parts.append(Part(kind, message, number))
            if kind in CALLS:
                calls[message["callId"]] = parts[-1]
    return parts + waiting


def words_of(message: Json) -> str:
    """A prompt that is only an attachment has its mark for a text."""
    marks = (f"[{kind}]" for kind in message["attachments"])
    return "" if message["text"] in marks else str(message["text"])


def _comes_before(aside: Part, message: Json) -> bool:
    if (aside.kind, message["kind"]) == ("compaction", "summary"):
        return bool(aside.item["timestamp"] <= message["timestamp"])
    return bool(aside.item["timestamp"] < message["timestamp"])


def _is_near(written: str, stamped: str) -> bool:
    """A compaction is often stamped a moment after its own summary."""
    gap = datetime.fromisoformat(stamped) - datetime.fromisoformat(written)
    return gap < timedelta(seconds=2)
