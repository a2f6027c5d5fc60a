"""Claims a store's prefix for this machine, reads the machines' heads, and writes this one's."""

import os
import secrets
import threading
from collections.abc import Callable

from recalld.errors import BadObject, Conflict, StoreError
from recalld.sync.keys import Key
from recalld.sync.layout import MACHINE, VERSION, Head, head_name
from recalld.sync.progress import Progress
from recalld.sync.settings import Target
from recalld.sync.store import open_new
from recalld.sync.vault import Vault

_OBJECTS_TRIED = 5


def read_heads(vault: Vault, problems: list[str]) -> dict[str, Head | None]:
    """Return every machine in the store, with None for a head that cannot be used."""
    heads: dict[str, Head | None] = {}
    for machine in vault.store.folders():
        if not MACHINE.fullmatch(machine):
            problems.append(f"{vault.store.url}/{machine} is foreign: no machine has such a name")
            continue
        try:
            heads[machine] = head = vault.get_document(head_name(machine), Head)
        except BadObject as error:
            if vault.store.names(machine):  # some stores go on listing a folder that is empty
                heads[machine] = None
                problems.append(str(error))
            continue
        if head.version > VERSION:
            raise StoreError(
                f"{machine} writes a newer format to {vault.store.url}; upgrade recall"
            )
    return heads


def require_sole_writer(
    url: str, machine: str, heads: dict[str, Head | None], progress: Progress
) -> None:
    if machine not in heads and progress.tokens:
        raise StoreError(
            f"{url} no longer holds anything of {machine}; mount its disk, "
            "or run `recallctl sync init` again to fill it anew"
        )
    if (head := heads.get(machine)) and progress.tokens and head.token not in progress.tokens:
        raise StoreError(
            f"another copy of this home syncs as {machine}, so this one has stopped. Run "
            "`recallctl sync rename` to keep both, or `recallctl sync init` if the other is gone"
        )


def write_head(
    vault: Vault, machine: str, old: Head | None, progress: Progress, save: Callable[[], None]
) -> None:
    """The token is saved first, so that after a crash either head is known for this home's."""
    head = Head(VERSION, secrets.token_hex(8), progress.digests, progress.counts)
    progress.tokens = [old.token, head.token] if old else [*progress.tokens[-2:], head.token]
    save()
    vault.put_document(head_name(machine), head)


def claim(
    target: Target, key_file: str, machine: str, stopping: threading.Event, setup: str
) -> tuple[Progress, str]:
    """Prove the credentials and the key by writing a first head. Also return the public key."""
    if not MACHINE.fullmatch(machine):
        raise Conflict(f"{machine!r} cannot name a prefix; run `recallctl sync rename` first")
    store, is_new = open_new(target, key_file, stopping, setup), not os.path.lexists(key_file)
    vault = Vault(store, Key.generate() if is_new else Key.read(key_file))
    problems: list[str] = []
    heads = read_heads(vault, problems)
    if problems and not any(heads.values()) and not _opens_anything(vault, list(heads)):
        cause = f"there is no {key_file}" if is_new else f"the key {key_file} opens none of it"
        raise Conflict(
            f"{target.url} is in use, and {cause}; "
            "copy the key from the machine that set it up, or choose an empty target"
        )
    if is_new:
        vault.key.write(key_file)
    own = heads.get(machine)
    progress = Progress(digests=own.digests, counts=own.counts) if own else Progress()
    progress.reconciled = {name: {} for name in (machine, *heads)}
    write_head(vault, machine, own, progress, lambda: None)
    del progress.tokens[:-1]
    return progress, vault.key.public


def _opens_anything(vault: Vault, machines: list[str]) -> bool:
    """The key may be right though the only machine's head is damaged."""
    names = (name for machine in machines for name in vault.store.names(machine)[:_OBJECTS_TRIED])
    return any(map(vault.opens, names))
