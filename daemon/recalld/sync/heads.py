"""Reads the machines' heads, and writes this machine's, unless another home does too."""

import secrets
from collections.abc import Callable

from recalld.sync.errors import BadObject, StoreError
from recalld.sync.layout import MACHINE, VERSION, Head, head_name
from recalld.sync.progress import Progress
from recalld.sync.vault import Vault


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
