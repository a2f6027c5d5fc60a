"""Prints the results of a query: compactly on a terminal, and line for line when piped.

Unlike the other views it takes plain JSON, as `query` starts without the reply types.
"""

from __future__ import annotations

import re

from recallctl import terminal
from recallctl.protocol.text import (
    clipped,
    local_time,
    plural,
    project_name,
    sequel_label,
    short_id,
)
from recallctl.terminal import styled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from recallctl.protocol.wire import Json

_GAP = "\n…\n"
_INDENT = "    "
_LINES_PER_PIECE = 3
_PIECES = 3
_LABELS = {"toolCall": "tool", "toolResult": "result", "thinking": "thinking"}


def print_hits(reply: Json, whole: bool = False, full: bool = False) -> None:
    terminal.print_notes(reply["notes"], reply["pending"])
    if reply["results"] and not reply["confident"]:
        print(
            styled("Nothing found that looks like an answer. The nearest turns:", "yellow"),
            end="\n\n",
        )
    for hit in reply["results"]:
        _print_hit(hit, compact=terminal.is_interactive() and not full)
    if not whole:
        print(styled(_summary(reply), "dim"))


def print_titles(reply: Json) -> None:
    terminal.print_notes(reply["notes"], reply["pending"])
    for row in reply["rows"]:
        when, id = local_time(row["timestamp"]), short_id(row["id"])
        name = f"[by {row['author']}] {row['name']}" if row.get("author") else row["name"]
        if terminal.is_interactive():
            name = clipped(name, max(20, terminal.width() - len(when) - len(id) - 4))
        print(styled(when, "green"), styled(id, "dim"), styled(name), sep="  ")
    print(styled(_summary(reply), "dim"))


def _print_hit(hit: Json, compact: bool) -> None:
    print(_heading(hit, compact))
    if later := hit["supersededBy"]:
        when, id = local_time(later["timestamp"]), short_id(later["recallId"])
        notice = f"superseded on {when.split()[0]} by {id}: {' '.join(later['text'].split())}"
        print(_INDENT + styled(clipped(notice, terminal.width() - 4) if compact else notice, "red"))
    if sequel := hit.get("sequel"):
        when, id = local_time(sequel["timestamp"]).split()[0], short_id(sequel["recallId"])
        notice = f"{sequel_label(sequel['kind'])} on {when} in {id}: {sequel['text']}"
        for line in _compact("", notice, None) if compact else [" ".join(notice.split())]:
            print(_INDENT + styled(line, "red" if sequel["kind"] == "objection" else "green"))
    if (lesson := hit.get("lesson")) and lesson["text"] != hit["text"]:
        text = " ".join(lesson["text"].split())
        print(_INDENT + styled(f"{lesson['kind']} {lesson['id']}: {text}", "green"))
    marks = _marks(hit["highlights"]) if hit["highlights"] and terminal.is_interactive() else None
    pieces = _telling(hit["text"].split(_GAP), marks) if compact else [hit["text"]]
    labelled = [("", piece) for piece in pieces]
    labelled += [(f"{label}: ", hit.get(name, "")) for name, label in _LABELS.items()]
    for label, text in labelled:
        lines = _compact(label, text, marks) if compact else (label + text).split("\n")
        for line in lines if text else []:
            print((_INDENT + _highlighted(line, marks)).rstrip())
    if "explain" in hit:
        for line in _explained(hit):
            print(_INDENT + styled(line, "dim"))
    print()


def _marks(words: list[str]) -> re.Pattern[str]:
    return re.compile(f"({'|'.join(map(re.escape, sorted(words, key=len, reverse=True)))})")


def _telling(pieces: list[str], marks: re.Pattern[str] | None) -> list[str]:
    """Keep the request, and the other pieces that match most; of equals, the later."""
    counts = [len(set(marks.findall(piece))) if marks else 0 for piece in pieces]
    best = sorted(range(1, len(pieces)), key=lambda number: (counts[number], number), reverse=True)
    return [pieces[number] for number in sorted([0, *best[: _PIECES - 1]])]


def _explained(hit: Json) -> list[str]:
    how = hit["explain"]
    signals = sorted(how["signals"].items(), key=lambda signal: -abs(signal[1]))
    terms = ", ".join(f"{term} {weight}" for term, weight in how["terms"].items())
    return [
        f"score {hit['score']}, confidence {how['confidence']}, {how['ageDays']} days old, "
        f"intent {how['intent'] or 'none'}",
        "signals: " + ", ".join(f"{name} {points:+}" for name, points in signals),
        f"terms: {terms or 'none'}; missing: {', '.join(how['missing']) or 'none'}",
    ]


def _heading(hit: Json, compact: bool) -> str:
    when, id = local_time(hit["timestamp"]), short_id(hit["recallId"])
    project = project_name(hit["projectPath"])
    names = [hit["category"], *terminal.origin_tags(hit["agent"], hit["subagent"], hit["purged"])]
    if hit.get("author"):
        names.append(f"by {hit['author']}")
    elif hit.get("otherMachine"):
        names.append(f"on {hit['machine']}")
    tags = "".join(f" [{name}]" for name in names if name)
    room = terminal.width() - len(when + project + tags + id) - 6 if compact else 120
    title = styled(clipped(hit["title"], max(room, 16)), "bold") + styled(tags, "yellow")
    return "  ".join([styled(when, "green"), styled(project, "cyan"), title, styled(id, "dim")])


def _compact(label: str, text: str, marks: re.Pattern[str] | None) -> list[str]:
    """Return a few wrapped lines, starting near the first match if it would be out of sight."""
    import textwrap  # a piped query has no use for it

    columns = min(terminal.width(), 120) - len(_INDENT)
    text = " ".join((text if label else _without_markup(text)).split())
    match = marks.search(text) if marks else None
    if match and match.start() > columns:
        text = "… " + text[match.start() - columns // 3 :].partition(" ")[2]
    lines = 2 if label else _LINES_PER_PIECE
    return textwrap.wrap(
        label + text, columns, max_lines=lines, placeholder=" …", break_on_hyphens=False
    )


def _without_markup(text: str) -> str:
    """Headings, rules, fences and bold mean nothing once the lines are run together."""
    text = re.sub(r"(?m)^ *+(?:#{2,6} |```\w*$|[-|: ]{3,}$)", "", text)
    return re.sub(r"(?<![\w*/(])\*\*(?=[^\s/])([^*\n]+)(?<=\S)\*\*(?![\w/])", r"\1", text)


def _highlighted(line: str, marks: re.Pattern[str] | None) -> str:
    parts = enumerate(marks.split(line) if marks else [line])
    return "".join(styled(part, "bold", "yellow") if n % 2 else styled(part) for n, part in parts)


def _summary(reply: Json) -> str:
    where = terminal.searched(reply["sessions"], reply["scope"])
    if not reply["count"]:
        wider = "" if reply["scope"] == "all" else " Try --sessions all."
        if reply.get("masked"):
            return f"No turn in {where} shows it.{wider}"
        return f"Nothing found in {where}.{wider}"
    if not reply.get("confident", True):
        wider = "other words" if reply["scope"] == "all" else "other words, or --sessions all"
        return f"No confident answer in {where}. Try {wider}."
    total = reply.get("totalMatched") or reply["count"]
    shown = plural(total, "turn")
    if total > reply["count"]:
        shown = f"The newest {reply['count']} of {shown}"
    return f"{shown} from {where}. Read one with: recallctl show ID"
