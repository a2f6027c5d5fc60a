"""Changes a JSON object in a file, keeping the text of each member that does not change."""

import json
import re
from collections import Counter
from typing import Any, NamedTuple, NoReturn

Object = dict[str, Any]

_BOM = "\ufeff"
_PUNCTUATION = re.compile(r"[\s,:]*")
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(//[^\r\n]*|/\*.*?(?:\*/|\Z))', re.S)
_TAIL = re.compile(r"(?:[ \t]*+,)?([ \t]*+//[^\r\n]*)")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class _Member(NamedTuple):
    key: str
    lead: str  # the space and the comments before it
    text: str
    tail: str  # a comment at the end of its last line


def parse(text: str) -> Object:
    """Return the object, or raise ValueError. An empty file is an empty object."""
    text = text.removeprefix(_BOM)
    try:
        value = json.loads(text, parse_constant=_refuse) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {_cause(error)}") from error
    except RecursionError as error:
        raise ValueError(f"not valid JSON: {error}") from error
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def _cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith(("//", "/*")):
        return f"line {error.lineno} has a comment, which this file may not have"
    if before.endswith(",") and rest.startswith(("}", "]")):
        return f"the comma before the bracket on line {error.lineno} is one too many"
    return str(error)


def without_comments(text: str) -> str:
    """Put spaces in their place, so that all else stays where it is."""
    return _STRING_OR_COMMENT.sub(lambda m: re.sub(r"\S", " ", m[0]) if m[1] else m[0], text)


def rewrite(text: str, wanted: Object) -> str:
    """Return `text` changed to hold `wanted`, in its own indentation and line endings."""
    rewritten = _rewritten(text, wanted)
    if _comments(rewritten) != _comments(text):
        raise ValueError("a comment stands in a member that must change")
    if parse(without_comments(rewritten)) != wanted:
        raise ValueError("it is laid out in a way that recall cannot edit")
    return rewritten


def _comments(text: str) -> list[str]:
    return list(filter(None, _STRING_OR_COMMENT.findall(text)))


def _rewritten(text: str, wanted: Object) -> str:
    present = parse(without_comments(text))
    if not present:
        return "".join(f"{comment}\n" for comment in _comments(text)) + _dumps(wanted, "  ") + "\n"
    members, start, end = _members(text)
    indented = re.search(r"(\r?\n)([ \t]*)\Z", members[0].lead)
    newline, indent = (indented[1], indented[2]) if indented else ("", None)

    def written(key: str) -> str:
        member = _dumps({key: wanted[key]}, indent)[1:-1].rstrip()
        return member.replace("\n", newline)

    changing = (member.text for member in members if present[member.key] != wanted.get(member.key))
    json.loads(without_comments(f"{{{','.join(changing)}}}"), object_pairs_hook=_refuse_repeats)
    kept = [
        (lead + (member if present[key] == wanted[key] else written(key).lstrip()), tail)
        for key, lead, member, tail in members
        if key in wanted
    ]
    kept += [(written(key), "") for key in wanted if key not in present]
    joined = "".join(
        member + "," * (number < len(kept)) + tail for number, (member, tail) in enumerate(kept, 1)
    )
    return text[:start] + joined + (text[end:] if wanted else text[end:].lstrip())


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    """Only the last would be written again, and the user may have meant both."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {_dumps(key, None)} stands {count} times in one object")


def differences(before: object, after: object, path: str = "") -> list[str]:
    """List only what changed: its neighbours may be keys to the user's accounts."""
    if before == after:
        return []
    if isinstance(before, dict | None) and isinstance(after, dict | None) and path.count(".") < 2:
        old, new = before or {}, after or {}
        return [
            line
            for key in old | new
            for line in differences(old.get(key), new.get(key), f"{path}.{key}")
        ]
    gone, come = _items(before), _items(after)
    return [
        f"{sign} {path[1:]}: {_dumps(item, None)}"
        for sign, items, others in (("-", gone, come), ("+", come, gone))
        for item in items
        if item not in others
    ]


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _members(text: str) -> tuple[list[_Member], int, int]:
    """Return the members of a valid object, and where they start and end."""
    decoder, bare = json.JSONDecoder(), without_comments(text)
    members: list[_Member] = []
    start = end = bare.index("{") + 1
    while bare[key_start := _skip_punctuation(bare, end)] != "}":
        lead = text[max(end, bare.rfind(",", end, key_start) + 1) : key_start]
        key, end = decoder.raw_decode(bare, key_start)
        _, end = decoder.raw_decode(bare, _skip_punctuation(bare, end))
        # Unless members start on new lines, one that is added would become part of the comment.
        tail = _TAIL.match(text, end) if "\n" in (members[0].lead if members else lead) else None
        members.append(_Member(key, lead, text[key_start:end], tail[1] if tail else ""))
        end = tail.end() if tail else end
    return members, start, end


def _skip_punctuation(text: str, position: int) -> int:
    match = _PUNCTUATION.match(text, position)
    return match.end() if match else position


def _dumps(value: object, indent: str | None) -> str:
    text = json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False)
    return _LONE_SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"not valid JSON: {constant}")
