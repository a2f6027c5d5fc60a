"""What git and `gh` printed about commits and pull requests. See `git_calls`."""

import re
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice

from recalld.index.fact import Fact
from recalld.index.facts.git_calls import SUBJECT_CHARS, opens_pull_request
from recalld.transcripts.model import Action, Entry, Kind

LOG_LINE = re.compile(
    r"^(?:\* )?([0-9a-f]{7,40}) (?:\((?:HEAD|origin/|tag: )[^)\n]*\) )?(.+)", re.M
)

# No line start is asked for: hooks and progress meters leave their last line unfinished.
_MADE = re.compile(
    r"\[(detached HEAD|[^\s\[\]]{1,200}) (?:\([^()\n]{1,30}\) )?([0-9a-f]{7,40})\] (.*)"
)
# On a line of its own, or as a value in JSON: not one that some text mentions.
_OWN_URL = re.compile(
    r'(?:^ ?|url": ?")(https?://[\w.:/-]{1,200}/(?:pull|merge_requests)/\d{1,9})(?=$|")', re.M
)
_REFUSALS = (
    "nothing to commit",
    "no changes added to commit",
    "nothing added to commit",
    "script failed (code",
    "hook failed",
    "FAILED: git commit",
    "Aborting commit",
)
_UNFINISHED = "Command running in background"
_HINTS = (
    "commit",
    "pr create",
    "mr create",
    "cherry-pick",
    "revert",
    "rebase",
    "git log",
)
_PROBABLY_CUT = 900  # a command this long may go on past what its result knows of it
_MAX_MADE, _MAX_LISTED = 100, 5
_END_CHARS = 20_000


class Sign(StrEnum):
    WORKED = "worked"  # the call ended, and nothing says that git refused
    REFUSED = "refused"  # git, or a hook, said that it made no commit
    MADE = "made"  # `[branch hash] subject`, which git prints only on making a commit
    LISTED = "listed"  # a line of a log
    URL = "url"


def find(entry: Entry) -> Iterator[tuple[int, str, str, str, str, str]]:
    call = entry.call
    if not call:
        return
    if call.action in (Action.RUN, Action.RECALL):
        command = call.subject
        if command and len(command) < _PROBABLY_CUT and not any(map(command.__contains__, _HINTS)):
            return
    elif call.tool != "TaskOutput" and not opens_pull_request(call.tool):
        return
    text = entry.text
    if len(text) > 2 * _END_CHARS:
        text = f"{text[:_END_CHARS]}\n{text[-_END_CHARS:]}"
    for number, (sign, hash, branch, subject) in enumerate(_signs(text, entry.failed)):
        yield number, call.id, sign.value, hash, branch, subject.strip()[:SUBJECT_CHARS]


def _signs(text: str, failed: bool) -> Iterator[tuple[Sign, str, str, str]]:
    # A pipe or a semicolon hides git's exit status, so its words count too.
    if _is_refusal(text):
        yield Sign.REFUSED, "", "", ""
    elif not (failed or text.startswith(_UNFINISHED) or "fatal: " in text):
        yield Sign.WORKED, "", "", ""
    for made in islice(_MADE.finditer(text), _MAX_MADE):
        yield Sign.MADE, made[2], "" if " " in made[1] else made[1], made[3]
    for listed in islice(LOG_LINE.finditer(text), _MAX_LISTED):
        yield Sign.LISTED, listed[1], "", listed[2]
    if ("/pull/" in text or "/merge_requests/" in text) and "already exists" not in text:
        for url in _OWN_URL.findall(text)[-_MAX_LISTED:]:
            yield Sign.URL, "", "", url


def _is_refusal(text: str) -> bool:
    # `git status` says this after a commit that left nothing behind.
    if "Your branch is ahead" in text:
        text = text.replace("nothing to commit", "")
    return any(refusal in text for refusal in _REFUSALS)


FACT = Fact(
    "git_outputs",
    ("number", "call", "sign", "hash", "branch", "text"),
    find,
    ("branch",),
    kinds=[Kind.RESULT],
)
