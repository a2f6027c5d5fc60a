"""Passes on file events. They are only hints: rescans and polling catch whatever they miss."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

log = logging.getLogger(__name__)

FLUSH_SECONDS = 0.1
CAN_FLUSH = sys.platform == "linux"  # only inotify reports a read

_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
    events.FileClosedNoWriteEvent,  # for `flush`
]

Notice = Callable[[str, bool], None]  # takes a path, and whether it is a folder


class Watcher:
    """Belongs to the ingest thread, but for `flush`. It calls `notice` on a thread of its own."""

    def __init__(self, notice: Notice) -> None:
        self._notice = notice
        self._observer = Observer()
        self._observer.start()
        self._identities: dict[str, tuple[int, int] | None] = {}
        self._watches: dict[str, ObservedWatch] = {}
        self._failures: dict[str, str] = {}
        self._handlers: dict[str, _Handler] = {}

    @property
    def failure(self) -> str:
        """Why some folder is polled rather than watched; empty if none is."""
        return next(iter(list(self._failures.values())), "")

    def follow(self, folders: Iterable[str]) -> list[str]:
        """Watch exactly `folders`. Return those that came, went or were replaced meanwhile."""
        identities = {folder: _identity(folder) for folder in folders}
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        changed = [
            folder
            for folder in identities | self._identities
            if identities.get(folder) != self._identities.get(folder)
            or (folder in self._watches and self._watches[folder] not in alive)
        ]
        self._identities = identities
        for folder in changed:
            self._unwatch(folder)
            if identities.get(folder):
                self._watch(folder)
        return changed

    def flush(self, folder: str) -> bool:
        """Wait until earlier events in `folder` have been passed on; false if that is unsure."""
        if not self._identities.get(folder) and not os.path.exists(folder):
            return True  # such as that of an agent that is not installed
        handler = self._handlers.get(folder)
        return CAN_FLUSH and handler is not None and handler.flush()

    def stop(self) -> None:
        self._observer.stop()
        self._observer.join(timeout=2)

    def _watch(self, folder: str) -> None:
        real = os.path.realpath(folder)  # a watch on a link gives no events
        handler = _Handler(real, folder, self._notice)
        try:
            self._watches[folder] = self._observer.schedule(
                handler, real, recursive=True, event_filter=_WANTED
            )
            self._handlers[folder] = handler
        except OSError as error:
            self._failures[folder] = f"cannot watch {folder} ({error.strerror}), so it is polled"
            log.warning("%s", self._failures[folder])

    def _unwatch(self, folder: str) -> None:
        self._failures.pop(folder, None)
        self._handlers.pop(folder, None)
        watch = self._watches.pop(folder, None)
        if watch and watch not in self._watches.values():
            self._observer.unschedule(watch)


class _Handler(events.FileSystemEventHandler):
    def __init__(self, real: str, folder: str, notice: Notice) -> None:
        self._real, self._folder, self._notice = real, folder, notice
        self._probe = ""
        self._probing = threading.Lock()
        self._probe_seen = threading.Event()

    def flush(self) -> bool:
        """Events arrive in order, so open a file and wait for that event. Nothing is written."""
        with self._probing:
            self._probe = self._probe or _any_file(self._real)
            self._probe_seen.clear()
            try:
                os.close(os.open(self._probe, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW))
                if self._probe_seen.wait(FLUSH_SECONDS):
                    return True
            except OSError:
                pass
            self._probe = ""
            return False

    def dispatch(self, event: events.FileSystemEvent) -> None:
        # An exception here would end the observer, so this only passes paths on.
        if isinstance(event, events.EventsLostEvent):
            self._notice(self._folder, True)
            return
        if isinstance(event, events.FileClosedNoWriteEvent):
            if event.src_path == self._probe:
                self._probe_seen.set()
            return
        for path in map(os.fsdecode, (event.src_path, event.dest_path)):
            if path.startswith(self._real):
                self._notice(self._folder + path[len(self._real) :], event.is_directory)


def _any_file(folder: str) -> str:
    """Prefer an old file: a read of it by someone else would be mistaken for our own."""
    for parent, _, names in os.walk(folder):
        with suppress(OSError):
            paths = [os.path.join(parent, name) for name in names[:20]]
            if files := [p for p in paths if os.path.isfile(p) and not os.path.islink(p)]:
                return min(files, key=os.path.getmtime)
    return ""


def _identity(folder: str) -> tuple[int, int] | None:
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return status.st_dev, status.st_ino
