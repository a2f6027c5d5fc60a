"""Lists the files that an import may need, unpacking a tar or a zip if it is given one."""

import errno
import os
import shutil
import tarfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from typing import IO

import zstandard

from recalld.errors import BadRequest

SPARE_BYTES = 200 << 20  # unpacking stops before it fills the disk

_ZSTD = b"\x28\xb5\x2f\xfd"
_SKIPPED_FOLDERS = {"node_modules", ".git", "__MACOSX"}
# A backup may hold a whole disk, so only what can be an agent's is unpacked.
_ENDINGS = (".json", ".txt", ".md", ".yaml", ".db", ".db-wal", ".project_root", "-trusted")
_SIDE_FOLDERS = {"tool-results", "file-history"}
_BROKEN = (tarfile.TarError, zipfile.BadZipFile, zstandard.ZstdError, zlib.error, LZMAError)


def files_in(path: Path, scratch: Path, problems: list[str]) -> list[str]:
    """Return absolute paths. What had to be unpacked lies in `scratch`."""
    if not path.is_dir():
        if not path.is_file():
            raise BadRequest(f"there is no file or folder {path}")
        try:
            if not _unpack(path, scratch):
                return [str(path)]
        except (*_BROKEN, EOFError, RuntimeError) as error:  # the last is for a password
            problems.append(f"{path} could be read only in part: {error}")
        path = scratch
    found: list[str] = []
    for folder, folders, names in os.walk(path, onerror=lambda error: problems.append(str(error))):
        folders[:] = sorted(set(folders) - _SKIPPED_FOLDERS)
        found += (os.path.join(folder, name) for name in sorted(names))
    return found


def _unpack(path: Path, into: Path) -> bool:
    """Return whether it is a tar or a zip. Links are left out, and no name leads outside."""
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(open(path, "rb"))
        start = file.read(len(_ZSTD))
        file.seek(0)
        if start.startswith(b"PK"):
            members = _zipped(stack.enter_context(zipfile.ZipFile(file)))
        else:
            if start == _ZSTD:
                file = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            try:
                members = _tarred(stack.enter_context(tarfile.open(fileobj=file, mode="r|*")))
            except tarfile.ReadError:
                return False
        for name, size, modified, content in members:
            parts = [p for p in PurePosixPath(name.replace("\\", "/")).parts if p.strip("/.")]
            if parts and _is_wanted(parts):
                _write(into.joinpath(*parts), size, modified, content)
    return True


def _is_wanted(parts: list[str]) -> bool:
    is_named = ".jsonl" in parts[-1] or parts[-1].endswith(_ENDINGS)
    return _SKIPPED_FOLDERS.isdisjoint(parts) and (is_named or not _SIDE_FOLDERS.isdisjoint(parts))


def _zipped(packed: zipfile.ZipFile) -> Iterator[tuple[str, int, float, IO[bytes]]]:
    for member in packed.infolist():
        if not member.is_dir():
            with packed.open(member) as content:
                modified = time.mktime((*member.date_time, 0, 0, -1))
                yield member.filename, member.file_size, modified, content


def _tarred(packed: tarfile.TarFile) -> Iterator[tuple[str, int, float, IO[bytes]]]:
    for member in packed:
        if member.isfile() and (content := packed.extractfile(member)):
            yield member.name, member.size, member.mtime, content


def _write(target: Path, size: int, modified: float, content: IO[bytes]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(target.parent).free < size + SPARE_BYTES:
        raise OSError(errno.ENOSPC, "there is no room to unpack it; import it as a folder")
    with open(target, "wb") as file:
        shutil.copyfileobj(content, file)
    with suppress(OverflowError):
        os.utime(target, (modified, modified))  # some formats have no other times
