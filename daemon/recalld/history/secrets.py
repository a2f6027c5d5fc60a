"""Tells what was masked, where and when."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import apsw

from recalld.archive.store import SessionKey
from recalld.errors import NotFound
from recalld.history.view import History
from recalld.index.saved_outputs import read_saved_output
from recalld.index.text import Cleaner
from recalld.secrets.known import Known, digest_of


class Masked(NamedTuple):
    digest: bytes
    kind: str
    first: int | None
    last: int | None
    sessions: list[str]  # newest first
    projects: list[str]

    def id(self, key: bytes) -> str:
        """With a key, so that whoever reads the list cannot test guesses against it."""
        return hashlib.blake2b(key + self.digest, digest_size=4).hexdigest()


def masked_secrets(db: apsw.Connection) -> list[Masked]:
    """Return them with the one seen last first."""
    rows = db.execute(
        """SELECT digest, kind, coalesce(min(first), min(sessions.started), min(time)),
                  coalesce(max(last), max(sessions.ended), max(time)) AS seen,
                  json_group_array(DISTINCT sessions.uuid ORDER BY sessions.ended DESC),
                  json_group_array(DISTINCT (
                      SELECT project FROM copies JOIN turns ON turns.id = copies.turn
                      JOIN folders ON folders.id = turns.folder WHERE copies.session = sessions.id
                      ORDER BY turns.uuid != sightings.turn LIMIT 1))
           FROM secrets JOIN sightings ON secret = digest
           JOIN sessions ON sessions.id = sightings.session
           LEFT JOIN documents ON documents.session = sessions.id
           GROUP BY digest ORDER BY seen DESC, digest"""
    )
    return [
        Masked._make([*row, json.loads(sessions), sorted(filter(None, json.loads(projects)))])
        for *row, sessions, projects in rows
    ]


def masked_in(db: apsw.Connection, known: Known, text: str, whole: bool) -> tuple[bytes, ...]:
    """Return the digest of each masked secret that a text holds, or if `whole`, also is."""
    digests = {found.secret.digest for found in known.in_text(text)}
    if whole:
        digests.add(digest_of(text.strip().encode(errors="replace")))
    held = db.executemany("SELECT secret FROM sightings WHERE secret = ? LIMIT 1", zip(digests))
    return tuple(digest for (digest,) in held)


def turns_holding(db: apsw.Connection, digests: Sequence[bytes]) -> set[int]:
    rows = db.executemany(
        """SELECT turns.id FROM sightings JOIN turns ON turns.uuid = sightings.turn
           JOIN copies ON copies.turn = turns.id AND copies.session = sightings.session
           WHERE secret = ?""",
        zip(digests),
    )
    return {turn for (turn,) in rows}


def secret_counts(db: apsw.Connection) -> dict[int, int]:
    """Return how many secrets are masked in each session that has any."""
    sql = "SELECT session, count(DISTINCT secret) FROM sightings GROUP BY 1"
    return dict(list(db.execute(sql)))


def value_of(history: History, patterns: Sequence[str], known: Known, digest: bytes) -> str:
    """Read a secret back from the archive, which alone has it."""
    values: dict[bytes, str] = {}

    def notice(value: str, kind: str) -> None:
        values[digest_of(value.encode(errors="replace"))] = value

    reading = replace(history, clean=Cleaner(patterns, known, notice))
    rows = history.db.execute(
        """SELECT session, json_group_array(turns.id) FROM sightings JOIN copies USING (session)
           JOIN turns ON turns.id = copies.turn AND sightings.turn IN ('', turns.uuid)
           WHERE secret = ? GROUP BY session ORDER BY count(*)""",
        (digest,),
    )
    for session, turns in list(rows):
        reading.entries(set(json.loads(turns)), session)
        if digest in values:
            return values[digest]
    versions = history.db.execute(
        """SELECT machine, agent, uuid, folder, size FROM sightings JOIN documents USING (session)
           JOIN files USING (session) JOIN sessions ON sessions.id = session WHERE secret = ?""",
        (digest,),
    )
    for *key, folder, size in list(versions):
        reading.clean(read_saved_output(history.segments(SessionKey(*key), folder).read, size))
        if digest in values:
            return values[digest]
    raise NotFound("it cannot be read back from the archive; give the value itself on stdin")
