"""The choices that a stint made, and whether they still stand."""

from itertools import islice

from recallctl.types.digest import Decision
from recallctl.types.search import Successor
from recalld.digest.stints import Stint
from recalld.history.messages import USERS_WORDS, messages
from recalld.history.scope import Filters, resolve_scope
from recalld.history.turns import Turn
from recalld.history.view import History
from recalld.language.cue_words import cues_in
from recalld.language.wording import plain, shared_terms, subject_terms
from recalld.reading.choices import choices, may_retell
from recalld.search.query import Query, search
from recalld.transcripts.model import Kind

_MOST_IN_A_TURN = 30  # each costs a search, which reads the turn again


def decided(history: History, stint: Stint) -> list[Decision]:
    found: dict[str, Decision] = {}
    for turn in stint.prompts:
        said = messages(history, turn.id, [*USERS_WORDS, Kind.REPLY])
        for text in islice(choices(said, may_retell(history, turn.id)), _MOST_IN_A_TURN):
            if text not in found:
                found[text] = Decision(text, turn.recall_id, _successor(history, stint, turn, text))
    return list(found.values())


def _successor(history: History, stint: Stint, turn: Turn, decision: str) -> Successor | None:
    """Search for the decision, so that a digest and a query agree on what still stands."""
    scope = resolve_scope(history.db, Filters(project_dir=stint.project))
    for hit in search(history, Query(decision), scope, pending=0).results:
        later = hit.superseded_by if hit.recall_id.endswith(f":{turn.turn_id}") else None
        if later and _gives_up(later.text, decision):
            return Successor(later.recall_id, later.timestamp, plain(later.text))
    return None


def _gives_up(sentence: str, decision: str) -> bool:
    """A search marks a whole turn, of which some other part may have been undone."""
    chosen = subject_terms(decision.rpartition(" → ")[2])
    return bool(cues_in(sentence, "user")["reversal"] and shared_terms(sentence, chosen))
