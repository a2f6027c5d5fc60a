"""Shell commands that were aimed at a file. They are only pointed to, never counted as changes:
`sed -i` succeeds when nothing matches, and a script's result says little of each step."""

import posixpath
import re
from collections.abc import Iterator

from recallctl.protocol.text import short_id, some
from recalld.history.deadline import check_deadline
from recalld.history.locations import Location, Standpoint
from recalld.history.messages import messages
from recalld.history.turns import cite
from recalld.index.shell import commands
from recalld.paths import absolute
from recalld.search.matching import turns_with_text
from recalld.transcripts.model import Kind
from recalld.why.inquiry import Findings, Inquiry

_TURNS_NAMED = 5
_IN_PLACE = re.compile(r"-[Enpr0]*i|--in-place")
_REDIRECTION = re.compile(r"1?>>?(.*)")


def shell_notes(inquiry: Inquiry, findings: Findings, spellings: set[str]) -> list[str]:
    """Name the turns, newest first, that wrote to the file by shell and made no edit to it.
    `spellings` are the paths within a project that may be meant."""
    name = posixpath.basename(findings.target)
    naming = turns_with_text(inquiry.history, name, [Kind.COMMAND], None) if name else set()
    turns = naming - {finding.cited.id for finding in findings.found}
    cited = cite(inquiry.db, turns, inquiry.scope).values()
    ids = []
    for turn in sorted(cited, key=lambda turn: -turn.started):
        check_deadline()
        cwd = turn.cwd
        here = Standpoint(cwd, turn.project, turn.branch)
        scripts = (said.text for said in messages(inquiry.history, turn.id, [Kind.COMMAND]))
        paths = (path for script in scripts if name in script for path in _written(script, cwd))
        places = {inquiry.locator.locate(path, here) for path in paths}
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
