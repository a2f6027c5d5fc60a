"""Opens an agent's file as it was written, though the agent may since have compressed it."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import BinaryIO

import zstandard

from recalld.archive import bundles
from recalld.archive.manifest import COMPRESSED
from recalld.transcripts import FORMATS

HEAD_BYTES = 1 << 20

_STEP_BYTES = 4 << 10  # small, because it may stand for thousands of times as much


def plain_path(agent: str, path: str) -> str:
    is_compressing = agent in FORMATS and FORMATS[agent].compresses
    return path.removesuffix(COMPRESSED) if is_compressing else path


@contextmanager
def open_original(agent: str, path: str) -> Iterator[BinaryIO]:
    if _is_in_bundle(path):
        yield BytesIO(bundles.read_part(path))
        return
    # Not blocking, in case a pipe has taken the file's place.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        if plain_path(agent, path) == path:
            yield file
            return
        with tempfile.TemporaryFile() as plain:
            plain.writelines(decompressed(file))
            plain.seek(0)
            yield plain


def first_bytes(agent: str, path: str) -> bytes:
    if _is_in_bundle(path):
        return bundles.read_part(path)[:HEAD_BYTES]
    with open(path, "rb") as file:
        if plain_path(agent, path) == path:
            return file.read(HEAD_BYTES)
        head = bytearray()
        for chunk in decompressed(file):
            head += chunk
            if len(head) >= HEAD_BYTES:
                break
        return bytes(head[:HEAD_BYTES])


def _is_in_bundle(path: str) -> bool:
    """`import` lays parts out as real files."""
    return bundles.is_part(path) and not os.path.lexists(path)


def decompressed(file: BinaryIO) -> Iterator[bytes]:
    """Unlike the library's readers, this notices a file that is cut short."""
    decompressor = zstandard.ZstdDecompressor()
    frame, rest = decompressor.decompressobj(), b""
    try:
        while data := rest or file.read(_STEP_BYTES):
            frame = decompressor.decompressobj() if frame.eof else frame
            yield frame.decompress(data)
            rest = frame.unused_data
    except zstandard.ZstdError as error:
        raise OSError(errno.EILSEQ, "it is not sound zstd data") from error
    if not frame.eof:
        raise OSError(errno.EILSEQ, "its zstd data is cut short")
