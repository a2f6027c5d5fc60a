"""Finds the user's own words in a tool's result: why they refused a call, or what they answered."""

import re
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Raw, Struct

from recalld.transcripts.claude.records import Record
from recalld.transcripts.model import Action, Call, Kind

REFUSALS = ("The user doesn't want to", "Permission for this tool use was denied")
ANSWERED = re.compile(
    r"(?:User has answered your questions|Your questions have been answered|The user answered): "
)

_REASON = re.compile(r"[Tt]he user said:")
_PARTIAL_ANSWER = re.compile(r'^- "(.*)"\n +Answer: (.*)', re.M)
_CLOSING = re.compile(r"\. (?:You can now continue|Read the answers carefully)[^\n]{0,200}\Z")
_NEXT_QUESTION = re.compile(r', "(?=[^"]*+(?:"[^="][^"]*+){0,8}"=")')
_EXTRA = re.compile(r'" (?:selected preview:\n|user notes: )')


class _Annotation(Struct):
    notes: str = ""


class _Answers(Struct):
    answers: dict[str, str]
    annotations: dict[str, _Annotation] = msgspec.field(default_factory=dict)


def is_from_client(call: Call, text: str, record: Record) -> bool:
    """Newer clients mark a refusal. For older ones, the tool must be unable to word its error."""
    if record.tool_denial_kind:
        return bool(record.tool_denial_kind == "user-rejected")
    details = bytes(record.tool_use_result)
    if details.startswith(b'"User rejected'):
        return True
    if call.action is Action.RUN:  # the client starts a failed command's output with its exit code
        has_run = details.startswith((b"{", b'"Error: Exit code'))
        return not has_run and "The tool use was rejected" in text[:200]
    return call.action in (Action.EDIT, Action.READ, Action.PLAN, Action.TODO, Action.ASK)


def refusal(text: str) -> list[tuple[Kind, str]]:
    reason = "".join(_REASON.split(text, maxsplit=1)[1:])
    reason = reason.partition("\n\nNote: The user's next")[0].strip()
    if reason.startswith("The user wants to clarify these questions"):  # the client's words
        pairs = [(question, answer, "") for question, answer in _PARTIAL_ANSWER.findall(reason)]
        return [(Kind.REJECTION, ""), *_dialogue(pairs)]
    return [(Kind.REJECTION, reason)]


def answers(text: str, details: Raw) -> list[tuple[Kind, str]]:
    """`details` is exact but often absent; in `text`, quotes are not escaped."""
    try:
        given = msgspec.json.decode(details, type=_Answers)
    except (ValueError, RecursionError):
        return list(_dialogue(_parse(text)))
    notes = {question: annotation.notes for question, annotation in given.annotations.items()}
    return list(_dialogue((q, a, notes.get(q, "")) for q, a in given.answers.items()))


def _parse(text: str) -> Iterator[tuple[str, str, str]]:
    for pair in _NEXT_QUESTION.split(_CLOSING.sub("", text).removeprefix('"')):
        question, _, rest = pair.partition('"="')
        answer, *extra = _EXTRA.split(rest, maxsplit=1)
        notes = rest.partition(" user notes: ")[2]
        yield question, answer if extra else answer.removesuffix('"'), notes


def _dialogue(pairs: Iterable[tuple[str, str, str]]) -> Iterator[tuple[Kind, str]]:
    for question, answer, notes in pairs:
        yield Kind.REPLY, question
        yield Kind.ANSWER, "\n".join(dict.fromkeys(filter(None, [answer.strip(), notes.strip()])))
