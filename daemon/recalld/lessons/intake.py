"""Takes distilled lessons into the memory: merges repetitions, and invalidates the contradicted."""

from collections.abc import Iterable, Iterator

import apsw
from msgspec.structs import replace

from recalld.history.turns import Turn
from recalld.language.statements import ANSWERED, is_same, telling_terms
from recalld.lessons import store
from recalld.lessons.distilling import TurnFindings
from recalld.lessons.facts import Fact
from recalld.lessons.finders.finding import APPROVED, IN_DOUBT, MOST_CONFIDENT, WORTH_REVIEW
from recalld.lessons.fingerprint import fingerprint
from recalld.lessons.store import CHOICES, StoredLesson
from recalld.lessons.versions import keep_version
from recalld.times import now

_SOURCES_KEPT = 20
_SAID_AGAIN = 0.05  # in the same session


def is_new(db: apsw.Connection, id: str) -> bool:
    return not db.execute("SELECT 1 FROM findings WHERE id = ?", (id,)).get


class Intake:
    """For one project, within one transaction."""

    def __init__(self, db: apsw.Connection, projects: list[str]) -> None:
        self._db = db
        self._held = {lesson.id: lesson for lesson in store.lessons_of(db, projects)}
        self.added: list[str] = []
        self.saved: dict[str, None] = {}  # the ids of all that it added or changed, in order

    def take(self, given: TurnFindings) -> None:
        cited = given.cited
        settled = [new for new in given.lessons if new.confidence >= APPROVED]
        said = [*given.retractions, *(new.text for new in settled if new.kind in CHOICES)]
        for old in list(self._undone(given, said)):
            self._save(replace(old, invalidated=cited.started, invalidated_by=cited.recall_id))
        for new in given.lessons:
            if is_new(self._db, new.id):
                row = new.id, cited.session_id, self._place(new, cited.started)
                self._db.execute("INSERT INTO findings VALUES (?, ?, ?)", row)

    def take_fact(self, fact: Fact) -> None:
        """Apply a model's verdicts. A fact that waits for review overrules nothing."""
        new, cited = fact.lesson, fact.cited
        if not is_new(self._db, new.id):
            return
        judged = [
            (old, verdict)
            for id, verdict in fact.verdicts.items()
            if (old := self._held.get(id)) and not old.invalidated and verdict != "unrelated"
        ]
        if new.confidence < APPROVED:
            self._put_in_doubt(old for old, verdict in judged if verdict != "repeats")
            judged = []
        placed = ""
        for old, verdict in judged:
            if verdict == "repeats":
                if old.approved and _is_the_users(old) and not fact.is_the_users:
                    self._save(replace(old, about=old.about or new.about))  # it keeps their words
                else:
                    self._save(_merged(old, new, is_reworded=old.origin != "model"))
                placed = old.id
            elif max(old.last_said, old.touched) > cited.ended and verdict == "changes":
                self._judge_by_later(new, old)
            elif _may_undo(fact, old):
                self._undo(old, cited)
            else:  # it contradicts what it may not overrule, so a person must choose
                new.confidence = WORTH_REVIEW
        if not placed and not any(verdict == "ends" for _, verdict in judged):
            placed = self._place(new, cited.started)
        self._db.execute(
            "INSERT INTO findings VALUES (?, ?, ?)", (new.id, cited.session_id, placed)
        )

    def _put_in_doubt(self, contradicted: Iterable[StoredLesson]) -> None:
        """Either may be wrong, so neither is told until a person has looked."""
        for old in contradicted:
            if old.origin in ("model", "agent") and old.kind != "preference" and not old.touched:
                self._save(replace(old, approved=False, confidence=WORTH_REVIEW))

    def _judge_by_later(self, new: StoredLesson, later: StoredLesson) -> None:
        """A model may read sessions out of order. What was observed is only counted again."""
        if later.origin != "behaviour" and later.created > new.created:
            new.invalidated, new.invalidated_by = later.created, later.id

    def _undo(self, old: StoredLesson, by: Turn) -> None:
        """A turn does not reverse itself, though a model may read it better than the rules did."""
        is_own = old.origin == "behaviour" or any(s.turn == by.turn_id for s in old.sources)
        if is_own and not old.touched:
            keep_version(self._db, old.project, "distil", in_a_run=True)
            store.bury(self._db, self._held.pop(old.id).id, now(), shared=False)
        else:
            self._save(replace(old, invalidated=by.started, invalidated_by=by.recall_id))

    def _undone(self, given: TurnFindings, said: list[str]) -> Iterator[StoredLesson]:
        for old in self._held.values() if said else ():
            # Whoever vouched for it afterwards knew better.
            is_earlier = max(old.last_said, old.touched) < given.cited.started
            if is_earlier and not old.invalidated and old.is_superseded_by(said):
                yield old

    def _place(self, new: StoredLesson, time: int) -> str:
        """Return the lesson that it became or joined."""
        sql = "SELECT id FROM dropped WHERE id = ? OR wording = ? LIMIT 1"
        if new.id in self._held or self._db.execute(sql, (new.id, fingerprint(new))).get:
            return new.id
        for old in self._held.values():
            is_revived = old.invalidated_by and (old.invalidated or 0) <= time
            if not is_revived and _says_the_same(old, new):
                self._save(_merged(old, new))
                return old.id
        new.approved = new.confidence >= APPROVED
        # History can arrive out of order, as from another machine.
        for later in self._held.values() if new.kind in CHOICES else ():
            is_weighty = later.kind in CHOICES and later.approved and later.created > time
            if is_weighty and new.is_superseded_by([later.text]):
                new.invalidated, new.invalidated_by = later.created, later.id
        self._save(new)
        self.added.append(new.id)
        return new.id

    def _save(self, lesson: StoredLesson) -> None:
        keep_version(self._db, lesson.project, "distil", in_a_run=True)
        store.save(self._db, lesson)
        self._held[lesson.id], self.saved[lesson.id] = lesson, None


def _may_undo(fact: Fact, old: StoredLesson) -> bool:
    """Only the user takes back the user's word, and whoever vouched for it later knew better."""
    is_allowed = not old.pinned and (fact.is_the_users or not _is_the_users(old))
    return is_allowed and max(old.created, old.touched) <= fact.cited.ended


def _is_the_users(lesson: StoredLesson) -> bool:
    return lesson.origin == "user" or lesson.kind == "preference" or bool(lesson.touched)


def _says_the_same(old: StoredLesson, new: StoredLesson) -> bool:
    """An edited lesson is still known by what its sources said."""
    if ANSWERED in old.text + new.text:
        return is_same(old.text, new.text)
    shares_turn = any(source.turn == new.sources[-1].turn for source in old.sources)
    if shares_turn and {old.kind, new.kind} <= {"fix", "gotcha"}:
        return len(telling_terms(old.text) & telling_terms(new.text)) >= 3  # a turn repeats itself
    if shares_turn and old.origin == new.origin == "model":
        return is_same(old.text, new.text)  # one quotation may bear out several facts
    wordings = [old.text, *(source.quote for source in old.sources if source.quote)]
    return any(is_same(wording, new.text) for wording in wordings)


def _merged(old: StoredLesson, new: StoredLesson, is_reworded: bool = False) -> StoredLesson:
    if old.touched and old.kind in ("note", "excerpt"):
        return old  # forgetting the new session must not take a person's own with it
    if new.confidence <= IN_DOUBT:
        return old
    if old.confidence <= IN_DOUBT and not (old.touched or old.approved):
        return replace(new, id=old.id, approved=new.confidence >= APPROVED)
    is_independent = not {s.session for s in old.sources} & {s.session for s in new.sources}
    confidence = max(old.confidence, new.confidence)
    if is_independent:
        together = 1 - (1 - old.confidence) * (1 - new.confidence)
        confidence = max(confidence, min(round(together, 2), MOST_CONFIDENT))
    elif all(source.turn != new.sources[-1].turn for source in old.sources):
        confidence = max(confidence, min(round(confidence + _SAID_AGAIN, 2), MOST_CONFIDENT))
    is_surer = new.confidence > old.confidence and old.kind != "fix" and old.origin != "model"
    is_better = (is_reworded or is_surer) and not old.touched
    better = new if is_better else old
    turns = {source.turn for source in new.sources} if is_better else set()
    sources = [source for source in old.sources if source.turn not in turns]
    sources += [s for s in new.sources if all(s.turn != kept.turn for kept in sources)]
    return replace(
        old,
        kind=better.kind,
        text=better.text,
        origin=better.origin,
        about=better.about or old.about or new.about,
        created=min(old.created, new.created),
        confidence=confidence,
        approved=old.approved or confidence >= APPROVED,
        files=old.files or new.files,
        sources=sources if len(sources) <= _SOURCES_KEPT or is_better else old.sources,
    )
