"""Passes on file events. They are only hints: rescans and polling catch whatever they miss."""

import logging
import os
from collections.abc import Callable, Iterable

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

log = logging.getLogger(__name__)

# Leaves out the events that our own reads cause.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]

Notice = Callable[[str, bool], None]  # takes a path, and whether it is a folder


class Watcher:
    """Belongs to the ingest thread, but calls `notice` on a thread of its own."""

    def __init__(self, notice: Notice) -> None:
        self._notice = notice
        self._observer = Observer()
        self._observer.start()
        self._identities: dict[str, tuple[int, int] | None] = {}
        self._watches: dict[str, ObservedWatch] = {}
        self._failures: dict[str, str] = {}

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

    def stop(self) -> None:
        self._observer.stop()
        self._observer.join(timeout=2)

    def _watch(self, folder: str) -> None:
        real = os.path.realpath(folder)  # a watch on a link gives no events
        try:
            self._watches[folder] = self._observer.schedule(
                _Handler(real, folder, self._notice), real, recursive=True, event_filter=_WANTED
            )
        except OSError as error:
            self._failures[folder] = f"cannot watch {folder} ({error.strerror}), so it is polled"
            log.warning("%s", self._failures[folder])

    def _unwatch(self, folder: str) -> None:
        self._failures.pop(folder, None)
        watch = self._watches.pop(folder, None)
        if watch and watch not in self._watches.values():
            self._observer.unschedule(watch)


class _Handler(events.FileSystemEventHandler):
    def __init__(self, real: str, folder: str, notice: Notice) -> None:
        self._real, self._folder, self._notice = real, folder, notice

    def dispatch(self, event: events.FileSystemEvent) -> None:
        # An exception here would end the observer, so this only passes paths on.
        if isinstance(event, events.EventsLostEvent):
            self._notice(self._folder, True)
            return
        for path in map(os.fsdecode, (event.src_path, event.dest_path)):
            if path.startswith(self._real):
                self._notice(self._folder + path[len(self._real) :], event.is_directory)


def _identity(folder: str) -> tuple[int, int] | None:
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return status.st_dev, status.st_ino
