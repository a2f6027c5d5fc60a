"""Finds all that holds a session's text, so that `forget` can say what goes and what stays."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field

import apsw

from recallctl.types.archive import Derived, ForgottenSession
from recalld.archive import bundles
from recalld.archive.manifest import Generation
from recalld.archive.names import is_unowned, session_name
from recalld.archive.segments import PatchedSegments
from recalld.archive.store import Archive, SessionKey
from recalld.errors import ArchiveDamage
from recalld.history.documents import memory_folders
from recalld.history.listing import describe_session
from recalld.history.scope import Scope
from recalld.history.sessions import session_title
from recalld.index import ledger
from recalld.index.removal import sharing_turns
from recalld.transcripts.agents.claude.files import project_folder_of
from recalld.transcripts.model import Role


@dataclass
class Traces:
    keys: set[SessionKey]  # all that is to be erased
    sessions: list[ForgottenSession] = field(default_factory=list)
    derived: list[Derived] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: int = 0
    size: int = 0


def find_traces(
    db: apsw.Connection, archive: Archive, ids: set[str], with_derived: bool, project: Scope | None
) -> Traces:
    """If a whole `project` goes, the agent's memory files for it count as derived."""
    indexed = {SessionKey(*key): id for id, key in ledger.sessions_by_id(db).items()}
    archived = set(archive.sessions())
    chosen = {key for key in archived | indexed.keys() if key.session in ids}
    traces = Traces(set(chosen), _describe(db, ids, chosen, indexed))

    # A plan belongs to every session that names it, as one that carries it out does.
    owners: dict[SessionKey, set[SessionKey]] = {}
    for owner, path in ledger.all_linked_files(db):
        key = SessionKey(*owner)
        owners.setdefault(key._replace(session=session_name("", path)), set()).add(key)
    plans = {plan for plan, sessions in owners.items() if sessions & chosen}

    sharing = sharing_turns(db, {indexed[key] for key in chosen if key in indexed})
    forks = {key for key, id in indexed.items() if id in sharing}
    forks = forks.union(*(owners[plan] for plan in plans & archived)) - chosen
    for key in sorted(forks):
        traces.derived.append(Derived("fork", key.session, session_title(db, indexed[key])))
    if with_derived:
        traces.keys |= forks
    traces.keys |= archive.strays({key.session for key in traces.keys} | ids)
    traces.keys |= {plan for plan, sessions in owners.items() if sessions <= traces.keys}

    paths = [g.path for key in chosen for g in _generations(archive, key)]
    filed = filter(None, map(project_folder_of, paths))
    projects = memory_folders(db, project, filed) if project and ids else {}
    for key in sorted(archived - traces.keys):
        if is_unowned(key.session) and (files := _generations(archive, key)):
            is_near = key in plans or project_folder_of(files[-1].path) in projects
            if is_near or _mentions(archive, key, ids):
                traces.derived.append(Derived("file", key.session, files[-1].path))
                traces.keys |= {key} if with_derived else set()

    going = [indexed[key] for key in traces.keys if key in indexed]
    traces.notes = [
        f"The transcript of {id} holds a one-line title of it, and stays unless you forget it too."
        for id in _holding_titles(db, going)
    ]
    _measure(archive, traces)
    shared = {os.path.dirname(path) for path in traces.sources if bundles.is_part(path)}
    traces.sources = [path for path in traces.sources if not bundles.is_part(path)]
    traces.notes += [f"{path} holds it among other sessions, and stays." for path in sorted(shared)]
    return traces


def _describe(
    db: apsw.Connection, ids: set[str], keys: set[SessionKey], indexed: dict[SessionKey, int]
) -> list[ForgottenSession]:
    described = {id: ForgottenSession(id, "", "", None, 0) for id in ids}
    for key in keys & indexed.keys():
        if (found := describe_session(db, indexed[key])).turns:
            described[key.session] = ForgottenSession(
                key.session, found.title, found.project_path, found.timestamp, found.turns
            )
    return sorted(described.values(), key=lambda s: (s.timestamp or "", s.session_id))


def _holding_titles(db: apsw.Connection, sessions: list[int]) -> list[str]:
    """Older clients write a session's title into whichever unrelated one comes next."""
    rows = db.execute(
        """WITH going AS (SELECT value FROM json_each(?))
           SELECT DISTINCT uuid FROM record_titles JOIN sessions ON id = session
           WHERE turn IN (SELECT turn FROM copies WHERE session IN going) AND id NOT IN going
           ORDER BY uuid""",
        (json.dumps(sessions),),
    )
    return [id for (id,) in rows]


def _mentions(archive: Archive, key: SessionKey, ids: set[str]) -> bool:
    """The agent's lists of sessions and its memory files name the sessions that they quote."""
    session = archive.session(key)
    chunks = (
        chunk
        for folder in session.generation_folders()
        for chunk in PatchedSegments(session.folder / folder).read()
    )
    return any(id.encode() in chunk for chunk in chunks for id in ids)


def _measure(archive: Archive, traces: Traces) -> None:
    has_sources: dict[str, bool] = {}  # in any machine's copy
    for key in sorted(traces.keys):
        session = archive.session(key)
        for folder in session.generation_folders():
            traces.files += 1
            traces.size += session.segments(folder).extent().size
        generations = _generations(archive, key)
        traces.sources += sorted(filter(None, {generation.source() for generation in generations}))
        has_sources[key.session] = has_sources.get(key.session) or _has_sources(generations)
    for described in traces.sessions:
        described.only_copy = not has_sources.get(described.session_id, True)


def _has_sources(generations: list[Generation]) -> bool:
    """Of a transcript that was rewritten, the source has only the last life."""
    texts = [g for g in generations if g.role is not Role.SIDE] or generations
    journals = {g.file_name for g in texts if g.is_journal}
    return bool(texts) and all(
        g.source() and (not g.superseded or g.name in journals) for g in texts
    )


def _generations(archive: Archive, key: SessionKey) -> list[Generation]:
    with suppress(ArchiveDamage):  # a damaged session can be forgotten too
        return archive.session(key).load().generations
    return []
