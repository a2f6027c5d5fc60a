"""The turns that changed a file, and the commits that took their edits in."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from recallctl.protocol.text import short_id, some
from recalld import git
from recalld.history.actions import Edit
from recalld.history.deadline import check_deadline
from recalld.history.locations import Location, Standpoint
from recalld.history.messages import messages
from recalld.history.outcomes import MadeCommit
from recalld.history.turns import cite, history_start
from recalld.index.shell import commands
from recalld.paths import absolute
from recalld.search.matching import turns_with_text
from recalld.transcripts.model import Kind
from recalld.why.lookup import Finding, Findings, Lookup

# A later commit is more likely to be other work than the late commit of this.
_COMMITTED_WITHIN_MS = 7 * 24 * 3600 * 1000

_TURNS_NAMED = 5
_IN_PLACE = re.compile(r"-[Enpr0]*i|--in-place")
_REDIRECTION = re.compile(r"1?>>?(.*)")


def why_file(lookup: Lookup, typed: str) -> Findings:
    findings = find_changes(lookup, typed)
    add_commits(lookup, findings.found[: lookup.limit], typed)
    meant = {findings.target} if findings.found else {m.path for m in lookup.paths.meanings(typed)}
    findings.notes += _shell_notes(lookup, findings, meant)
    _add_former_names(lookup, findings, typed)
    return findings


def _add_former_names(lookup: Lookup, findings: Findings, typed: str) -> None:
    place = lookup.in_checkout(typed)
    if not place or Path(*place).is_dir():
        return
    since = history_start(lookup.db)
    for name, renamed in git.former_names(*place, since):
        path, known = str(place[0] / name), {finding.cited.id for finding in findings.found}
        earlier = [
            finding
            for finding in find_changes(lookup, path).found
            # Later on the name may be another file's. Git keeps whole seconds.
            if finding.edits[0].time < renamed + 1000 and finding.cited.id not in known
        ]
        add_commits(lookup, earlier[: lookup.limit], path)
        findings.found += earlier
        findings.notes += [f"Before a rename it was {name}."] if earlier else []
    findings.found.sort(key=lambda f: (f.cited.started, f.cited.turn_id), reverse=True)


def find_changes(lookup: Lookup, typed: str) -> Findings:
    path, edits, notes = lookup.paths.find(typed)
    return Findings("file", path, changes(lookup, edits), notes)


def changes(lookup: Lookup, edits: list[Edit]) -> list[Finding]:
    """Group edits by turn, newest first."""
    by_turn: dict[int, list[Edit]] = defaultdict(list)
    for edit in edits:
        by_turn[edit.turn].append(edit)
    citations = cite(lookup.db, by_turn, lookup.scope.in_any_project())
    found = [Finding(cited, "changed", by_turn[turn]) for turn, cited in citations.items()]
    return sorted(found, key=lambda f: (f.cited.started, f.cited.turn_id), reverse=True)


def add_commits(lookup: Lookup, found: list[Finding], typed: str) -> None:
    """The session's own commit is preferred. One made by hand is known only to git."""
    for finding in found:
        finding.commits = [*_next_in_session(lookup, finding)]
    uncommitted = [finding for finding in found if not finding.commits]
    if uncommitted and (place := lookup.in_checkout(typed)):
        log = git.commits_touching(*place, since=min(f.edits[-1].time for f in uncommitted) - 1000)
        for finding in uncommitted:
            edited = finding.edits[-1].time // 1000 * 1000  # git keeps whole seconds
            later = (c for c in log if 0 <= c.authored - edited <= _COMMITTED_WITHIN_MS)
            finding.commits += sorted(later, key=lambda commit: commit.authored)[:1]


def could_hold(commit: MadeCommit, path: str) -> bool:
    """What was staged is relative to a folder that is not known, so any part may match."""
    for staged in commit.staged:
        part = posixpath.normpath(staged.replace("\\", "/")).rpartition("../")[2]
        if part in (".", "..", ":") or "$" in part or part.endswith(f"/{path}"):
            return True
        if fnmatchcase(f"/{path}/", f"*/{part.replace('[', '[[]')}/*"):
            return True
    return not commit.staged


def _next_in_session(lookup: Lookup, finding: Finding) -> list[MadeCommit]:
    """Return the commit after each edit: a long turn may change and commit a file many times."""
    commits = lookup.timeline(finding.cited.session).commits
    following: list[MadeCommit] = []
    for edit in finding.edits:
        later = (c for c in commits if c.time >= edit.time and could_hold(c, edit.location.path))
        if edit.location.project and (commit := next(later, None)) and commit not in following:
            following.append(commit)
    return following


def _shell_notes(lookup: Lookup, findings: Findings, spellings: set[str]) -> list[str]:
    """Name the turns, newest first, that wrote to the file by shell and made no edit to it.
    `spellings` are the paths within a project that may be meant.

    They are only pointed to, never counted as changes: `sed -i` succeeds when nothing matches,
    and a script's result says little of each step.
    """
    name = posixpath.basename(findings.target)
    naming = turns_with_text(lookup.history, name, [Kind.COMMAND], None) if name else set()
    turns = naming - {finding.cited.id for finding in findings.found}
    cited = cite(lookup.db, turns, lookup.scope).values()
    ids = []
    for turn in sorted(cited, key=lambda turn: -turn.started):
        check_deadline()
        cwd = turn.cwd
        here = Standpoint(cwd, turn.project, turn.branch)
        scripts = (said.text for said in messages(lookup.history, turn.id, [Kind.COMMAND]))
        paths = (path for script in scripts if name in script for path in _written(script, cwd))
        places = {lookup.locator.locate(path, here) for path in paths}
        if any(Location(turn.project, path) in places for path in spellings):
            ids.append(short_id(turn.recall_id))
    return [f"Shell commands may have changed it in {some(ids, _TURNS_NAMED)}."] if ids else []


def _written(script: str, cwd: str) -> Iterator[str]:
    for command in commands(script):
        program, *words = command.words[command.words[0] == "git" :] or [""]
        plain = [word for word in words if not word.startswith("-") and ">" not in word]
        paths = [
            redirection[1] or following
            for word, following in zip(words, [*words[1:], ""], strict=False)
            if (redirection := _REDIRECTION.fullmatch(word))
        ]
        if program == "cd" and plain:
            cwd = absolute(plain[0], cwd)
        elif program == "cp":
            paths += plain[-1:]
        elif program in ("mv", "rm", "tee") or (
            program in ("sed", "perl") and any(map(_IN_PLACE.match, words))
        ):
            paths += plain
        yield from (absolute(path, cwd) for path in paths if "\n" not in path)
