"""Reads fields of JSON whose shape nobody promises. One of the wrong type counts as missing."""

import json
import re
from typing import Any

Object = dict[str, Any]

LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def text(value: Object, *names: str) -> str:
    """Return the first of the named fields that holds text."""
    for name in names:
        if isinstance(item := value.get(name), str) and item:
            return item
    return ""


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
