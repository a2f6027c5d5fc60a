"""Which of this machine's turns are shared, file by file."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

import apsw

from recalld.archive.capture import globs_of, is_excluded
from recalld.archive.links import Link, Place, linked_places
from recalld.archive.manifest import Repository
from recalld.archive.repositories import find_repository, with_first_commit
from recalld.archive.store import SessionKey
from recalld.errors import NotFound
from recalld.history.membership import WorkingFolders
from recalld.history.projects import project_paths, stored_links
from recalld.history.secrets import secret_counts
from recalld.history.sessions import session_title
from recalld.history.turns import copies_on
from recalld.index import ledger
from recalld.local import INDEX_WAIT_SECONDS, LocalData
from recalld.team.layout import Turn
from recalld.team.settings import Share


@dataclass
class Offer:
    """The shared turns of one archived file, as yet without their messages."""

    key: SessionKey
    folder: str
    name: str
    title: str = ""
    edits: int = 0  # how often the session's transcripts were edited
    secrets: int = 0  # how many are masked in the session; one may be known only after it was sent
    turns: list[Turn] = field(default_factory=list)
    ends: dict[str, int] = field(default_factory=dict)  # the offset after each turn

    @property
    def end(self) -> int:
        return max(self.ends.values())


def find_share(local: LocalData, directory: str) -> Share:
    """Never a folder above `directory` that is no repository: it may hold other projects."""
    found = with_first_commit(find_repository(directory))
    if not found.confirmed:
        with local.index.read() as db:
            if found.root not in project_paths(db):
                raise NotFound(f"{directory} is neither in a repository nor a project with history")
    return Share(found.root, local.clean(found.remote), found.clone, found.first_commit)


def settled_offers(local: LocalData, projects: list[Share]) -> list[Offer]:
    """An index that is being rebuilt would make most turns look withdrawn."""
    while projects:
        epoch = local.index.epoch
        if not local.ingest.is_idle:
            local.ingest.require_idle(INDEX_WAIT_SECONDS)
        with local.index.read() as db:
            if local.index.epoch == epoch:
                is_private = partial(_is_private, globs_of(local.exclude), stored_links(db))
                shared = _shared_folders(db, projects, is_private)
                return _before_excluded(_find_offers(db, local.archive.machine, shared), is_private)
    return []


def _is_private(globs: list[str], links: list[Link], place: Place) -> bool:
    return bool(globs) and is_excluded(globs, linked_places(links, place))


def _shared_folders(
    db: apsw.Connection, shares: Collection[Share], is_private: Callable[[Place], bool]
) -> set[int]:
    """A share does not reach through a link: what was done in the other folder may be private.

    An excluded folder may have turns from before it was, or of a session that moved there.
    """
    folders = WorkingFolders(db)
    members = {f for share in shares for f in folders.of_repository(_meant(share, folders))}
    return {folder.id for folder in members if not is_private((folder.path, folder.repository))}


def _meant(share: Share, folders: WorkingFolders) -> Repository:
    """A share that recorded no more than a path means what was first seen there."""
    if not share.repository.is_marked and (marked := folders.marked_at(share.root)):
        return min(marked, key=lambda folder: folder.started).repository
    return share.repository


def _before_excluded(offers: list[Offer], is_private: Callable[[Place], bool]) -> list[Offer]:
    """End each file before the turn in which its shell went into an excluded folder."""
    folders = {turn.cwd for offer in offers for turn in offer.turns}
    excluded = {folder for folder in folders if is_private((folder, Repository(folder)))}
    for offer in offers:
        first = next((n for n, turn in enumerate(offer.turns) if turn.cwd in excluded), None)
        if first is not None:
            offer.title, offer.turns = "", offer.turns[: max(0, first - 1)]
            offer.ends = {turn.id: offer.ends[turn.id] for turn in offer.turns}
    return [offer for offer in offers if offer.turns]


def _find_offers(db: apsw.Connection, machine: str, shared: set[int]) -> list[Offer]:
    if not shared:
        return []
    offers: dict[tuple[int, str], Offer] = {}
    partly_private = set()
    for copy in copies_on(db, machine):
        turn = copy.turn
        if turn.folder not in shared:
            partly_private.add(turn.session)
            continue
        key = SessionKey(machine, turn.agent, turn.session_id)
        offer = offers.setdefault(
            (turn.session, copy.file_folder), Offer(key, copy.file_folder, copy.file_name)
        )
        opening = turn.origin, turn.subagent, turn.started, copy.start, bool(copy.forked)
        place = copy.path, turn.project, copy.remote, turn.cwd, turn.branch
        offer.turns.append(Turn(turn.turn_id, *opening, *place))
        offer.ends[turn.turn_id] = copy.end
    secrets = secret_counts(db)
    edits = Counter(edit.session for edit in ledger.load_edits(db))
    for (session, _), offer in offers.items():
        offer.edits, offer.secrets = edits[offer.key.session], secrets.get(session, 0)
        if session not in partly_private:  # or the title may tell of the other project
            offer.title = session_title(db, session)
    return list(offers.values())
