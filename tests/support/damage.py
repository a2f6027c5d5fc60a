"""Ways to damage a file, and a disk that can be filled."""

import random
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import zstandard


def flip(path, position):
    data = bytearray(path.read_bytes())
    data[position] ^= 0x10
    path.write_bytes(data)


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "garbage": lambda path: path.write_bytes(random.Random(1).randbytes(path.stat().st_size)),
}
SEGMENT_DAMAGE = DAMAGE | {
    "bit in the data": lambda path: flip(path, path.stat().st_size // 2),
    "bit in the header": lambda path: flip(path, 0),
    "bit in the size": lambda path: flip(path, -20),
    "bit in the checksum": lambda path: flip(path, -10),
    "bit in the tail's checksum": lambda path: flip(path, -1),
}


def files_under(folder):
    """A running daemon renames files and removes journals. If one goes, all are read again."""
    while True:
        with suppress(FileNotFoundError):
            paths = [path for path in Path(folder).rglob("*") if path.is_file()]
            return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def files_holding(folder, *words):
    """Search the bytes of every file, and the content of every segment."""

    def holds(name, data):
        if name.endswith(".zst"):
            frames = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
            data = frames.decompress(data)
        return any(word.encode() in data for word in words)

    return {Path(name).name for name, data in files_under(folder).items() if holds(name, data)}


class SmallDisk:
    """A tmpfs on the daemon's folder, which only the commands run through `recall` can see."""

    def __init__(self, recall, holder):
        self._enter = ["nsenter", "--user", "--mount", "--preserve-credentials", f"-t{holder}"]
        self.folder = Path(f"/proc/{holder}/root{recall.folder}")
        command = recall.command
        recall.command = lambda *arguments: [*self._enter, *command(*arguments)]

    def fill(self):
        with (
            pytest.raises(OSError, match="No space"),
            open(self.folder / "filler", "ab", 0) as file,
        ):
            while True:
                file.write(bytes(4096))

    def free(self):
        (self.folder / "filler").unlink()

    def mount(self, *arguments):
        subprocess.run([*self._enter, "mount", *map(str, arguments)], check=True)


@contextmanager
def small_disk(recall):
    recall.folder.mkdir()
    script = 'mount -t tmpfs -o size=24m,mode=700 tmpfs "$0" && echo ready && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, recall.folder]
    try:
        holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except FileNotFoundError:
        pytest.skip("needs the unshare program")
    with holder:
        if not holder.stdout.readline():
            pytest.skip("needs a user namespace, to mount a small disk")
        disk = SmallDisk(recall, holder.pid)
        try:
            yield disk
        finally:
            recall.run("stop")
