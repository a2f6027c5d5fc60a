"""Sync among one user's machines: setting it up, running it, and saying how it stands.

The modules that need the store's and the cipher's libraries are imported on first use.
"""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from recallctl.types.sync import SyncResult, SyncSetup, SyncStatus
from recalld.archive.durable import why_unwritable
from recalld.archive.machine import rename_machine
from recalld.errors import Unavailable
from recalld.local import INDEX_WAIT_SECONDS, LocalData
from recalld.sync.progress import Progress, load_progress
from recalld.sync.schedule import Schedule
from recalld.sync.settings import SettingsFile, Target, remember_name, save
from recalld.times import format_time, now

SETUP = "sync init"
_NOT_SET_UP = f"sync is not set up; run `recallctl {SETUP} TARGET --key FILE`"


class Settings(Struct):
    target: Target
    key_file: str
    public_key: str
    every: int


class Sync:
    def __init__(self, local: LocalData, clock: Callable[[], int] = now) -> None:
        self._local, self._clock = local, clock
        folder = Path(local.home.data, "sync")
        self._settings = SettingsFile(folder / "settings.json", Settings, SETUP, _NOT_SET_UP)
        self._progress_path = folder / "progress.json"
        self._progress: Progress | None = None
        self.schedule = Schedule("sync", self._replicate)
        if settings := self._settings.usable():
            if local.archive.was_lost:
                self._loaded().last_thorough = 0  # so that the next pass looks at everything
            self.schedule.repeat(settings.every)

    def init(self, target: Target, key_file: str, every: int) -> SyncSetup:
        """Nothing is saved unless the store can be read with the key, and written to."""
        from recalld.sync.heads import claim

        machine = self._local.archive.machine
        with self.schedule.interrupting():
            is_new = not os.path.lexists(key_file)
            progress, key = claim(target, key_file, machine, self.schedule.stopping, SETUP)
            if (old := self.target()) and old.is_same_place(target):
                progress.last_synced = self._loaded().last_synced
            remember_name(self._local.home, machine)
            self._progress = progress
            self._save_progress()
            self._settings.save(Settings(target, key_file, key, every))
            self.schedule.problems = []
            self.schedule.repeat(every)
        return SyncSetup(target.url, machine, sorted(progress.reconciled), key_file, is_new)

    def run(self) -> SyncResult:
        """Send all that is on disk now, and return once what was received can be searched."""
        self._settings.required()
        self._local.ingest.wait_until_idle(INDEX_WAIT_SECONDS)
        result = self.schedule.run(is_asked=True)
        self._local.ingest.wait_until_idle(INDEX_WAIT_SECONDS)
        return result

    def turn_off(self) -> bool:
        """Remove the settings, credentials included. The store and the key stay."""
        with self.schedule.interrupting():
            was_on = self._settings.path.exists()
            self.schedule.repeat(0)
            self._settings.path.unlink(missing_ok=True)
            self._progress_path.unlink(missing_ok=True)
            self._progress, self.schedule.problems = None, []
        return was_on

    def rename(self) -> str:
        """Give this machine a new name. Call it once ingest has stopped, and then restart."""
        self._progress_path.unlink(missing_ok=True)
        name = rename_machine(self._local.archive.folder, self._local.archive.machine)
        remember_name(self._local.home, name)
        return name

    def status(self) -> SyncStatus | None:
        if not (settings := self._settings.usable()):
            return None
        machine, progress = self._local.archive.machine, self._loaded()
        return SyncStatus(
            target=settings.target.url,
            machine=machine,
            machines=sorted({machine, *progress.reconciled}),
            key_file=settings.key_file,
            every=settings.every,
            running=self.schedule.lock.locked(),
            unsent=progress.unsent(machine, self._local.indexed()),
            last_synced=format_time(progress.last_synced) if progress.last_synced else None,
            problems=self.schedule.problems,
        )

    def target(self) -> Target | None:
        return settings.target if (settings := self._settings.usable()) else None

    def problems(self) -> list[str]:
        return self._settings.problems() or self.schedule.problems

    def _replicate(self, is_asked: bool) -> SyncResult:
        from recalld.sync.keys import read_expected
        from recalld.sync.replication import Replication
        from recalld.sync.store import Store
        from recalld.sync.vault import Vault

        settings = self._settings.required()
        remember_name(self._local.home, self._local.archive.machine)
        key = read_expected(settings.key_file, settings.public_key)
        store = Store(settings.target, self.schedule.halting, SETUP)
        # Ingest notes a session's repository as it reads, and a manifest should go with it.
        if not self._local.ingest.is_idle:
            self._local.ingest.wait_until_idle(INDEX_WAIT_SECONDS)
        replication = Replication(
            self._local, Vault(store, key), self._loaded(), self._save_progress, self._clock
        )
        try:
            replication.run(thorough=is_asked)
        finally:
            self._save_progress()
        return store.result(replication.problems)

    def _loaded(self) -> Progress:
        self._progress = self._progress or load_progress(self._progress_path)
        return self._progress

    def _save_progress(self) -> None:
        try:
            save(self._progress_path, self._loaded())
        except OSError as error:
            raise Unavailable(why_unwritable(Path(self._local.home.data), error)) from error
