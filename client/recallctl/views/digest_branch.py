"""The lines that a digest could give one branch, each with a rank to compete for room."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from recallctl.terminal import plural, project_name, short_id, styled

if TYPE_CHECKING:
    from recallctl.wire import Json

IDLE = float("inf")  # the rank of a branch on which nothing can be said to have happened

_LABEL_COLUMNS = 16
_LEAST_HEADLINE_COLUMNS = 45
_FILES_NAMED = 2
_MANY_TOPICS = 10
_HOUSEKEEPING = re.compile(
    r"(?i)^(?:merge |wip|fixup!|squash!|(?:chore|docs?|tests?|style|ci)\b)|lint|fmt|format"
    r"|typo|review|feedback"
)
# The rank of a label's first line, and the step to its next. Lower ranks are shown first.
_RANKS = {
    "asked": (0.9, 1.2),
    "decided": (0.6, 2.0),
    "committed": (1.0, 0.8),
    "opened": (0.3, 0.2),
    "unfinished": (0.6, 2.0),
}


class Line(NamedTuple):
    rank: float
    text: str


class _Item(NamedTuple):
    text: str
    id: str


def branch_lines(branch: Json, columns: int, full: bool) -> list[Line]:
    """The first line names the branch, and ranks before the rest."""
    items = _items(branch)
    commits, sessions = len(branch["commits"]), len(branch["sessionIds"])
    files = min(len(branch["filesChanged"]), 10 * sessions)
    weight = (sessions + commits + len(branch["pullRequests"]) + files / 5) ** 0.6
    name = branch["branch"] or "(no branch)"
    room = max(columns - len(name) - 4, _LEAST_HEADLINE_COLUMNS)

    is_idle = not any(items.values()) and not files
    headline = _headline(branch, items, room)
    if not full:
        items["asked"] = [item for item in items["asked"] if not _repeats(item, headline)]
        items["decided"].sort(key=lambda item: len(item.text) > columns - 2 * _LABEL_COLUMNS)
        news = [item for item in items["committed"] if not _repeats(item, headline)]
        items["committed"] = [item for item in news if not _HOUSEKEEPING.search(item.text)]
        if not items["committed"] and not headline.text.startswith("committed"):
            items["committed"] = news[:1]
    rank = IDLE if is_idle else (0.01 if branch["pullRequests"] else 0.25) / weight
    lines = [Line(rank, f"  {styled(name, 'bold')}: {_cited(headline, room, full)}")]
    for label, (first, step) in _RANKS.items():
        shown = f"{commits} commits" if label == "committed" and commits > 1 else label
        for position, text in enumerate(_packed(items[label], columns - _LABEL_COLUMNS, full)):
            margin = styled(f"    {'' if position else shown}".ljust(_LABEL_COLUMNS), "yellow")
            lines.append(Line((first + step * position) / weight, margin + text))
    return lines


def cut(text: str, most: int) -> str:
    """Cut after a sentence if one ends in reach, or else after a word."""
    if len(text) <= most:
        return text
    if (end := text.rfind(". ", most // 3, most)) > 0:
        return text[:end]
    space = text.rfind(" ", most - 20, most)
    return text[: space if space > 0 else most - 1].rstrip(" ,;:(…") + "…"


def _items(branch: Json) -> dict[str, list[_Item]]:
    def quoted(name: str) -> list[_Item]:
        return [_Item(item["text"], short_id(item["recallId"])) for item in branch[name]]

    commits = [
        _Item(c["subject"], (c["hash"] or "")[:7] or short_id(c["recallId"]))
        for c in branch["commits"]
    ]
    return {
        "asked": [_Item(text, _session(id)) for text, id in quoted("asked")],
        "decided": quoted("decided"),
        "committed": commits,
        "opened": [
            _Item(f"#{r['number']} {r['title'] or r['url']}", _session(r["recallId"]))
            for r in branch["pullRequests"]
        ],
        "unfinished": quoted("unfinished"),
    }


def _session(recall_id: str) -> str:
    return short_id(recall_id.partition(":")[0])


def _headline(branch: Json, items: dict[str, list[_Item]], room: int) -> _Item:
    """Take the item that says most for the branch out of `items`."""
    if len(items["opened"]) == 1:
        text, id = items["opened"].pop()
        return _Item(f"opened {text}", id)
    sessions = plural(len(branch["sessionIds"]), "session")
    if len(items["asked"]) >= _MANY_TOPICS:
        return _Item(sessions, "")
    topic = _words(branch["branch"] or "")
    commits = sorted(
        items["committed"],
        key=lambda commit: (
            bool(_HOUSEKEEPING.search(commit.text)),
            not topic & _words(commit.text) - {"fix"},
        ),
    )
    # A commit's subject is written to stand alone, and a request is not.
    if commits and not (items["asked"] and _HOUSEKEEPING.search(commits[0].text)):
        items["committed"].remove(commits[0])
        return _Item(f"committed {commits[0].text}", commits[0].id)
    # A long request is better off on a line of its own, where less of it is cut.
    if items["asked"] and (_width(items["asked"][0]) <= room or not branch["filesChanged"]):
        return items["asked"].pop(0)
    id = short_id(branch["sessionIds"][-1])
    names = list(dict.fromkeys(map(project_name, branch["filesChanged"])))
    for named in range(min(_FILES_NAMED, len(names)), 0, -1):
        more = f" and {len(names) - named} more" if len(names) > named else ""
        if _width(changed := _Item(f"changed {', '.join(names[:named])}{more}", id)) <= room:
            return changed
    return _Item(f"changed {plural(len(names), 'file')}" if names else sessions, id)


def _repeats(item: _Item, headline: _Item) -> bool:
    words, said = _words(item.text), _words(headline.text)
    return len(words & said) >= 0.7 * min(len(words), len(said)) > 2


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _packed(items: list[_Item], columns: int, full: bool) -> Iterator[str]:
    """Yield lines, with as many items on each as fit whole."""
    row: list[_Item] = []
    for item in items:
        if row and (full or sum(map(_width, [*row, item])) + 2 * len(row) > columns):
            yield "; ".join(_cited(each, columns, full) for each in row)
            row = []
        row.append(item)
    if row:
        yield "; ".join(_cited(each, columns, full) for each in row)


def _width(item: _Item) -> int:
    return len(f"{item.text} [{item.id}]")


def _cited(item: _Item, columns: int, full: bool) -> str:
    text, room = item.text, columns - len(item.id) - 3
    # Of a question and its answer, it is the answer that must survive.
    question, arrow, answer = text.partition("? → ")
    if not full and arrow and room - len(answer) > 30:
        text = f"{cut(question + '?', room - len(arrow + answer))} → {answer}"
    elif not full:
        text = cut(answer if arrow and len(text) > room else text, room)
    return styled(text) + styled(item.id and f" [{item.id}]", "dim")
