"""Hands out packets and takes in the answers, for the user's agent and the model command alike."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from recallctl.types.memory import Learning, Packet
from recalld.errors import Conflict, NotFound
from recalld.history.actions import asked_recall
from recalld.history.turns import Turn
from recalld.history.view import History
from recalld.lessons import store
from recalld.lessons.ageing import enforce_cap
from recalld.lessons.describing import describe
from recalld.lessons.distiller import Distiller
from recalld.lessons.distilling import Due, unread_turns
from recalld.lessons.facts import checked_facts
from recalld.lessons.intake import Intake
from recalld.lessons.packets import PackedTurn, has_a_subject, packed_turns, packet_text
from recalld.state.projects import find_project


@dataclass(frozen=True)
class Learner:
    """It keeps nothing between a packet and its answer, since the id says what was packed."""

    distiller: Distiller

    def due(self, projects: Collection[str] | None) -> list[Due]:
        """Return the sessions that a model has not read to their end, oldest first."""
        due = self.distiller.due("learnt")
        return [each for each in due if projects is None or each.project in projects]

    def next_packet(self, sessions: list[Due]) -> Packet | None:
        state = self.distiller.state
        for number, due in enumerate(sessions):
            with self.distiller.history() as history:
                since = self._progress(due.session)
                if turns := next(self._packets(history, due._replace(since=since)), None):
                    project = find_project(history.db, state, due.project)
                    with state.read() as db:
                        held = store.lessons_of(db, project.paths)
                    first, last = turns[0].cited, turns[-1].cited
                    id = f"{due.session}:{first.started}-{last.ended}"
                    text = history.clean(packet_text(turns, held))
                    return Packet(id, due.session, len(sessions) - number - 1, text)
        return None

    def take(self, packet: str, answer: str) -> Learning:
        """An answer that cannot be read changes nothing, so the packet is handed out again."""
        distiller, state = self.distiller, self.distiller.state
        session, _, span = packet.rpartition(":")
        start, _, end = span.partition("-")
        with distiller.history() as history:
            epoch, cited = distiller.index.epoch, self._turns(history, session, start, end)
            turns = packed_turns(history, cited)
            paths = find_project(history.db, state, cited[-1].project).paths
            projects = list({*paths, *(turn.project for turn in cited)})
            with state.read() as db:
                known = " ".join(lesson.text for lesson in store.lessons_of(db, projects))
            facts, refusals = checked_facts(history, turns, answer, known)
        with distiller.index.read(), state.write() as db:
            sessions = {(turn.project, id) for turn in cited for id in (session, turn.session_id)}
            # Asked inside the transaction, which a `forget` comes wholly before or after.
            if distiller.index.epoch != epoch or not all(distiller.may_store(*s) for s in sessions):
                raise Conflict("nothing was stored: the session was changed, forgotten or excluded")
            intake = Intake(db, projects)
            for fact in facts:
                intake.take_fact(fact)
            enforce_cap(db, projects)
            db.execute(
                """INSERT INTO learnt VALUES (?1, ?2)
                   ON CONFLICT DO UPDATE SET ended = max(ended, ?2)""",
                (session, min(int(end), turns[-1].cited.ended)),
            )
            saved = [found for id in intake.saved for found in store.select(db, "id = ?", id)]
            return Learning(describe(db, distiller.clean, saved), refusals)

    def _progress(self, session: str) -> int:
        with self.distiller.state.read() as db:
            return db.execute("SELECT ended FROM learnt WHERE session = ?", (session,)).get or 0

    def _packets(self, history: History, due: Due) -> Iterator[list[PackedTurn]]:
        # The turn in which an agent answers packets grows with each, and would come back for ever.
        turns = _own_turns(history, due)
        turns = [t for t in turns if t.started > due.since or not asked_recall(history.db, t.id)]
        while packed := packed_turns(history, turns):
            if has_a_subject(packed):
                yield packed
            turns = turns[len(packed) :]

    def _turns(self, history: History, session: str, start: str, end: str) -> list[Turn]:
        turns = []
        if start.isdecimal() and end.isdecimal() and len(start + end) < 36:
            later = _own_turns(history, Due(session, "", 0, 0))
            turns = [turn for turn in later if int(start) <= turn.started <= int(end)]
        if not turns:
            raise NotFound("no packet has that id; `recallctl memory learn` gives the next one")
        return turns


def _own_turns(history: History, due: Due) -> list[Turn]:
    """What a fork inherits is read with the session that it comes from."""
    return [turn for turn in unread_turns(history.db, due) if turn.session_id == due.session]
