"""The fields that a query can match, as kinds of passage."""

from collections.abc import Iterable

from recalld.errors import BadRequest
from recalld.transcripts.model import Kind

PROMPT = frozenset({Kind.PROMPT, Kind.REJECTION, Kind.ANSWER})
TEXT = PROMPT | {Kind.TASK, Kind.PLAN, Kind.REPLY, Kind.REPORT, Kind.SUMMARY}
TOOL = frozenset({Kind.COMMAND, Kind.EDIT, Kind.CALL, Kind.PULL_REQUEST})
DEFAULT = TEXT | TOOL | {Kind.ERROR}

_BY_NAME = {
    "text": TEXT,
    "prompt": PROMPT,
    "tool": TOOL,
    "result": frozenset({Kind.RESULT, Kind.ERROR}),
    "thinking": frozenset({Kind.THINKING}),
}


def names_of(kinds: Iterable[Kind]) -> list[str]:
    """Return the fields that some kinds belong to."""
    present = frozenset(kinds)
    return [name for name, members in _BY_NAME.items() if members & present]


def parse_fields(values: Iterable[str]) -> frozenset[Kind]:
    kinds: frozenset[Kind] = frozenset()
    for name in (name.strip() for value in values for name in value.split(",")):
        if name not in _BY_NAME:
            raise BadRequest(f"in: unknown field {name!r}; choose from {', '.join(_BY_NAME)}")
        kinds |= _BY_NAME[name]
    return kinds or DEFAULT
