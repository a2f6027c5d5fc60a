"""What the index holds, in numbers."""

from typing import NamedTuple

import apsw

from recalld.transcripts.agents.claude import history

# Of a session that was purged before recall saw it, only the prompts are left.
_HAS_TRANSCRIPT = f"""EXISTS (SELECT 1 FROM copies JOIN files ON files.id = copies.file
    WHERE copies.session = sessions.id AND files.name != '{history.NAME}')"""
# The ids of the sessions that only the archive still has.
SAVED_FROM_PURGE = f"""SELECT uuid FROM sessions WHERE started NOT NULL GROUP BY uuid, agent
    HAVING min(purged) AND max({_HAS_TRANSCRIPT})"""


class Counts(NamedTuple):
    sessions: int
    purged: int
    turns: int
    files: int
    source_bytes: int
    archive_bytes: int
    skipped: int


def count(db: apsw.Connection) -> Counts:
    return Counts(
        *db.execute(
            # A session that two machines hold counts once.
            f"""SELECT (SELECT count(*) FROM (
                          SELECT 1 FROM sessions WHERE started NOT NULL GROUP BY uuid, agent)),
                      (SELECT count(*) FROM ({SAVED_FROM_PURGE})),
                      (SELECT turns FROM totals),
                      count(*) FILTER (WHERE NOT superseded),
                      coalesce(sum(size), 0), coalesce(sum(stored), 0),
                      coalesce(sum(damaged + unknown), 0)
               FROM files"""
        ).get,
    )


def has_transcript(db: apsw.Connection, session: int) -> bool:
    return bool(db.execute(f"SELECT {_HAS_TRANSCRIPT} FROM sessions WHERE id = ?", (session,)).get)


def files_with_skips(db: apsw.Connection, limit: int) -> list[tuple[str, int, int]]:
    return list(
        db.execute(
            """SELECT path, sum(damaged), sum(unknown) FROM files WHERE damaged OR unknown
           GROUP BY path ORDER BY 2 DESC, 3 DESC, path LIMIT ?""",
            (limit,),
        )
    )


def unread_by_version(db: apsw.Connection) -> list[tuple[str, str, int, int]]:
    """Return each agent and version, its unknown records, and its sessions that gave no turn."""
    return list(
        db.execute(
            """SELECT agent, version, sum(unknown),
                      count(DISTINCT session) FILTER (WHERE started IS NULL)
               FROM files JOIN sessions ON sessions.id = session
               WHERE unknown OR (damaged AND started IS NULL) GROUP BY 1, 2 ORDER BY 1, 2"""
        )
    )
