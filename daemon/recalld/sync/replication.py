"""One pass between this machine and its store.

The archive and a listing of the store are all that it trusts, so it can be cut off anywhere.
`Progress` and the heads only say which shards need no look.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TypeVar

from recalld.archive.durable import why_unwritable
from recalld.archive.store import SessionKey
from recalld.errors import ArchiveDamage, StoreError
from recalld.index import ledger
from recalld.local import Amount, LocalData
from recalld.sync.heads import read_heads, require_sole_writer, write_head
from recalld.sync.layout import (
    RECORDS,
    Head,
    RemoteSession,
    Shard,
    head_name,
    read_listing,
    session_place,
    shard_of,
)
from recalld.sync.progress import Progress, sent_name
from recalld.sync.records import Records
from recalld.sync.schedule import run_together
from recalld.sync.session import Forgotten, SessionSync, read_description
from recalld.sync.vault import Vault
from recalld.times import DAY_MS

GRACE_MS = 7 * DAY_MS
_LISTED_ONE_BY_ONE = 16  # shards; for more, one listing of the machine takes fewer requests

T = TypeVar("T", str, int)


class Replication:
    def __init__(
        self,
        local: LocalData,
        vault: Vault,
        progress: Progress,
        save: Callable[[], None],
        now: Callable[[], int],
    ) -> None:
        self.problems: list[str] = []
        self._local, self._vault, self._progress = local, vault, progress
        self._save, self._now = save, now
        self._machine = local.archive.machine
        self._listings: dict[str, dict[str, Shard]] = {}  # of the machines that are listed whole
        self._promised: dict[str, dict[str, int]] = {}  # the counts in the other machines' heads
        self._indexed = local.indexed()
        with local.index.read() as db:
            self._damaged = set(ledger.load_damage(db))

    def run(self, thorough: bool) -> None:
        """A `thorough` pass lists everything and looks at every session, as one does each day."""
        progress, started = self._progress, self._now()
        thorough |= not 0 <= started - progress.last_thorough < DAY_MS
        heads = read_heads(self._vault, self.problems)
        require_sole_writer(self._vault.store.url, self._machine, heads, progress)
        if not (own := heads.get(self._machine)):
            self.problems[:] = [p for p in self.problems if head_name(self._machine) not in p]
        progress.reconciled = {m: progress.reconciled.get(m, {}) for m in (*heads, self._machine)}
        others = {machine: head for machine, head in heads.items() if machine != self._machine}
        self._promised = {machine: head.counts for machine, head in others.items() if head}
        for machine in progress.reconciled:
            if thorough or not heads.get(machine):
                self._list_all(machine)

        self._reconcile_records(others)
        self._reconcile_sessions(self._machine, progress.digests)
        # Before the others' sessions, which may take long, and for which they need not wait.
        is_current = own and (own.digests, own.counts) == (progress.digests, progress.counts)
        if not (is_current and progress.tokens):
            write_head(self._vault, self._machine, own, progress, self._save)
        for machine, head in others.items():
            self._reconcile_sessions(machine, head.digests if head else {})
        self._delete_versions(thorough)
        progress.last_thorough = started if thorough else progress.last_thorough
        progress.last_synced = progress.last_synced if self.problems else started

    def _delete_versions(self, thorough: bool) -> None:
        """Only of what was forgotten: other versions are the user's guard against deletion."""
        progress, store = self._progress, self._vault.store
        for machine in progress.reconciled:
            expired = {place for place in progress.expiring if self._has_expired(machine, place)}
            is_new = any(
                progress.last_synced < progress.expiring[p].announced + GRACE_MS for p in expired
            )
            if not (is_new or (thorough and expired)):
                continue
            prefixes = tuple(f"{machine}/{place}/" for place in expired)
            try:
                for shard in sorted(set(map(shard_of, expired))):
                    store.delete_versions(f"{machine}/{shard}", partial(_starts_with, prefixes))
                store.delete_versions(f"{machine}/{RECORDS}")  # notes had quotations of it
            except StoreError as error:
                self.problems.append(str(error))

    def _reconcile_records(self, others: dict[str, Head | None]) -> None:
        progress = self._progress
        records = Records(self._local, self._vault, progress, self.problems, self._now)
        for machine, head in others.items():
            if self._is_stale(machine, RECORDS, head.digests if head else {}):
                before, shard = len(self.problems), self._shard(machine, RECORDS)
                records.receive(machine, shard)
                self._finish(machine, RECORDS, shard, len(self.problems) == before)
        if self._is_stale(self._machine, RECORDS, progress.digests) or records.have_changed():
            before, shard = len(self.problems), self._shard(self._machine, RECORDS)
            records.receive(self._machine, shard)
            records.send(shard)
            self._finish(self._machine, RECORDS, shard, len(self.problems) == before)

    def _reconcile_sessions(self, machine: str, digests: dict[str, str]) -> None:
        wanted = {name for name in digests if self._is_stale(machine, name, digests)}
        wanted.update(map(shard_of, self._changed_here(machine)))
        if not (wanted or machine in self._listings):
            return
        archive = self._local.archive
        here: dict[str, dict[str, SessionKey]] = defaultdict(dict)
        for key in archive.sessions():
            if key.machine == machine:
                place = self._place(key)
                here[shard_of(place)][place] = key
        if len(wanted) > _LISTED_ONE_BY_ONE and machine not in self._listings:
            self._list_all(machine)
        if machine in self._listings:
            wanted |= {*self._listings[machine], *here, *digests}
        forgotten = {session_place(self._vault.key, *names) for names in archive.tombstones}
        run_together(
            partial(self._reconcile_shard, machine, name, here[name], forgotten)
            for name in sorted(wanted - {RECORDS})
        )

    def _changed_here(self, machine: str) -> Iterator[str]:
        """Yield the places of sessions that have grown, are damaged or have just expired."""
        for key, amount in self._indexed.items():
            is_sent = machine != self._machine or self._progress.sent.get(sent_name(key)) == amount
            if key.machine == machine and (key in self._damaged or not is_sent):
                yield self._place(key)
        for place, expiry in self._progress.expiring.items():
            if self._progress.last_synced < expiry.announced + GRACE_MS <= self._now():
                yield place

    def _reconcile_shard(
        self, machine: str, name: str, here: dict[str, SessionKey], forgotten: set[str]
    ) -> None:
        shard, problems = self._shard(machine, name), list[str]()
        try:
            for place in sorted({*shard.sessions, *here}):
                remote = shard.sessions.setdefault(place, RemoteSession())
                if place not in forgotten:
                    with suppress(Forgotten):
                        self._reconcile_session(machine, place, here.get(place), remote, problems)
                elif self._has_expired(machine, place):
                    self._vault.store.delete(remote.names())
                    del shard.sessions[place]
        except Exception:
            self._finish(machine, name, shard, is_reconciled=False)
            raise
        finally:
            self.problems += problems
        self._finish(machine, name, shard, is_reconciled=not problems)

    def _reconcile_session(
        self,
        machine: str,
        place: str,
        key: SessionKey | None,
        remote: RemoteSession,
        problems: list[str],
    ) -> None:
        described, before = None, len(problems)
        if not key:
            if not (described := read_description(self._vault, remote, problems)):
                if not remote.manifests:
                    problems.append(str(self._vault.bad(f"{machine}/{place}", "has no manifest")))
                return
            key = SessionKey(machine, described.agent, described.manifest.session)
        sync = SessionSync(self._local, self._vault, key, remote, problems)
        try:
            amount = sync.run(described, deep=key in self._damaged)
        except ArchiveDamage as error:
            problems.append(str(error))
            return
        except OSError as error:
            raise StoreError(why_unwritable(self._local.archive.folder, error)) from error
        indexed = self._indexed.get(key, Amount())
        if sync.was_mended or (key in self._damaged and sync.has_received):
            self._local.reread(key)
        elif sync.has_received or amount != indexed:
            self._local.ingest.read_archived([key])
        if machine == self._machine and len(problems) == before:
            self._progress.sent[sent_name(key)] = amount

    def _has_expired(self, machine: str, place: str) -> bool:
        """Who ordered it clears the other machines' copies too, for they may be gone for good."""
        expiry = self._progress.expiring.get(place)
        if not expiry or self._now() < expiry.announced + GRACE_MS:
            return False
        return expiry.is_own or machine == self._machine

    def _is_stale(self, machine: str, name: str, digests: dict[str, str]) -> bool:
        reconciled = self._progress.reconciled[machine]
        return machine in self._listings or digests.get(name) != reconciled.get(name)

    def _finish(self, machine: str, name: str, shard: Shard, is_reconciled: bool) -> None:
        """A shard with a problem is looked at again by the next pass."""
        self.problems += [str(self._vault.bad(stray, "is foreign")) for stray in shard.strays]
        if is_reconciled and (lacking := self._lacking(machine, name, shard)) > 0:
            self.problems.append(
                f"{self._vault.store.url}/{machine}/{name} lacks {lacking} of its objects; "
                f"`recallctl sync` on {machine} sends them again"
            )
            is_reconciled = False
        digest = shard.digest()
        _set(self._progress.reconciled[machine], name, digest if is_reconciled else "")
        if machine == self._machine:
            _set(self._progress.digests, name, digest)
            _set(self._progress.counts, name, shard.count())

    def _lacking(self, machine: str, name: str, shard: Shard) -> int:
        """Heads are read before listings, and only what is forgotten everywhere is deleted."""
        if name in map(shard_of, self._progress.expiring):
            return 0
        return self._promised.get(machine, {}).get(name, 0) - shard.count()

    def _list_all(self, machine: str) -> None:
        self._listings[machine] = read_listing(self._vault.store.names(machine))

    def _shard(self, machine: str, name: str) -> Shard:
        listing = self._listings.get(machine)
        if listing is None:
            listing = read_listing(self._vault.store.names(f"{machine}/{name}"))
        return listing.get(name) or Shard()

    def _place(self, key: SessionKey) -> str:
        return session_place(self._vault.key, key.agent, key.session)


def _starts_with(prefixes: tuple[str, ...], name: str) -> bool:
    return name.startswith(prefixes)


def _set(by_shard: dict[str, T], name: str, value: T) -> None:
    if value:
        by_shard[name] = value
    else:
        by_shard.pop(name, None)
