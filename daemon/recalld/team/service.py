"""The user's place in a team: joining, choosing members and projects, and the passes.

The modules that need the store's and the ciphers' libraries are imported on first use.
"""

import logging
import os
import shutil
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recallctl.types.sync import SyncResult
from recallctl.types.team import SharedProject, TeamMember, TeamStatus
from recalld.archive.store import SessionKey
from recalld.errors import BadRequest, Conflict, NotFound, StoreError, Unavailable, UserError
from recalld.local import INDEX_WAIT_SECONDS, LocalData
from recalld.sync.schedule import Schedule
from recalld.sync.settings import SettingsFile, Target, remember_name
from recalld.team.index import TeamIndex
from recalld.team.layout import is_head
from recalld.team.offers import find_share, settled_offers
from recalld.team.settings import SETUP, Settings, Share, parse_card
from recalld.times import format_time, now

_IN_NO_TEAM = f"you are in no team; run `recallctl {SETUP} TARGET --name NAME --key FILE`"

log = logging.getLogger(__name__)


class Team:
    def __init__(self, local: LocalData, patterns: tuple[str, ...]) -> None:
        """`patterns` are the user's own for secrets."""
        self._local, self._patterns = local, patterns
        self._folder = Path(local.home.data, "team")
        self._settings = SettingsFile(self._folder / "settings.json", Settings, SETUP, _IN_NO_TEAM)
        self._team_index: TeamIndex | None = None
        self._opening = threading.Lock()
        self._sent_state = ""  # as of the last pass, which spares the next a listing
        self._last_synced = 0
        self.schedule = Schedule("team", self._exchange)
        if settings := self._settings.usable():
            if local.archive.was_lost and settings.projects:
                # The spare copy of its tombstones may have gone with it.
                log.warning("the archive was lost, so no project is shared until `team share`")
                settings.projects = []
                self._settings.save(settings)
            self.schedule.repeat(settings.every)

    def join(self, target: Target, key_file: str, name: str, every: int) -> bool:
        """Return whether the key is new. Nothing is saved unless the store can be written to."""
        from recalld.team.sending import claim

        with self.schedule.interrupting():
            is_new, old = not os.path.lexists(key_file), self._settings.usable()
            machine, stopping = self._local.archive.machine, self.schedule.stopping
            settings = claim(target, key_file, name, every, old, machine, stopping)
            remember_name(self._local.home, machine)
            self._settings.save(settings)
            self.schedule.problems = []
            self.schedule.repeat(every)
        return is_new

    def add(self, card: str) -> None:
        from recalld.sync.keys import is_recipient

        member = parse_card(card)
        if not is_recipient(member.recipient):
            raise BadRequest("the card's age key is mistyped; copy the card again")
        with self._changing() as settings:
            if member in settings.members:
                return
            for other in settings.members:
                if other.name == member.name or other.recipient == member.recipient:
                    raise Conflict(f"{other.name} already has that name or key, on another card")
            settings.teammates.append(member)
        self.schedule.hurry()

    def remove(self, name: str) -> None:
        with self._changing() as settings:
            if all(member.name != name for member in settings.teammates):
                raise NotFound(f"you have no teammate {name!r}; `recallctl team` lists them")
            settings.teammates = [m for m in settings.teammates if m.name != name]
        self.retract()
        self.schedule.hurry()

    def share(self, directory: str, confirm: bool) -> SharedProject:
        self._settings.required()
        project = find_share(self._local, directory)
        if confirm:
            with self._changing() as settings:
                if not settings.shares(project):
                    settings.projects.append(project)
            self.schedule.hurry()
        return self._describe(project)

    def withdraw(self, directory: str) -> SharedProject:
        shared = {project.root: project for project in self._settings.required().projects}
        project = shared.get(directory) or find_share(self._local, directory)
        with self._changing() as settings:
            kept = [p for p in settings.projects if not p.covers(project)]
            if kept == settings.projects:
                raise NotFound(f"{project.root} is not shared; `recallctl team` lists what is")
            settings.projects = kept
        self.retract()
        return self._describe(project)

    def leave(self, force: bool) -> bool:
        """Remove all of the user's objects, then all that is here. Return whether they are gone."""
        from recalld.sync.store import Store

        with self.schedule.interrupting():
            try:
                settings = self._settings.required()
                store = Store(settings.target, self.schedule.stopping, SETUP)
                if not (names := store.names(settings.me.name)):
                    raise StoreError(f"{store.url} holds nothing of yours; is its disk mounted?")
                # The heads go last, so that this can be repeated, and tell if there are versions.
                heads = list(filter(is_head, names))
                for head in heads:
                    store.get(head)
                for going in ([name for name in names if not is_head(name)], heads):
                    store.delete(going)
                    store.delete_versions(settings.me.name)
            except UserError as error:
                if force:
                    self._erase()
                    return False
                if isinstance(error, StoreError):
                    raise StoreError(f"{error} (--force leaves without the store)") from None
                raise
            self._erase()
        return True

    def run(self) -> SyncResult:
        self._settings.required()
        self._local.ingest.wait_until_idle(INDEX_WAIT_SECONDS)
        return self.schedule.run(is_asked=True)

    def retract(self) -> None:
        """Remove what may no longer be shared, now, even if passes run only when asked for."""
        with self.schedule.interrupting():
            try:
                self._exchange(True, only_remove=True)
            except UserError as error:
                later = f"shared objects are left until the next `recallctl team sync`: {error}"
                self.schedule.problems = [later]
                raise StoreError(later) from None

    def replace_shared(self) -> None:
        """Text has left some turns. If there is a team, take them back and send them anew."""
        if self.target():
            self.retract()
            self.schedule.hurry()

    def shares(self, keys: Collection[SessionKey]) -> bool:
        projects = self._settings.required().projects if self.target() else []
        return any(offer.key in keys for offer in settled_offers(self._local, projects))

    def target(self) -> Target | None:
        """Return None unless the user is in a team."""
        return settings.target if (settings := self._settings.usable()) else None

    def status(self) -> TeamStatus:
        settings, turns = self._settings.required(), dict[str, int]()
        with suppress(Unavailable):  # a search says so, and the next pass mends it
            turns = self.team_index().turns_by_author()
        return TeamStatus(
            target=settings.target.url,
            name=settings.me.name,
            card=settings.me.card,
            key_file=settings.key_file,
            every=settings.every,
            teammates=[
                TeamMember(m.name, m.card, turns.get(m.name, 0)) for m in settings.teammates
            ],
            projects=[project.root for project in settings.projects],
            last_synced=format_time(self._last_synced) if self._last_synced else None,
            problems=self.schedule.problems,
        )

    def notes(self) -> list[str]:
        """Say why a search may lack something."""
        if problems := self.schedule.problems:
            return [f"The team's last pass had a problem: {problems[0]}"]
        fetched = self.team_index().fetched_authors()
        teammates = self._settings.required().teammates
        names = ", ".join(m.name for m in teammates if m.name not in fetched)
        return [f"Not yet fetched in full: {names}. Run `recallctl team sync`."] if names else []

    def problems(self) -> list[str]:
        return self._settings.problems() or self.schedule.problems

    def stop(self) -> None:
        self.schedule.stop()
        with self._opening:
            if self._team_index and not self.schedule.lock.locked():
                self._team_index.close()
                self._team_index = None

    def team_index(self) -> TeamIndex:
        with self._opening:
            self._settings.required()
            if not self._team_index:
                self._team_index = TeamIndex(
                    self._folder / "index.db", self._local.clean, self._masking()
                )
            self._team_index.require_masking(self._masking())
            return self._team_index

    def _masking(self) -> tuple[str, ...]:
        """Return the user's patterns and removed secrets. A change outdates all shared text."""
        return *self._patterns, *(removal.id for removal in self._local.archive.removals.all)

    def _exchange(self, is_asked: bool, only_remove: bool = False) -> SyncResult:
        from recalld.sync.keys import read_expected
        from recalld.sync.store import Store
        from recalld.team.receiving import drop_strangers, receive
        from recalld.team.sending import Sender
        from recalld.team.vault import TeamVault

        settings, team_index, started = self._settings.required(), self.team_index(), now()
        known, self._sent_state = "" if is_asked else self._sent_state, ""
        with team_index.writing():
            drop_strangers(team_index, {member.name for member in settings.teammates})
        key = read_expected(settings.key_file, settings.me.recipient)
        ending = self.schedule.stopping if only_remove else self.schedule.halting
        store = Store(settings.target, ending, SETUP)
        vault = TeamVault(store, key, settings.members)
        sender = Sender(self._local, vault, settings, self._masking())
        self._sent_state, problems = sender.run(known, only_remove), sender.problems
        if not only_remove:
            with team_index.writing():
                for member in settings.teammates:
                    problems += receive(vault, team_index, member.name, thorough=is_asked)
            self._last_synced = self._last_synced if problems else started
        return store.result(problems)

    def _describe(self, project: Share) -> SharedProject:
        self._local.ingest.catch_up()
        offers, settings = settled_offers(self._local, [project]), self._settings.required()
        return SharedProject(
            project=project.root,
            remote=project.remote or None,
            shared=settings.shares(project),
            sessions=len({offer.key for offer in offers}),
            turns=len({turn for offer in offers for turn in offer.ends}),
            readers=[member.name for member in settings.teammates],
        )

    def _erase(self) -> None:
        self.schedule.repeat(0)
        with self._opening:
            if self._team_index:
                self._team_index.close()
            shutil.rmtree(self._folder, ignore_errors=True)
            self._team_index, self._last_synced, self.schedule.problems = None, 0, []

    @contextmanager
    def _changing(self) -> Iterator[Settings]:
        with self.schedule.interrupting():
            yield (settings := self._settings.required())
            self._settings.save(settings)
