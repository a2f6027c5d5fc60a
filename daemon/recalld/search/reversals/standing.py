"""Tells whether a turn still stands, with no question to go by: its own words are the question."""

from datetime import UTC, datetime

from recalld.history.scope import Scope
from recalld.history.view import History
from recalld.search import fields
from recalld.search.candidates import inquire
from recalld.search.reversals.stated import BRIEF_CHARS
from recalld.search.reversals.successors import Reversal, find_reversals, later_turns
from recalld.search.weighing import scored, weigh

RIVALS = 12


def reversal_of(history: History, turn: int) -> Reversal | None:
    db = history.db
    rows = db.execute(
        """SELECT later.id FROM turns JOIN folders ON folders.id = turns.folder
           JOIN folders AS sibling USING (project)
           JOIN turns AS later ON later.folder = sibling.id AND later.started > turns.started
           WHERE turns.id = ?""",
        (turn,),
    )
    after = [id for (id,) in rows]
    name, length = db.execute("SELECT name, length FROM turns WHERE id = ?", (turn,)).get
    subjects = [name]
    if length <= BRIEF_CHARS:  # the reply names the choice, which the prompt may not
        subjects.append(" ".join(p.text for p in history.passages(turn, fields.TEXT)))
    for subject in subjects if after else []:
        kinds = fields.TEXT | fields.TOOL
        inquiry = inquire(history, subject, kinds, Scope(), [turn, *after], datetime.now(UTC))
        inquiry.question.is_about_now = length <= BRIEF_CHARS
        inquiry.eligible = None
        [own] = weigh(inquiry, {turn})
        rivals = {*inquiry.matches.best_among(after, RIVALS), *later_turns(inquiry, [own])}
        others = weigh(inquiry, rivals)
        ranked = scored([own, *others], own.points, "none")
        ranked.remove(own)
        if reversal := find_reversals(inquiry, [own], ranked).get(turn):
            return reversal
    return None
