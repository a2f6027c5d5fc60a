"""An object's plaintext: a proof of who wrote it, which `zstd` skips, then zstd frames.

Anyone can encrypt to a public key, so age alone proves nothing. The proof covers the object's
name too, and is checked before anything is decompressed.
"""

import json
import struct
from typing import TypeVar

import msgspec
import zstandard

MAX_DOCUMENT_BYTES = 16 << 20
_SKIPPABLE = struct.Struct("<II")
_MAGIC = 0x184D2A51

T = TypeVar("T")


def signed_part(name: str, payload: bytes) -> bytes:
    return name.encode() + b"\0" + payload


def wrap(proof: bytes, payload: bytes) -> bytes:
    return _SKIPPABLE.pack(_MAGIC, len(proof)) + proof + payload


def unwrap(plain: bytes, proof_bytes: int) -> tuple[bytes, bytes]:
    """Return the proof and the payload."""
    end = _SKIPPABLE.size + proof_bytes
    return plain[_SKIPPABLE.size : end], plain[end:]


def sorted_json(value: object) -> str:
    """The standard encoder, because paths may hold bytes that are not UTF-8."""
    return json.dumps(msgspec.to_builtins(value), sort_keys=True)


def pack_document(value: object) -> bytes:
    return zstandard.compress(sorted_json(value).encode() + b"\n")


def unpack_document(payload: bytes, kind: type[T]) -> T:
    """Raise ValueError if it is too large, or no `kind`."""
    try:
        if not 0 <= zstandard.frame_content_size(payload) <= MAX_DOCUMENT_BYTES:
            raise ValueError("it would unpack to too many bytes")
        return msgspec.convert(json.loads(zstandard.decompress(payload)), kind)
    except (zstandard.ZstdError, RecursionError) as error:
        raise ValueError("it cannot be unpacked") from error
