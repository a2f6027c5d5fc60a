"""Changes a JSON object in a file, keeping the text of each member that does not change."""

import json
import re
from typing import Any, NamedTuple, NoReturn

Object = dict[str, Any]

_BOM = "\ufeff"
_PUNCTUATION = re.compile(r"[\s,:]*")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class _Member(NamedTuple):
    key: str
    text: str  # with the space before it


def parse(text: str) -> Object:
    """Return the object, or raise ValueError. An empty file is an empty object."""
    text = text.removeprefix(_BOM)
    try:
        value = json.loads(text, parse_constant=_refuse) if text.strip() else {}
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"not valid JSON: {error}") from error
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def rewrite(text: str, wanted: Object) -> str:
    """Return `text` changed to hold `wanted`, in its own indentation and line endings."""
    present = parse(text)
    if not present:
        return _dumps(wanted, "  ") + "\n"
    members, start, end = _members(text)
    indented = re.match(r"\s*?(\r?\n)([ \t]*)\"", members[0].text)
    newline, indent = (indented[1], indented[2]) if indented else ("", None)

    def written(key: str) -> str:
        member = _dumps({key: wanted[key]}, indent)[1:-1].rstrip()
        return member.replace("\n", newline)

    def changed(member: _Member) -> str:
        return member.text.partition('"')[0] + written(member.key).lstrip()

    kept = [
        member.text if present[member.key] == wanted[member.key] else changed(member)
        for member in members
        if member.key in wanted
    ]
    added = [written(key) for key in wanted if key not in present]
    return text[:start] + ",".join(kept + added) + (text[end:] if wanted else text[end:].lstrip())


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
    decoder, members = json.JSONDecoder(), []
    start = end = text.index("{") + 1
    while text[key_start := _skip_punctuation(text, end)] != "}":
        lead = text[end:key_start].rpartition(",")[2]
        key, end = decoder.raw_decode(text, key_start)
        _, end = decoder.raw_decode(text, _skip_punctuation(text, end))
        members.append(_Member(key, lead + text[key_start:end]))
    return members, start, end


def _skip_punctuation(text: str, position: int) -> int:
    match = _PUNCTUATION.match(text, position)
    return match.end() if match else position


def _dumps(value: object, indent: str | None) -> str:
    text = json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False)
    return _LONE_SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"not valid JSON: {constant}")
