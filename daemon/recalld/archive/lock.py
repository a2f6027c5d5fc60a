"""Locks a session by its folder, which a small session has only while it is locked."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recalld.archive import small
from recalld.archive.durable import make_folder


@contextmanager
def lock(folder: Path, create: bool = False) -> Iterator[bool]:
    """Yield whether there is a folder to lock. One that went during the wait is made again."""
    while _provide(folder, create):
        try:
            descriptor = os.open(folder, os.O_RDONLY)
        except FileNotFoundError:
            continue
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if _is_same(descriptor, folder):
                yield True
                if small.path_of(folder).exists():
                    with suppress(OSError):  # it is not empty
                        folder.rmdir()
                return
        finally:
            os.close(descriptor)
    yield False


def _provide(folder: Path, create: bool) -> bool:
    """A small session gets a folder too, unless the disk can only be read."""
    if small.path_of(folder).exists():
        try:
            folder.mkdir(0o700)  # it need not last, and so needs no sync
        except OSError as error:
            return isinstance(error, FileExistsError) and not folder.is_symlink()
        return True
    if create:
        make_folder(folder)
    return create or folder.is_dir()


def _is_same(descriptor: int, folder: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(descriptor), folder.stat())
    return False
