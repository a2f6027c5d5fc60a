"""What a digest could say of one branch: a heading that counts, and entries that quote."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from recallctl.terminal import plural, project_name, short_id, styled

if TYPE_CHECKING:
    from recallctl.wire import Json

_LABEL_COLUMNS = 16
_FILES_NAMED = 3
_BRANCH_CHARS = 160
_ROOM_FOR_MORE = len(" (+99 more)")
_HOUSEKEEPING = re.compile(
    r"(?i)^(?:merge |wip|fixup!|squash!|(?:chore|docs?|tests?|style|ci)\b)|lint|fmt|format"
    r"|typo|review|feedback"
)
# The rank of a label's first entry, and the step to its next. Lower ranks are shown first.
_RANKS = {
    "asked": (0.9, 1.2),
    "decided": (0.7, 2.0),
    "abandoned": (0.6, 0.6),
    "committed": (0.8, 0.9),
    "opened": (0.0, 0.1),
    "unfinished": (0.9, 2.0),
}
_SAYS_WHAT_IT_WAS = ("opened", "committed", "asked", "changed")


@dataclass(eq=False)
class Entry:
    label: str
    text: str
    id: str
    rank: float = 0
    sequel: Entry | None = None  # shown with it, or not at all

    def rows(self, columns: int, more: int = 0) -> list[tuple[str, str]]:
        """Return each row's label and text. An entry is wrapped, never cut."""
        room = columns - _LABEL_COLUMNS - _ROOM_FOR_MORE * (self.label == "committed")
        cited = f"{self.text} [{self.id}]" if self.id else self.text
        texts = textwrap.wrap(cited, room, subsequent_indent="  ", break_on_hyphens=False) or [""]
        texts[-1] += f" (+{more} more)" if more else ""
        rows = [(self.label, text) for text in texts]
        return rows + (self.sequel.rows(columns) if self.sequel else [])


@dataclass
class Block:
    name: str
    counts: str
    commits: int
    entries: list[Entry]
    lead: Entry  # always shown, so that no heading stands alone

    def lines(self, shown: set[Entry], columns: int) -> Iterator[str]:
        yield f"  {styled(self.name, 'bold')} {styled(f'({self.counts})', 'dim')}"
        entries = [entry for entry in self.entries if entry in shown]
        commits = [entry for entry in entries if entry.label == "committed"]
        above = ""
        for entry in entries:
            more = self.commits - len(commits) if entry in commits[-1:] else 0
            for label, text in entry.rows(columns, more):
                margin = f"    {'' if label == above else label}".ljust(_LABEL_COLUMNS)
                yield styled(margin, "yellow") + styled(text)
                above = label


def weight(branch: Json) -> float:
    sessions = len(branch["sessionIds"])
    files = min(len(branch["filesChanged"]), 10 * sessions)
    told = sum(bool(branch[name]) for name in ("asked", "decided", "pullRequests"))
    return float((sessions + len(branch["commits"]) + told + files / 5) ** 0.6)


def branch_block(branch: Json, full: bool) -> Block:
    entries = list(_entries(branch))
    if not branch["commits"] and branch["filesChanged"] and (full or not branch["asked"]):
        entries.append(_changed(branch))
    if not entries:
        entries.append(Entry("session", "No request in this period", _last_session(branch)))
    if not full:
        entries = _without_repeats(entries)
    for label, (first, step) in _RANKS.items():
        same = [entry for entry in entries if entry.label == label]
        if label == "committed":
            same.sort(key=lambda commit: _commit_order(commit, branch["branch"] or ""))
        for position, entry in enumerate(same):
            entry.rank = (first + step * position + 2 * _is_chore(entry)) / weight(branch)
    telling = [entry for entry in entries if entry.label in _SAYS_WHAT_IT_WAS] or entries
    lead = min(telling, key=lambda entry: entry.rank)
    return Block(_name(branch), counts([branch]), len(branch["commits"]), entries, lead)


def folded_block(branches: list[Json]) -> Block:
    """Put the quiet branches of a project under one heading, with their pull requests."""
    in_order = sorted(branches, key=lambda branch: branch["timestamp"])
    entries = [entry for branch in in_order for entry in _opened(branch)]
    for position, entry in enumerate(entries):
        entry.rank = 0.01 * position
    if others := [branch for branch in branches if not branch["pullRequests"]]:
        named = [f"{_name(branch)} [{_last_session(branch)}]" for branch in others]
        while len(named) > 1 and len(", ".join(named)) > _BRANCH_CHARS:
            named.pop()
        entries.append(Entry("worked on", _some(named, len(others)), ""))
    return Block(f"{len(branches)} smaller branches", counts(branches), 0, entries, entries[-1])


def is_one_fix(branch: Json) -> bool:
    """Its pull request's title says all that there is to say."""
    has_more = branch["decided"] or branch["unfinished"] or len(branch["commits"]) > 1
    return len(branch["pullRequests"]) == 1 and not has_more


def counts(branches: list[Json]) -> str:
    found = {
        "session": len({id for branch in branches for id in branch["sessionIds"]}),
        "commit": sum(len(branch["commits"]) for branch in branches),
        "pull request": sum(len(branch["pullRequests"]) for branch in branches),
    }
    return ", ".join(plural(count, noun) for noun, count in found.items() if count)


def _entries(branch: Json) -> Iterator[Entry]:
    for item in branch["asked"]:
        yield Entry("asked", item["text"], _session(item["recallId"]))
    for item in sorted(branch["decided"], key=lambda item: bool(item["supersededBy"])):
        entry = Entry("decided", item["text"], short_id(item["recallId"]))
        if later := item["supersededBy"]:
            entry.label = "abandoned"
            entry.sequel = Entry("instead", later["text"], short_id(later["recallId"]))
        yield entry
    for commit in branch["commits"]:
        id = (commit["hash"] or "")[:7] or short_id(commit["recallId"])
        yield Entry("committed", commit["subject"], id)
    yield from _opened(branch)
    for item in branch["unfinished"]:
        yield Entry("unfinished", item["text"], short_id(item["recallId"]))


def _opened(branch: Json) -> Iterator[Entry]:
    for request in branch["pullRequests"]:
        text = f"#{request['number']} {request['title'] or request['url']}"
        yield Entry("opened", text, _session(request["recallId"]))


def _changed(branch: Json) -> Entry:
    names = list(dict.fromkeys(map(project_name, branch["filesChanged"])))
    return Entry("changed", _some(names[:_FILES_NAMED], len(names)), _last_session(branch))


def _without_repeats(entries: list[Entry]) -> list[Entry]:
    """A pull request's title often repeats a commit's subject, and that the request."""
    latest = {(entry.label, entry.text): entry for entry in entries}
    entries = [entry for entry in entries if latest[entry.label, entry.text] is entry]
    kept = [entry for entry in entries if entry.label not in ("committed", "asked")]
    for label in ("committed", "asked"):
        said = [_words(entry.text) for entry in kept if entry.label in ("opened", "committed")]
        kept += [
            entry
            for entry in entries
            if entry.label == label and not any(_repeats(_words(entry.text), s) for s in said)
        ]
    return [entry for entry in entries if entry in kept]


def _repeats(words: set[str], said: set[str]) -> bool:
    return len(words & said) >= 0.7 * min(len(words), len(said)) > 2


def _commit_order(commit: Entry, branch: str) -> tuple[bool, bool]:
    return _is_chore(commit), not _words(branch) & _words(commit.text) - {"fix"}


def _is_chore(entry: Entry) -> bool:
    return entry.label == "committed" and bool(_HOUSEKEEPING.search(entry.text))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _some(named: list[str], total: int) -> str:
    return ", ".join(named) + (f" and {total - len(named)} more" if total > len(named) else "")


def _name(branch: Json) -> str:
    return branch["branch"] or "(no branch)"


def _last_session(branch: Json) -> str:
    return short_id(branch["sessionIds"][-1])


def _session(recall_id: str) -> str:
    return short_id(recall_id.partition(":")[0])
