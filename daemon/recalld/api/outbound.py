"""The last guard on a reply, for what is not transcript text: names of files, and errors.

Paths are kept as they are in the index, because they are what a project is looked up by.
"""

import re
from collections.abc import Callable

import msgspec

from recalld.index.text import Cleaner, has_wide_controls, printable

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_NAMES = re.compile(
    rb'("(?:projectPath|project|path|roots|problems|notes|note|message|fix)":)'
    rb"(%s|\[%s(?:,%s)*+\])" % (_STRING, _STRING, _STRING)
)
_ESCAPED_CONTROL = re.compile(rb"\\u00[01]")


def printable_json(value: object) -> bytes:
    try:
        json = msgspec.json.encode(value)
        if not (_ESCAPED_CONTROL.search(json) or has_wide_controls(json)):
            return json
    except UnicodeEncodeError:  # a file's name that is not UTF-8
        pass
    return msgspec.json.encode(_map_strings(printable, msgspec.to_builtins(value)))


def masked_names(json: bytes, clean: Cleaner) -> bytes:
    def mask(field: re.Match[bytes]) -> bytes:
        return field[1] + msgspec.json.encode(_map_strings(clean, msgspec.json.decode(field[2])))

    return _NAMES.sub(mask, json)


def _map_strings(change: Callable[[str], str], value: object) -> object:
    if isinstance(value, dict):
        return {key: _map_strings(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_strings(change, item) for item in value]
    return change(value) if isinstance(value, str) else value
