"""A question as it is put to the index, and the turns that are worth a closer look for it."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import apsw
import numpy as np
from msgspec import Struct

from recalld.history.projects import project_of
from recalld.history.scope import TOMORROW, Scope
from recalld.history.sessions import TITLE
from recalld.history.view import History, StoredPassage
from recalld.index.passages import KIND_SHIFT, TURN_SHIFT
from recalld.index.postings import Postings
from recalld.index.text import printable
from recalld.language.lexicon import asking
from recalld.language.questions import (
    MAX_TERMS,
    Question,
    has_subject,
    main_terms,
    read_question,
    reworded,
    spelling_of,
)
from recalld.language.terms import index_terms
from recalld.search import fields
from recalld.search.bm25 import Matches, Scores, kinds_of
from recalld.search.fixes import Fix, find_fix
from recalld.search.matching import Cues, cues_of
from recalld.search.names import Named, named_turns
from recalld.search.semantic.space import SemanticQuery
from recalld.search.spelling import mend
from recalld.times import DAY_MS
from recalld.transcripts.model import Kind
from recalld.when import find_period

PASSAGES_READ = 4
ON_TOPIC = 0.6
# The best passage seldom lacks more of a question than this, unless it is put in other words.
USUALLY_UNMATCHED = 0.35

FRAGMENT_WORDS = 6
FRAGMENT_ERRORS = 40
MOSTLY_ERRORS = 0.4

_KEYWORDS = re.compile(r"(?a)[\w.-]+(?: [\w.-]+){0,3}")


class Word(NamedTuple):
    spelling: str
    weight: float


@dataclass
class Inquiry:
    """A question, and what is known about it before any turn is read."""

    history: History
    question: Question
    postings: Postings
    matches: Matches
    eligible: set[int] | None  # the turns that may be shown; None for all
    fix: Fix | None = None
    named: dict[int, Named] = field(default_factory=dict)  # the first turns of such sessions
    candidates: list["Candidate"] = field(default_factory=list)
    semantic: SemanticQuery | None = None
    best_in_session: dict[int, float] = field(default_factory=dict)  # how well a candidate matches
    _folders: dict[int, set[int]] = field(default_factory=dict)

    @property
    def wordings(self) -> list[Question]:
        return self.question.wordings or [self.question]

    @cached_property
    def words(self) -> dict[str, Word]:
        """The question's words, for finding in lower-case text."""
        weights = self.matches.weights
        return {
            word: Word(spelling_of(word), sum(weights.get(t, 0) for t in main_terms(word)))
            for wording in self.wordings
            for word in wording.words[:MAX_TERMS]
        }

    @cached_property
    def topic(self) -> dict[str, float]:
        """The spellings of the words of its own wording, and their shares."""
        return dict(self._shares[0])

    def is_fix(self, turn: int) -> bool:
        return bool(self.fix and self.fix.cited.id == turn)

    def allows(self, turn: int) -> bool:
        return self.eligible is None or turn in self.eligible

    def project_folders(self, candidate: "Candidate") -> set[int]:
        if candidate.folder not in self._folders:
            found = project_folders(self.history.db, candidate.project, candidate.folder)
            self._folders[candidate.folder] = found
        return self._folders[candidate.folder]

    def share_in(self, text: str) -> float:
        """Return the share of a wording's weight that a short text holds; of several, the most."""
        lowered, most = text.lower(), 0.0
        for shares in self._shares:
            held = 0.0
            for spelling, share in shares:
                if spelling in lowered:
                    held += share
            most = max(most, held)
        return most

    @cached_property
    def _shares(self) -> list[list[tuple[str, float]]]:
        shares = []
        for wording in self.wordings:
            words = [self.words[word] for word in dict.fromkeys(wording.words[:MAX_TERMS])]
            total = sum(word.weight for word in words) or 1
            shares.append([(word.spelling, word.weight / total) for word in words])
        return shares

    @cached_property
    def on_topic(self) -> list["Candidate"]:
        """The candidates that match nearly as well as the best."""
        return [candidate for candidate in self.candidates if candidate.words >= ON_TOPIC]

    @cached_property
    def rewording(self) -> float:
        """How far the question is from history's words. An echo has them all, and must not count.

        It needs the first candidates, and their `echo`.
        """
        originals = (c for c in self.candidates if c.matched and not c.is_echo)
        return self.unmatched_by(max((c.matched[0].share for c in originals), default=0))

    def unmatched_by(self, share: float) -> float:
        """Return how much more of the question than is usual a passage lacks, given its share."""
        held = share * self.matches.best_passage / sum(self.matches.weights.values(), 1e-9)
        return 0 if self.fix else max(0, 1 - held - USUALLY_UNMATCHED)

    @cached_property
    def pairs(self) -> list[tuple[str, str, float]]:
        """The spellings of each two neighbours in the question, and the lesser of their weights."""
        pairs = ((self.words[a], self.words[b]) for a, b in self.question.neighbours)
        return [(a.spelling, b.spelling, min(a.weight, b.weight)) for a, b in pairs]


class Match(Struct, gc=False):
    """A passage that holds some terms. `share` is their weight, where the best passage has 1."""

    id: int
    kind: int
    share: float


@dataclass
class Candidate:
    turn: int
    uuid: str
    origin: str
    name: str
    started: int
    length: int
    project: str
    folder: int
    session: int
    previous: int | None  # the turn before it in its conversation
    has_edits: bool
    has_recalled: bool
    is_misdated: bool  # by a clock that ran ahead, so it is not known to be later than any other
    title: str = ""  # of its session
    age: float = 0  # in days before the project's newest turn
    cues: Cues = field(default_factory=dict)
    words: float = 0  # its BM25 as a whole, where the best turn has 1
    frequencies: Scores = field(default_factory=lambda: np.empty(0))  # of each term
    matched: list[Match] = field(default_factory=list)  # best first
    passages: list[StoredPassage] = field(default_factory=list)  # the first few of those
    # Each of them in lower case, and the spellings of the question's words that it holds.
    lowered: list[tuple[str, set[str]]] = field(default_factory=list)
    likeness: float | None = None  # in meaning, if that is searched and it has been embedded
    measures: dict[str, float] = field(default_factory=dict)  # by each signal
    points: float = 0
    score: float = 0

    @property
    def is_echo(self) -> bool:
        return self.measures["echo"] == 1

    @property
    def relevance(self) -> float:
        """Scales what is said of a turn's kind, so that no kind makes up for another subject."""
        return min(1, self.words / ON_TOPIC)

    def best_share(self, kinds: Collection[Kind]) -> float:
        return max([match.share for match in self.matched if match.kind in kinds], default=0)


def project_folders(db: apsw.Connection, project: str, folder: int) -> set[int]:
    """Return the working folders of a folder's project, with those of its clones."""
    folders = set(project_of(db, project).folders)
    return folders if folder in folders else {folder}  # another repository has taken its path


def load_candidates(inquiry: Inquiry, turns: Collection[int]) -> list[Candidate]:
    history, matches = inquiry.history, inquiry.matches
    rows = history.db.execute(
        f"""SELECT turns.id, uuid, origin, name, started, length, project, turns.folder,
                  copies.session,
                  (SELECT turn FROM copies AS before
                   WHERE before.file = copies.file AND before.start < copies.start
                   ORDER BY before.start DESC LIMIT 1),
                  EXISTS (SELECT 1 FROM edits WHERE turn = turns.id),
                  EXISTS (SELECT 1 FROM recalls WHERE turn = turns.id), started > {TOMORROW}
           FROM json_each(?) AS wanted CROSS JOIN turns ON turns.id = wanted.value
           CROSS JOIN folders ON folders.id = turns.folder
           CROSS JOIN copies ON copies.turn = turns.id AND copies.file = (
               SELECT file FROM copies AS other JOIN sessions ON sessions.id = other.session
               WHERE other.turn = turns.id
               ORDER BY forked, sessions.ended, sessions.uuid LIMIT 1)""",
        (json.dumps(sorted(turns)),),
    )
    candidates = [Candidate(*row) for row in rows]
    newest, cues = _newest(history, {c.project for c in candidates}), cues_of(history.db, turns)
    frequencies = matches.frequencies(np.array([c.turn for c in candidates], np.int64))
    scores = matches.turn_scores(frequencies, np.array([c.length for c in candidates], np.float64))
    for candidate, of_turn, score in zip(candidates, frequencies, scores.tolist(), strict=True):
        candidate.age = abs(newest[candidate.project] - candidate.started) / DAY_MS
        candidate.cues, candidate.frequencies = cues[candidate.turn], of_turn
        candidate.words = score / matches.best_turn
        if semantic := inquiry.semantic:
            candidate.likeness = semantic.space.likeness(semantic.direction, candidate.turn)
    _add_sessions(inquiry, candidates)
    _add_passages(inquiry, candidates)
    return candidates


def _add_sessions(inquiry: Inquiry, candidates: list[Candidate]) -> None:
    rows = inquiry.history.db.execute(
        f"SELECT id, {TITLE} FROM sessions WHERE id IN (SELECT value FROM json_each(?))",
        (json.dumps([candidate.session for candidate in candidates]),),
    )
    titles, best = dict(list(rows)), inquiry.best_in_session
    for candidate in candidates:
        session = candidate.session
        candidate.title = titles[session]
        best[session] = max(best.get(session, 0), inquiry.matches.rough_share(candidate.turn))


def _add_passages(inquiry: Inquiry, candidates: list[Candidate]) -> None:
    matches = inquiry.matches
    for candidate in candidates:
        ids, held = matches.in_turn(candidate.turn)
        columns = (
            ids.tolist(),
            (ids >> KIND_SHIFT & 15).tolist(),
            (held / matches.best_passage).tolist(),
        )
        candidate.matched = list(map(Match, *columns))
    by_turn = {candidate.turn: candidate for candidate in candidates}
    wanted = [match.id for c in candidates for match in c.matched[:PASSAGES_READ]]
    spellings = {word.spelling for word in inquiry.words.values()}
    for passage in inquiry.history.passages_by_id(wanted):
        candidate, text = by_turn[passage.id >> TURN_SHIFT], passage.text.lower()
        candidate.passages.append(passage)
        candidate.lowered.append((text, {each for each in spellings if each in text}))


def _newest(history: History, projects: set[str]) -> dict[str, int]:
    rows = history.db.execute(
        f"""SELECT project, coalesce(max((SELECT max(started) FROM turns
                                          WHERE folder = folders.id AND started <= {TOMORROW})), 0)
           FROM folders WHERE project IN (SELECT value FROM json_each(?)) GROUP BY project""",
        (json.dumps(list(projects)),),
    )
    return dict(list(rows))


def inquire(
    history: History,
    text: str,
    kinds: frozenset[Kind],
    scope: Scope,
    turns: list[int] | None,
    now: datetime,
    also: Sequence[str] = (),
) -> Inquiry:
    """`turns` are those that may answer, or None for all."""
    text = printable(text)
    period, rest = find_period(text, now)
    question = read_question(rest)
    if period and not has_subject(rest):
        question.words, question.terms = [], {}
    question.period = period
    postings = Postings(history.db, kinds)
    eligible = None if turns is None else set(turns)
    named = named_turns(history.db, text, eligible) if kinds >= fields.TEXT else {}
    mend(history.db, postings, question, {term for name in named.values() for term in name.terms})
    fix = _fix_for(history, question, postings, scope) if Kind.ERROR in kinds else None
    if fix and eligible is not None and fix.cited.id not in eligible:
        fix = None
    if not question.is_only_a_time:
        question = reworded(question, [printable(text) for text in also])
    matches = Matches(history.db, postings, question.terms, turns)
    return Inquiry(history, question, postings, matches, eligible, fix, named)


def _fix_for(history: History, question: Question, postings: Postings, scope: Scope) -> Fix | None:
    """The text may be a whole error, or a few words that history has mostly in errors."""
    text = question.text
    is_whole = not (asking.PLAIN_QUESTION.fullmatch(text) or _KEYWORDS.fullmatch(text))
    if is_whole and (fix := find_fix(history, text, scope)):
        return fix
    terms = [t for word in question.words for t in main_terms(word) if question.terms.get(t) == 1]
    if not 0 < len(terms) <= FRAGMENT_WORDS:
        return None
    ids = postings.of(*terms)
    errors = ids[kinds_of(ids) == Kind.ERROR]
    if not len(errors) or len(errors) < MOSTLY_ERRORS * len(ids) or len(errors) > FRAGMENT_ERRORS:
        return None
    lines = Counter(
        line
        for passage in history.passages_by_id(errors.tolist())
        for line in passage.text.split("\n")
        if set(terms).issubset(index_terms(line).split())
    )
    commonest = max(sorted(lines), key=lines.__getitem__, default="")
    return find_fix(history, commonest, scope)
