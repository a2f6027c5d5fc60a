"""All that this machine holds, and the changes that span the archive, the index and the memory."""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from recallctl.protocol.paths import Home
from recalld.archive.removals import Removal
from recalld.archive.store import Archive, SessionKey
from recalld.errors import Unavailable
from recalld.index import ledger
from recalld.index.database import Index
from recalld.index.removal import remove_sessions
from recalld.index.text import Cleaner
from recalld.ingest.forgetting import erase_forgotten, spend_reserve, writing_tombstones
from recalld.ingest.secrets import remove_secret
from recalld.ingest.service import Ingest
from recalld.memory.forgetting import purge_sessions, quoted_sessions
from recalld.memory.masking import mask_stored, observe_again
from recalld.search.semantic.service import Semantic
from recalld.secrets.masker import mask_remnants
from recalld.state.database import State, StateUnusable

INDEX_WAIT_SECONDS = 3600


class Amount(NamedTuple):
    size: int = 0
    files: int = 0


@dataclass(frozen=True)
class LocalData:
    home: Home
    archive: Archive
    index: Index
    ingest: Ingest
    semantic: Semantic
    clean: Cleaner
    exclude: tuple[str, ...] = ()

    @property
    def state(self) -> State:
        return State(self.home.state)

    def indexed(self) -> dict[SessionKey, Amount]:
        """Return how much of each session ingest has seen, without a look at the archive."""
        with self.index.read() as db:
            sizes = ledger.session_sizes(db)
        return {SessionKey(*key): Amount(*size) for key, size in sizes.items()}

    def reread(self, key: SessionKey, change: Callable[[], object] = lambda: None) -> None:
        """Make a `change` to bytes that the index has read, and have it read them again."""

        def task() -> None:
            remove_sessions(self.index.writer, [key])
            self.index.epoch += 1
            change()

        self.ingest.exclusively(task)

    def remove_secret(self, removal: Removal, value: str = "") -> None:
        """Take a secret out of the archive, the index and all that is derived from them.

        Only the machine on which the user asked knows its `value`.
        """
        self.ingest.exclusively(partial(remove_secret, self.archive, self.index, removal))
        scrubber = self.archive.removals.scrubber
        for path in Path(self.home.data).glob("maps/*"):  # these are made again when asked for
            if scrubber.spans(path.read_bytes()):
                path.unlink()
        self.ingest.wait_until_idle(INDEX_WAIT_SECONDS)
        self.semantic.purge()
        try:
            mask_stored(self.state, lambda text: mask_remnants(self.clean(text), value))
            observe_again(self.state)
        except StateUnusable as error:
            raise StateUnusable(
                f"removed, but for what the notes database holds: {error}"
            ) from error

    def finish_erasing(self) -> None:
        """A crash, or a `state.db` that could not be used, may have left a forgotten text there."""
        if forgotten := self.state.stamp() and {session for _, session in self.archive.tombstones}:
            with suppress(StateUnusable):
                if left := forgotten & quoted_sessions(self.state):
                    purge_sessions(self.state, left, drop_notes=False)

    def erase(
        self,
        keys: Collection[SessionKey],
        sessions: Collection[str],
        drop_notes: bool = False,
        everywhere: bool = False,
    ) -> None:
        """Forget sessions here: in the archive, the index and all that is derived from them.

        Either the tombstones and the change to `state.db` are both made, or nothing is.
        """
        purge = partial(purge_sessions, self.state, set(sessions), drop_notes, everywhere)
        spend_reserve(self.archive)
        problem = self.state.problem()  # a damaged one must not keep the rest from going

        def task() -> None:
            with writing_tombstones(self.archive, self.index, keys, sessions if everywhere else ()):
                if not problem:
                    purge()
            is_forgotten.set()
            erase_forgotten(self.archive, self.index)

        is_forgotten = threading.Event()
        try:
            self.ingest.exclusively(task)
        except (Unavailable, StateUnusable) as error:
            state = (
                "it is erased at the next start"
                if is_forgotten.is_set()
                else "nothing was forgotten"
            )
            raise type(error)(f"{error}; {state}") from error
        self.ingest.catch_up()  # its forks are being read again
        self.semantic.purge()
        if problem:
            raise StateUnusable(f"forgotten, but for what the notes database holds: {problem}")
        with suppress(StateUnusable):
            purge()  # until the index had let go, a handoff could be written from it
