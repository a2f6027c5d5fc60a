"""Reading a session. Only the turns in sight are fetched, and a fold only when it is opened."""

from dataclasses import dataclass

from fastapi import Response

from recallctl.protocol.order import Chapter, chapters_of
from recallctl.types.base import Json
from recalld.errors import NotFound
from recalld.web.blocks import Block, arrange, chapter_holding, mark_match, runs_of
from recalld.web.visit import Visit

BLOCKS_AT_ONCE = 80
FIRST_BLOCKS = 24
LONG_TURN_PASSAGES = 500


@dataclass
class Shown:
    """The part of a turn that is rendered now. `rest` is the block to go on from, if any."""

    turn: Json
    blocks: list[Block]
    start: int
    rest: int | None


def document(visit: Visit) -> Response:
    transcript = visit.api("show", id=visit.required("id"), limit=1)
    if [turn["origin"] for turn in transcript["turns"]] != ["document"]:
        raise NotFound("this is no memory file or plan")
    text = transcript["turns"][0]["messages"][0]["text"]
    return visit.render("document.html", document=transcript["session"], text=text)


def session(visit: Visit) -> Response:
    """`blocks` is how much of its first turn a page that follows the session has already."""
    outline = visit.api("outline", id=visit.required("id"))
    chapters, target = chapters_of(outline), outline["turn"]
    if not chapters:
        raise NotFound("this session holds files, but no conversation")
    first = chapter_holding(chapters, target) if target else chapters[0]
    runs = runs_of(chapters, first)
    run = next(run for run in runs if run[0] is first)
    transcript = _read(visit, outline, run)
    # The snapshot is out of sight at a turn, and slow to make from very long ones.
    can_wait = target or any(turn["passages"] > LONG_TURN_PASSAGES for turn in outline["turns"])
    return visit.render(
        "session.html",
        session=transcript["session"],
        notes=transcript["notes"],
        resumption=None if can_wait else visit.api("resume", id=outline["sessionId"]),
        chapters=chapters,
        subagents=len({turn["subagent"] for turn in outline["turns"]} - {None}),
        runs=runs,
        first=first,
        target=target,
        shown=_arranged(
            visit, transcript, run, target, 0, visit.number("blocks", 0) + FIRST_BLOCKS
        ),
        size=_size(outline),
    )


def size(visit: Visit) -> Response:
    return visit.render("size.html", size=_size(visit.api("outline", id=visit.required("id"))))


def _size(outline: Json) -> str:
    """It changes whenever the session grows."""
    return f"{outline['ended']} {sum(1 + turn['passages'] for turn in outline['turns'])}"


def snapshot(visit: Visit) -> Response:
    return visit.render("snapshot.html", resumption=visit.api("resume", id=visit.text("id")))


def turns(visit: Visit) -> Response:
    """`count` turns from `id` on, or the rest of a long one from its block `start`."""
    outline = visit.api("outline", id=visit.required("id"))
    chapters, id = chapters_of(outline), outline["turn"] or ""
    first = chapter_holding(chapters, id)
    if is_nested := first.turn["recallId"] != id:
        ids = [turn["recallId"] for turn in outline["turns"]]
        run = [Chapter(ids.index(id), outline["turns"][ids.index(id)])]
    else:
        run = chapters[chapters.index(first) :][: max(1, visit.number("count", 1))]
    transcript = _read(visit, outline, run)
    return visit.render(
        "turns.html",
        session=transcript["session"],
        notes=transcript["notes"],
        shown=_arranged(visit, transcript, run, id, visit.number("start", 0), BLOCKS_AT_ONCE),
        is_bare=is_nested or bool(visit.number("start", 0)),
    )


def step(visit: Visit) -> Response:
    """The inside of one fold."""
    outline = visit.api("outline", id=visit.required("id"))
    ids = [turn["recallId"] for turn in outline["turns"]]
    if outline["turn"] in ids:
        run = [Chapter(ids.index(outline["turn"]), {})]
        transcript = _read(visit, outline, run)
        for block in arrange(transcript["turns"][0], []):
            for found in block.steps:
                if found.number == visit.number("number", 0):
                    return visit.render("step.html", step=found, session=transcript["session"])
    raise NotFound("the session no longer has this step; reload the page")


def _read(visit: Visit, outline: Json, run: list[Chapter]) -> Json:
    start, end = run[0].position, run[-1].position + 1
    return visit.api("show", id=outline["sessionId"], start=start, limit=end - start)


def _arranged(
    visit: Visit, transcript: Json, run: list[Chapter], target: str | None, start: int, count: int
) -> list[Shown]:
    asides = {chapter.turn["recallId"]: chapter.asides for chapter in run}
    shown = []
    for turn in transcript["turns"]:
        blocks = arrange(turn, asides.get(turn["recallId"], []))
        if turn["recallId"] == target:
            mark_match(blocks, visit.text("mark").split())
        # What was asked for must be there to be shown, however late it came.
        wanted = (
            number
            for number, block in enumerate(blocks, 1)
            if block.is_match or (target and block.item.get("recallId") == target)
        )
        end = max(start + count, max(wanted, default=0))
        shown.append(Shown(turn, blocks[start:end], start, end if end < len(blocks) else None))
    return shown
