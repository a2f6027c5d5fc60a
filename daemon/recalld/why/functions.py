"""The turns that changed a function, found by comparing it across the versions of its file.

Definitions are known by their look and their indentation, so no language needs a parser.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from recallctl.protocol.text import some
from recalld import git
from recalld.history.actions import Edit, edits_of
from recalld.history.messages import texts
from recalld.search.matching import turns_with_text
from recalld.transcripts.model import Kind
from recalld.versions.replay import Version, versions_of
from recalld.why.files import add_commits, changes, find_changes
from recalld.why.lookup import Finding, Findings, FunctionTarget, Lookup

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


def why_function(lookup: Lookup, target: FunctionTarget) -> Findings:
    definition = _definition(target.name)
    files = [target.path] if target.path else _files_defining(lookup, target.name, definition)
    findings = Findings("function", target.name)
    found: dict[int, Finding] = {}
    homes = []
    for typed in files[:_FILES_FOLLOWED]:
        named = find_changes(lookup, typed)
        edits = [edit for finding in named.found for edit in finding.edits]
        touching = list(_edits_to(lookup, edits, definition, target.owner))
        findings.notes += named.notes
        homes += [named.target] if touching else []
        add_commits(lookup, (own := changes(lookup, touching))[: lookup.limit], typed)
        for finding in own:
            if found.setdefault(finding.cited.id, finding) is not finding:
                found[finding.cited.id].edits += finding.edits
    findings.found = sorted(found.values(), key=lambda finding: -finding.cited.started)
    if len(homes) > 1 or len(files) > _FILES_FOLLOWED:
        listed = some([*homes, *files[_FILES_FOLLOWED:]], _FILES_FOLLOWED)
        findings.notes.append(f"Several files define it: {listed}. Give FILE:NAME for one.")
    elif files and not homes and not target.path:
        findings.notes.append(
            f"It is defined in {some(files, 3)}, and no recorded edit changed it."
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
) -> Iterator[Edit]:
    if not edits:
        return
    by_call = {(edit.turn, edit.time): edit for edit in edits}
    named = lookup.paths.find(edits[0].location.path, with_reads=True)
    latest: dict[str, Version] = {}
    for version in versions_of(lookup.history, named.calls or edits):
        before, latest[version.path] = latest.get(version.path), version
        edit = by_call.get((version.turn.id, version.time))
        if edit and version.change and _changes_it(before, version, definition, owner):
            yield edit


def _changes_it(
    before: Version | None, after: Version, definition: re.Pattern[str], owner: str
) -> bool:
    was = _body(before.content.lines if before else (), definition, owner)
    now = _body(after.content.lines, definition, owner)
    replacements = after.change.replacements if after.change else ()
    if not replacements or (before and before.content.is_whole and after.content.is_whole):
        return was != now and bool(now or after.content.is_whole)
    # With lines missing, the edit's own text has to tell.
    for replacement in replacements:
        old, new = replacement.old.split("\n"), replacement.new.split("\n")
        added = {
            line
            for line in set(_squeezed(new)) - set(_squeezed(old))
            if len(line) >= _TELLING_CHARS
        }
        is_inside = added & set(now) - set(was)
        if is_inside or _body(old, definition, "") != _body(new, definition, ""):
            return True
    return False


def _body(lines: Sequence[str | None], definition: re.Pattern[str], owner: str) -> list[str]:
    """Return the lines of each definition, up to the first that is no further indented."""
    kept: list[str] = []
    depth: int | None = None
    if owner and not any(owner in line for line in lines if line):
        lines = ()
    for line in lines:
        if line is None:
            depth = None
        elif depth is not None and line.strip():
            is_outside = len(line) - len(line.lstrip()) <= depth
            is_closer = bool(_CLOSER.match(line.lstrip())) or line.strip() == "{"
            kept += [line] if is_closer or not is_outside else []
            if is_outside and not (is_closer and line.rstrip().endswith(_CONTINUES)):
                depth = None
        if line and depth is None and definition.match(line[:_LONGEST_LINE]):
            kept.append(line)
            depth = len(line) - len(line.lstrip())
    return _squeezed(kept)


def _squeezed(lines: list[str]) -> list[str]:
    """Formatters change the spaces."""
    return ["".join(line.split()) for line in lines]
