"""A session's manifest as it travels, and how it is merged with the one that is here."""

import re

from msgspec import UNSET, Struct
from msgspec.structs import replace

from recalld.archive.manifest import Manifest

_FOLDER = re.compile(r"[\w%~-][\w%~.-]*@\d{1,9}", re.A)


class Description(Struct):
    """`objects` gives each generation's prefix, for a reader who has only `age` and `zstd`."""

    agent: str
    manifest: Manifest
    objects: dict[str, str]

    def __post_init__(self) -> None:
        if not (self.agent and self.manifest.session):
            raise ValueError("it names no session")
        if not all(_FOLDER.fullmatch(g.folder) for g in self.manifest.generations):
            raise ValueError("it names a folder that is no generation's")


def without_sizes(manifest: Manifest) -> Manifest:
    """Sizes are each archive's own record, and change when nothing is new."""
    return replace(manifest, generations=[replace(g, size=0) for g in manifest.generations])


def merge(here: Manifest, remote: Manifest, is_own: bool) -> Manifest:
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
