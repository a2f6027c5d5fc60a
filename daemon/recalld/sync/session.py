"""Reconciles one session of one machine with the store."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from msgspec import UNSET, Struct
from msgspec.structs import replace

from recalld.archive import small
from recalld.archive.durable import set_aside, sync_folder
from recalld.archive.manifest import Generation, Manifest
from recalld.archive.names import GENERATION_FOLDER
from recalld.archive.store import SessionKey
from recalld.errors import ArchiveDamage, BadObject, StoreError
from recalld.ingest.secrets import find_holders, scrub_session
from recalld.local import Amount, LocalData
from recalld.sync.envelope import sorted_json
from recalld.sync.layout import RemoteSession, session_place
from recalld.sync.stream import Diverged, Stream
from recalld.sync.vault import Vault
from recalld.transcripts.model import Role


class Description(Struct):
    """`objects` gives each generation's prefix, for a reader who has only `age` and `zstd`."""

    agent: str
    manifest: Manifest
    objects: dict[str, str]

    def __post_init__(self) -> None:
        if not (self.agent and self.manifest.session):
            raise ValueError("it names no session")
        folders = (generation.folder.encode() for generation in self.manifest.generations)
        if not all(map(GENERATION_FOLDER.fullmatch, folders)):
            raise ValueError("it names a folder that is no generation's")


class Forgotten(Exception):
    """The session was forgotten while it was being reconciled."""


def read_description(
    vault: Vault, remote: RemoteSession, problems: list[str]
) -> Description | None:
    """Return the newest that is sound."""
    for name in reversed(remote.manifests):
        try:
            found = vault.get_document(name, Description)
            if f"/{session_place(vault.key, found.agent, found.manifest.session)}/" not in name:
                raise vault.bad(name, "describes another session")
            return found
        except BadObject as error:
            problems.append(str(error))
    return None


class SessionSync:
    """Any machine's session is received; only this machine's is sent."""

    def __init__(
        self,
        local: LocalData,
        vault: Vault,
        key: SessionKey,
        remote: RemoteSession,
        problems: list[str],
    ) -> None:
        self._local, self._vault, self._key, self._remote = local, vault, key, remote
        self._problems = problems
        self._here = local.archive.session(key)
        self._prefix = f"{key.machine}/{session_place(vault.key, key.agent, key.session)}"
        self._is_own = key.machine == local.archive.machine
        self.was_mended = self.has_received = False

    def run(self, described: Description | None, deep: bool) -> Amount:
        """Return how much of the session is here. `deep` reads all of it, to find damage."""
        if not (described or self._is_described(self._load())):
            described = read_description(self._vault, self._remote, self._problems)
        while True:
            try:
                amount = self._reconcile(described, deep)
                self._scrub_received()
                return amount
            except Diverged as diverged:
                described = described or read_description(self._vault, self._remote, [])
                self._local.reread(self._key, partial(self._renumber, diverged.folder, described))

    def _reconcile(self, described: Description | None, deep: bool) -> Amount:
        streams = {self._stream_name(g): self._stream(g) for g in self._load().generations}
        for stream in streams.values():
            stream.compare(deep)
        manifest = self._merge(described) if described else self._load()
        if self._is_own and manifest.generations and not self._is_described(manifest):
            self._describe(manifest)  # first, so that no piece is ever nobody's
        size, problems = 0, len(self._problems)
        for generation in manifest.generations:
            name = self._stream_name(generation)
            stream = streams.get(name) or self._stream(generation)
            if name not in streams:
                stream.compare(deep)
            try:
                stream.receive()
                size += stream.size
                if self._is_own:
                    stream.send()
                if stream.size < stream.remote_size:
                    stream.require_whole()
            except (BadObject, ArchiveDamage) as error:
                self._problems.append(str(error))
                self._note_size(generation.folder, stream.remote_size)
            self.was_mended |= stream.was_mended
            self.has_received |= stream.has_received
        if self._is_own and len(self._problems) == problems:
            self._delete_unscrubbed(manifest)
        return Amount(size, len(manifest.generations))

    def _delete_unscrubbed(self, manifest: Manifest) -> None:
        """Delete the bytes from before a secret was removed, once their successors are whole."""
        current = set(map(self._stream_name, manifest.generations))
        sent = [self._stream(g).remote_size for g in manifest.generations if g.removals]
        for name, pieces in list(self._remote.pieces.items()) if sent else ():
            if name not in current and all(piece.end <= max(sent) for piece in pieces):
                self._vault.store.delete([piece.name(name) for piece in pieces])
                del self._remote.pieces[name]
        try:
            if sent:
                live = (self._prefix, *current)
                self._vault.store.delete_versions(
                    self._prefix, lambda name: name.rpartition("/")[0] not in live
                )
        except StoreError as error:
            self._problems.append(str(error))

    def _scrub_received(self) -> None:
        """The machine that sent it may not have heard of a removal yet."""
        archive = self._local.archive
        for removal in archive.removals.all if self.has_received else ():
            if any(find_holders(archive, removal, [self._key])):
                self._local.reread(self._key, partial(scrub_session, archive, self._key, removal))

    def _stream(self, generation: Generation) -> Stream:
        name, segments = self._stream_name(generation), self._here.segments(generation.folder)
        pieces = self._remote.pieces.setdefault(name, [])
        return Stream(self._vault, name, pieces, segments, self._locked)

    def _stream_name(self, generation: Generation) -> str:
        """Objects are never rewritten, so bytes that were scrubbed go under another name."""
        tag = self._vault.key.tag(self._prefix, generation.folder, *generation.removals)
        return f"{self._prefix}/{tag}"

    def _load(self) -> Manifest:
        with suppress(ArchiveDamage):
            return self._here.load()
        return Manifest(self._key.session)

    def _merge(self, described: Description) -> Manifest:
        with self._locked():
            here = self._load()
            merged = _merged(here, described.manifest, self._is_own)
            if merged != here:
                if not here.generations:
                    set_aside(self._here.manifest_path)
                self._here.save(merged)
        return merged

    def _note_size(self, folder: str, size: int) -> None:
        """So that `restore` and `check` do not take a file that is cut short for whole."""
        with self._locked():
            manifest = self._load()
            for generation in manifest.generations:
                if generation.folder == folder and generation.size < size:
                    generation.size = size
                    self._here.save(manifest)

    def _name_ending(self, manifest: Manifest) -> str:
        return f"-{self._vault.key.tag(sorted_json(_without_sizes(manifest)))}.age"

    def _is_described(self, manifest: Manifest) -> bool:
        return any(n.endswith(self._name_ending(manifest)) for n in self._remote.manifests[-1:])

    def _describe(self, manifest: Manifest) -> None:
        serials = (int(name.rsplit("-", 2)[1]) for name in self._remote.manifests)
        name = f"{self._prefix}/manifest-{max(serials, default=0) + 1:06}"
        name += self._name_ending(manifest)
        objects = {g.folder: self._stream_name(g) for g in manifest.generations}
        self._vault.put_document(
            name, Description(self._key.agent, _without_sizes(manifest), objects)
        )
        self._remote.manifests.append(name)

    def _renumber(self, folder: str, described: Description | None) -> None:
        """Move a generation to an unused number, so that its old one is the store's again."""
        with self._locked():
            manifest, name = self._load(), folder.rpartition("@")[0]
            known = manifest.generations + (described.manifest.generations if described else [])
            taken = {*self._here.generation_folders(), *(g.folder for g in known)}
            number = 1
            while (free := f"{name}@{number}") in taken or self._is_in_store(free):
                number += 1
            small.unfold(self._here.folder)
            (self._here.folder / folder).rename(self._here.folder / free)
            sync_folder(self._here.folder)
            for generation in manifest.generations:
                if generation.folder == folder:
                    generation.folder = free
                    generation.size = self._here.segments(free).extent().size
            self._here.save(manifest)

    def _is_in_store(self, folder: str) -> bool:
        return bool(self._stream(Generation(folder, "", Role.SIDE, "", "")).remote_size)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._require_remembered()  # before too, because the lock makes the folder
        with self._here.locked():
            self._require_remembered()
            yield

    def _require_remembered(self) -> None:
        if self._local.archive.tombstones.holds(self._key.agent, self._key.session):
            raise Forgotten


def _without_sizes(manifest: Manifest) -> Manifest:
    """Sizes are each archive's own record, and change when nothing is new."""
    return replace(manifest, generations=[replace(g, size=0) for g in manifest.generations])


def _merged(here: Manifest, remote: Manifest, is_own: bool) -> Manifest:
    """Keep every generation of both. Where they differ, the machine that wrote it is right."""
    leading, other = (here, remote) if is_own else (remote, here)
    sizes = {g.folder: g.size for g in here.generations}
    ended = {g.folder for g in remote.generations if g.superseded}
    generations = [
        replace(g, size=sizes.get(g.folder, 0), superseded=g.superseded or g.folder in ended)
        for g in leading.generations
    ]
    removals = {g.folder: g.removals for g in other.generations}
    for g in generations:
        g.scrubbed = sorted({*g.removals, *removals.get(g.folder, [])}) or UNSET
    folders = {g.folder for g in generations}
    current = {g.name for g in generations if not g.superseded}
    generations += [
        replace(g, superseded=g.superseded or g.name in current)
        for g in other.generations
        if g.folder not in folders
    ]
    repositories = here.repositories | remote.repositories  # as first seen
    blanked = here.blanked or remote.blanked
    return replace(leading, generations=generations, repositories=repositories, blanked=blanked)
