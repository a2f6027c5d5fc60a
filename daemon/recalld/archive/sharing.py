"""Stores once what a file's new generation has in common with the one before it.

Agents take back a transcript's last line now and then. The full segments before that line become
hard links, and the old segment in which the two part becomes a remnant.
"""

import os
import zlib
from contextlib import suppress
from typing import BinaryIO

import numpy as np

from recalld.archive import remnants
from recalld.archive.durable import make_folder, replace_file, sync_folder, sync_folders_now
from recalld.archive.frames import SEGMENT_BYTES
from recalld.archive.segments import Segments

LEAST_SHARED_BYTES = 256 << 10  # less is not worth a segment that cannot stand alone


def link_common_segments(old: Segments, new: Segments, source: BinaryIO, size: int) -> None:
    """Give an empty generation the full segments that the first `size` bytes of `source` have."""
    checksum = 0
    source.seek(0)
    with suppress(OSError):  # some file systems have no links, and what is left is copied
        for start in range(0, size - SEGMENT_BYTES + 1, SEGMENT_BYTES):
            checksum = zlib.crc32(source.read(SEGMENT_BYTES), checksum)
            trailer = old.last_trailer(start)
            if not trailer or trailer[:2] != (start + SEGMENT_BYTES, checksum):
                return
            make_folder(new.folder)
            os.link(old.path(start), new.path(start))
            sync_folder(new.folder)


def leave_remnant(old: Segments, new: Segments) -> None:
    """Take out of the segment in which they part what `new` has too."""
    common = common_size(old, new)
    start, shared = common - common % SEGMENT_BYTES, common % SEGMENT_BYTES
    # A remnant rests on a plain segment, so that reading one never leads down a chain.
    needs = (share.size for other in old.siblings() if (share := other.share(start)))
    if shared < max([LEAST_SHARED_BYTES, *needs]):
        return
    data, extent = old.sound_part(start), old.last_trailer(start)
    if extent and shared < len(data) == extent.size - start:
        sync_folders_now()  # the bytes that go must first be safe in their other place
        replace_file(old.path(start), remnants.pack(data, shared, extent))


def make_plain(segments: Segments) -> None:
    """Let a generation stand alone again, before the bytes of another are changed."""
    for start in segments.starts():
        if segments.share(start):
            replace_file(segments.path(start), segments.stored(start))


def common_size(old: Segments, new: Segments) -> int:
    """Return for how many bytes two generations agree. One segment of each is read."""
    start = 0
    while (trailer := old.last_trailer(start)) and trailer == new.last_trailer(start):
        if trailer.size < start + SEGMENT_BYTES:
            return trailer.size
        start += SEGMENT_BYTES
    ours, theirs = (np.frombuffer(each.sound_part(start), np.uint8) for each in (old, new))
    size = min(len(ours), len(theirs))
    return start + int(np.append(ours[:size] != theirs[:size], True).argmax())
