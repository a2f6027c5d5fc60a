"""Finds a secret again by its fingerprint, so that no list of values is ever kept."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np

SHORTEST_BYTES = 6  # a shorter value turns up by chance

_ANCHOR_BITS = 20
# Shifted, so that the last two of eight bytes fall out of the product.
_MIXER = 0x9E3779B97F4A7C15 << 16 & (1 << 64) - 1
_STEP_BYTES = 1 << 16  # larger arrays fall out of the processor's cache
_SEPARATOR = re.compile(r"[-_. /=:]")
_WORD = re.compile(r"[^\W\d]*|[a-z]*+\d{1,10}+[a-z]*")
_LONGEST_WORDS = 100


class Fingerprint(NamedTuple):
    digest: bytes
    size: int  # in bytes
    anchor: int  # a short hash of its middle, which says where the digest is worth computing
    kind: str
    is_words: bool  # it may be ordinary text too, and counts only where it stands alone

    @classmethod
    def of(cls, value: str, kind: str) -> "Fingerprint":
        data = value.encode(errors="replace")
        middle = data[_middle(len(data)) :][:SHORTEST_BYTES]
        anchor = (int.from_bytes(middle, "little") * _MIXER & (1 << 64) - 1) >> 64 - _ANCHOR_BITS
        return cls(digest_of(data), len(data), anchor, kind, _is_words(value))


class Found(NamedTuple):
    start: int
    end: int
    secret: Fingerprint


class Known:
    """A set of secrets that only grows. One thread may add while others look."""

    def __init__(self, secrets: Iterable[Fingerprint] = ()) -> None:
        self._secrets: dict[bytes, Fingerprint] = {}
        self._sizes: dict[int, frozenset[int]] = {}  # by anchor
        self._is_anchor = np.zeros(1 << _ANCHOR_BITS, bool)
        self.update(secrets)

    def __len__(self) -> int:
        return len(self._secrets)

    def __iter__(self) -> Iterator[Fingerprint]:
        return iter(list(self._secrets.values()))

    def update(self, secrets: Iterable[Fingerprint]) -> None:
        for secret in secrets:
            if secret.size >= SHORTEST_BYTES and secret.digest not in self._secrets:
                self._secrets[secret.digest] = secret
                sizes = self._sizes.get(secret.anchor, frozenset())
                self._sizes[secret.anchor] = sizes | {secret.size}
                self._is_anchor[secret.anchor] = True

    def in_bytes(self, data: bytes) -> Iterator[Found]:
        for place, anchor in self._anchors(data) if self._secrets else ():
            for size in self._sizes[anchor]:
                start = place - _middle(size)
                end = start + size
                secret = self._secrets.get(digest_of(data[max(start, 0) : end]))
                if not secret or secret.size != size or start < 0 or end > len(data):
                    continue
                is_joined = data[start - 1 : start].isalnum() or data[end : end + 1].isalnum()
                if not (secret.is_words and is_joined):
                    yield Found(start, end, secret)

    def in_text(self, text: str) -> Iterator[Found]:
        """The same, with offsets in characters."""
        if not self._secrets:
            return
        data, done, characters = text.encode(errors="replace"), 0, 0
        for start, end, secret in sorted(self.in_bytes(data)):
            characters, done = characters + len(data[done:start].decode()), start
            yield Found(characters, characters + len(data[start:end].decode()), secret)

    def _anchors(self, data: bytes) -> Iterator[tuple[int, int]]:
        for offset in range(0, len(data) - SHORTEST_BYTES + 1, _STEP_BYTES):
            part = data[offset : offset + _STEP_BYTES + SHORTEST_BYTES - 1] + b"\0\0"
            # Overlapping: the eight bytes from each place, as one number.
            anchors = np.ndarray(len(part) - 7, "<u8", part, strides=(1,)).copy()
            anchors *= np.uint64(_MIXER)
            anchors >>= np.uint64(64 - _ANCHOR_BITS)
            for place in self._is_anchor.take(anchors.view(np.int64)).nonzero()[0].tolist():
                yield offset + place, int(anchors[place])


def spellings_of(value: str) -> set[str]:
    """Return a value as it is, and as it reads once URL or JSON escapes are undone or added."""
    plain = {value, unquote(value), re.sub(r'\\(["\\/])', r"\1", value)}
    return plain | {quote(text, safe="", errors="replace") for text in plain}


def digest_of(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=16, person=b"recall secret").digest()


def _is_words(value: str) -> bool:
    """Such as `web3auth` or `expired-token`. Random letters change case more often."""
    return (
        len(value) <= _LONGEST_WORDS
        and all(map(_WORD.fullmatch, _SEPARATOR.split(value)))
        and len(re.findall("[a-z][A-Z]", value)) < 4
    )


def _middle(size: int) -> int:
    """Secrets of one kind begin alike, and keys end alike too."""
    return max(0, size - SHORTEST_BYTES) // 2
