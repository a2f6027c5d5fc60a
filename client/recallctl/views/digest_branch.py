"""What a digest could say of one branch: a heading that counts, and entries that quote."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING
from unicodedata import east_asian_width

from recallctl.protocol.text import plural, project_name, short_id, some
from recallctl.terminal import styled

if TYPE_CHECKING:
    from recallctl.wire import Json

_LABEL_COLUMNS = 16
_FILES_NAMED = 3
_BRANCHES_NAMED = 4
_DECISIONS_NAMED = 3
_HOUSEKEEPING = re.compile(
    r"(?i)^(?:merge |wip\b|fixup!|squash!|(?:chore|style|changelog)\b)|fmt\b|\b(?:lint|typo)"
)
_SUPPORTING = re.compile(
    r"(?i)^(?:doc|ci\b)|\b(?:formatting|review|feedback|tests?|comments?|rebase|staticcheck)\b"
)
# The rank of a label's first entry, and the step to its next. Lower ranks are shown first.
_RANKS = {
    "asked": (0.9, 1.2),
    "decided": (0.7, 2.0),
    "abandoned": (0.6, 0.6),
    "changed": (1.2, 1.6),
    "committed": (0.8, 0.9),
    "opened": (0.0, 0.1),
    "unfinished": (0.9, 2.0),
}
_FILLERS = {"a", "add", "and", "feat", "fix", "for", "in", "of", "the", "to"}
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
        cited = f"{self.text} [{self.id}]" if self.id else self.text
        cited += f"\xa0(+{more}\xa0more)" if more else ""
        # textwrap counts characters, so one that takes two columns is padded meanwhile.
        padded = "".join(f"\0{c}" if east_asian_width(c) in "WF" else c for c in cited)
        room = columns - _LABEL_COLUMNS - (padded != cited)
        texts = textwrap.wrap(padded, room, subsequent_indent="  ", break_on_hyphens=False) or [""]
        rows = [(self.label, text.replace("\xa0", " ").replace("\0", "")) for text in texts]
        return rows + (self.sequel.rows(columns) if self.sequel else [])


@dataclass
class Block:
    name: str
    counts: str
    commits: int
    entries: list[Entry]
    lead: Entry | None  # always shown

    def lines(self, shown: set[Entry], columns: int) -> Iterator[str]:
        yield f"  {styled(self.name, 'bold')} {styled(self.counts, 'dim')}"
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
    told = sum(bool(branch[name]) for name in ("asked", "decided", "unfinished", "pullRequests"))
    return float((sessions + len(branch["commits"]) + told + files / 5) ** 0.6)


def branch_block(branch: Json, full: bool) -> Block:
    entries = list(_entries(branch))
    if full and branch["filesChanged"] and not branch["commits"]:
        names = list(dict.fromkeys(map(project_name, branch["filesChanged"])))
        entries.append(Entry("files", some(names, _FILES_NAMED), _last_session(branch)))
    if not full:
        entries = _without_repeats(entries)
    for label, (first, step) in _RANKS.items():
        same = [entry for entry in entries if entry.label == label]
        if label == "committed":
            aim = _words(" ".join([_name(branch), *(item["text"] for item in branch["asked"])]))
            same.sort(key=lambda commit: (_dullness(commit), -len(aim & _words(commit.text))))
            first += step * bool(branch["pullRequests"])  # whose title sums them up
        for position, entry in enumerate(same):
            entry.rank = (first + step * position + _dullness(entry)) / weight(branch)
    telling = [entry for entry in entries if entry.label in _SAYS_WHAT_IT_WAS] or entries
    lead = min(telling, key=lambda entry: entry.rank, default=None)
    if not full:  # spare room is no reason to retell a log
        commits = sorted((e for e in entries if e.label == "committed"), key=lambda e: e.rank)
        limits = [4 + len(branch["sessionIds"]), 3, 1]  # by dullness
        spare = [commit for at, commit in enumerate(commits) if at >= limits[_dullness(commit)]]
        spare += [entry for entry in entries if entry.label == "decided"][_DECISIONS_NAMED:]
        entries = [entry for entry in entries if entry not in spare]
    heading = f"({counts([branch])})"
    if not entries:
        files = len(branch["filesChanged"])
        changed = f", {plural(files, 'file')} changed" if files else ""
        heading = f"({counts([branch])}{changed}) [{_last_session(branch)}]"
    return Block(_name(branch), heading, len(branch["commits"]), entries, lead)


def folded_block(branches: list[Json]) -> Block:
    """Put the quiet branches of a project under one heading, with their pull requests."""
    in_order = sorted(branches, key=lambda branch: branch["timestamp"])
    entries = [entry for branch in in_order for entry in _opened(branch)]
    for position, entry in enumerate(entries):
        entry.rank = 0.01 * position
    if others := [branch for branch in branches if not branch["pullRequests"]]:
        others.sort(key=prominence, reverse=True)
        named = [f"{_name(branch)}\xa0[{_last_session(branch)}]" for branch in others]
        entries.append(Entry("worked on", some(named, _BRANCHES_NAMED), ""))
    return Block(
        f"{len(branches)} other branches", f"({counts(branches)})", 0, entries, entries[-1]
    )


def prominence(branch: Json) -> tuple[bool, float]:
    """A branch of which nothing can be quoted comes last, however busy."""
    return any(_entries(branch)), weight(branch)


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
    for item in branch["changed"]:
        yield Entry("changed", item["text"], short_id(item["recallId"]))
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


def _dullness(entry: Entry) -> int:
    if entry.label != "committed":
        return 0
    return 2 if _HOUSEKEEPING.search(entry.text) else int(bool(_SUPPORTING.search(entry.text)))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower())) - _FILLERS


def _name(branch: Json) -> str:
    return branch["branch"] or "(no branch)"


def _last_session(branch: Json) -> str:
    return short_id(branch["sessionIds"][-1])


def _session(recall_id: str) -> str:
    return short_id(recall_id.partition(":")[0])
