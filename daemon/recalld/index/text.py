"""Makes transcript text safe to store and to print."""

import re
from collections.abc import Sequence

from recalld.index.secrets import Masker

_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]{0,60}[ -/]{0,4}[@-~]"  # colours and cursor moves
    r"|[\]PX^_][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"  # titles, links and clipboard writes
    r"|[ -/]{0,4}[0-~])"
)
_ASCII_CONTROLS = bytes([*range(9), *range(11, 32), 127])
# The other control characters, and those that reverse the direction of text.
_WIDE_CONTROLS = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]")
# Longer than any secret, so that masking sees the whole of one that straddles a cut.
_CUT_MARGIN = 20_000


class Cleaner:
    """Every text from a transcript passes through here on its way to the index or a reply."""

    def __init__(self, secret_patterns: Sequence[str] = ()) -> None:
        self._masker = Masker(secret_patterns)

    def __call__(self, text: str, limit: int | None = None) -> str:
        """Drop terminal escapes, mask secrets, and only then cut to `limit` characters."""
        if limit is not None:
            text = text[: limit + _CUT_MARGIN]
        return self._masker.mask(printable(text))[:limit]


def printable(text: str) -> str:
    if "\x1b" in text:
        text = _ESCAPE.sub("", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    encoded = text.encode(errors="replace").translate(None, _ASCII_CONTROLS)
    if b"\xc2" in encoded or b"\xe2\x80" in encoded or b"\xe2\x81" in encoded:
        encoded = _WIDE_CONTROLS.sub(b"", encoded)
    return encoded.decode()
