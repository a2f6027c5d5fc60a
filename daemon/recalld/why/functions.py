"""The turns that changed a function, found by comparing it across the versions of its file.

Definitions are known by their look and their indentation, so no language needs a parser.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from recallctl.protocol.text import some
from recalld import git
from recalld.history.actions import Edit, edits_of
from recalld.history.messages import texts
from recalld.search.matching import turns_with_text
from recalld.transcripts.model import Kind
from recalld.versions.replay import Version, versions_of
from recalld.why.files import add_commits, changes, find_changes
from recalld.why.lookup import Finding, Findings, FunctionTarget, Lookup
from recalld.why.owners import indent_of, ownership

_FILES_FOLLOWED = 6
_LONGEST_LINE = 400
_TELLING_CHARS = 8
_KEYWORDS = (
    "def|defp|defmacro|func|function|fn|fun|sub|class|struct|interface|type|enum|trait|module"
)
_MODIFIERS = r"(?:\w[\w<>\[\],.*&?:()]*+ ){0,5}?"
_NO_STATEMENT = r"(?!(?:if|for|while|switch|return|else|await|new|case|catch|throw|go|defer)\b)"
_CLOSER = re.compile(r"[)\]}]|end\b")
_CONTINUES = ("{", "(", ":", ",", "=>")


class _Wanted(NamedTuple):
    definition: re.Pattern[str]
    owner: str
    path: str
    or_unknown: bool = False  # also a definition whose owner the known lines do not show

    def starts(self, lines: Sequence[str | None]) -> set[int]:
        heads = [line and line[:_LONGEST_LINE] for line in lines]
        found = {n for n, head in enumerate(heads) if head and self.definition.match(head)}
        if not (found and self.owner):
            return found
        owned = ownership(heads, found, self.owner, self.path)
        return {n for n in found if owned[n] or (self.or_unknown and owned[n] is None)}


def why_function(lookup: Lookup, target: FunctionTarget) -> Findings:
    definition = _definition(target.name)
    files = [target.path] if target.path else _files_defining(lookup, target.name, definition)
    findings = Findings("function", target.name)
    found: dict[int, Finding] = {}
    homes = []
    for typed in files[:_FILES_FOLLOWED]:
        named = find_changes(lookup, typed)
        edits = [edit for finding in named.found for edit in finding.edits]
        judged = list(_edits_to(lookup, edits, definition, target.owner))
        touching = [edit for edit, _ in judged]
        findings.is_guess |= not all(is_sure for _, is_sure in judged)
        findings.notes += named.notes
        homes += [named.target] if touching else []
        add_commits(lookup, (own := changes(lookup, touching))[: lookup.limit], typed)
        for finding in own:
            if found.setdefault(finding.cited.id, finding) is not finding:
                found[finding.cited.id].edits += finding.edits
    findings.found = sorted(found.values(), key=lambda finding: -finding.cited.started)
    if findings.is_guess:
        findings.notes.append(
            f"History does not show that each {target.name} here belongs to {target.owner}."
        )
    if len(homes) > 1 or len(files) > _FILES_FOLLOWED:
        listed = some([*homes, *files[_FILES_FOLLOWED:]], _FILES_FOLLOWED)
        findings.notes.append(f"Several files define it: {listed}. Give FILE:NAME for one.")
    elif files and not homes and not target.path:
        findings.notes.append(
            f"No recorded edit changed {target.owner}.{target.name} in {some(files, 3)}."
            if target.owner
            else f"It is defined in {some(files, 3)}, and no recorded edit changed it."
        )
    return findings


def _definition(name: str) -> re.Pattern[str]:
    name = re.escape(name)
    after_keyword = rf"(?:{_KEYWORDS})\*? (?:\([^()]*\) |self\.)?{name}(?![\w$.])"
    assigned = rf"{name}(?::[^=]{{1,80}})? ?= ?(?:async )?(?:function\b|\([^()]*\).*=>|\w+ =>)"
    method = rf"[*&]?(?:\w+::)?{name}(?:<[^<>]*>)?\([^()]*\)[^;=()]*\{{\s*$"
    return re.compile(rf"\s*+{_NO_STATEMENT}{_MODIFIERS}(?:{after_keyword}|{assigned}|{method})")


def _files_defining(lookup: Lookup, name: str, definition: re.Pattern[str]) -> list[str]:
    """Ask the checkout, and the edits too: it may be gone, or be on another branch."""

    def defines(line: str) -> bool:
        return name in line and bool(definition.match(line[:_LONGEST_LINE]))

    files: Counter[str] = Counter()
    turns = lookup.cite(turns_with_text(lookup.history, name, [Kind.EDIT], None))
    places = {
        edit.spelling: edit.location.path for edit in edits_of(lookup.db, turns, lookup.locator)
    }
    for text in (text for turn in turns for text in texts(lookup.history, turn, [Kind.EDIT])):
        path, *lines = text.split("\n")
        if path in places and any(map(defines, lines)):
            files[places[path]] += 1
    if lookup.checkout:
        files.update(
            {path for path, line in git.lines_with(lookup.checkout, name) if defines(line)}
        )
    # A plan or a manual only quotes it.
    return [path for path, _ in files.most_common() if Path(path).suffix not in (".md", ".mdx")]


def _edits_to(
    lookup: Lookup, edits: list[Edit], definition: re.Pattern[str], owner: str
) -> Iterator[tuple[Edit, bool]]:
    """Also tell whether the function that an edit changed is known to be the owner's."""
    if not edits:
        return
    by_call = {(edit.turn, edit.time): edit for edit in edits}
    named = lookup.paths.find(edits[0].location.path, with_reads=True)
    surely = _Wanted(definition, owner, edits[0].location.path)
    perhaps = surely._replace(or_unknown=True)
    latest: dict[str, Version] = {}
    for version in versions_of(lookup.history, named.calls or edits):
        before, latest[version.path] = latest.get(version.path), version
        if not (version.change and (edit := by_call.get((version.turn.id, version.time)))):
            continue
        if _changes_it(before, version, surely):
            yield edit, True
        elif owner and _changes_it(before, version, perhaps):
            yield edit, False


def _changes_it(before: Version | None, after: Version, wanted: _Wanted) -> bool:
    was = _body(before.content.lines if before else (), wanted)
    now = _body(after.content.lines, wanted)
    replacements = after.change.replacements if after.change else ()
    if not replacements or (before and before.content.is_whole and after.content.is_whole):
        return was != now and bool(now or after.content.is_whole)
    # With lines missing, the edit's own text has to tell.
    of_others = set(_body(after.content.lines, wanted._replace(owner=""))) - set(now)
    for replacement in replacements:
        old, new = replacement.old.split("\n"), replacement.new.split("\n")
        added = {
            line
            for line in set(_squeezed(new)) - set(_squeezed(old))
            if len(line) >= _TELLING_CHARS
        }
        is_inside = added & set(now) - set(was)
        removed, written = (_body([None, *side], wanted) for side in (old, new))
        if is_inside or (removed != written and of_others.isdisjoint(written)):
            return True
    return False


def _body(lines: Sequence[str | None], wanted: _Wanted) -> list[str]:
    """Return the lines of each definition, up to the first that is no further indented."""
    kept: list[str] = []
    depth: int | None = None
    starts = wanted.starts(lines)
    for number, line in enumerate(lines):
        if line is None:
            depth = None
        elif depth is not None and line.strip():
            is_outside = indent_of(line) <= depth
            is_closer = bool(_CLOSER.match(line.lstrip())) or line.strip() == "{"
            kept += [line] if is_closer or not is_outside else []
            if is_outside and not (is_closer and line.rstrip().endswith(_CONTINUES)):
                depth = None
        if line and depth is None and number in starts:
            kept.append(line)
            depth = indent_of(line)
    return _squeezed(kept)


def _squeezed(lines: list[str]) -> list[str]:
    """Formatters change the spaces."""
    return ["".join(line.split()) for line in lines]
