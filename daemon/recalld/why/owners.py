"""Tells whose a function is: by its receiver, or by the class or module that it stands in."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

_HOLDER = re.compile(
    r"\s*+(?:[\w@()]++ ){0,5}?(?:impl(?:<.*?>)? (?:.* for )?"
    r"|(?:class|struct|interface|enum|trait|(?:def)?module|mod|namespace|object|record|extension"
    r"|protocol|actor) (?!class )"
    r"|(?=\w++(?::[^=]++)? ?= ?(?:class )?\{))"  # an object literal
    r"(?:\w++(?:\.|::))*+(\w+)"
)
_RECEIVER = re.compile(r"func \((?:\w+ )?\*?(\w+)|[^(]*?\b(\w++)::\w++\(")
# These may stand as far left as a class's first line, and yet not end the class.
_ENDS_NOTHING = re.compile(r"\s*+(?:[{)#/*]|(?:public|private|protected)\b[\w ]*:|where\b|$)")


def ownership(
    lines: Sequence[str | None], starts: Collection[int], owner: str, path: str
) -> dict[int, bool | None]:
    """Tell for each definition at `starts` whether it is `owner`'s; None if that is not shown."""
    holders = _holders(lines)
    is_module = owner in (PurePosixPath(path).stem, PurePosixPath(path).parent.name)

    def is_owned(line: str, holder: str | None) -> bool | None:
        if receiver := _RECEIVER.match(line):
            holder = receiver[1] or receiver[2]
        if holder:
            return holder.lower() == owner.lower()
        if is_module and not indent_of(line):
            return True
        if holder is None:
            return None
        # With no such class to hold it, a function belongs to the type that it takes.
        if owner not in holders and owner in re.findall(r"\w+", line):
            return True
        return None if indent_of(line) and owner in holders else False

    return {start: is_owned(lines[start] or "", holders[start]) for start in starts}


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def _holders(lines: Sequence[str | None]) -> list[str | None]:
    """Name the innermost class around each line. None if missing lines may have opened one."""
    holders: list[str | None] = []
    around: list[tuple[int, str | None]] = []
    for line in lines:
        if line is None:
            around = [(0, None)]
        elif not _ENDS_NOTHING.match(line):
            while around and around[-1][0] >= indent_of(line):
                around.pop()
        # An edit's text may start in the middle of a line, without the indentation.
        follows_gap = bool(holders) and lines[len(holders) - 1] is None
        holders.append(around[-1][1] if around else None if follows_gap else "")
        if line and (holder := _HOLDER.match(line)):
            around.append((indent_of(line), holder[1]))
    return holders
