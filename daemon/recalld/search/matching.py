"""Finds turns without ranking them: by their terms, by a literal text, or by their category."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import groupby
from typing import get_args

import apsw

from recallctl.types.search import Category
from recalld.history.deadline import check_deadline
from recalld.history.messages import texts
from recalld.history.view import History, kind_mask
from recalld.index.frequent_terms import Ids as Ids
from recalld.index.passages import BULK_KINDS, KIND_BIT, TURN_SHIFT
from recalld.index.postings import Postings
from recalld.language.cue_words import STRONG
from recalld.transcripts.model import Action, Kind

# Passages are cut at spaces where there are any in reach, so a word this short is never split.
_UNSPLIT_CHARS = 200

CATEGORIES: tuple[Category, ...] = get_args(Category)
Cues = Mapping[str, int]


def turns_with_terms(history: History, terms: Iterable[str], kinds: Collection[Kind]) -> set[int]:
    postings = Postings(history.db, kinds)
    return {turn for term in terms for turn in (postings.of(term) >> TURN_SHIFT).tolist()}


def turns_with_text(
    history: History, text: str, kinds: Collection[Kind], in_scope: list[int] | None
) -> set[int]:
    found = _in_passages(history, text, kinds, in_scope)
    if bulk := BULK_KINDS.intersection(kinds):
        if in_scope is None:
            in_scope = [id for (id,) in history.db.execute("SELECT id FROM turns")]
        found |= _in_archive(history, text, bulk, set(in_scope) - found)
    return found


def _in_passages(
    history: History, text: str, kinds: Collection[Kind], in_scope: list[int] | None
) -> set[int]:
    word = max(re.split("[ \n。]", text), key=len)
    # With no spaces in reach a passage is cut anywhere, which spares one end of the word.
    head, tail = word[: len(word) // 2][:_UNSPLIT_CHARS], word[len(word) // 2 :][-_UNSPLIT_CHARS:]
    rows = list(
        history.db.execute(
            f"""SELECT id >> {TURN_SHIFT}, max(instr(text, ?3) > 0) FROM passages
            WHERE {KIND_BIT} & ?4 AND (instr(text, ?1) OR instr(text, ?2)) GROUP BY 1""",
            (head or tail, tail, text, kind_mask(kinds)),
        )
    )
    allowed = None if in_scope is None else set(in_scope)
    return {
        turn
        for turn, is_in_one_passage in rows
        if allowed is None or turn in allowed
        if is_in_one_passage or any(text in whole for whole in texts(history, turn, kinds))
    }


def _in_archive(history: History, text: str, kinds: Collection[Kind], turns: set[int]) -> set[int]:
    """Results and thinking are not stored, so files that may hold the text are read again."""
    # JSON writes letters and digits as they are, so most files can be ruled out unparsed.
    clue = max(re.findall(r"[A-Za-z0-9_]+", text), key=len, default="").encode()
    with_saved = {turn for (turn,) in history.db.execute("SELECT turn FROM saved_outputs")}
    rows = list(
        history.db.execute(
            """SELECT session, turn FROM copies WHERE turn IN (SELECT value FROM json_each(?))
           ORDER BY session""",
            (json.dumps(list(turns)),),
        )
    )
    found = set()
    for session, of_session in groupby(rows, key=lambda row: row[0]):
        check_deadline()
        ids = {turn for _, turn in of_session}
        spans = history.spans(ids, session)
        chunks = (history.segments(s.key, s.folder).read(s.start, s.end) for s in spans)
        if ids & with_saved or any(_holds(clue, of_span) for of_span in chunks):
            found |= {
                turn
                for turn, entries in history.entries(ids, session).items()
                for entry in entries
                if entry.kind in kinds and text in entry.text
                if not (entry.call and entry.call.action is Action.RECALL)
            }
    return found


def _holds(clue: bytes, chunks: Iterable[bytes]) -> bool:
    edge = b""
    for chunk in chunks:
        check_deadline()
        if clue in chunk or clue in edge + chunk[: len(clue)]:
            return True
        edge = chunk[-len(clue) :]
    return False


def cues_of(db: apsw.Connection, turns: Collection[int] | None) -> dict[int, dict[str, int]]:
    """Return each cue's strength in the turn's message that gives it most. None is all turns."""
    where = "" if turns is None else "WHERE turn IN (SELECT value FROM json_each(?))"
    rows = db.execute(
        f"SELECT turn, cue, max(strength) FROM cues {where} GROUP BY turn, cue",
        () if turns is None else (json.dumps(list(turns)),),
    )
    cues: dict[int, dict[str, int]] = defaultdict(dict)
    for turn, cue, strength in rows:
        cues[turn][cue] = strength
    return cues


def category_of(cues: Cues) -> Category | None:
    strongest = max(CATEGORIES, key=lambda category: cues.get(category, 0))
    return strongest if cues.get(strongest, 0) >= STRONG else None


def turns_in_category(
    db: apsw.Connection, category: Category, turns: Collection[int] | None
) -> list[int]:
    return [turn for turn, cues in cues_of(db, turns).items() if category_of(cues) == category]
