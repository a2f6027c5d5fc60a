"""Makes transcript text safe to store and to print."""

import re
from collections.abc import Sequence

from recalld.index.invisible import has_invisible, visible
from recalld.secrets.known import Known
from recalld.secrets.masker import Masker, Notice

_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]{0,60}[ -/]{0,4}[@-~]"  # colours and cursor moves
    r"|[\]PX^_][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"  # titles, links and clipboard writes
    r"|[ -/]{0,4}[0-~])"
)
_ASCII_CONTROLS = bytes([*range(9), *range(11, 32), 127])
# The other control characters, and those that reverse the direction of text.
_WIDE_CONTROLS = [
    re.compile(rb"\xc2[\x80-\x9f]"),
    re.compile(rb"\xe2(?:\x80[\xaa-\xae]|\x81[\xa6-\xa9])"),
]
# Each of those has one of these bytes, and most texts have none.
_SUSPECTS = _ASCII_CONTROLS + bytes([0xC2, *range(0xA6, 0xAF)])
_FLAG_SUSPECTS = bytes.maketrans(_SUSPECTS, b" " * len(_SUSPECTS))
# Longer than any secret, so that masking sees the whole of one that straddles a cut.
_CUT_MARGIN = 20_000
_LONGEST_WORD = 4096


class Cleaner:
    """Every text from a transcript passes through here on its way to the index or a reply."""

    def __init__(
        self, patterns: Sequence[str] = (), known: Known | None = None, notice: Notice | None = None
    ) -> None:
        self._masker = Masker(patterns, known, notice)

    def __call__(self, text: str, limit: int | None = None) -> str:
        """Drop terminal escapes, mask secrets, and only then cut to `limit` characters."""
        if limit is None:
            return self._masker.mask(printable(text))
        window = limit + 2 * _CUT_MARGIN
        while True:
            cleaned = self._masker.mask(printable(text[:window]))
            # Cleaning shortens a text, which can bring the window's ragged end within the limit.
            if window >= len(text) or len(cleaned) >= limit + _CUT_MARGIN:
                return cleaned[:limit]
            window *= 2

    def may_end_in_secret(self, text: str) -> bool:
        """Tell whether the last word could turn out to be a secret, were the text to go on."""
        end = printable(text[-_LONGEST_WORD:])
        last_lines = "\n".join(end.split("\n")[-2:])  # a value may stand below its name
        return bool(text[-1:].strip()) and self._masker.is_suspect(last_lines)


def without_cut_word(text: str) -> str:
    """For a text that may have been cut: half a secret is not recognised as one."""
    end = text[-_LONGEST_WORD:]
    return text if not end or end[-1].isspace() else text[: -len(end.rsplit(maxsplit=1)[-1])]


def printable(text: str) -> str:
    """Leave only what a person can see."""
    text = without_controls(text)
    return text if text.isascii() or not has_invisible(text.encode()) else visible(text)


def without_controls(text: str) -> str:
    """For a path that is looked up, and so must keep its invisible characters."""
    try:
        encoded = text.encode()
    except UnicodeEncodeError:
        return without_controls(text.encode(errors="replace").decode())
    if encoded.translate(_FLAG_SUSPECTS) == encoded:
        return text
    text = text.replace("\x9b", "\x1b[")  # the same code in one character
    text = _ESCAPE.sub("", text) if "\x1b" in text else text
    encoded = text.encode().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    encoded = encoded.translate(None, _ASCII_CONTROLS)
    for control in _WIDE_CONTROLS:
        encoded = control.sub(b"", encoded)
    return encoded.decode()
