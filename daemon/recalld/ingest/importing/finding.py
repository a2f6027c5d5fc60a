"""Tells from their content which files are an agent's, and which session each belongs to."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from recalld.archive import bundles
from recalld.archive.manifest import COMPRESSED
from recalld.archive.names import session_name
from recalld.archive.originals import first_bytes
from recalld.archive.store import SessionKey
from recalld.index.documents import is_document
from recalld.ingest.sources import Change, Root, stamp_of
from recalld.transcripts import FORMATS
from recalld.transcripts.fields import UUID
from recalld.transcripts.model import Role, Takes


class Finder:
    """A file that lies in no agent's root is linked into one that is made up, under `scratch`."""

    def __init__(self, machine: str, scratch: Path, problems: list[str]) -> None:
        self._machine, self._scratch, self._problems = machine, scratch, problems
        self._found: dict[SessionKey, list[Change]] = defaultdict(list)

    def sessions(self, files: list[str]) -> dict[SessionKey, list[Change]]:
        roots, others = set[Root](), []
        for number, path in enumerate(files):
            try:
                if bundles.bundle_at(path) or not (
                    root := self._transcript(path, number, len(files))
                ):
                    others.append(path)
                else:
                    roots.add(root)
            except OSError as error:
                self._problems.append(f"cannot read {path}: {error.strerror}")
        for path in others:
            try:
                self._companion(path, roots)
            except OSError as error:
                self._problems.append(f"cannot read {path}: {error.strerror}")
        return self._found

    def _transcript(self, path: str, number: int, among: int) -> Root | None:
        """Take the file if it is a transcript, and return its root."""
        name = os.path.basename(path)
        may_be_one = among == 1 or ".jsonl" in name or name.endswith((".json", ".txt"))
        if not (may_be_one and os.path.isfile(path)) or "/tool-results/" in path:
            return None
        plain = first_bytes("", path)
        for agent, format in FORMATS.items():
            is_packed = format.compresses and name.endswith(f".jsonl{COMPRESSED}")
            head = first_bytes(agent, path) if is_packed else plain
            if not (usual := format.identify(name.removesuffix(COMPRESSED), head)):
                continue
            named = format.place(usual, partial(bytes, head))
            for root in _roots_above(agent, path):
                placed = root.place(path)
                session = placed.session if placed and placed.role is not Role.SIDE else ""
                if UUID.fullmatch(session) or (named and session == named.session):
                    self._take(root, path)
                    return root
            root = Root(agent, str(self._scratch / str(number)))
            laid = Path(root.path, usual + COMPRESSED * is_packed)
            laid.parent.mkdir(parents=True)
            if not format.from_export:
                laid.symlink_to(path)
            elif lines := format.from_export(Path(path).read_bytes()):
                laid.write_bytes(lines)
            else:
                self._problems.append(f"{path} is cut short or damaged")
                return None
            self._take(root, str(laid))
            return root
        return None

    def _companion(self, path: str, roots: set[Root]) -> None:
        """Take a bundle's parts, or a file that belongs with the transcripts that were found."""
        if bundle := bundles.bundle_at(path):
            [agent] = (name for name, format in FORMATS.items() if bundle in format.bundles)
            for name in bundles.parts_of(path):
                root, part = Root(agent, os.path.dirname(path)), os.path.join(path, name)
                self._take(root, part, is_alone=bundle.takes is not Takes.HELD)
        for agent in FORMATS:
            for root in roots.intersection(_roots_above(agent, path)):
                # A transcript whose start is damaged, or of a new shape, is known by its place.
                is_transcript = (placed := root.place(path)) and placed.role is Role.TRANSCRIPT
                self._take(root, path, is_transcript or is_document(path[len(root.path) + 1 :]))

    def _take(self, root: Root, path: str, is_alone: bool = True) -> None:
        """Unless it may stand alone, take it only for a session that has been found."""
        with suppress(FileNotFoundError):
            if placed := root.place(path):
                session = session_name(placed.session, path[len(root.path) + 1 :])
                key = SessionKey(self._machine, root.agent, session)
                if is_alone or key in self._found:
                    self._found[key].append(Change(key, root, path, None, stamp_of(path)))


def _roots_above(agent: str, path: str) -> Iterator[Root]:
    parts = path.split("/")
    for depth in reversed(range(2, len(parts) - 1)):
        if parts[depth] in FORMATS[agent].folders:
            yield Root(agent, "/".join(parts[:depth]))
