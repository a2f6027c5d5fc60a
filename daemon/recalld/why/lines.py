"""The turn that wrote one line: found by the line's text, and bounded by `git blame`."""

from dataclasses import dataclass
from pathlib import Path

from recalld import git
from recalld.errors import BadRequest
from recalld.history.messages import messages
from recalld.history.outcomes import same_hash
from recalld.language.wording import shortened
from recalld.transcripts.model import Entry, Kind
from recalld.why.commits import why_commit
from recalld.why.files import add_commits, find_changes, why_file
from recalld.why.lookup import Finding, Findings, Lookup

_MAX_FILE_BYTES = 32 << 20
_NEIGHBOURS = 3  # on each side
_DISTINCTIVE_CHARS = 12
_FRAGMENT_CHARS = 6
_SHALLOW = "This clone is too shallow for git to tell its commit; run `git fetch --unshallow`."


@dataclass(frozen=True)
class _Line:
    """Lines are compared without their spaces, which formatters change."""

    text: str
    before: list[str]  # nearest first
    after: list[str]
    is_distinctive: bool

    def fit(self, written: str, replaced: str = "") -> int | None:
        """Return how many neighbours an edit shares with the line; None if it did not add it."""
        new, old = _squeezed(written), _squeezed(replaced)
        fits = []
        for at, line in enumerate(new):
            # An edit may start or end in the middle of a line.
            is_part = at in (0, len(new) - 1) and len(line) >= _FRAGMENT_CHARS and line in self.text
            if (line == self.text or (is_part and self.is_distinctive)) and (
                new.count(line) > old.count(line)
            ):
                fits.append(_run(new[:at][::-1], self.before) + _run(new[at + 1 :], self.after))
        best = max(fits, default=None)
        return best if best or self.is_distinctive else None


def why_line(lookup: Lookup, typed: str, number: int) -> Findings:
    file = lookup.paths.on_disk(typed)
    if not file:
        findings = why_file(lookup, typed)
        findings.notes.append(f"{typed} is not on disk, so line {number} cannot be looked up.")
        findings.is_guess = True
        return findings
    text, line = _read_line(lookup, file, number)
    changed = find_changes(lookup, typed)
    findings = Findings("line", f"{changed.target}:{number}")

    place = lookup.in_checkout(typed)
    blamed = git.blame(*place, number) if place else None
    commit = git.describe(place[0], blamed.hash) if place and blamed else None
    if place and blamed and blamed.path != place[1]:
        changed.found += find_changes(lookup, str(place[0] / blamed.path)).found
    until = commit.committed + git.CLOCK_SLACK_MS if commit else None
    is_cut_off = bool(place and commit and commit.hash in git.shallow_edges(place[0]))
    if is_cut_off:  # the line is no newer than that commit, and that is all that git knows
        commit = None
        findings.notes.append(_SHALLOW)

    if writer := _writer(lookup, changed.found, line, until):
        writer.role, writer.quote = "wrote", text
        add_commits(lookup, [writer], typed)
        if commit:
            writer.commits = [c for c in writer.commits if same_hash(c.hash, commit.hash)] or [
                commit
            ]
        findings.found = [writer]
    elif commit and place:
        lookup.checkout = place[0]
        behind = why_commit(lookup, commit.hash)
        findings.found, findings.is_guess = behind.found, True
        subject = shortened(lookup.history.clean(commit.subject), 80)
        blames = f'git blames {commit.hash[:7]} "{subject}"'
        findings.notes = [f"No recorded edit wrote this line; {blames}.", *behind.notes]
    elif is_cut_off:
        findings.notes.insert(0, "No recorded edit wrote this line.")
    else:
        findings.notes.append("No recorded edit wrote this line, and no commit holds it.")
    return findings


def _read_line(lookup: Lookup, file: Path, number: int) -> tuple[str, _Line]:
    try:
        if not file.is_file() or file.stat().st_size > _MAX_FILE_BYTES:
            raise BadRequest(f"{file} is not a file of at most {_MAX_FILE_BYTES >> 20} MiB")
        lines = file.read_bytes().decode(errors="replace").removesuffix("\n").split("\n")
    except OSError as error:
        raise BadRequest(f"cannot read {file}: {error.strerror}") from None
    if number > len(lines):
        raise BadRequest(f"{file} ends at line {len(lines)}")
    if not lines[number - 1].strip():
        raise BadRequest(f"line {number} of {file} is blank; choose one with text")

    # Edits are stored with their secrets masked, so the line is compared in that form.
    clean, reach = lookup.history.clean, 4 * _NEIGHBOURS
    text = clean(lines[number - 1])
    before = _squeezed(clean("\n".join(lines[max(0, number - 1 - reach) : number - 1])))
    after = _squeezed(clean("\n".join(lines[number : number + reach])))
    is_unique = sum(line.strip() == lines[number - 1].strip() for line in lines) == 1
    squeezed = "".join(text.split())
    is_distinctive = is_unique and (len(squeezed) >= _DISTINCTIVE_CHARS or "=" in squeezed)
    line = _Line(squeezed, before[::-1][:_NEIGHBOURS], after[:_NEIGHBOURS], is_distinctive)
    return text.strip(), line


def _writer(lookup: Lookup, found: list[Finding], line: _Line, until: int | None) -> Finding | None:
    # The index has what each edit wrote; what it replaced is read back for the few that may fit.
    likely = {
        finding.cited.id: finding
        for finding in found
        for said in messages(lookup.history, finding.cited.id, [Kind.EDIT])
        if line.fit(said.text.partition("\n")[2]) is not None
    }
    edits = [
        (edit, likely[turn])
        for turn, entries in lookup.history.entries(likely).items()
        for edit in _that_worked(entries, {edit.spelling for edit in likely[turn].edits})
        if until is None or edit.time <= until
    ]
    best: tuple[int, Finding] | None = None
    for edit, finding in sorted(edits, key=lambda pair: pair[0].time):
        fit = line.fit(edit.text, edit.replaced)
        # Writing a whole file again repeats its lines, so that takes none from an earlier writer.
        if fit is None or (best and not edit.replaced):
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
