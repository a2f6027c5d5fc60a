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


CURED_COMMAND, CURE = "sh build.sh", "npm install wombat-icons"
CURED_ERROR = "Error: cannot find the asset bundle wombat-icons.pack"


def learn_cure(session):
    """Have a session of Claude Code meet an error, and cure it."""
    session.user("Build the shop")
    session.run(CURED_COMMAND, f"Exit code 1\n{CURED_ERROR}", failed=True)
    session.run(CURE, "Fetched.")
    session.run(CURED_COMMAND, "Built.")
    session.reply("The asset bundle wombat-icons.pack was missing, so I fetched it.")
