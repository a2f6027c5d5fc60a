"""JSON through the C half of the standard library. The other half imports `re`, at 7 ms."""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_int = int
    parse_float = parse_constant = float


def loads(data: bytes) -> Any:
    try:
        text = data.decode().strip(" \t\r\n")
        value, end = _json.make_scanner(_Defaults)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except Exception:  # without its other half, the scanner cannot even raise the right error
        pass
    import json

    return json.loads(data)


def dumps(value: object) -> str:
    quote = _json.encode_basestring_ascii
    encode = _json.make_encoder(None, _refuse, quote, None, ": ", ", ", False, False, True)
    return "".join(encode(value, 0))


def _refuse(value: object) -> object:
    raise TypeError(f"{type(value).__name__} is not JSON")
