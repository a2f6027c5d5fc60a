"""The turns that wrote some lines: found by each line's text, and bounded by `git blame`."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from recallctl.protocol.text import ranges
from recalld import git
from recalld.errors import BadRequest
from recalld.git import GitCommit
from recalld.history.deadline import check_deadline
from recalld.history.messages import messages
from recalld.history.outcomes import same_hash
from recalld.language.wording import shortened
from recalld.transcripts.model import Entry, Kind
from recalld.why.commits import why_commit
from recalld.why.files import add_commits, find_changes, why_file
from recalld.why.lookup import Finding, Findings, Lookup

MAX_LINES = 1000

_COMMITS_FOLLOWED = 5
_MAX_FILE_BYTES = 32 << 20
_NEIGHBOURS = 3  # on each side
_DISTINCTIVE_CHARS = 12
_FRAGMENT_CHARS = 6
_SHALLOW = "This clone is too shallow for git to tell its commit; run `git fetch --unshallow`."


@dataclass(frozen=True)
class _Line:
    """Lines are compared without their spaces, which formatters change."""

    shown: str
    text: str
    before: list[str]  # nearest first
    after: list[str]
    is_distinctive: bool
    is_unique: bool  # in its file

    def fit(self, new: list[str], old: list[str]) -> int | None:
        """Return how many neighbours an edit shares with the line; None if it did not add it."""
        if not new or not (self.text in new or new[0] in self.text or new[-1] in self.text):
            return None
        fits = []
        for at, line in enumerate(new):
            # An edit may start or end in the middle of a line.
            is_part = at in (0, len(new) - 1) and len(line) >= _FRAGMENT_CHARS and line in self.text
            if (line == self.text or (is_part and self.is_distinctive)) and (
                new.count(line) > old.count(line)
            ):
                fits.append(_run(new[:at][::-1], self.before) + _run(new[at + 1 :], self.after))
        best = max(fits, default=None)
        # Its nearest neighbour may have been changed since.
        is_among_own = self.is_unique and not {*self.before, *self.after}.isdisjoint(new)
        return best if best or self.is_distinctive or is_among_own else None


class _Writing(NamedTuple):
    """An edit that worked, with its lines squeezed."""

    time: int
    new: list[str]
    old: list[str]
    finding: Finding


def why_lines(lookup: Lookup, typed: str, numbers: range) -> Findings:
    if len(numbers) > MAX_LINES:
        raise BadRequest(f"give at most {MAX_LINES:,} lines, or the whole file")
    if not (file := lookup.paths.on_disk(typed)):
        findings = why_file(lookup, typed)
        findings.notes.append(f"{typed} is not on disk, so {_named(numbers)} cannot be looked up.")
        findings.is_guess = True
        return findings
    lines = _read_lines(lookup, file, numbers)
    changed = find_changes(lookup, typed)
    findings = Findings("line", f"{changed.target}:{ranges(numbers)}")

    place = lookup.in_checkout(typed)
    commits: dict[int, GitCommit | None] = dict.fromkeys(lines)
    # A line is no newer than the oldest commit of a shallow clone, and that is all that git knows.
    edges = git.shallow_edges(place[0]) if place else set()
    if place:
        lookup.checkout, blamed = place[0], git.blame(*place, min(lines), max(lines))
        known = {hash: git.describe(place[0], hash) for hash in {b.hash for b in blamed.values()}}
        commits |= {number: known[b.hash] for number, b in blamed.items() if number in lines}
        for former in {blame.path for blame in blamed.values()} - {place[1]}:
            changed.found += find_changes(lookup, str(place[0] / former)).found

    writings, unwritten = _writings(lookup, changed.found, lines.values()), defaultdict(list)
    for number, line in lines.items():
        check_deadline()
        commit = commits[number]
        until = commit.committed + git.CLOCK_SLACK_MS if commit else math.inf
        if writer := _writer([w for w in writings if w.time <= until], line):
            writer.role, writer.quote = "wrote", writer.quote or line.shown
            writer.lines.append(number)
        else:
            unwritten[commit].append(number)
    findings.found = sorted((f for f in changed.found if f.lines), key=lambda f: -f.cited.started)
    add_commits(lookup, findings.found, typed)
    for writer in findings.found:
        holders = {c: None for n in writer.lines if (c := commits[n]) and c.hash not in edges}
        own = [next((c for c in writer.commits if same_hash(c.hash, h.hash)), h) for h in holders]
        writer.commits = own or writer.commits
    findings.is_guess = not findings.found
    for commit, left in list(unwritten.items())[:_COMMITS_FOLLOWED]:
        which = "this line" if len(numbers) == 1 else _named(left)
        if commit and commit.hash in edges:
            findings.notes.append(f"No recorded edit wrote {which}.")
        else:
            _add_blamed(lookup, findings, commit, which)
    if rest := sorted(chain(*list(unwritten.values())[_COMMITS_FOLLOWED:])):
        findings.notes.append(f"No recorded edit wrote {_named(rest)} either.")
    findings.notes += [_SHALLOW] if any(c and c.hash in edges for c in commits.values()) else []
    return findings


def _add_blamed(lookup: Lookup, findings: Findings, commit: GitCommit | None, which: str) -> None:
    if not commit:
        findings.notes.append(f"No recorded edit wrote {which}, and no commit holds it.")
        return
    subject = shortened(lookup.history.clean(commit.subject), 80)
    findings.notes.append(
        f'No recorded edit wrote {which}; git blames {commit.hash[:7]} "{subject}".'
    )
    if findings.is_guess:  # the turns that did write some of the lines are not mixed with guesses
        behind, known = why_commit(lookup, commit.hash), {f.cited.id for f in findings.found}
        findings.found += [finding for finding in behind.found if finding.cited.id not in known]
        findings.notes += behind.notes


def _named(numbers: Sequence[int]) -> str:
    return f"line{'s' * (len(numbers) > 1)} {ranges(numbers)}"


def _read_lines(lookup: Lookup, file: Path, numbers: range) -> dict[int, _Line]:
    """Blank lines are left out, and so are those past the end."""
    try:
        if not file.is_file() or file.stat().st_size > _MAX_FILE_BYTES:
            raise BadRequest(f"{file} is not a file of at most {_MAX_FILE_BYTES >> 20} MiB")
        lines = file.read_bytes().decode(errors="replace").removesuffix("\n").split("\n")
    except OSError as error:
        raise BadRequest(f"cannot read {file}: {error.strerror}") from None
    if numbers[0] > len(lines):
        raise BadRequest(f"{file} ends at line {len(lines)}")
    counts, found = Counter(map(str.strip, lines)), {}
    # Edits are stored with their secrets masked, so a line is compared in that form.
    clean, reach = lookup.history.clean, 4 * _NEIGHBOURS
    for number, written in enumerate(lines[numbers[0] - 1 : numbers[-1]], numbers[0]):
        if squeezed := "".join((text := clean(written)).split()):
            before = _squeezed(clean("\n".join(lines[max(0, number - 1 - reach) : number - 1])))
            after = _squeezed(clean("\n".join(lines[number : number + reach])))
            is_telling = len(squeezed) >= _DISTINCTIVE_CHARS or "=" in squeezed
            neighbours = before[::-1][:_NEIGHBOURS], after[:_NEIGHBOURS]
            is_unique = counts[written.strip()] == 1
            sureness = is_unique and is_telling, is_unique
            found[number] = _Line(text.strip(), squeezed, *neighbours, *sureness)
    if not found:
        raise BadRequest(f"{_named(numbers)} of {file} is blank; choose one with text")
    return found


def _writings(lookup: Lookup, found: list[Finding], lines: Collection[_Line]) -> list[_Writing]:
    # The index has what each edit wrote; what it replaced is read back for the few that may fit.
    likely = {
        finding.cited.id: finding
        for finding in found
        for said in messages(lookup.history, finding.cited.id, [Kind.EDIT])
        if (new := _squeezed(said.text.partition("\n")[2]))
        if any(line.fit(new, []) is not None for line in lines)
    }
    writings = (
        _Writing(edit.time, _squeezed(edit.text), _squeezed(edit.replaced), likely[turn])
        for turn, entries in lookup.history.entries(likely).items()
        for edit in _that_worked(entries, {edit.spelling for edit in likely[turn].edits})
    )
    return sorted(writings, key=lambda writing: writing.time)


def _writer(writings: list[_Writing], line: _Line) -> Finding | None:
    best: tuple[int, Finding] | None = None
    for _, new, old, finding in writings:
        fit = line.fit(new, old)
        # Writing a whole file again repeats its lines, so that takes none from an earlier writer.
        if fit is None or (best and not old):
            continue
        if not best or line.is_distinctive or fit >= best[0]:
            best = fit, finding
    return best[1] if best else None


def _that_worked(entries: list[Entry], paths: set[str]) -> list[Entry]:
    worked = {e.call.id for e in entries if e.call and e.kind is Kind.RESULT and not e.failed}
    return [
        entry
        for entry in entries
        if entry.kind is Kind.EDIT and entry.call
        if entry.call.id in worked and entry.call.subject in paths
    ]


def _squeezed(text: str) -> list[str]:
    return [squeezed for line in text.split("\n") if (squeezed := "".join(line.split()))]


def _run(written: list[str], in_file: list[str]) -> int:
    """Count the lines that both start with. An edit's outermost line may be only a part."""
    pairs = list(zip(written, in_file, strict=False))
    for at, (ours, theirs) in enumerate(pairs):
        is_part = at == len(written) - 1 and len(ours) >= _FRAGMENT_CHARS and ours in theirs
        if ours != theirs and not is_part:
            return at
    return len(pairs)
