"""Tells what a user means by the one argument of `why`."""

import os
import re
from typing import NamedTuple

from recalld.errors import BadRequest

_PULL_REQUEST = re.compile(
    r"""(?:https?://)?(?P<place>[\w.:-]+(?:/[\w.-]+)+?)(?:/-)?
            /(?:pull|merge_requests)/(?P<at>\d{1,9})(?:[/?\#].*)?
       |(?:(?P<repository>[\w.-]+/[\w.-]+)\#|(?:pr|mr)\ ?[\#!]?|[\#!])(?P<marked>\d{1,9})
       |(?P<bare>\d{1,6})""",
    re.X | re.I,
)
_COMMIT = re.compile(
    r"(?:https?://\S+/commits?/)?([0-9a-fA-F]{4,64})(?:[?#]\S*)?|(HEAD(?:[~^]\d{0,6}){0,9})"
)
# As compilers, editors and code hosts write it; of a range, the first line is taken.
_LINE = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:[:-]L?\d{1,9})?:?", re.S)


class FileTarget(NamedTuple):
    path: str
    line: int | None = None


class CommitTarget(NamedTuple):
    revision: str


class PullRequestTarget(NamedTuple):
    number: int
    repository: str  # the end of its URL, such as `owner/name`; may be empty


def parse_target(text: str, folder: str | None) -> FileTarget | CommitTarget | PullRequestTarget:
    text = text.strip()
    if not text or "\0" in text:
        raise BadRequest(
            "give a file, FILE:LINE, a commit's hash, or a pull request's number or URL"
        )
    if folder and os.path.exists(os.path.join(folder, text)):
        return FileTarget(text)
    if (commit := _COMMIT.fullmatch(text)) and not (text.isdecimal() and len(text) < 7):
        return CommitTarget(commit[2] or commit[1].lower())
    if request := pull_request_named(text):
        return request
    if re.match(r"https?://", text):
        raise BadRequest(f"{text!r} is not the URL of a pull request or a commit")
    if not (line := _LINE.fullmatch(text)):
        return FileTarget(text)
    if int(line[2]) == 0:
        raise BadRequest("lines are numbered from 1")
    return FileTarget(line[1], int(line[2]))


def pull_request_named(text: str) -> PullRequestTarget | None:
    if not (match := _PULL_REQUEST.fullmatch(text)):
        return None
    number = int(match["at"] or match["marked"] or match["bare"])
    return PullRequestTarget(number, (match["place"] or match["repository"] or "").lower())
