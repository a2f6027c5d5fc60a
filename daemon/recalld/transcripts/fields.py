"""Reads fields of JSON whose shape nobody promises, and makes ids and names that are fit to keep.

A field of the wrong type counts as missing.
"""

import json
import re
import uuid
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

Object = dict[str, Any]

LONE_SURROGATE = re.compile("[\ud800-\udfff]")


is_plain = re.compile(r"[A-Za-z0-9_.@-]{1,128}").fullmatch
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


SESSION_ID = re.compile(rb'"sessionId"\s*:\s*"([\w.-]{1,128})"')
MAX_REMEMBERED = 100
NAME_CHARS = 4096

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

T = TypeVar("T")


def text(value: Object, *names: str) -> str:
    """Return the first of the named fields that holds text."""
    for name in names:
        if isinstance(item := value.get(name), str) and item:
            return item
    return ""


def amount(value: Object, name: str) -> int:
    """Return a count, which is small enough for any sum of them to fit the index."""
    return item if type(item := value.get(name)) is int and 0 < item < 1 << 32 else 0


def child(value: Object, name: str) -> Object:
    return item if isinstance(item := value.get(name), dict) else {}


def children(value: Object, name: str) -> list[Object]:
    items = value.get(name)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def joined(content: Any) -> str:
    """Return the text of a string, a part or a list of parts, leaving out images."""
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(item for item in texts if isinstance(item, str))


def parsed(data: str | bytes) -> Any:
    """Return the value that some JSON stands for, with well-formed strings; None if it is none."""
    try:
        value = json.loads(
            data if isinstance(data, str) else data.decode("utf-8-sig", "replace"), strict=False
        )
        again, mended = LONE_SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
        return json.loads(again) if mended else value
    except (ValueError, RecursionError):
        return None


def parsed_object(data: str | bytes) -> Object:
    return value if isinstance(value := parsed(data), dict) else {}


def decoded(raw: msgspec.Raw) -> Object:
    """Return an object whose decoding was put off."""
    try:
        return value if isinstance(value := msgspec.json.decode(raw), dict) else {}
    except (ValueError, RecursionError):
        return {}


def records_in(data: bytes) -> Iterator[Object]:
    """Yield each line of a small file, or of a file's start, that is a JSON object."""
    return filter(None, map(parsed_object, data.split(b"\n")))


def first_record(head: bytes) -> Object:
    return parsed_object(head.lstrip().partition(b"\n")[0])


def last_text(data: bytes, name: str) -> str:
    """Return a field of the last line that has it."""
    return next(filter(None, (text(r, name) for r in reversed(list(records_in(data))))), "")


def derived_id(*content: object) -> str:
    """For a record that has no id, or none fit to show. These must never change."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, msgspec.json.encode(content).decode()))


def digest_of(*content: object) -> bytes:
    return uuid.UUID(derived_id(*content)).bytes[:8]


def plain_id(id: str) -> str:
    """Ids are printed, and joined with colons. Any other is replaced by a derived one."""
    return id if not id or is_plain(id) else derived_id(id)


def remember(recent: dict[str, T], key: str, value: T) -> None:
    """Keep the newest few, as a reader's state is saved after every append."""
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > MAX_REMEMBERED:
        del recent[next(iter(recent))]


def is_sound(folder: str) -> bool:
    """Tell whether a working folder may be kept unmasked: projects are looked up by it."""
    return len(folder) <= NAME_CHARS and not _CONTROL.search(folder)
