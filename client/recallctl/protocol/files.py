"""The one way in which the daemon and the command line replace a file."""

import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def private(path: str, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags, 0o600)


def write_whole(
    path: Path, data: bytes, finish: Callable[[int], None], partial: Path | None = None
) -> None:
    """Leave either the old content or the new, whatever happens.

    The data goes to `partial` first, by default a hidden file of a new name. `finish` gets its
    descriptor just before the rename, to set the mode or to refuse by raising.
    """
    mode = "wb" if partial else "xb"
    partial = partial or path.with_name(f".recall-{secrets.token_hex(8)}")
    try:
        with open(partial, mode, opener=private) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            finish(file.fileno())
        partial.replace(path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise
