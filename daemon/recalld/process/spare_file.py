"""A small file that can be put up even on a full disk, because its block is kept between runs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recalld.archive.durable import replace_file


@contextmanager
def published(path: Path, data: bytes) -> Iterator[None]:
    spare = path.with_suffix(".spare")
    try:
        replace_file(path, data)
    except OSError:
        with suppress(FileNotFoundError):
            path.replace(spare)  # left by a daemon that was killed
        if not spare.exists():
            raise
        with open(spare, "r+b") as file:
            file.write(data)
            file.truncate()
        spare.replace(path)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            path.replace(spare)
