"""The real distiller and `state.db`, on the test's own engine."""

from recalld.index.text import Cleaner
from recalld.lessons.describing import list_lessons
from recalld.lessons.distiller import Distiller
from recalld.state.database import State


class Lessons:
    def __init__(self, engine):
        self.engine, self.clean = engine, Cleaner()
        self.state = State(engine.folder / "state.db")

    def distilled(self, status=None):
        """Distil all that is due, and return the lessons, oldest first."""
        self.engine.sync()
        parts = self.state, self.engine.index, self.engine.archive, self.clean
        distiller = Distiller(*parts, may_store=lambda folder, session: True)
        for due in distiller.due():
            distiller.distil(due, lambda: None)
        distiller.observe(lambda: None)
        with self.state.read() as db:
            return list_lessons(db, self.clean, None, status)[::-1]

    def texts(self, status="approved"):
        return [lesson.text for lesson in self.distilled(status)]
