"""Looks forward from each hit for the turn that reversed it, and puts that one first."""

import json
from functools import cache
from typing import NamedTuple

from recalld.history.deadline import check_deadline
from recalld.language.cue_words import STRONG
from recalld.search.candidates import Candidate, Inquiry
from recalld.search.reversals import stated, undone
from recalld.transcripts.model import Kind, Origin

QUOTE_CHARS = 300
HITS_EXAMINED = 10
RIVALS = 20
HITS_FOLLOWED = 2
FOLLOWERS = 3
OUT_OF_SCOPE = 8
# How well a turn must match, beside the hit, for its words alone to reverse it.
RELEVANT = 0.12


class Reversal(NamedTuple):
    by: Candidate
    text: str


def later_turns(inquiry: Inquiry, ranked: list[Candidate]) -> set[int]:
    """Return turns that may reverse the best hits though the ranking did not reach them."""
    db = inquiry.history.db
    turns: set[int] = set()
    for hit in ranked[:HITS_FOLLOWED]:
        if not stated.choice(inquiry, hit):
            turns.update(_next_if_reversing(inquiry, hit) if hit.has_edits else [])
            continue
        # "Revert that" shares no word with the question, but follows in the session or the files.
        rows = db.execute(
            """SELECT id FROM turns WHERE started > :started AND origin = 'user'
               AND folder IN (SELECT id FROM folders WHERE project = :project)
               AND EXISTS (SELECT 1 FROM cues
                           WHERE turn = turns.id AND cue = 'reversal' AND strength >= :strong)
               AND (EXISTS (SELECT 1 FROM copies WHERE turn = turns.id AND session = :session)
                    OR EXISTS (SELECT 1 FROM edits WHERE turn = turns.id
                               AND path IN (SELECT path FROM edits WHERE turn = :turn)))
               ORDER BY started, uuid LIMIT :limit""",
            {**vars(hit), "strong": STRONG, "limit": FOLLOWERS},
        )
        turns.update(turn for (turn,) in rows)
    if ranked and inquiry.eligible is not None:
        # A filter such as --until hides a reversal, but must not make the hit look current.
        rows = db.execute(
            """SELECT turns.id FROM folders JOIN turns ON folder = folders.id
               WHERE project = ? AND started > ?""",
            (ranked[0].project, min(hit.started for hit in ranked[:HITS_EXAMINED])),
        )
        hidden = [turn for (turn,) in rows if not inquiry.allows(turn)]
        turns.update(inquiry.matches.best_among(hidden, OUT_OF_SCOPE))
    return turns - {candidate.turn for candidate in ranked}


def _next_if_reversing(inquiry: Inquiry, hit: Candidate) -> list[int]:
    rows = inquiry.history.db.execute(
        """SELECT DISTINCT turn FROM cues WHERE cue = 'reversal' AND strength >= ? AND turn IN (
               SELECT (SELECT turn FROM copies AS next
                       WHERE next.file = copies.file AND next.start > copies.start
                       ORDER BY next.start LIMIT 1)
               FROM copies WHERE turn = ?)""",
        (STRONG, hit.turn),
    )
    return [turn for (turn,) in rows]


def find_reversals(
    inquiry: Inquiry, ranked: list[Candidate], later: list[Candidate]
) -> dict[int, Reversal]:
    rivals = [
        candidate
        for candidate in ranked[:RIVALS] + later
        if candidate.origin == Origin.USER and not candidate.is_echo
        # A status report or a commit tells of a change that another turn made.
        if candidate.has_edits or not candidate.measures["retelling"]
    ]
    judge = _Judge(inquiry, ranked[:RIVALS] + later)
    reversals = {}
    for old in ranked[:HITS_EXAMINED]:
        check_deadline()
        after = [new for new in rivals if new.started > old.started and _same_project(old, new)]
        found = [(*judge.evidence(old, new), new) for new in after]
        margin, text, new = max(found, key=lambda each: each[0], default=(-1, "", old))
        if margin >= 0:
            reversals[old.turn] = Reversal(new, text[:QUOTE_CHARS])
    return reversals


def current_first(
    inquiry: Inquiry, ranked: list[Candidate], reversals: dict[int, Reversal]
) -> list[Candidate]:
    ordered: dict[int, Candidate] = {}
    for hit in ranked:
        chain = [hit]
        while reversal := reversals.get(chain[-1].turn):
            chain.append(reversal.by)
        for link in reversed(chain):
            if inquiry.allows(link.turn) and link.turn not in ordered:
                link.score = hit.score
                ordered[link.turn] = link
    return list(ordered.values())


def _same_project(one: Candidate, other: Candidate) -> bool:
    """Clones on two machines, or in two folders, usually keep the repository's name."""
    return one.project.rpartition("/")[2] == other.project.rpartition("/")[2]


class _Judge:
    """Weighs pairs of turns, reading each turn at most once."""

    def __init__(self, inquiry: Inquiry, candidates: list[Candidate]) -> None:
        self._inquiry = inquiry
        of = {candidate.turn: candidate for candidate in candidates}
        self._said = cache(lambda turn: stated.statements(inquiry, of[turn]))
        self._choice = cache(lambda turn: stated.choice(inquiry, of[turn]))
        self._lines = cache(lambda turn, kind: undone.lines_of(inquiry, of[turn], kind))
        self._taken_back = cache(lambda turn: undone.taking_back(inquiry, of[turn]))
        self._files: dict[int, set[str]] = {turn: set() for turn in of}
        sql = "SELECT turn, path FROM edits WHERE turn IN (SELECT value FROM json_each(?))"
        for turn, path in inquiry.history.db.execute(sql, (json.dumps(list(of)),)):
            self._files[turn].add(path.removeprefix(of[turn].project))

    def evidence(self, old: Candidate, new: Candidate) -> tuple[float, str]:
        """Return a margin, which is negative unless `new` reverses `old`, and a quotation."""
        shares_files = not self._files[old.turn].isdisjoint(self._files[new.turn])
        is_related = shares_files or new.session == old.session
        margin, text = -1.0, ""
        may_revert = old.has_edits and new.cues.get("reversal", 0) >= STRONG
        if new.previous == old.turn and may_revert and (text := self._taken_back(new.turn)):
            return 0, text
        if shares_files and (lines := self._undone(old, new)):
            margin = undone.margin(self._inquiry, new, lines)
        is_relevant = is_related or new.words >= RELEVANT * old.words
        if is_relevant and self._choice(old.turn) and (said := self._said(new.turn)):
            text = stated.stated_reversal(self._inquiry, self._choice(old.turn), said)
            margin = max(margin, 0) if text else margin
        if margin >= 0 and not text:
            text = undone.announcement(self._inquiry, new) or new.name
        return margin, text

    def _undone(self, old: Candidate, new: Candidate) -> list[str]:
        if not undone.may_undo(new):
            return []
        replaced = self._lines(new.turn, Kind.CALL)
        replaced = replaced and replaced & self._lines(old.turn, Kind.EDIT)
        return undone.lost(replaced, self._lines(new.turn, Kind.EDIT)) if replaced else []
