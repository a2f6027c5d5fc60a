"""The archive's folders: one for each machine, agent and session."""

import fcntl
import hashlib
import json
import os
import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import msgspec

from recalld.archive.durable import make_folder, replace_file
from recalld.archive.manifest import Generation, Manifest
from recalld.archive.segments import Segments
from recalld.errors import ArchiveDamage, BadRequest, NotFound, UserError
from recalld.transcripts.model import Role

VERSION = 1
UNOWNED_PREFIX = "_"

_LONGEST_NAME = 200  # bytes; file systems allow 255


class SessionKey(NamedTuple):
    machine: str
    agent: str
    session: str


class Archive:
    def __init__(self, folder: Path) -> None:
        """Open the archive, creating it if need be. One from a newer version is refused."""
        self.folder = folder
        marker = folder / "archive.json"
        if not marker.exists():
            make_folder(folder)
            described = {"version": VERSION, "machine": _new_machine_name()}
            replace_file(marker, json.dumps(described).encode())
        try:
            described = json.loads(marker.read_bytes())
            if described["version"] > VERSION:
                raise UserError(
                    f"{folder} has format {described['version']}, and this version reads up to "
                    f"{VERSION}; upgrade recall"
                )
            self.machine = str(described["machine"])
        except (ValueError, KeyError, TypeError) as error:
            raise ArchiveDamage(f"{marker} is damaged; see docs/archive.md") from error

    def session(self, key: SessionKey) -> "SessionArchive":
        return SessionArchive(self.folder.joinpath(*map(_folder_name, key)), key.session)

    def sessions(self) -> Iterator[SessionKey]:
        for machine in _subfolders(self.folder):
            for agent in _subfolders(self.folder / machine):
                for session in _subfolders(self.folder / machine / agent):
                    yield SessionKey(*map(unquote, (machine, agent, session)))

    def find(self, prefix: str) -> SessionKey:
        """Return the session with this id or unique prefix, preferring this machine's copy."""
        keys = [key for key in self.sessions() if prefix and key.session.startswith(prefix)]
        keys = [key for key in keys if key.session == prefix] or keys
        names = sorted({key.session for key in keys})
        if not keys:
            raise NotFound(
                f"the archive has no session {prefix!r}; `recallctl sessions` lists them"
            )
        if len(names) > 1:
            raise BadRequest(
                f"{prefix!r} starts several sessions ({', '.join(names[:3])}); type more"
            )
        return min(keys, key=lambda key: key.machine != self.machine)


class SessionArchive:
    def __init__(self, folder: Path, session: str) -> None:
        self.folder = folder
        self._session = session
        self._segments: dict[str, Segments] = {}
        self._manifest_path = folder / "manifest.json"

    def load(self) -> Manifest:
        try:
            # The standard parser, because paths may hold bytes that are not UTF-8.
            return msgspec.convert(json.loads(self._manifest_path.read_bytes()), Manifest)
        except FileNotFoundError:
            return Manifest(self._session)
        except ValueError as error:
            raise ArchiveDamage(f"{self._manifest_path} is damaged: {error}") from error

    def save(self, manifest: Manifest) -> None:
        text = json.dumps(msgspec.to_builtins(manifest), indent=1)
        replace_file(self._manifest_path, text.encode())

    def segments(self, generation_folder: str) -> Segments:
        if generation_folder not in self._segments:
            self._segments[generation_folder] = Segments(self.folder / generation_folder)
        return self._segments[generation_folder]

    def new_generation(
        self, manifest: Manifest, name: str, role: Role, root: str, path: str
    ) -> Generation:
        """Add a generation to `manifest`, in a folder that holds nothing yet."""
        taken = {generation.folder for generation in manifest.generations}
        taken.update(os.listdir(self.folder))
        number = 1
        while (folder := f"{_folder_name(name)}@{number}") in taken:
            number += 1
        manifest.generations.append(Generation(folder, name, role, root, path))
        return manifest.generations[-1]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep out other writers, such as a worker that has outlived a killed daemon."""
        make_folder(self.folder)
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def session_name(session: str, path: str) -> str:
    """Return the name to file under. A file that no session owns gets one from its path."""
    is_usable = session.isprintable() and len(quote(session, safe="")) <= _LONGEST_NAME
    if session and is_usable:
        return session
    return ("" if session else UNOWNED_PREFIX) + _digest(session or path)


def _folder_name(name: str) -> str:
    quoted = re.sub(r"^\.", "%2E", quote(os.fsencode(name), safe=""))
    return quoted if len(quoted) <= _LONGEST_NAME + 2 else f"{quoted[:100]}-{_digest(name)}"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]


def _subfolders(folder: Path) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(entry.name for entry in entries if entry.is_dir() and entry.name[0] != ".")


def _new_machine_name() -> str:
    host = re.sub(r"[^a-z0-9]+", "-", socket.gethostname().partition(".")[0].lower()).strip("-")
    return f"{host[:32] or 'machine'}-{secrets.token_hex(3)}"
