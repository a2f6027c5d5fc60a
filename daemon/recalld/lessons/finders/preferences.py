"""Finds the user's standing preferences: a rule in so many words, or a correction made twice."""

import re
from collections import Counter
from collections.abc import Iterator

from recalld.history.messages import messages
from recalld.history.scope import Scope
from recalld.history.turns import cite
from recalld.index.passages import TURN_SHIFT
from recalld.index.postings import Postings
from recalld.language.statements import is_same, telling_terms
from recalld.lessons.finders.finding import (
    FOR_NOW,
    HEDGED,
    Exchange,
    Finding,
    as_sentence,
    has_a_name,
    prose,
    stands_alone,
    typed_sentences,
)
from recalld.lessons.store import Cited
from recalld.transcripts.model import Kind

_RULE_CHARS = 240
_REPEATS_READ = 40

_FILLER = re.compile(
    r"(?i)^(?:(?:no+|nope|oh|ok(?:ay)?|also|and|but|so|again|btw|hey|wait|ugh|yes|yeah|actually"
    r"|please|note|rule(?=:)|wrong(?=[,.!])|important|keep in mind(?: that)?"
    r"|i told you(?: to)?|i said|as i said|remember(?: that| to)?)"
    r"\b[\s,.:!-]*|(?:いや|いいえ|違います|違う|あと|それと|だから)[、。]?)+"
)
# "Can you always ...?" asks for no answer.
_POLITE = re.compile(
    r"(?i)^(?:can|could|would) you (?:please )?(?=always |never |.* from now on)(.+)\?$"
)
_EVERYWHERE = r"\b(?:in|for|on) this (?:project|repo(?:sitory)?|code ?base)\b"
_HERE_WE_DO = re.compile(
    rf"(?i)^{_EVERYWHERE},? (?:we|use|do not|don't) "
    rf"|^(?:we use|use|(?:we |i )?(?:don't|do not)) .*{_EVERYWHERE}"
    r"|^we (?:only use|use .+, not) |^whenever you [^,]{5,80}, "
)
# These give any statement the weight of a rule.
_TO_KEEP = re.compile(
    r"(?i)^(?:please |also,? )?(?:(?:remember|keep in mind)(?: that |[:,] )|rule: )"
)
_STANDING = re.compile(
    r"(?i)\b(?:from now on|going forward|as a rule|in (?:the )?future(?:,|(?= please))"
    r"|don'?t ever|do not ever|(?:our|the team's|the house) (?:convention|rule|policy) is)"
    r"|(?:^|[:;] |\b(?:we|you(?: to)?|please|should|must) |^i (?=\w+ want )"
    r"|^(?:in|if|for|when|before|after) [^,]{3,50}, )"
    r"(?:always|never) (?!mind|seems?|saw|got|had|did|was|have|said|\w+[^s]s\b"
    r"|(?!embed\b|seed\b|feed\b|exceed\b|proceed\b)\w+ed\b)"
    r"|^use [^,]{2,40}, never "
    r"|今後は?[、 ]?|これからは|(?:必ず|常に|いつも|絶対に?|決して).{0,240}"
    r"(?:て|で|ください|こと|ように|する|使う|ましょう)[。！!]?$|は禁止"
)
_LIKING = re.compile(r"(?i)^(?:i|we) (?:\w+ly )?prefer\b|^prefer\b|が好み|が好きです")
_CORRECTS = re.compile(
    r"(?i)^(?:don'?t|do not|stop \w+ing|avoid)\b(?! (?:we|you|worry|know|think|wait)\b)"
    r"|^(?:use|run|put|write|keep|call) .*\b(?:not|instead of|rather than)\b"
    r"|ないで(?:ください)?[。！!]?$|(?:ではなく|じゃなく).{0,240}(?:て|ください)[。！!]?$"
)
# It is a correction only by its opening, so it counts only when it is made again.
_OBJECTS = re.compile(
    r"(?i)^(?:no+|nope|wrong|again|i told you(?: to)?|i said)\b"
    r"(?:\W+(?:use|run|put|write) |.* not \w)"
)
_GIVES_A_REASON = re.compile(r"(?i)(?: [-—]|,) (?:it|they|that) \w+|\bbecause\b|ので|から、")
_REMINDS = re.compile(
    r"(?i)\b(?:don'?t forget|remember to|every (?:time|run)|i told you)\b|^important\b"
    r"|^(?:please )?stop using\b"
)
# These look as if they leaned on the conversation, and do not.
_NO_POINTER = re.compile(r"これからは| here(?=, not )")
_POINTS_AT = re.compile(
    r"(?i)^(?:\S+ ){1,3}(?:it|this|that|them)\b|\b(?:the one|like it|not this)\b"
)


def find(exchange: Exchange) -> Iterator[Finding]:
    for sentence, kind, *_ in exchange.typed:
        if not (rule := _rule(sentence)):
            continue
        words = prose(rule)
        earlier: list[Cited] = []
        if _STANDING.search(words):
            confidence = 0.9
        elif _LIKING.search(words):
            confidence = 0.6
        elif earlier := _said_before(exchange, rule):
            # Twice in one sitting may be about the task in hand.
            is_habit = any(source.session != exchange.cited.session_id for source in earlier)
            confidence = 0.85 if is_habit else 0.7
        elif _GIVES_A_REASON.search(words) and _CORRECTS.search(words):
            confidence = 0.7
        elif _TO_KEEP.match(sentence) or _HERE_WE_DO.match(words):
            confidence = 0.6
        elif _CORRECTS.search(words) and (kind is Kind.REJECTION or _REMINDS.search(sentence)):
            confidence = 0.5
        else:
            continue
        yield Finding("preference", as_sentence(rule), sentence, confidence, earlier)


def _rule(sentence: str) -> str:
    """Return the sentence without its opening words, if it tells how to work."""
    rule = _POLITE.sub(r"\1", _FILLER.sub("", sentence))
    words = prose(rule)
    is_rule = any(wording.search(words) for wording in (_STANDING, _LIKING, _CORRECTS, _HERE_WE_DO))
    if not (is_rule or _TO_KEEP.match(sentence) or _OBJECTS.match(sentence)):
        return ""
    points_at = _POINTS_AT.search(re.sub(f"(?i){_EVERYWHERE}", "", words))
    if HEDGED.search(words) or FOR_NOW.search(words) or points_at:
        return ""
    is_clear = stands_alone(_NO_POINTER.sub("", rule)) and len(rule) <= _RULE_CHARS
    least = 1 if _STANDING.search(words) and has_a_name(rule) else 2  # "Always use pnpm."
    return rule if is_clear and len(telling_terms(rule)) >= least else ""


def _said_before(exchange: Exchange, rule: str) -> list[Cited]:
    history, cited = exchange.history, exchange.cited
    terms = telling_terms(rule)
    postings = Postings(history.db, [Kind.PROMPT, Kind.REJECTION])
    counts = Counter(id for term in sorted(terms) for id in postings.of(term).tolist())
    near = [id for id, count in counts.most_common() if count >= max(2, len(terms) / 2)]
    turns = {
        id: turn
        for id, turn in cite(history.db, {id >> TURN_SHIFT for id in near}, Scope()).items()
        if turn.origin == "user" and turn.project == cited.project and turn.started < cited.started
    }
    near = [id for id in near if id >> TURN_SHIFT in turns][:_REPEATS_READ]
    return [
        Cited(turn.session_id, turn.turn_id, turn.started, sentence)
        for turn in map(turns.__getitem__, dict.fromkeys(id >> TURN_SHIFT for id in near))
        for _, text in messages(history, turn.id, [Kind.PROMPT, Kind.REJECTION])
        for sentence, is_sure in typed_sentences(text)
        if is_sure and (before := _rule(sentence)) and is_same(before, rule)
    ]
