"""Makes this machine's prefix hold the shared turns, and nothing else.

A listing tells how far each file was sent, so a pass can be cut off anywhere.
"""

import os
import secrets
import threading
from functools import partial

from recalld.archive.marks import EVERYWHERE, Marks
from recalld.errors import ArchiveDamage, BadObject, BadRequest, Conflict, StoreError
from recalld.index.database import CONTENT_VERSION
from recalld.local import LocalData
from recalld.sync.keys import Key
from recalld.sync.schedule import run_together
from recalld.sync.settings import Target
from recalld.sync.store import open_new
from recalld.team.layout import VERSION, Head, head_name, is_head, piece_name, place_of
from recalld.team.offers import Offer, settled_offers
from recalld.team.packing import pack
from recalld.team.settings import NAME, SETUP, Settings
from recalld.team.vault import TeamVault, member_for

_OBJECTS_TRIED = 5


class Sender:
    def __init__(
        self, local: LocalData, vault: TeamVault, settings: Settings, masking: tuple[str, ...]
    ) -> None:
        """`masking` stands for the user's own rules for secrets."""
        self.problems: list[str] = []
        self._local, self._vault, self._settings = local, vault, settings
        self._prefix = own_prefix(vault, settings, local.archive.machine)
        self._terms = vault.recipients, masking, CONTENT_VERSION
        self._has_written = self._has_removed = False

    def run(self, known_state: str, only_remove: bool = False) -> str:
        """Return the state that the store is now known to have, or nothing."""
        head = self._read_head()
        offers = settled_offers(self._local, self._settings.projects)
        streams = {self._stream(offer): offer for offer in offers if not self._is_forgotten(offer)}
        erased = self._erased_everywhere()
        ends = sorted((stream, offer.end) for stream, offer in streams.items())
        state = self._vault.key.tag(self._terms, ends, sorted(erased))
        if head and head.state == state == known_state:
            return state

        sent = self._remove_unwanted(streams, erased)
        behind = [stream for stream, offer in streams.items() if sent.get(stream, 0) < offer.end]
        if not only_remove:
            run_together(partial(self._send, s, streams[s], sent.get(s, 0)) for s in behind)
        if self.problems or (only_remove and behind):
            state = ""
        if self._has_written or not head or head.state != state:
            write_head(self._vault, self._prefix, state)
        try:
            if self._has_removed or not known_state:  # a team's store is not a backup
                self._vault.store.delete_versions(self._settings.me.name)
        except StoreError as error:
            if only_remove:
                raise
            self.problems.append(str(error))
            return ""
        return state

    def _remove_unwanted(self, streams: dict[str, Offer], erased: set[str]) -> dict[str, int]:
        """Return how far each stream reaches without a gap."""
        sent: dict[str, int] = {}
        unwanted = []
        for name in self._vault.store.names(self._settings.me.name):
            if not (place := place_of(name)):
                continue
            offer = streams.get(place.stream)
            if offer and sent.get(place.stream, 0) == place.start < place.end <= offer.end:
                sent[place.stream] = place.end
            elif name.startswith(f"{self._prefix}/") or place.session in erased:
                unwanted.append(name)  # the machine that shared an erased one may be gone
        run_together(partial(self._vault.store.delete, [name]) for name in unwanted)
        self._has_written = self._has_removed = bool(unwanted)
        return sent

    def _send(self, stream: str, offer: Offer, sent: int) -> None:
        try:
            for end, piece in pack(self._local.archive, self._local.clean, offer, sent):
                if self._is_forgotten(offer):
                    return
                self._vault.put_document(piece_name(stream, sent, end), piece)
                sent, self._has_written = end, True
        except (ArchiveDamage, OSError) as error:
            if not self._is_forgotten(offer):
                self.problems.append(f"cannot share session {offer.key.session}: {error}")

    def _stream(self, offer: Offer) -> str:
        """With other readers, other masking or other turns it is another, and the old one goes."""
        key, folders = self._vault.key, sorted({turn.folder for turn in offer.turns})
        session = _session_tag(key, offer.key.agent, offer.key.session)
        # Every piece has the session's title, which an edit of another of its files may change.
        stream = key.tag(session, offer.folder, folders, offer.edits, offer.secrets, self._terms)
        return f"{self._prefix}/{session}-{stream}"

    def _is_forgotten(self, offer: Offer) -> bool:
        return self._local.archive.tombstones.holds(offer.key.agent, offer.key.session)

    def _erased_everywhere(self) -> set[str]:
        archive = self._local.archive
        marks = Marks(archive.folder, archive.machine, EVERYWHERE)
        return {_session_tag(self._vault.key, *names) for names in marks}

    def _read_head(self) -> Head | None:
        name, store = head_name(self._prefix), self._vault.store
        try:
            return self._vault.get_document(name, Head)
        except BadObject:
            if not store.names(self._prefix):
                raise StoreError(
                    f"{store.url} no longer holds anything of this machine; mount its disk, "
                    f"or run `recallctl {SETUP}` again to fill it anew"
                ) from None
            return None


def own_prefix(vault: TeamVault, settings: Settings, machine: str) -> str:
    return f"{settings.me.name}/{vault.key.tag('team', machine)}"


def write_head(vault: TeamVault, prefix: str, state: str = "") -> None:
    vault.put_document(head_name(prefix), Head(VERSION, secrets.token_hex(8), state))


def _session_tag(key: Key, agent: str, session: str) -> str:
    return key.tag("team session", agent, session)


def claim(
    target: Target,
    key_file: str,
    name: str,
    every: int,
    old: Settings | None,
    machine: str,
    stopping: threading.Event,
) -> Settings:
    """Prove the credentials and the name. Joining again keeps the `old` teammates and projects."""
    if not NAME.fullmatch(name):
        raise BadRequest("a name is a-z or 0-9, then up to 31 more of those, '.', '_' and '-'")
    is_new = not os.path.lexists(key_file)
    key = Key.generate() if is_new else Key.read(key_file)
    settings = Settings(target, key_file, every, member_for(name, key))
    if old:
        if not (old.target.is_same_place(target) and old.me == settings.me):
            raise Conflict(
                f"you are {old.me.name} in {old.target.url}, with the key {old.key_file}; "
                "to change any of these, run `recallctl team leave` first"
            )
        settings.teammates, settings.projects = old.teammates, old.projects

    vault = TeamVault(open_new(target, key_file, stopping, SETUP), key, settings.members)
    held = vault.store.names(name)
    if held and not any(map(vault.opens, [*filter(is_head, held), *held[:_OBJECTS_TRIED]])):
        raise Conflict(
            f"{target.url}/{name} was written with another key; "
            "join with that key, or choose another name"
        )
    if is_new:
        key.write(key_file)
    try:
        write_head(vault, own_prefix(vault, settings, machine))
    except StoreError:
        if is_new:
            os.unlink(key_file)
        raise
    return settings
