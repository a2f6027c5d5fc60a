"""Prints a digest, on about one screen."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from unicodedata import east_asian_width

from recallctl import terminal
from recallctl.protocol.text import local_time, plural, project_name, short_id, some
from recallctl.terminal import note_lines, styled
from recallctl.types.digest import BranchDigest, Digest

SCREEN_LINES = 56  # a busier period gets about a line for each session

_PIPED_COLUMNS = 120
_LINES_PER_BRANCH = 3.5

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
    sequel: "Entry | None" = None  # shown with it, or not at all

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


def digest_lines(reply: Digest, full: bool = False) -> Iterator[str]:
    yield from note_lines(reply.notes, reply.pending)
    projects = reply.projects
    if not projects:
        yield f"{_period(reply)}: no sessions. Try an earlier --since."
        return
    columns = min(max(terminal.width(), 80), 160) if terminal.is_interactive() else _PIPED_COLUMNS
    # The head and the foot take three lines, and each project two of its own.
    room = max(SCREEN_LINES - 3 - 2 * len(projects), SCREEN_LINES // 2, reply.sessions)
    branches = [branch for project in projects for branch in project.branches]
    busiest = sorted(branches, key=_prominence, reverse=True)[: int(room / _LINES_PER_BRANCH)]
    blocks = [_blocks(p.branches, branches if full else busiest, full) for p in projects]
    every = [block for of_project in blocks for block in of_project]
    entries = {entry for block in every for entry in block.entries}
    shown = entries if full else _fitting(every, room, columns)

    yield styled(f"{_period(reply)}: {_counts(branches)}", "bold")
    names = _project_names([project.project_path for project in projects])
    for name, of_project in zip(names, blocks, strict=True):
        yield ""
        yield styled(name, "bold", "cyan")
        for block in of_project:
            yield from block.lines(shown, columns)
    more = "" if full else "Counts are complete; --full lists everything. "
    yield ""
    yield styled(f"{more}Read on with `recallctl show ID` or `recallctl why HASH`.", "dim")


def _blocks(branches: list[BranchDigest], busiest: list[BranchDigest], full: bool) -> list[Block]:
    """The busiest branch comes first, and has a heading of its own even in a quiet project."""
    first, *rest = sorted(branches, key=_prominence, reverse=True)
    told = {id for branch in branches if _prominence(branch)[0] for id in branch.session_ids}
    if not full:  # a session that is told of elsewhere may only have passed through
        rest = [b for b in rest if _prominence(b)[0] or b.files_changed or {*b.session_ids} - told]
    quiet = [branch for branch in rest if branch not in busiest]
    # Once some are folded, so are all of a kind: a split among equals would look arbitrary.
    if any(map(_is_one_fix, quiet)):
        quiet = [branch for branch in rest if branch in quiet or _is_one_fix(branch)]
    quiet = quiet if len(quiet) > 1 else []
    blocks = [_branch_block(branch, full) for branch in [first, *rest] if branch not in quiet]
    return [*blocks, _folded_block(quiet)] if quiet else blocks


def _fitting(blocks: list[Block], room: int, columns: int) -> set[Entry]:
    def height(block: Block, shown: set[Entry]) -> int:
        return len(list(block.lines(shown, columns)))

    shown = {block.lead for block in blocks if block.lead}
    room -= sum(height(block, shown) for block in blocks)
    optional = ((entry, block) for block in blocks for entry in block.entries if entry not in shown)
    for entry, block in sorted(optional, key=lambda pair: pair[0].rank):
        if room > 0 and (rows := height(block, shown | {entry}) - height(block, shown)) <= room:
            shown.add(entry)
            room -= rows
    return shown


def _period(reply: Digest) -> str:
    def day(timestamp: str, earlier: int = 0) -> str:
        moment = datetime.fromisoformat(timestamp) - timedelta(seconds=earlier)
        return local_time(moment.isoformat())[:10]

    if not reply.until:
        return f"{day(reply.since)} to now"
    first, last = day(reply.since), day(reply.until, earlier=1)
    return first if first == last else f"{first} to {last}"


def _project_names(paths: list[str]) -> list[str]:
    names = [project_name(path) for path in paths]
    return [
        name if names.count(name) == 1 else f"{name} ({path})"
        for name, path in zip(names, paths, strict=True)
    ]


def _weight(branch: BranchDigest) -> float:
    sessions = len(branch.session_ids)
    files = min(len(branch.files_changed), 10 * sessions)
    told = sum(map(bool, (branch.asked, branch.decided, branch.unfinished, branch.pull_requests)))
    return float((sessions + len(branch.commits) + told + files / 5) ** 0.6)


def _branch_block(branch: BranchDigest, full: bool) -> Block:
    entries = list(_entries(branch))
    if full and branch.files_changed and not branch.commits:
        names = list(dict.fromkeys(map(project_name, branch.files_changed)))
        entries.append(Entry("files", some(names, _FILES_NAMED), _last_session(branch)))
    if not full:
        entries = _without_repeats(entries)
    for label, (first, step) in _RANKS.items():
        same = [entry for entry in entries if entry.label == label]
        if label == "committed":
            aim = _words(" ".join([_name(branch), *(item.text for item in branch.asked)]))
            same.sort(key=lambda commit: (_dullness(commit), -len(aim & _words(commit.text))))
            first += step * bool(branch.pull_requests)  # whose title sums them up
        for position, entry in enumerate(same):
            entry.rank = (first + step * position + _dullness(entry)) / _weight(branch)
    telling = [entry for entry in entries if entry.label in _SAYS_WHAT_IT_WAS] or entries
    lead = min(telling, key=lambda entry: entry.rank, default=None)
    if not full:  # spare room is no reason to retell a log
        commits = sorted((e for e in entries if e.label == "committed"), key=lambda e: e.rank)
        limits = [4 + len(branch.session_ids), 3, 1]  # by dullness
        spare = [commit for at, commit in enumerate(commits) if at >= limits[_dullness(commit)]]
        spare += [entry for entry in entries if entry.label == "decided"][_DECISIONS_NAMED:]
        entries = [entry for entry in entries if entry not in spare]
    heading = f"({_counts([branch])})"
    if not entries:
        files = len(branch.files_changed)
        changed = f", {plural(files, 'file')} changed" if files else ""
        heading = f"({_counts([branch])}{changed}) [{_last_session(branch)}]"
    return Block(_name(branch), heading, len(branch.commits), entries, lead)


def _folded_block(branches: list[BranchDigest]) -> Block:
    """Put the quiet branches of a project under one heading, with their pull requests."""
    in_order = sorted(branches, key=lambda branch: branch.timestamp)
    entries = [entry for branch in in_order for entry in _opened(branch)]
    for position, entry in enumerate(entries):
        entry.rank = 0.01 * position
    if others := [branch for branch in branches if not branch.pull_requests]:
        others.sort(key=_prominence, reverse=True)
        named = [f"{_name(branch)}\xa0[{_last_session(branch)}]" for branch in others]
        entries.append(Entry("worked on", some(named, _BRANCHES_NAMED), ""))
    return Block(
        f"{len(branches)} other branches", f"({_counts(branches)})", 0, entries, entries[-1]
    )


def _prominence(branch: BranchDigest) -> tuple[bool, float]:
    """A branch of which nothing can be quoted comes last, however busy."""
    return any(_entries(branch)), _weight(branch)


def _is_one_fix(branch: BranchDigest) -> bool:
    """Its pull request's title says all that there is to say."""
    has_more = branch.decided or branch.unfinished or len(branch.commits) > 1
    return len(branch.pull_requests) == 1 and not has_more


def _counts(branches: list[BranchDigest]) -> str:
    found = {
        "session": len({id for branch in branches for id in branch.session_ids}),
        "commit": sum(len(branch.commits) for branch in branches),
        "pull request": sum(len(branch.pull_requests) for branch in branches),
    }
    return ", ".join(plural(count, noun) for noun, count in found.items() if count)


def _entries(branch: BranchDigest) -> Iterator[Entry]:
    for item in branch.asked:
        yield Entry("asked", item.text, _session(item.recall_id))
    for decision in sorted(branch.decided, key=lambda item: bool(item.superseded_by)):
        entry = Entry("decided", decision.text, short_id(decision.recall_id))
        if later := decision.superseded_by:
            entry.label = "abandoned"
            entry.sequel = Entry("instead", later.text, short_id(later.recall_id))
        yield entry
    for item in branch.changed:
        yield Entry("changed", item.text, short_id(item.recall_id))
    for commit in branch.commits:
        id = (commit.hash or "")[:7] or short_id(commit.recall_id or "")
        yield Entry("committed", commit.subject, id)
    yield from _opened(branch)
    for item in branch.unfinished:
        yield Entry("unfinished", item.text, short_id(item.recall_id))


def _opened(branch: BranchDigest) -> Iterator[Entry]:
    for request in branch.pull_requests:
        text = f"#{request.number} {request.title or request.url}"
        yield Entry("opened", text, _session(request.recall_id))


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


def _name(branch: BranchDigest) -> str:
    return branch.branch or "(no branch)"


def _last_session(branch: BranchDigest) -> str:
    return short_id(branch.session_ids[-1])


def _session(recall_id: str) -> str:
    return short_id(recall_id.partition(":")[0])
