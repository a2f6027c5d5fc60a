"""The user's word that a project has moved from one folder to another."""

from collections.abc import Iterable

from msgspec import Struct

from recalld.archive.manifest import Repository
from recalld.archive.repositories import has_same_remote, is_same
from recalld.paths import below, comparable

Place = tuple[str, Repository]  # a working folder, and the repository that it belongs to


class Link(Struct, frozen=True):
    """Each end is a repository as it was then, so that one which takes its path is left out."""

    old: Repository
    new: Repository
    folder: str  # where the old root is now: the new one, or a folder of it

    def forward(self, place: Place) -> Place | None:
        """Return where a place has gone, if this link moved it."""
        if not _is_at(place, self.old):
            return None
        return self.folder + (below(place[0], self.old.root) or ""), self.new

    def backward(self, place: Place) -> Place | None:
        # A plain folder that gets a `.git` stays the same project.
        has_begun = not self.new.is_marked and below(place[0], self.folder) is not None
        if not (has_begun or _is_at(place, self.new)):
            return None
        return self.old.root + (below(place[0], self.folder) or ""), self.old


def is_one(one: Repository, other: Repository) -> bool:
    """Tell whether two are one repository, wherever they are, or one plain folder."""
    if comparable(one.root) != comparable(other.root):
        return has_same_remote(one, other)
    return is_same(one, other) or not (one.is_marked or other.is_marked)


def route(links: Iterable[Link], place: Place) -> list[Place]:
    """Return `place`, and then each place that it was moved to."""
    places, unused = [place], list(links)
    while link := next((link for link in unused if _has_moved(link, places[-1])), None):
        places += filter(None, [link.forward(places[-1])])
        unused.remove(link)
    return places


def linked_places(links: Iterable[Link], place: Place) -> list[Place]:
    """Return `place` under all its names, earlier and later. A rule for one covers them all."""
    places, unused = [place], list(links)
    for known in places:
        for link in list(unused):
            if other := link.forward(known) or link.backward(known):
                places.append(other)
                unused.remove(link)
    return places


def _has_moved(link: Link, place: Place) -> bool:
    """Another clone stays where it is, and a project further down has a link of its own."""
    return comparable(place[1].root) == comparable(link.old.root) and bool(link.forward(place))


def _is_at(place: Place, end: Repository) -> bool:
    folder, repository = place
    is_stranger = repository.is_marked and comparable(repository.root) == comparable(end.root)
    return is_one(repository, end) or (below(folder, end.root) is not None and not is_stranger)
