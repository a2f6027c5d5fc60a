"""A session or a turn in words, as `show` prints it and the page exports it."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from recallctl.protocol.order import CALLS, TYPED, Part, chapters_of, parts_of, words_of
from recallctl.protocol.text import local_time, plural, safe, short_id
from recallctl.types.base import Json, as_json
from recallctl.types.sessions import Session, Transcript

RESULT_LINES = 6
RESULT_CHARS = 600

_SPEAKERS = {
    "prompt": "User",
    "rejection": "User rejected the call",
    "answer": "User answered",
    "interrupt": "User interrupted",
    "task": "Task for a subagent",
    "plan": "Plan",
    "memory": "Memory",
    "reply": "Agent",
    "error": "Error",
    "report": "Report",
    "summary": "Summary at a compaction",
    "thinking": "Thinking",
}
# An underscore between two letters means nothing in Markdown.
_MARKUP = re.compile(r"[\\`*\[\]<&~#]|(?<![^\W_])_|_(?![^\W_])")


class Form(Enum):
    TITLE = auto()  # of the session, with the facts about it
    NOTE = auto()
    HEADING = auto()  # of a turn
    ASIDE = auto()  # the start or end of a turn inside another, or a compaction
    PROSE = auto()  # Markdown
    LITERAL = auto()  # words that are not
    TOOL = auto()


class Piece(NamedTuple):
    form: Form
    label: str
    text: str = ""


def as_markdown(portions: Iterable[Transcript], results: bool, thinking: bool) -> Iterator[str]:
    for form, label, text in pieces(portions, results, thinking):
        if form is Form.TITLE:
            yield safe(f"# {_escaped(label)}\n\n{_escaped(text)}")
            continue
        if form is Form.NOTE:
            yield safe(f"\n{label}")
            continue
        marks = {Form.HEADING: "## {}", Form.ASIDE: "### {}"}.get(form, "**{}**")
        yield safe(f"\n{marks.format(_escaped(label))}")
        if text and form is Form.PROSE:
            yield safe("".join(f"\n> {line}" if line else "\n>" for line in text.split("\n")))
        elif text:
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            yield safe(f"\n{fence}\n{text}\n{fence}")


def about(session: Session) -> str:
    purged = "source purged" if session.purged else None
    facts = (
        session.author and f"by {session.author}",
        session.project_path,
        session.branch,
        session.agent,
        session.session_id,
        purged,
    )
    return " · ".join(filter(None, facts))


def pieces(portions: Iterable[Transcript], results: bool, thinking: bool) -> Iterator[Piece]:
    noted: set[str] = set()
    for number, portion in enumerate(portions):
        if not number:
            yield Piece(Form.TITLE, portion.session.title, about(portion.session))
        yield from (Piece(Form.NOTE, note) for note in portion.notes if note not in noted)
        noted.update(portion.notes)
        for chapter in chapters_of(as_json(portion)):
            yield Piece(Form.HEADING, _heading(chapter.turn))
            yield from _turn(chapter.turn, chapter.asides, results, thinking)


def _heading(turn: Json) -> str:
    subagent = f"  subagent {turn['subagent']}" if turn["subagent"] else ""
    return f"{local_time(turn['timestamp'])}  {short_id(turn['recallId'])}{subagent}"


def _turn(turn: Json, asides: list[Part], results: bool, thinking: bool) -> Iterator[Piece]:
    for part in parts_of(turn, asides):
        if part.kind == "compaction":
            yield Piece(Form.ASIDE, f"Context compacted, {local_time(part.item['timestamp'])}")
        elif part.kind == "nested":
            yield Piece(Form.ASIDE, _heading(part.item))
            yield from _turn(part.item, [], results, thinking)
            yield Piece(Form.ASIDE, f"Back in {short_id(turn['recallId'])}")
        elif thinking or part.kind != "thinking":
            yield _message(part.item, results)
            # An edit's result only says that it worked.
            telling = (r for r in part.results if results or r["failed"] or part.kind != "edit")
            yield from (_message(result, results) for result in telling)
    for commit in turn["commits"]:
        yield Piece(
            Form.LITERAL, "Committed", f"{commit['hash'] or ''} {commit['subject']}".strip()
        )
    for request in turn["pullRequests"]:
        yield Piece(Form.LITERAL, "Opened", f"{request['url']} {request['title']}".strip())


def _message(message: Json, is_whole: bool) -> Piece:
    kind, text = message["kind"], words_of(message)
    marks = "".join(f" [{attached}]" for attached in message["attachments"])
    if kind == "result":
        label = "Failed" if message["failed"] else "Result"
        return Piece(Form.TOOL, label + marks, text if is_whole else _start_of(text))
    if kind == "edit":
        removed = [f"- {line}" for line in (message["replaced"] or "").splitlines()]
        added = [f"+ {line}" for line in text.splitlines()]
        return Piece(
            Form.TOOL, f"{message['tool']} {message['subject']}", "\n".join(removed + added)
        )
    if kind in CALLS:
        return Piece(Form.TOOL, message["tool"] or "Tool", text)
    form = Form.LITERAL if kind in (*TYPED, "error") else Form.PROSE
    return Piece(form, f"{_SPEAKERS.get(kind, kind)}{marks}", text)


def _start_of(text: str) -> str:
    start = "\n".join(text.split("\n", RESULT_LINES)[:RESULT_LINES])[:RESULT_CHARS]
    if not text[len(start) :].strip():
        return start
    left_out = plural(max(1, text.count("\n", len(start))), "more line")
    return f"{start}\n… {left_out} (--include-tool-result)"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
