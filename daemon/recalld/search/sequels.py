"""Adds to a hit how its matter ended, if a later turn tells: a fix, a decision or an answer."""

from recallctl.types.search import Hit, Sequel, SequelKind
from recalld.history.messages import last_message, request, texts
from recalld.history.scope import Filters, Scope, resolve_scope
from recalld.history.turns import Turn, cite, find_turn
from recalld.history.view import History
from recalld.language.authorship import sure_words
from recalld.language.statements import statements, typed_statements
from recalld.language.wording import shortened, topic
from recalld.search.candidates import project_folders
from recalld.search.conclusions import conclusion_of
from recalld.search.fixes import find_fix
from recalld.search.superseding import next_turns, supersession_of, user_verdict
from recalld.times import format_time
from recalld.transcripts.model import Kind

HITS_FOLLOWED = 3
QUOTE_CHARS = 240
ABOUT_THE_ERROR = 0.6  # the share of the matching words that it must hold
OFFER_CHARS = 300
TAKEN_UP = 0.5  # the share of a prompt's terms that the offer must hold


def add_sequels(history: History, hits: list[Hit]) -> None:
    """A superseded hit already says how it ended."""
    for hit in hits[:HITS_FOLLOWED]:
        if hit.session_id and not hit.superseded_by:
            turn = find_turn(history.db, hit.recall_id)
            hit.sequel = (
                _fix(history, turn, hit)
                or _conclusion(history, turn)
                or _answer(history, turn)
                or _taken_up(history, turn)
            )


def _fix(history: History, turn: Turn, hit: Hit) -> Sequel | None:
    """A turn meets many errors, so only the one that the question's words are in is followed."""
    if hit.category != "issue" and "result" not in hit.matched_in:
        return None
    met = [request(history.db, turn.id), *texts(history, turn.id, [Kind.ERROR])]
    error = max(reversed(met), key=lambda text: _share_in(text, hit))
    if _share_in(error, hit) < ABOUT_THE_ERROR:
        return None
    fix = find_fix(history, error, resolve_scope(history.db, Filters(project_dir=turn.project)))
    if not fix or fix.cited.started <= turn.started or not _share_in(fix.error, hit):
        return None
    if fix.cited.folder not in project_folders(history.db, turn.project, turn.folder):
        return None  # another repository has taken its path
    return _sequel(history, "fix", fix.cited.id, fix.cause or fix.change)


def _share_in(text: str, hit: Hit) -> float:
    lowered, matched = text.lower(), {word.lower() for word in hit.highlights}
    return sum(word in lowered for word in matched) / len(matched) if matched else 0


def _conclusion(history: History, turn: Turn) -> Sequel | None:
    if not (settled := conclusion_of(history.db, turn.id)):
        return None
    if later := supersession_of(history, settled.turn):
        return _sequel(history, "decision", later.by.turn, later.text)
    return _sequel(history, "decision", settled.turn, settled.text)


def _answer(history: History, turn: Turn) -> Sequel | None:
    verdict = user_verdict(history, turn.id)
    if not (verdict and verdict.words):
        return None
    if verdict.is_refusal:
        return _sequel(history, "objection", verdict.turn, verdict.words)
    if verdict.turn == turn.id or not _is_an_answer(history, turn, verdict.words):
        return None
    return _sequel(history, "reply", verdict.turn, verdict.words)


def _is_an_answer(history: History, turn: Turn, words: str) -> bool:
    """Any prompt may come next. An answer is short, asks nothing, and meets an offer or says no."""
    if not _is_a_short_statement(words):
        return False
    offers = any(s.wonders or s.choosing for s in statements(_closing(history, turn), "agent"))
    return offers or any(said.rejects for said in typed_statements(words))


def _taken_up(history: History, turn: Turn) -> Sequel | None:
    """An offer has many forms. A next prompt that is made of its words answers it, in any form."""
    for later in next_turns(history.db, turn.id):
        words = sure_words("".join(texts(history, later, [Kind.PROMPT])[:1]))
        named = topic(words) if _is_a_short_statement(words) else set()
        if named and len(named & topic(_closing(history, turn))) >= TAKEN_UP * len(named):
            return _sequel(history, "reply", later, words)
    return None


def _is_a_short_statement(words: str) -> bool:
    if len(words) > QUOTE_CHARS or words.startswith("/"):
        return False
    return not all(said.wonders for said in typed_statements(words))


def _closing(history: History, turn: Turn) -> str:
    reply = last_message(history.db, turn.id, [Kind.REPLY])
    return reply.text[-OFFER_CHARS:] if reply else ""


def _sequel(history: History, kind: SequelKind, turn: int, text: str) -> Sequel:
    cited = cite(history.db, [turn], Scope())[turn]
    return Sequel(kind, cited.recall_id, format_time(cited.started), shortened(text, QUOTE_CHARS))
