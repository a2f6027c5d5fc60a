"""Checks the whole archive and the index, and mends what it can."""

import logging
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from recallctl.types.archive import CheckResult, Damage
from recalld.archive.capture import Capture, state_path
from recalld.archive.machine import marker_path, read_machine
from recalld.archive.store import Archive, SessionKey
from recalld.errors import Unavailable
from recalld.index import ledger
from recalld.index.database import Index, IndexDamaged
from recalld.index.removal import remove_sessions
from recalld.ingest.repair import Inspection, describe_damage
from recalld.ingest.rescue import rescue
from recalld.ingest.service import Ingest
from recalld.ingest.sources import Root

CHECK_EVERY_SECONDS = 7 * 86_400  # well within the 30 days after which agents purge the sources
_LOOK_SECONDS = 600

log = logging.getLogger(__name__)


class Checker:
    """Looks on the caller's thread, and holds up ingest only to mend."""

    def __init__(self, archive: Archive, index: Index, roots: list[Root], deep: bool) -> None:
        self._archive, self._index, self._roots, self._deep = archive, index, roots, deep
        self._known_damaged: set[ledger.Key] = set()  # these are always read in full

    def run(self, ingest: Ingest) -> CheckResult:
        result = CheckResult(True, self._deep, 0, 0, 0, self._check_index())
        of_sessions = self.check_sessions(ingest, totals=result)
        result.damage += self._check_state_files() + of_sessions
        result.ok = not result.damage
        return result

    def look(self) -> CheckResult:
        """Look at the archive as `run` does, and change nothing."""
        result = CheckResult(True, self._deep, 0, 0, 0, self._check_state_files(mend=False))
        result.damage += [damage for found in self._find((), result).values() for damage in found]
        result.ok = not result.damage
        return result

    def check_sessions(
        self, ingest: Ingest, keys: Collection[SessionKey] = (), totals: CheckResult | None = None
    ) -> list[Damage]:
        """Without `keys`, check them all."""
        if found := self._find(keys, totals):
            with suppress(Unavailable):  # nothing can be written; what was found is still said
                ingest.exclusively(partial(self._mend, found))
                ingest.catch_up()
        return [damage for damages in found.values() for damage in damages]

    def _find(
        self, keys: Collection[SessionKey], totals: CheckResult | None
    ) -> dict[SessionKey, list[Damage]]:
        with self._index.read() as db:
            indexed, self._known_damaged = ledger.session_keys(db), set(ledger.load_damage(db))
        keys = keys or {*self._archive.sessions(), *map(SessionKey._make, indexed)}
        found: dict[SessionKey, list[Damage]] = {}
        for key in sorted(keys):
            if self._archive.session(key).is_damaged():
                self._known_damaged.add(key)
            with self._index.read() as db:
                progress = ledger.load_progress(db, key)
            damage = self._inspect(key, progress, False, totals)
            if damage or key in self._known_damaged:
                found[key] = damage
        return found

    def _check_index(self) -> list[Damage]:
        problem = self._index.damage()
        if not problem:
            try:
                problem = self._index.verify(self._deep)
            except IndexDamaged:
                problem = "it is not a sound database"
        if not problem:
            return []
        self._index.report_damage(problem)
        return [Damage(str(self._index.path), f"{problem}; it is being rebuilt", mended=True)]

    def _check_state_files(self, mend: bool = True) -> list[Damage]:
        archive, damage = self._archive, []
        if not read_machine(archive.folder):
            if mend:
                with suppress(OSError):
                    archive.mend_marker()
            mended = bool(read_machine(archive.folder))
            path = marker_path(archive.folder)
            damage.append(Damage(str(path), "it is missing or damaged", mended))
        if Capture.load(archive).damage:
            problem = "it cannot be read; `recallctl capture on` or `off` replaces it"
            damage.append(Damage(str(state_path(archive)), problem, mended=False))
        return damage

    def _inspect(
        self,
        key: SessionKey,
        progress: dict[str, ledger.Progress],
        mend: bool,
        totals: CheckResult | None = None,
    ) -> list[Damage]:
        session = self._archive.session(key)
        deep = self._deep or mend or key in self._known_damaged
        inspection = Inspection(session, key, progress, self._roots, self._archive.tombstones)
        if self._archive.tombstones.holds(key.agent, key.session):
            return []
        try:
            with session.locked(create=mend):
                manifest = inspection.manifest(mend)
                inspection.everything(manifest, deep, mend)
                generations = manifest.generations
                if totals:
                    totals.sessions += 1
                    totals.files += len(generations)
                    totals.size += sum(
                        session.segments(g.folder).extent().size for g in generations
                    )
        except OSError as error:
            path = str(error.filename or session.folder)
            inspection.found.append(Damage(path, str(error.strerror), False, key.session))
        return inspection.found

    def _mend(self, found: dict[SessionKey, list[Damage]]) -> None:
        db, changed = self._index.writer, []
        for key in found:
            found[key] = self._inspect(key, ledger.load_progress(db, key), mend=True)
            if not all(damage.mended for damage in found[key]):
                rescue(self._archive, db, key)
            if any(damage.mended and damage.path.endswith(".zst") for damage in found[key]):
                changed.append(key)
        # They may have been indexed around the damage, and are read again.
        remove_sessions(db, changed)
        self._index.epoch += 1
        for key, damages in found.items():
            ledger.save_damage(db, key, [describe_damage(d) for d in damages if not d.mended])


class WeeklyCheck:
    """Checks in the background, so that damage is found while its source is still there."""

    def __init__(self, checker: Checker, ingest: Ingest, last_run: Path) -> None:
        """`last_run` is an empty file whose time says when a check last ran."""
        self._checker, self._ingest, self._last_run = checker, ingest, last_run
        self._stopping = threading.Event()
        threading.Thread(target=self._loop, name="check", daemon=True).start()

    def run_if_due(self) -> None:
        if not self._last_run.exists():
            self._last_run.touch()
        age = abs(time.time() - self._last_run.stat().st_mtime)
        if self._ingest.is_idle and age >= CHECK_EVERY_SECONDS:
            for damage in self._checker.run(self._ingest).damage:
                log.warning("%s", describe_damage(damage))
            self._last_run.touch()

    def stop(self) -> None:
        self._stopping.set()

    def _loop(self) -> None:
        while not self._stopping.wait(_LOOK_SECONDS):
            try:
                self.run_if_due()
            except Exception:  # such as a full disk; it is tried again
                log.exception("cannot check the archive")
