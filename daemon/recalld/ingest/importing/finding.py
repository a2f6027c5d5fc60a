"""Tells from their content which files are an agent's, and which session each belongs to."""

import codecs
import os
import stat
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath

from recalld.archive import bundles
from recalld.archive.manifest import COMPRESSED
from recalld.archive.names import session_name
from recalld.archive.originals import HEAD_BYTES
from recalld.archive.store import SessionKey
from recalld.index.documents import is_document
from recalld.ingest.importing.unpacking import is_compressed, plain_chunks, plain_name, write
from recalld.ingest.sources import Change, Root, stamp_of
from recalld.transcripts import FORMATS
from recalld.transcripts.fields import UUID
from recalld.transcripts.model import Role, Takes

# A screenshot makes one record longer than a usual head, and it may come after a few others.
_HEAD_LINES = 16
_LONGEST_HEAD_BYTES = 64 << 20


class Finder:
    """A file that lies in no agent's root is linked into one that is made up, under `scratch`."""

    def __init__(self, machine: str, scratch: Path, problems: list[str]) -> None:
        self._machine, self._scratch, self._problems = machine, scratch, problems
        self._found: dict[SessionKey, list[Change]] = defaultdict(list)
        self._settled: set[str] = set()  # the files that were taken, or named as a problem
        # For a folder that belongs with a loose transcript: its place in that one's made-up root.
        self._beside: dict[str, tuple[Root, str]] = {}

    def sessions(self, files: list[str]) -> dict[SessionKey, list[Change]]:
        roots = set[Root]()
        for number, path in enumerate(files):
            with self._reading(path):
                if root := self._transcript(path, number, len(files)):
                    roots.add(root)
        for path in files:
            with self._reading(path):
                if path not in self._settled:
                    self._companion(path, roots)
                if path not in self._settled and ".jsonl" in os.path.basename(path).lower():
                    self._explain(path)
        return self._found

    @contextmanager
    def _reading(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._settled.add(path)
            self._problems.append(f"cannot read {path}: {error.strerror or error}")

    def _explain(self, path: str) -> None:
        """Say why a file that is named like a transcript was left. An empty one is no loss."""
        if not (stat.S_ISREG(os.stat(path).st_mode) and (head := _head(path).strip())):
            return
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            self._problems.append(f"{path} is UTF-16; save it as UTF-8")
        else:
            self._problems.append(f"{path} holds no agent's transcript")

    def _transcript(self, path: str, number: int, among: int) -> Root | None:
        """Take the file if it is a transcript, and return its root."""
        name = plain_name(path)
        may_be_one = among == 1 or ".jsonl" in name.lower() or name.endswith((".json", ".txt"))
        is_other = bundles.bundle_at(path) or "/tool-results/" in path
        if is_other or not (may_be_one and os.path.isfile(path)):
            return None
        head, plain = _head(path), os.path.join(os.path.dirname(path), name)
        for agent, format in FORMATS.items():
            if not (usual := format.identify(name, head)):
                continue
            named = format.place(usual, partial(bytes, head))
            # The agent's own compression is undone when the file is archived.
            kept = COMPRESSED * (format.compresses and path.endswith(f".jsonl{COMPRESSED}"))
            made_up = Root(agent, str(self._scratch / str(number)))
            for root, relative in self._places(agent, plain):
                placed = format.place(relative, partial(bytes, head))
                session = placed.session if placed and placed.role is not Role.SIDE else ""
                if UUID.fullmatch(session) or (named and session == named.session):
                    if path == f"{root.path}/{relative}{kept}":
                        self._take(root, path)
                    else:
                        self._lay(path, made_up, relative, kept)
                    return root
            self._lay(path, made_up, usual, kept)
            if named and named.role is Role.TRANSCRIPT:
                self._note_folders(Path(path).parent, named.session, made_up, usual)
            return made_up
        return None

    def _places(self, agent: str, path: str) -> Iterator[tuple[Root, str]]:
        """Yield each root that a file may belong to, with its path there."""
        for root in _roots_above(agent, path):
            yield root, path[len(root.path) + 1 :]
        for folder in map(str, Path(path).parents):
            if (beside := self._beside.get(folder)) and beside[0].agent == agent:
                yield beside[0], beside[1] + path[len(folder) :]

    def _lay(self, path: str, root: Root, relative: str, kept: str) -> None:
        """Take a transcript by putting it into a made-up root."""
        laid, from_export = Path(root.path, relative + kept), FORMATS[root.agent].from_export
        laid.parent.mkdir(parents=True)
        if from_export:
            if not (lines := from_export(b"".join(plain_chunks(path)))):
                self._settled.add(path)
                self._problems.append(f"{path} is cut short or damaged")
                return
            laid.write_bytes(lines)
        elif is_compressed(path) and not kept:
            write(laid, os.path.getmtime(path), plain_chunks(path))
        else:
            laid.symlink_to(path)
        self._take(root, str(laid), source=path)

    def _note_folders(self, folder: Path, session: str, root: Root, usual: str) -> None:
        """Note where a loose transcript's other files would be, had they been copied with it."""
        place = PurePosixPath(usual)
        if place.stem == session:
            self._beside[str(folder / session)] = root, str(place.parent / session)
        for real, above in zip((folder, *folder.parents), place.parents, strict=False):
            if real.name == above.name == session:
                self._beside[str(real)] = root, str(above)
        if folder.name == place.parent.name:
            self._beside[str(folder / "memory")] = root, str(place.parent / "memory")

    def _companion(self, path: str, roots: set[Root]) -> None:
        """Take a bundle's parts, or a file that belongs with the transcripts that were found."""
        if bundle := bundles.bundle_at(path):
            [agent] = (name for name, format in FORMATS.items() if bundle in format.bundles)
            for name in bundles.parts_of(path):
                root, part = Root(agent, os.path.dirname(path)), os.path.join(path, name)
                self._take(root, part, is_alone=bundle.takes is not Takes.HELD)
            self._settled.add(path)
        for agent in FORMATS:
            for root, relative in self._places(agent, path):
                if root not in roots:
                    continue
                laid = Path(root.path, relative)
                if laid != Path(path) and not os.path.lexists(laid):
                    laid.parent.mkdir(parents=True, exist_ok=True)
                    laid.symlink_to(path)
                # A transcript whose start is damaged, or of a new shape, is known by its place.
                is_transcript = (placed := root.place(str(laid))) and placed.role is Role.TRANSCRIPT
                self._take(root, str(laid), is_transcript or is_document(relative), path)

    def _take(self, root: Root, path: str, is_alone: bool = True, source: str = "") -> None:
        """Unless it may stand alone, take it only for a session that has been found.

        `source` is the file that `path` stands for, if `root` is made up.
        """
        with suppress(FileNotFoundError):
            if placed := root.place(path):
                session = session_name(placed.session, path[len(root.path) + 1 :])
                key = SessionKey(self._machine, root.agent, session)
                if is_alone or key in self._found:
                    change = Change(key, root, path, None, stamp_of(path))
                    self._found[key].append(change)
                    self._settled.add(source or path)


def _head(path: str) -> bytes:
    """Return enough of a file's start to tell whose it is."""
    head, lines = bytearray(), 0
    with closing(plain_chunks(path)) as chunks:
        for chunk in chunks:
            head += chunk
            lines += chunk.count(b"\n")
            if len(head) >= (HEAD_BYTES if lines >= _HEAD_LINES else _LONGEST_HEAD_BYTES):
                break
    # One long line is a document, which is known by its start and costly to parse.
    is_whole = lines < 2 and ".jsonl" not in os.path.basename(path).lower()
    return bytes(head[:HEAD_BYTES] if is_whole else head)


def _roots_above(agent: str, path: str) -> Iterator[Root]:
    parts = path.split("/")
    for depth in reversed(range(2, len(parts) - 1)):
        if parts[depth] in FORMATS[agent].folders:
            yield Root(agent, "/".join(parts[:depth]))
