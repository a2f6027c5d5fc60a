"""Which secrets were masked where. The index holds their fingerprints, and never a value."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import apsw

from recalld.index.passages import TURN_SHIFT
from recalld.language.terms import word_terms, words
from recalld.secrets.known import SHORTEST_BYTES, Fingerprint, Known, spellings_of

# A value made of words that more sessions use is an ordinary phrase, whatever else it is.
MAX_SESSIONS_WITH_WORDS = 5
# Terms that more sessions' tool output holds give no secret away.
_MAX_SESSIONS_WITH_TERMS = 20
_TERMS_CHARS = 400
# What examples and local setups use. A short history would not show them to be ordinary.
_DEFAULTS = frozenset(
    """administrator changeit changeme change-me default development disabled docker elastic example
    github grafana keycloak localhost mariadb minioadmin mongodb oracle password postgres postgresql
    rabbitmq secret testing ubuntu vagrant wordpress 123456 12345678""".split()  # noqa: SIM905
)
_FINGERPRINT = "digest, size, anchor, kind, is_words"


class Sighting(NamedTuple):
    secret: Fingerprint
    may_spread: bool
    terms: list[str]  # to look for it in tool output; these are not stored
    turn: str = ""  # and its time, if the reader did not mask it before the turn was known
    time: int = 0
    is_seen: bool = True  # otherwise it is only another way to write one that was


class Noticed:
    """Collects what a cleaner masks. A value that is no words is masked anywhere from then on."""

    def __init__(self, known: Known) -> None:
        self._known = known
        self._sightings: dict[bytes, Sighting] = {}

    def __call__(self, value: str, kind: str) -> None:
        for spelling in spellings_of(value) if len(value) <= _TERMS_CHARS else [value]:
            secret = Fingerprint.of(spelling, kind)
            may_spread = secret.size >= SHORTEST_BYTES and spelling.lower() not in _DEFAULTS
            if spelling.isalpha() and spelling.islower():
                may_spread &= "password" in kind  # a token or a key is never one plain word
            if may_spread and not secret.is_words:
                self._known.update([secret])
            sighting = Sighting(secret, may_spread, _telling_terms(spelling))
            if spelling == value:
                self._sightings[secret.digest] = sighting
            elif may_spread:
                self._sightings.setdefault(secret.digest, sighting._replace(is_seen=False))

    def take(self, turn: str = "", time: int = 0) -> list[Sighting]:
        taken, self._sightings = self._sightings.values(), {}
        return [sighting._replace(turn=turn, time=time) for sighting in taken]


def save(db: apsw.Connection, session: int | None, sightings: Iterable[Sighting]) -> None:
    """With no `session`, the secrets are only made known."""
    for secret, may_spread, _, turn, time, is_seen in sightings:
        db.execute(
            "INSERT OR IGNORE INTO secrets VALUES (?, ?, ?, ?, ?, ?)",
            (*secret, None if may_spread else False),
        )
        if is_seen and session is not None:
            db.execute(
                """INSERT INTO sightings VALUES (?1, ?2, ?3, nullif(?4, 0), nullif(?4, 0))
                   ON CONFLICT DO UPDATE SET first = min(first, ?4), last = max(last, ?4)""",
                (secret.digest, session, turn, time),
            )


def spreading(db: apsw.Connection) -> list[Fingerprint]:
    """Return the secrets that are masked wherever they appear."""
    return _secrets(db, "coalesce(spreads, NOT is_words)")


class Sweep(NamedTuple):
    spreading: list[Fingerprint]
    staying: list[Fingerprint]
    sessions: set[int]  # which were indexed with one of `spreading` in the clear

    def save(self, db: apsw.Connection) -> None:
        rows = [(s in self.spreading, s.digest) for s in self.spreading + self.staying]
        with db:
            db.executemany("UPDATE secrets SET spreads = ? WHERE digest = ?", rows)


def unswept(db: apsw.Connection) -> dict[bytes, list[str]]:
    """Return the digest of each secret that awaits a sweep. Its terms are no longer known."""
    return {secret.digest: [] for secret in _secrets(db, "spreads IS NULL")}


def is_unswept(db: apsw.Connection, secret: Fingerprint) -> bool:
    return db.execute("SELECT spreads FROM secrets WHERE digest = ?", (secret.digest,)).get is None


def sweep(db: apsw.Connection, terms: Mapping[bytes, list[str]]) -> Sweep:
    """Look for the new secrets in what was indexed before they were known."""
    new = _secrets(db, "spreads IS NULL")
    holders = _in_passages(db, Known(new))
    found = Sweep([], [], set())
    for secret in new:
        in_prose, in_output = holders[secret.digest], _in_output(db, terms.get(secret.digest, []))
        if secret.is_words and len(in_prose | in_output) > MAX_SESSIONS_WITH_WORDS:
            found.staying.append(secret)
        else:
            found.spreading.append(secret)
            is_telling = len(in_output) <= _MAX_SESSIONS_WITH_TERMS
            found.sessions.update(in_prose, in_output if is_telling else ())
    return found


def drop_unseen(db: apsw.Connection) -> None:
    db.execute("DELETE FROM secrets WHERE digest NOT IN (SELECT secret FROM sightings)")


def _telling_terms(value: str) -> list[str]:
    """Return those that would give it away. The plain words of a phrase, in no order, do not."""
    parts = words(value[:_TERMS_CHARS])
    if len(parts) > 1:
        parts = [part for part in parts if len(part) >= SHORTEST_BYTES and not part.isalpha()]
    return [term for part in parts for term in word_terms(part)[:1]]


def _secrets(db: apsw.Connection, condition: str) -> list[Fingerprint]:
    rows = db.execute(f"SELECT {_FINGERPRINT} FROM secrets WHERE {condition}")
    return [Fingerprint._make([*row, bool(is_words)]) for *row, is_words in rows]


def _in_passages(db: apsw.Connection, known: Known) -> dict[bytes, set[int]]:
    holders: dict[bytes, set[int]] = {secret.digest: set() for secret in known}
    rows = db.execute(
        f"""SELECT session, CAST(group_concat(iif(part, '', char(10)) || text, '') AS BLOB)
            FROM passages WHERE text IS NOT NULL GROUP BY id >> {TURN_SHIFT}
            UNION ALL SELECT id, CAST(chosen_title || char(10) || generated_title AS BLOB)
            FROM sessions
            UNION ALL SELECT session, CAST(text AS BLOB) FROM documents"""
    )
    for session, text in rows:
        for found in known.in_bytes(text):
            holders[found.secret.digest].add(session)
    return holders


def _in_output(db: apsw.Connection, terms: list[str]) -> set[int]:
    """Tool output is not stored, and is masked as it is read. Its terms are stored, though."""
    if not terms:
        return set()
    rows = db.execute(
        """SELECT DISTINCT session FROM bulk_terms CROSS JOIN passages ON id = bulk_terms.rowid
           WHERE bulk_terms MATCH ? LIMIT ?""",
        (
            " AND ".join(json.dumps(t, ensure_ascii=False) for t in terms),
            _MAX_SESSIONS_WITH_TERMS + 1,
        ),
    )
    return {session for (session,) in rows}
