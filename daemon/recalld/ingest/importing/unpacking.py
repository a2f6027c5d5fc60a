"""Lists the files that an import may need, unpacking a tar or a zip if it is given one."""

import bz2
import errno
import gzip
import lzma
import os
import shutil
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import zstandard

from recalld.archive.manifest import COMPRESSED
from recalld.archive.originals import decompressed
from recalld.errors import BadRequest
from recalld.paths import below
from recalld.transcripts import FORMATS
from recalld.transcripts.fields import UUID

SPARE_BYTES = 200 << 20  # unpacking stops before it fills the disk

_ZSTD = b"\x28\xb5\x2f\xfd"
_SKIPPED_FOLDERS = {"node_modules", ".git", "__MACOSX"}
# A backup may hold a whole disk, so only what can be an agent's is unpacked.
_ENDINGS = (".json", ".txt", ".md", ".yaml", ".db", ".db-wal", ".project_root", "-trusted")
_SIDE_FOLDERS = {"tool-results", "file-history"}
_BROKEN = (tarfile.TarError, zipfile.BadZipFile, zstandard.ZstdError, zlib.error, lzma.LZMAError)
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    COMPRESSED: open,
}
_CHUNK_BYTES = 1 << 20
_ROOT_NAMES = tuple(f".{agent}" for agent in FORMATS)


def files_in(path: Path, scratch: Path, problems: list[str]) -> list[str]:
    """Return absolute paths. What had to be unpacked lies in `scratch`."""
    if path.is_dir():
        return _walk(path, problems)
    if not path.is_file():
        raise BadRequest(f"there is no file or folder {path}")
    try:
        if not _unpack(path, scratch, problems):
            # A session's subagents and long outputs lie beside it, in a folder named after it.
            session = UUID.match(path.name)
            return [str(path), *(_walk(path.with_name(session[0]), problems) if session else ())]
    except (*_BROKEN, EOFError, RuntimeError) as error:  # the last is for a password
        problems.append(f"{path} could be read only in part: {error}")
    return _walk(scratch, problems)


def plain_name(path: str) -> str:
    """Return a file's name as an agent would have it: `B.JSONL.gz` gives `B.jsonl`."""
    stem, ending = os.path.splitext(os.path.basename(path))
    if ending.lower() in _OPENERS:
        stem, ending = os.path.splitext(stem)
    return stem + ending.lower()


def is_compressed(path: str) -> bool:
    return Path(path).suffix.lower() in _OPENERS


def plain_chunks(path: str) -> Generator[bytes, None, None]:
    """Yield a file's content, decompressed if its name asks for that. Damage is an OSError."""
    ending = Path(path).suffix.lower()
    with _OPENERS.get(ending, open)(path, "rb") as file:
        try:
            yield from decompressed(file) if ending == COMPRESSED else _chunks(file)
        except (*_BROKEN, EOFError) as error:
            raise OSError(errno.EILSEQ, "it is cut short or damaged") from error


def _walk(top: Path, problems: list[str]) -> list[str]:
    """Only an agent's own links are followed. Another may lead to someone else's sessions."""
    found: list[str] = []
    starts, real_top = [str(top)] * top.is_dir(), os.path.realpath(top)
    followed = {real_top}
    while starts:
        for folder, folders, names in os.walk(
            starts.pop(), onerror=lambda error: problems.append(str(error))
        ):
            folders[:] = sorted(set(folders) - _SKIPPED_FOLDERS)
            found += (os.path.join(folder, name) for name in sorted(names))
            for link in filter(os.path.islink, (os.path.join(folder, n) for n in folders + names)):
                target = os.path.realpath(link)
                if not os.path.exists(link) and _is_agents_folder(os.path.basename(link)):
                    problems.append(f"{link} is a link to {target}, which is not there")
                if not os.path.isdir(link) or target in followed:
                    continue
                if _is_agents_link(link) and below(os.path.realpath(folder), target) is None:
                    followed.add(target)
                    starts.append(link)
                elif below(target, real_top) is None:
                    problems.append(f"{link} is a link that was not followed; import {target}")
    return found


def _is_agents_folder(name: str) -> bool:
    return name in ("projects", "sessions") or name.startswith(_ROOT_NAMES)


def _is_agents_link(link: str) -> bool:
    *above, name = link.split("/")
    return _is_agents_folder(name) or any(folder.startswith(_ROOT_NAMES) for folder in above)


def _unpack(path: Path, into: Path, problems: list[str]) -> bool:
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
                packed = stack.enter_context(tarfile.open(fileobj=file, mode="r|*"))
            except tarfile.ReadError:
                return False
            members = _tarred(packed, path, problems)
        for name, size, modified, content in members:
            parts = [p for p in PurePosixPath(name.replace("\\", "/")).parts if p.strip("/.")]
            if parts and _is_wanted(parts):
                write(into.joinpath(*parts), modified, _chunks(content), size)
    return True


def _is_wanted(parts: list[str]) -> bool:
    name = plain_name(parts[-1])
    is_named = ".jsonl" in name.lower() or name.endswith(_ENDINGS)
    return _SKIPPED_FOLDERS.isdisjoint(parts) and (is_named or not _SIDE_FOLDERS.isdisjoint(parts))


def _zipped(packed: zipfile.ZipFile) -> Iterator[tuple[str, int, float, IO[bytes]]]:
    for member in packed.infolist():
        if not member.is_dir():
            with packed.open(member) as content:
                modified = time.mktime((*member.date_time, 0, 0, -1))
                yield member.filename, member.file_size, modified, content


def _tarred(
    packed: tarfile.TarFile, path: Path, problems: list[str]
) -> Iterator[tuple[str, int, float, IO[bytes]]]:
    for member in packed:
        name = PurePosixPath(member.name).name
        if member.isfile() and (content := packed.extractfile(member)):
            yield member.name, member.size, member.mtime, content
        elif member.issym() and (".jsonl" in name.lower() or _is_agents_folder(name)):
            problems.append(f"{path} holds {member.name} only as a link to {member.linkname}")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, _CHUNK_BYTES), b"")


def write(target: Path, modified: float, chunks: Iterable[bytes], size: int = 0) -> None:
    """A `size` that is known beforehand lets it refuse at once."""
    target.parent.mkdir(parents=True, exist_ok=True)
    room = shutil.disk_usage(target.parent).free - SPARE_BYTES
    with open(target, "wb") as file:
        for chunk in chunks:
            if max(size, file.tell() + len(chunk)) > room:
                raise OSError(errno.ENOSPC, "there is no room to unpack it; import it as a folder")
            file.write(chunk)
    with suppress(OverflowError):
        os.utime(target, (modified, modified))  # some formats have no other times
