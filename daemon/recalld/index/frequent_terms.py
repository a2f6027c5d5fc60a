"""Keeps a packed copy of the longest lists of ids, which reads ten times as fast as FTS5's.

A few terms make up most of what queries read. A copy holds the turns up to the one in
`packing`. Later turns, and those in `regrown_turns`, are read from FTS5, so a copy is never stale.
"""

from collections import Counter

import apsw
import numpy as np
import zstandard
from numpy.typing import NDArray

from recalld.index.passages import TURN_SHIFT, turn_range
from recalld.language.terms import index_terms

Ids = NDArray[np.int64]

FEWEST_PASSAGES = 20_000  # below this, no list is long
SAMPLED_PASSAGES = 2000
PASSAGES_PER_TERM = 300  # the larger the index, the more of its lists are long
MOST_TERMS = 2000
# When to pack afresh, as each query pays for what the copies lack.
MOST_NEW_SHARE = 0.05
MOST_REGROWN = 12
_HIGHEST_ID = (1 << 63) - 1


def ids_of(db: apsw.Connection, term: str) -> Ids:
    """Return the stored passages that hold a term, in ascending order."""
    row = db.execute(
        """SELECT ids, through, through < (SELECT max(id) FROM turns),
                  EXISTS (SELECT 1 FROM regrown_turns)
           FROM frequent_terms, packing WHERE term = ? AND ids IS NOT NULL""",
        (term,),
    ).get
    if not row:
        return matching_ids(db, "terms", [term])
    packed, through, has_new, has_regrown = row
    ids = _unpack(packed)
    if has_regrown:
        ids = _with_regrown(db, term, ids)
    if has_new:
        new = matching_ids(db, "terms", [term], above=turn_range(through)[1])
        ids = np.concatenate([ids, new])
    return ids


def matching_ids(
    db: apsw.Connection, table: str, terms: list[str], above: int = 0, up_to: int = _HIGHEST_ID
) -> Ids:
    """Ask FTS5 for the passages that hold all of the terms."""
    # One string of ids costs a fifth of what a row for each would.
    sql = f"""SELECT group_concat(rowid) FROM {table}
              WHERE {table} MATCH ? AND rowid > ? AND rowid <= ?"""
    return _parse(db.execute(sql, (_quoted(terms), above, up_to)).get)


def pack_next(db: apsw.Connection) -> bool:
    """Do one short step of packing; return false if there was nothing to do."""
    if waiting := db.execute("SELECT term FROM frequent_terms WHERE ids IS NULL LIMIT 1").get:
        ids = matching_ids(db, "terms", [waiting])
        last = turn_range(db.execute("SELECT through FROM packing").get)[1]
        sql = "UPDATE frequent_terms SET ids = ? WHERE term = ?"
        db.execute(sql, (_pack(ids[ids <= last]), waiting))
        return True
    if not _is_due(db):
        return False
    terms = _frequent_terms(db)
    with db:
        db.execute("DELETE FROM frequent_terms; DELETE FROM regrown_turns")
        db.execute("UPDATE packing SET through = (SELECT max(id) FROM turns)")
        db.executemany("INSERT INTO frequent_terms (term) VALUES (?)", zip(terms))
    return True


def _is_due(db: apsw.Connection) -> bool:
    passages, turns, new, regrown = db.execute(
        """SELECT passages, turns, (SELECT count(*) FROM turns WHERE id > through),
                  (SELECT count(*) FROM regrown_turns)
           FROM totals, packing"""
    ).get
    is_behind: bool = new > MOST_NEW_SHARE * turns or regrown > MOST_REGROWN
    return passages >= FEWEST_PASSAGES and is_behind


def _frequent_terms(db: apsw.Connection) -> list[str]:
    """Count in a sample. A key is a hash, so the lowest keys are a fair one."""
    sql = "SELECT text FROM passages WHERE text IS NOT NULL ORDER BY key LIMIT ?"
    counts: Counter[str] = Counter()
    for (text,) in db.execute(sql, (SAMPLED_PASSAGES,)):
        counts.update(set(index_terms(text).split()))
    wanted = db.execute("SELECT passages FROM totals").get // PASSAGES_PER_TERM
    return [term for term, _ in counts.most_common(min(wanted, MOST_TERMS))]


def _with_regrown(db: apsw.Connection, term: str, ids: Ids) -> Ids:
    listed = db.execute(
        f"""SELECT group_concat(terms.rowid) FROM regrown_turns CROSS JOIN terms
            WHERE terms MATCH ?
            AND terms.rowid BETWEEN turn << {TURN_SHIFT} AND (turn + 1 << {TURN_SHIFT}) - 1""",
        (_quoted([term]),),
    ).get
    regrown = np.sort(_parse(listed))
    places = ids.searchsorted(regrown)
    is_new = places == ids.searchsorted(regrown, "right")
    return np.insert(ids, places[is_new], regrown[is_new])


def _quoted(terms: list[str]) -> str:
    return " ".join('"' + term.replace('"', '""') + '"' for term in terms)


def _parse(listed: str | None) -> Ids:
    return np.fromstring(listed, np.int64, sep=",") if listed else np.empty(0, np.int64)


def _pack(ids: Ids) -> bytes:
    """Compress what changes from id to id: first bytes together, then second bytes, and so on."""
    changes = ids ^ np.concatenate([[0], ids])[:-1]
    planes = changes.astype("<i8").view(np.uint8).reshape(-1, 8).T
    return zstandard.ZstdCompressor(1, write_checksum=True).compress(planes.tobytes())


def _unpack(packed: bytes) -> Ids:
    try:
        planes = np.frombuffer(zstandard.decompress(packed), np.uint8).reshape(8, -1)
    except (zstandard.ZstdError, ValueError) as error:
        raise apsw.CorruptError(f"a packed list of ids is unreadable: {error}") from error
    changes = np.empty((planes.shape[1], 8), np.uint8)
    for number, plane in enumerate(planes):
        changes[:, number] = plane
    return np.bitwise_xor.accumulate(changes.view("<i8").ravel())
