"""A machine's first contact with a store, which proves the credentials and the key."""

import os
import threading
from pathlib import Path

from recalld.archive.durable import make_folder
from recalld.errors import Conflict
from recalld.sync.heads import read_heads, write_head
from recalld.sync.keys import Key
from recalld.sync.layout import MACHINE
from recalld.sync.progress import Progress
from recalld.sync.settings import Target
from recalld.sync.store import Store
from recalld.sync.vault import Vault

_OBJECTS_TRIED = 5


def open_new(target: Target, key_file: str, stopping: threading.Event, setup: str) -> Store:
    """Open a store, making its folder if it is one."""
    if target.is_folder:
        if Path(os.path.realpath(key_file)).is_relative_to(os.path.realpath(target.url)):
            raise Conflict("the key must not lie in the folder that it protects")
        try:
            make_folder(Path(target.url))
        except OSError as error:
            raise Conflict(f"cannot make the folder {target.url}: {error.strerror}") from None
    return Store(target, stopping, setup)


def claim(
    target: Target, key_file: str, machine: str, stopping: threading.Event, setup: str
) -> tuple[Progress, str]:
    """Become the one writer of `machine`'s prefix. Also return the public key."""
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
    progress.levelled = {name: {} for name in (machine, *heads)}
    write_head(vault, machine, own, progress, lambda: None)
    del progress.tokens[:-1]
    return progress, vault.key.public


def _opens_anything(vault: Vault, machines: list[str]) -> bool:
    """The key may be right though the only machine's head is damaged."""
    names = (name for machine in machines for name in vault.store.names(machine)[:_OBJECTS_TRIED])
    return any(map(vault.opens, names))
