"""Finds the terms of many texts at once, by the rules of `terms.py`.

Making an object of every token would be a quarter of a first index. Here tokens are only places
in an array, told apart by a 64-bit hash, and each distinct one is looked up once.
"""

import re
import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from recalld.language.terms import TO_SPACES, spell_symbols, token_terms

Numbers = NDArray[np.int64]

_GROUP_BYTES = 512 << 10  # larger arrays fall out of the processor's cache
_KNOWN_BYTES = 4 << 20
_CELL = np.dtype(np.uint32)
_HASHED_BYTES = 48  # longer tokens are few, and Python hashes them
_LISTING = re.compile(rb" *\d{1,4}\t.*\n *\d+\t")
_KEEP_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_HIGH_HALVES, _DIGIT_HALVES = np.uint64(0xF0F0F0F0F0F0F0F0), np.uint64(0x3030303030303030)
_ODD_MIXER = np.uint64(0x9E3779B97F4A7C15)


def terms_of_texts(texts: Iterable[str]) -> list[bytes]:
    """Return the terms of each text, separated by spaces and in no order."""
    with _using_known:
        return [terms for group in _groups(texts) for terms in _terms_of_group(group)]


def forget_tokens() -> None:
    """Free the cache."""
    with _using_known:
        _known.clear()


def _groups(texts: Iterable[str]) -> Iterator[list[bytes]]:
    group, size = [], 0
    for text in texts:
        # Agents list files with an arrow or a tab after each line number.
        group.append(spell_symbols(text).replace("→", "\t").encode())
        size += len(group[-1])
        if size >= _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _terms_of_group(texts: list[bytes]) -> list[bytes]:
    tokens = _Tokens(texts)
    hashes = tokens.hashes()
    order = _bring_equals_together(hashes)
    is_first = _starts_run(hashes[order])
    distinct = order[is_first]
    starts, sizes = _known.cells_of(hashes[distinct], lambda new: tokens.at(distinct[new]))

    # One number stands for a text and a distinct token in it.
    shift = len(distinct).bit_length()
    pairs = tokens.owners[order] << shift | is_first.cumsum() - 1
    pairs = pairs.compress(_starts_run(pairs))
    pairs.sort()
    wanted = pairs & (1 << shift) - 1
    copied, bounds = _known.copy(starts[wanted], sizes[wanted])
    bounds = bounds[pairs.searchsorted(np.arange(len(texts) + 1) << shift)]
    return [copied[start:end] for start, end in pairwise(bounds.tolist())]


class _Tokens:
    """The runs of letters in some texts, without the line numbers of listed files."""

    def __init__(self, texts: list[bytes]) -> None:
        joined = b" ".join([b"", *texts, b" " * 8])
        self.spaced = joined.translate(TO_SPACES)
        is_space = np.frombuffer(self.spaced, np.uint8) == ord(" ")
        edges = np.flatnonzero(_starts_run(is_space))
        self.starts, ends = edges[1::2], edges[2::2]
        self.sizes = ends - self.starts
        text_ends = np.cumsum([len(text) + 1 for text in texts])
        counts = np.diff(self.starts.searchsorted(text_ends), prepend=0)
        self.owners = np.arange(len(texts)).repeat(counts)  # the text that each is in
        # Overlapping: the eight bytes from each place, as one number.
        self._eights = np.ndarray(len(joined) - 7, "<u8", self.spaced, strides=(1,))

        is_listing = np.array([bool(_LISTING.match(text)) for text in texts])
        if is_listing.any():
            at = np.flatnonzero(np.frombuffer(joined, np.uint8)[ends] == ord("\t"))
            is_number = self._read(self.starts[at], self.sizes[at]) & _HIGH_HALVES == (
                _DIGIT_HALVES & _KEEP_BYTES[np.minimum(self.sizes[at], 4)]
            )
            keep = np.ones(len(ends), bool)
            keep[at[is_number & is_listing[self.owners[at]]]] = False
            self.starts, self.sizes = self.starts[keep], self.sizes[keep]
            self.owners = self.owners[keep]

    def at(self, places: Numbers) -> list[bytes]:
        spans = zip(self.starts[places].tolist(), self.sizes[places].tolist(), strict=True)
        return [self.spaced[start : start + size] for start, size in spans]

    def hashes(self) -> Numbers:
        hashes = self._read(self.starts, self.sizes) * _ODD_MIXER
        longer = np.flatnonzero(self.sizes > 8)
        for done in range(8, _HASHED_BYTES, 8):
            so_far, left = hashes[longer], self.sizes[longer] - done
            more = self._read(self.starts[longer] + done, left)
            hashes[longer] = ((so_far ^ so_far >> 32) * _ODD_MIXER ^ more) * _ODD_MIXER
            longer = longer[left > 8]
        signed = hashes.view(np.int64)
        signed[longer] = [*map(hash, self.at(longer))]
        return signed

    def _read(self, starts: Numbers, sizes: Numbers) -> NDArray[np.uint64]:
        """Return up to eight bytes from each start."""
        eights: NDArray[np.uint64] = self._eights[starts]
        return eights & _KEEP_BYTES.take(sizes, mode="clip")


def _bring_equals_together(hashes: Numbers) -> Numbers:
    """Several times quicker than `argsort`. A rare equal that is left apart is only repeated."""
    shift = len(hashes).bit_length()
    packed = hashes & -1 << shift | np.arange(len(hashes))
    packed.sort()
    return packed & (1 << shift) - 1


def _starts_run(values: NDArray[np.generic]) -> NDArray[np.bool_]:
    is_first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return is_first


class _KnownTokens:
    """The terms of the tokens seen so far. In a dict, most look-ups would wait for memory."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._cells = bytearray()  # each token's terms, padded with spaces to whole cells
        self._hashes = np.array([np.iinfo(np.int64).max])  # ascending; this one ends every search
        self._spans = np.zeros(1, np.int64)  # each one's first cell, and below it how many it has

    def cells_of(
        self, hashes: Numbers, tokens_at: Callable[[Numbers], list[bytes]]
    ) -> tuple[Numbers, Numbers]:
        """Return where each token's cells start, and how many there are."""
        if len(self._cells) > _KNOWN_BYTES:
            self.clear()
        places = self._hashes.searchsorted(hashes)
        spans = self._spans[places]
        new = np.flatnonzero(self._hashes[places] != hashes)
        if len(new):
            new = new[hashes[new].argsort()]
            spans[new] = [*map(self._add, tokens_at(new))]
            self._hashes = np.insert(self._hashes, places[new], hashes[new])
            self._spans = np.insert(self._spans, places[new], spans[new])
        return spans >> 32, spans & (1 << 32) - 1

    def copy(self, starts: Numbers, sizes: Numbers) -> tuple[bytes, Numbers]:
        """Return these runs of cells joined up, and the offsets between them."""
        bounds = np.concatenate([[0], sizes.cumsum()])
        places = (starts - bounds[:-1]).repeat(sizes) + np.arange(bounds[-1])
        return np.frombuffer(self._cells, _CELL)[places].tobytes(), bounds * _CELL.itemsize

    def _add(self, token: bytes) -> int:
        terms, start = token_terms(token).encode(), len(self._cells) // _CELL.itemsize
        size = len(terms) // _CELL.itemsize + 1
        self._cells += terms.ljust(size * _CELL.itemsize)
        return start << 32 | size


_known = _KnownTokens()
_using_known = threading.Lock()
