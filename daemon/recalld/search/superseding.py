"""Looks forward from each hit for the turn that superseded it, in words or in deeds."""

import json
import ntpath
from collections.abc import Collection
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

import apsw

from recalld.history.deadline import check_deadline
from recalld.history.messages import messages
from recalld.history.scope import Scope
from recalld.history.view import History
from recalld.language.authorship import sure_words
from recalld.language.cue_words import STRONG, cues_in, speaker_of
from recalld.language.statements import (
    Statement,
    backs_out,
    is_correction,
    statements,
    superseding,
    typed_statements,
)
from recalld.language.wording import points_back
from recalld.search import fields, undoing
from recalld.search.candidates import Candidate, Inquiry, inquire, project_folders
from recalld.search.matching import category_of, cues_of
from recalld.search.signals import scored, weigh
from recalld.transcripts.model import Kind, Origin

QUOTE_CHARS = 300
HITS_EXAMINED = 10
RIVALS = 20
HITS_FOLLOWED = 2
FOLLOWERS = 3
OUT_OF_SCOPE = 8
# How well a turn must match, beside the hit, for its words alone to reverse it.
RELEVANT = 0.12

RIVALS_OF_ONE = 12

BRIEF_CHARS = 1000  # a turn this short is about one thing, so all that it says counts
ON_TOPIC = 0.5
TOUCHES_TOPIC = 0.35


class Supersession(NamedTuple):
    by: Candidate
    text: str


class Verdict(NamedTuple):
    words: str  # empty if all of them may be pasted
    is_refusal: bool  # for certain
    turn: int  # in which it was said


def later_turns(inquiry: Inquiry, ranked: list[Candidate]) -> set[int]:
    """Return turns that may reverse the best hits though the ranking did not reach them."""
    db = inquiry.history.db
    turns: set[int] = set()
    for hit in ranked[:HITS_FOLLOWED]:
        if not _chosen(inquiry, hit):
            turns.update(_next_if_reversing(inquiry, hit) if hit.has_edits else [])
            continue
        folders = json.dumps(list(inquiry.project_folders(hit)))
        # "Revert that" shares no word with the question, but follows in the session or the files.
        rows = db.execute(
            """SELECT id FROM turns WHERE started > :started AND origin = 'user'
               AND folder IN (SELECT value FROM json_each(:folders))
               AND EXISTS (SELECT 1 FROM cues
                           WHERE turn = turns.id AND cue = 'reversal' AND strength >= :strong)
               AND (EXISTS (SELECT 1 FROM copies WHERE turn = turns.id AND session = :session)
                    OR EXISTS (SELECT 1 FROM edits WHERE turn = turns.id
                               AND path IN (SELECT path FROM edits WHERE turn = :turn)))
               ORDER BY started, uuid LIMIT :limit""",
            {**vars(hit), "folders": folders, "strong": STRONG, "limit": FOLLOWERS},
        )
        turns.update(turn for (turn,) in rows)
    if ranked and inquiry.eligible is not None:
        # A filter such as --until hides a reversal, but must not make the hit look current.
        since = min(hit.started for hit in ranked[:HITS_EXAMINED])
        after = _turns_since(db, inquiry.project_folders(ranked[0]), since)
        hidden = [turn for turn in after if not inquiry.allows(turn)]
        turns.update(inquiry.matches.best_among(hidden, OUT_OF_SCOPE))
    return turns - {candidate.turn for candidate in ranked}


def _turns_since(db: apsw.Connection, folders: Collection[int], time: int) -> list[int]:
    sql = "SELECT id FROM turns WHERE folder IN (SELECT value FROM json_each(?)) AND started > ?"
    return [turn for (turn,) in db.execute(sql, (json.dumps(list(folders)), time))]


def _next_if_reversing(inquiry: Inquiry, hit: Candidate) -> list[int]:
    db = inquiry.history.db
    cues = cues_of(db, next_turns(db, hit.turn))
    return [turn for turn, of_turn in cues.items() if of_turn.get("reversal", 0) >= STRONG]


def next_turns(db: apsw.Connection, turn: int) -> list[int]:
    """Return the turn after it in its project, of which each fork has its own."""
    rows = db.execute(
        """SELECT turns.id FROM turns JOIN folders ON folders.id = folder WHERE turns.id IN (
               SELECT (SELECT turn FROM copies AS next
                       WHERE next.file = copies.file AND next.start > copies.start
                       ORDER BY next.start LIMIT 1)
               FROM copies WHERE turn = ?1)
           AND project = (SELECT project FROM turns JOIN folders ON folders.id = folder
                          WHERE turns.id = ?1)
           ORDER BY started, uuid""",
        (turn,),
    )
    return [id for (id,) in rows]


def user_verdict(history: History, turn: int) -> Verdict | None:
    """Return what the user made of the agent's words in a turn, where that may be a refusal.

    No list of phrases knows every way to say no, so any answer to a proposal is returned.
    """
    db = history.db
    own = messages(history, turn, [Kind.REJECTION, Kind.EDIT, Kind.REPLY])
    is_only_talk = all(kind is not Kind.EDIT for kind, _ in own)
    closing = statements(own[-1].text[-BRIEF_CHARS:], "agent") if own and is_only_talk else []
    proposes = any(said.wonders or said.choosing for said in closing)
    for later in next_turns(db, turn):
        for _, prompt in messages(history, later, [Kind.PROMPT])[:1]:
            words = sure_words(prompt[:BRIEF_CHARS])
            if is_correction(prompt):
                return Verdict(words, is_refusal=True, turn=later)
            answers = any(
                said.rejects or said.takes_back or points_back(said.text)
                for said in typed_statements(prompt)
            )
            if words and (proposes or (is_only_talk and answers)):
                return Verdict(words, is_refusal=False, turn=later)
    # The agent went on after a rejected call or plan, so only a part of the turn was refused.
    rejections = [sure_words(text) for kind, text in own if kind is Kind.REJECTION]
    if rejections and rejections[-1]:
        return Verdict(rejections[-1], is_refusal=False, turn=turn)
    return None


def find_supersessions(
    inquiry: Inquiry, ranked: list[Candidate], later: list[Candidate]
) -> dict[int, Supersession]:
    rivals = _rivals(ranked[:RIVALS] + later)
    judge = _Judge(inquiry, ranked[:RIVALS] + later)
    supersessions = {}
    for old in ranked[:HITS_EXAMINED]:
        check_deadline()
        after = [
            new
            for new in rivals
            if new.started > old.started
            if new.folder == old.folder or new.folder in inquiry.project_folders(old)
        ]
        found = [(*judge.evidence(old, new), new) for new in after]
        margin, text, new = max(found, key=lambda each: each[0], default=(-1, "", old))
        if margin >= 0:
            supersessions[old.turn] = Supersession(new, text[:QUOTE_CHARS])
    return supersessions


def current_first(
    inquiry: Inquiry, ranked: list[Candidate], supersessions: dict[int, Supersession]
) -> list[Candidate]:
    ordered: dict[int, Candidate] = {}
    for hit in ranked:
        chain = [hit]
        while supersession := supersessions.get(chain[-1].turn):
            chain.append(supersession.by)
        for link in reversed(chain):
            if inquiry.allows(link.turn) and link.turn not in ordered:
                link.score = hit.score
                ordered[link.turn] = link
    return list(ordered.values())


class _Judge:
    """Weighs pairs of turns, reading each turn at most once."""

    def __init__(self, inquiry: Inquiry, candidates: list[Candidate]) -> None:
        self._inquiry = inquiry
        of = {candidate.turn: candidate for candidate in candidates}
        self._said = cache(lambda turn: _changes(inquiry, of[turn]))
        self._choice = cache(lambda turn: _chosen(inquiry, of[turn]))
        self._lines = cache(lambda turn, kind: undoing.lines_of(inquiry, of[turn], kind))
        self._taken_back = cache(lambda turn: undoing.taking_back(inquiry, of[turn]))
        self._files: dict[int, set[str]] = {turn: set() for turn in of}
        sql = "SELECT turn, path FROM edits WHERE turn IN (SELECT value FROM json_each(?))"
        for turn, path in inquiry.history.db.execute(sql, (json.dumps(list(of)),)):
            # Only the name counts, as each worktree has its own path to a file.
            self._files[turn].add(ntpath.basename(path))

    def evidence(self, old: Candidate, new: Candidate) -> tuple[float, str]:
        """Return a margin, which is negative unless `new` reverses `old`, and a quotation."""
        shares_files = not self._files[old.turn].isdisjoint(self._files[new.turn])
        is_related = shares_files or new.session == old.session
        margin, text = -1.0, ""
        may_revert = old.has_edits and new.cues.get("reversal", 0) >= STRONG
        if new.previous == old.turn and may_revert and (text := self._taken_back(new.turn)):
            return 0, text
        if shares_files and (lines := self._undone(old, new)):
            margin = undoing.margin(self._inquiry, new, lines)
        is_relevant = is_related or new.words >= RELEVANT * old.words
        if is_relevant and self._choice(old.turn) and (said := self._said(new.turn)):
            found = superseding(said, self._choice(old.turn), True, self._inquiry.topic)
            text = found.text if found else ""
            margin = max(margin, 0) if text else margin
        if margin >= 0 and not text:
            text = undoing.announcement(self._inquiry, new) or new.name
        return margin, text

    def _undone(self, old: Candidate, new: Candidate) -> list[str]:
        if not undoing.may_undo(new):
            return []
        replaced = self._lines(new.turn, Kind.CALL)
        replaced = replaced and replaced & self._lines(old.turn, Kind.EDIT)
        gone = undoing.lost(replaced, self._lines(new.turn, Kind.EDIT)) if replaced else []
        return gone if undoing.is_on_the_subject(self._inquiry, old, gone) else []


def supersession_of(history: History, turn: int) -> Supersession | None:
    """Tell whether a turn still stands. With no question to go by, its words are the question."""
    name, length, started, project, folder = history.db.execute(
        """SELECT name, length, started, project, folder
           FROM turns JOIN folders ON folders.id = folder WHERE turns.id = ?""",
        (turn,),
    ).get
    after = _turns_since(history.db, project_folders(history.db, project, folder), started)
    subjects = [name]
    if length <= BRIEF_CHARS:  # the reply names the choice, which the prompt may not
        subjects.append(" ".join(p.text for p in history.passages(turn, fields.TEXT)))
    for subject in subjects if after else []:
        kinds = fields.TEXT | fields.TOOL
        inquiry = inquire(history, subject, kinds, Scope(), [turn, *after], datetime.now(UTC))
        inquiry.question.is_about_now = length <= BRIEF_CHARS
        inquiry.eligible = None
        [own] = weigh(inquiry, {turn})
        rivals = {*inquiry.matches.best_among(after, RIVALS_OF_ONE), *later_turns(inquiry, [own])}
        others = weigh(inquiry, rivals)
        ranked = scored([own, *others], own.points, "none")
        ranked.remove(own)
        if supersession := find_supersessions(inquiry, [own], ranked).get(turn):
            return supersession
    return None


def supersession_of_text(
    inquiry: Inquiry, text: str, project: str, time: int
) -> Supersession | None:
    """The same for what was written outside any turn, among the turns that a search has found."""
    said = [each for each in statements(text, "agent") if inquiry.share_in(each.text)]
    for new in sorted(_rivals(inquiry.candidates), key=lambda new: (new.started, new.uuid)):
        is_later = new.started > time and new.project == project
        if is_later and (found := superseding(_changes(inquiry, new), said, True, inquiry.topic)):
            return Supersession(new, found.text[:QUOTE_CHARS])
    return None


def _rivals(candidates: list[Candidate]) -> list[Candidate]:
    """Return those that may supersede another."""
    return [
        candidate
        for candidate in candidates
        if candidate.origin == Origin.USER and not (candidate.is_echo or candidate.is_misdated)
        # A status report or a commit tells of a change that another turn made.
        if candidate.has_edits or not candidate.measures["retelling"]
    ]


def _chosen(inquiry: Inquiry, candidate: Candidate) -> list[Statement]:
    """Return what a turn settled on the subject. A long turn must say so."""
    if category_of(candidate.cues) == "issue" and not candidate.has_edits:
        return []  # a diagnosis stays true after the fix
    if candidate.length <= BRIEF_CHARS:
        return _said(inquiry, candidate)
    if candidate.cues.get("decision", 0) < STRONG:
        return []
    return [
        said
        for said in _said(inquiry, candidate)
        if inquiry.share_in(said.text) >= TOUCHES_TOPIC
        if cues_in(said.text, "user")["decision"] >= STRONG
    ]


def _changes(inquiry: Inquiry, candidate: Candidate) -> list[Statement]:
    """Return the sentences by which a turn may supersede another. A long turn gives up much."""
    if candidate.cues.keys().isdisjoint({"reversal", "decision", "pattern"}):
        return []
    if candidate.length > BRIEF_CHARS:
        asked = inquiry.question.terms.keys()
        return [
            said
            for said in _said(inquiry, candidate)
            if inquiry.share_in(said.text) >= ON_TOPIC and cues_in(said.text, "user")["reversal"]
            if any(not thing.with_place <= asked for thing in said.given_up)
        ]
    if any(backs_out(p.text) for p in inquiry.history.passages(candidate.turn, [Kind.REPLY])):
        return []
    return [
        said
        for said in _said(inquiry, candidate)
        if said.takes_back or (said.speaker == "user" and said.settles)
    ]


def _said(inquiry: Inquiry, candidate: Candidate) -> list[Statement]:
    """Of a long turn, only the passages that match are read."""
    if candidate.length <= BRIEF_CHARS:
        prose = inquiry.history.passages(candidate.turn, fields.TEXT)
    else:
        prose = [passage for passage in candidate.passages if passage.kind in fields.TEXT]
    return [said for p in prose for said in statements(p.text, speaker_of(p.kind))]
