"""The sessions that await a pass, in the order in which they should get it."""

import heapq
from collections.abc import Callable, Iterable

from msgspec import Struct, field

from recalld.archive.store import SessionKey
from recalld.ingest.sources import Change

# A change up to this size, seen as it happens, is someone at work: it goes first.
LIVE_BYTES = 2 << 20
# So much of a project is indexed while its first question waits, in about half a second.
HURRIED_BYTES, HURRIED_SESSIONS = 3 << 20, 5


class Work(Struct):
    key: SessionKey
    changes: dict[str, Change] = field(default_factory=dict)
    unread: int = 0  # bytes that are archived but not indexed
    modified_ns: int = 0
    settle: bool = False
    whole: bool = False  # any file in its archive may have grown, not only those of `changes`

    @property
    def size(self) -> int:
        return self.unread + sum(change.new_bytes for change in self.changes.values())


class Backlog:
    """Belongs to the ingest thread; other threads may read `size` and `has_live`."""

    def __init__(self) -> None:
        self.size = 0  # bytes, those being worked on included
        self.running: dict[SessionKey, Work] = {}
        self._waiting: dict[SessionKey, Work] = {}
        self._newest_first: list[tuple[bool, int, SessionKey]] = []  # but the preferred before all
        self._live: dict[SessionKey, None] = {}

    def __len__(self) -> int:
        """Count the sessions. One that has changed again while it runs counts twice."""
        return len(self._waiting) + len(self.running)

    @property
    def has_live(self) -> bool:
        return bool(self._live)

    def add_changes(self, changes: Iterable[Change], live: bool = False) -> None:
        for change in changes:
            running = self.running.get(change.key)
            if running and running.changes.get(change.path) == change:
                continue
            work = self._work(change.key, change.now.modified_ns if change.now else 0)
            earlier = work.changes.get(change.path)
            self.size += change.new_bytes - (earlier.new_bytes if earlier else 0)
            work.changes[change.path] = change
            if live and change != earlier and change.new_bytes <= LIVE_BYTES:
                self._live[change.key] = None

    def add_session(
        self, key: SessionKey, unread: int = 0, modified_ns: int = 0, settle: bool = False
    ) -> None:
        work = self._work(key, modified_ns)
        # What a changed source is about to bring may be these very bytes, after a rebuild.
        unread = max(0, unread - work.size)
        work.unread += unread
        work.settle |= settle
        work.whole = True
        self.size += unread

    def prefer(self, is_wanted: Callable[[str], bool]) -> None:
        """Put first the sessions that have a wanted source. The newest few count as live."""
        wanted = [work for work in self._waiting.values() if any(map(is_wanted, work.changes))]
        wanted.sort(key=lambda work: -work.modified_ns)
        room = HURRIED_BYTES
        for work in wanted:
            heapq.heappush(self._newest_first, (False, -work.modified_ns, work.key))
        for work in wanted[:HURRIED_SESSIONS]:
            if work.size <= room:
                self._live[work.key] = None
                room -= work.size

    def take_live(self) -> Work | None:
        key = next((key for key in self._live if key not in self.running), None)
        return self._start(key) if key else None

    def take_newest(self) -> Work | None:
        busy, work = [], None
        while self._newest_first and not work:
            entry = heapq.heappop(self._newest_first)
            if entry[-1] in self.running:
                busy.append(entry)
            elif entry[-1] in self._waiting:
                work = self._start(entry[-1])
        for entry in busy:
            heapq.heappush(self._newest_first, entry)
        return work

    def finish(self, key: SessionKey, unread: int) -> None:
        work = self.running.pop(key)
        if unread:
            self.add_session(key, unread, work.modified_ns)
        self.size -= work.size
        if not self._waiting:
            self._newest_first.clear()

    def _work(self, key: SessionKey, modified_ns: int) -> Work:
        work = self._waiting.get(key)
        if not work or modified_ns > work.modified_ns:
            work = self._waiting.setdefault(key, Work(key))
            work.modified_ns = modified_ns
            heapq.heappush(self._newest_first, (True, -modified_ns, key))
        return work

    def _start(self, key: SessionKey) -> Work:
        self._live.pop(key, None)
        self.running[key] = self._waiting.pop(key)
        return self.running[key]
