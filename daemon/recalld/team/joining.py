"""A machine's first contact with a team's store, which proves the credentials and the name."""

import os
import threading

from recalld.errors import BadRequest, Conflict
from recalld.sync.errors import StoreError
from recalld.sync.joining import open_new
from recalld.sync.keys import Key
from recalld.sync.settings import Target
from recalld.team.layout import is_head
from recalld.team.sending import own_prefix, write_head
from recalld.team.settings import NAME, SETUP, Settings
from recalld.team.vault import TeamVault, member_for

_OBJECTS_TRIED = 5


def claim(
    target: Target,
    key_file: str,
    name: str,
    every: int,
    old: Settings | None,
    machine: str,
    stopping: threading.Event,
) -> Settings:
    """Joining again keeps the teammates and projects of the `old` settings."""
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
