"""Drops the characters that a person cannot see and a model can read.

One stays only where a script or an emoji needs it: alone, and after a character that it modifies.
"""

import re

# Unicode's default-ignorable code points, and the other format characters that have no glyph.
_INVISIBLE = (
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U00013430-\U0001343f"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_PICTOGRAPH = (
    r"[\xa9\xae\u203c\u2049\u2122\u2139\u2194-\u21aa\u231a-\u23fa\u24c2\u25aa-\u27bf\u2934\u2935"
    r"\u2b05-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
)
_IDEOGRAPH = r"[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af]"
# Arabic to Sinhala, Tibetan, Myanmar, Khmer, Mongolian, Tifinagh and the scripts of Indonesia.
_JOINING = (
    r"[\u0620-\u0dff\u0f00-\u109f\u1780-\u17b3\u17b6-\u17ff\u1820-\u18af\u1a00-\u1c4f\u2d30-\u2d7f"
    r"\ua800-\uaaff\ufb50-\ufdff\ufe70-\ufefc]"
)
_REGIONS = "|".join(
    "".join(chr(0xE0000 + ord(letter)) for letter in region)
    for region in ("gbeng", "gbsct", "gbwls")
)

_RUN = re.compile(f"{_INVISIBLE}+")
_NEEDED = re.compile(
    rf"(?<=\U0001f3f4)(?:{_REGIONS})\U000e007f"
    rf"|(?<={_PICTOGRAPH})(?:\ufe0f?\u200d(?={_PICTOGRAPH})|[\ufe0e\ufe0f])"
    r"|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    # Only these are registered. The other selectors could spell a letter after each ideograph.
    rf"|(?<={_IDEOGRAPH})[\ufe00-\ufe02\U000e0100-\U000e011f]"
    r"|(?<=[\u1820-\u18aa])(?:[\u180b-\u180d\u180f]\u180e?|\u180e)"
    r"|(?<=[\u1000-\u109f\uaa60-\uaa7f])\ufe00"
    rf"|(?<={_JOINING})[\u200c\u200d]"
)
_ASCII = bytes(range(128))


def has_invisible(encoded: bytes) -> bool:
    """Most text is nearly all ASCII, which is far quicker to delete than to search."""
    return bool(_RUN.search(encoded.translate(None, _ASCII).decode()))


def visible(text: str) -> str:
    def needed(run: re.Match[str]) -> str:
        return found[0] if (found := _NEEDED.match(text, run.start())) else ""

    return _RUN.sub(needed, text)
