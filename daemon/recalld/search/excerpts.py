"""Chooses what to quote from a turn: the request, what matched, and how it ended."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import filterfalse
from typing import NamedTuple, Protocol

from recallctl.types.search import Hit
from recalld.history.messages import USERS_WORDS, messages, texts
from recalld.history.turns import find_turn
from recalld.history.view import History, StoredPassage, kind_mask
from recalld.index.passages import KIND_BIT, position_of, split, turn_range
from recalld.language.authorship import sure_words, without_quoted_lines
from recalld.language.terms import WORD, index_terms, is_unspaced, spaced, word_terms
from recalld.language.token_count import count_tokens
from recalld.language.wording import lines, sentences, shared_terms, shortened
from recalld.search import fields
from recalld.search.candidates import Candidate, Inquiry
from recalld.transcripts.model import Kind

Mark = tuple[int, str]  # a position, and the text that matched there

_SYMBOL_TERMS = {name: index_terms(name) for name in ("c++", "C++", "g++", "c#", "C#", "f#", "F#")}

EXCERPT_CHARS = 2000
REQUEST_CHARS = 250
GAP = "\n…\n"

_SPACE = re.compile(r"\s")

PIECE_CHARS = 240
TOOL_CHARS = 330
COMMIT_CHARS = 220
PROSE_PASSAGES = 5
ENDING_PASSAGES = 12
ENDING_CHARS = 600
REQUEST_PART = 5  # of a short excerpt, the request takes about a fifth
PROSE_SUFFICES = 0.7  # a short excerpt has no call if the prose matches this well beside it
# What a piece is worth, beside 1 for holding the whole question.
REQUIRED = 10
ENDING = 1.8
ENDING_HALVES_AFTER = 1200  # characters
OPENING = 0.9  # a plan starts with its reasons
OPENING_PASSAGES = 3
MATCHED = 1.1  # for being in the passage that matches best
ANNOUNCING = -1.1  # "Let me check the tests:"
SPILL = 0.5  # from the piece before: the answer often follows the words that match

_PROSE = kind_mask(fields.TEXT)

_SENTENCE_CHARS = 320
# The answer is seldom in the words of the question, but it is seldom far from them.
_NEARBY = {-1: 0.3, 0: 1.0, 1: 0.7, 2: 0.45, 3: 0.3}


class Marker(Protocol):
    def __call__(self, text: str) -> list[Mark]: ...


class TermMarker:
    def __init__(self, terms: Collection[str]) -> None:
        self._literals = [term for term in terms if is_unspaced(term)]
        self._terms = frozenset(terms).difference(self._literals)
        self._literals += [name for name, term in _SYMBOL_TERMS.items() if term in terms]
        # A stem starts its words, but for its last letter: "retri" stands for "retry".
        self._starts = {term[: max(2, len(term) - 1)].encode() for term in self._terms}
        # The hits of one query share most of their tokens, so each is judged once.
        self._judged: set[bytes] = set()
        self._matching: dict[bytes, list[str]] = {}

    def __call__(self, text: str) -> list[Mark]:
        return sorted((at, word) for word in self.words_in(text) for at in _find_all(text, word))

    def words_in(self, text: str) -> list[str]:
        """Return each word that matches once, in order."""
        tokens = set(spaced(text).split())
        for token in self._suspects(tokens - self._judged):
            words = WORD.findall(token.decode())
            if matching := [word for word in words if not self._terms.isdisjoint(word_terms(word))]:
                self._matching[token] = matching
        self._judged |= tokens
        found = {word for token in tokens & self._matching.keys() for word in self._matching[token]}
        found.update(filter(text.__contains__, self._literals))
        return sorted(sorted(found), key=text.find)

    def _suspects(self, tokens: set[bytes]) -> set[bytes]:
        """Return the tokens that may match; stemming them all would take several times as long."""
        listed = list(tokens)
        # Without underscores, as a joined name matches its spelling with them.
        folded = b" ".join(listed).lower().replace(b"_", b"")
        suspects = set() if folded.isascii() else set(filterfalse(bytes.isascii, listed))
        for start in self._starts:
            number = 0
            for before in folded.split(start)[:-1]:
                number += before.count(b" ")
                suspects.add(listed[number])
        return suspects


class LiteralMarker:
    def __init__(self, literal: str) -> None:
        self._literal = literal

    def __call__(self, text: str) -> list[Mark]:
        return [(at, self._literal) for at in _find_all(text, self._literal)]


def _find_all(text: str, piece: str) -> Iterator[int]:
    at = text.find(piece)
    while at >= 0:
        yield at
        at = text.find(piece, at + len(piece))


def marked_words(text: str, mark: Marker) -> list[str]:
    if isinstance(mark, TermMarker):  # it can spare finding every place
        return mark.words_in(text)
    return list(dict.fromkeys(word for _, word in mark(text)))


class Excerpt(NamedTuple):
    text: str
    tool_call: str


def literal_excerpt(
    history: History, turn: int, kinds: frozenset[Kind], mark: Marker, room: int
) -> Excerpt:
    """Quote around a literal text, which may run across passages."""
    tool_call = best_window(texts(history, turn, kinds - fields.TEXT), room * 9 // 20, mark)
    messages = texts(history, turn, fields.TEXT)
    room -= len(tool_call)
    if not messages or mark(messages[0]):
        return Excerpt(window("".join(messages[:1]), room, mark), tool_call)
    request = window(messages[0], min(REQUEST_CHARS, room // 3), mark)
    match = best_window(messages[1:], room - len(request) - len(GAP), mark)
    return Excerpt(GAP.join(filter(None, [request, match])), tool_call)


def best_window(texts: Iterable[str], size: int, mark: Marker) -> str:
    """Return a window on the text that matches most; nothing if none does."""
    counted = ((len({word.lower() for _, word in mark(text)}), text) for text in texts)
    count, text = max(counted, key=lambda pair: pair[0], default=(0, ""))
    return window(text, size, mark) if count else ""


def window(text: str, size: int, mark: Marker) -> str:
    """Return at most `size` characters of `text`, from where its matches are densest."""
    if len(text) <= size:
        return text.strip()
    marks = mark(text)[:200]
    lead = size // 5

    def variety(first: int) -> int:
        return len({word.lower() for at, word in marks if 0 <= at - first < size - lead})

    first, word = max(marks, key=lambda found: variety(found[0]), default=(0, ""))
    start = max(0, min(first - min(lead, max(0, size - len(word))), len(text) - size))
    end = start + size
    if start and (gap := _SPACE.search(text, start - 1, min(first, start + 40))):
        start = gap.end()
    if end < len(text) and (space := text.rfind(" ", max(end - 40, first + len(word)), end)) >= 0:
        end = space
    return text[start:end].strip()


class _Piece(NamedTuple):
    passage: StoredPassage
    start: int
    end: int


def ranked_excerpt(inquiry: Inquiry, found: Candidate, mark: Marker, room: int) -> Excerpt:
    is_fix, in_prose = inquiry.is_fix(found.turn), found.best_share(fields.TEXT)
    is_in_calls = inquiry.question.artefact or in_prose < PROSE_SUFFICES * found.best_share(
        fields.DEFAULT
    )
    is_short = room < EXCERPT_CHARS
    tool_call = _tool_call(inquiry, found, mark) if is_fix or is_in_calls or not is_short else ""
    if is_short:
        call = _best_call(found)
        is_edit = inquiry.fix.files if inquiry.fix and is_fix else call and call.kind is Kind.EDIT
        tool_call = (_cut_edit if is_edit else window)(tool_call, room // 3, mark)
    worth = _pieces(inquiry, found, min(PIECE_CHARS, room // REQUEST_PART))
    chosen, room = [], room - len(tool_call)
    for piece in sorted(worth, key=worth.__getitem__, reverse=True):
        if (size := piece.end - piece.start + len(GAP)) <= room:
            chosen.append(piece)
            room -= size
    if is_in_calls and not is_fix:
        tool_call = _with_more_calls(found, tool_call, mark, room)
    return Excerpt(GAP.join(filter(None, map(str.strip, _joined(sorted(chosen))))), tool_call)


def _cut_edit(quoted: str, size: int, mark: Marker) -> str:
    """Keep the path, or as many of its last folders as fit, wherever the window falls."""
    if len(quoted) <= size:
        return quoted
    path, _, rest = quoted.partition("\n")
    if len(path) > size // 2:
        path = re.split(r"[/\\]", path[-(size // 2) :], maxsplit=1)[-1]
    return path + GAP + window(rest.removeprefix("…\n"), size - len(path) - len(GAP), mark)


def _best_call(found: Candidate) -> StoredPassage | None:
    return next((p for p in found.passages[:3] if p.kind not in fields.TEXT), None)


def _with_more_calls(found: Candidate, quoted: str, mark: Marker, room: int) -> str:
    """Fill the room that the prose has left with the other calls that match."""
    for call in (passage for passage in found.passages[1:] if passage.kind in fields.TOOL):
        more = window(call.text, room - len(GAP), mark) if room > TOOL_CHARS else ""
        if more not in quoted:
            quoted, room = GAP.join(filter(None, [quoted, more])), room - len(more) - len(GAP)
    return quoted


def _pieces(inquiry: Inquiry, found: Candidate, request_chars: int) -> dict[_Piece, float]:
    opening, ending = _opening(inquiry, found), _ending(inquiry, found)
    matched = _matched_prose(inquiry, found)
    cause = inquiry.fix.cause if inquiry.is_fix(found.turn) and inquiry.fix else ""
    if cause:
        matched += [
            p for p in inquiry.history.passages(found.turn, [Kind.REPLY]) if cause in p.text
        ]
    worth: dict[_Piece, float] = {}
    into_ending = 0
    last_message = max((passage.id for passage in ending if passage.part == 0), default=None)
    shares = {match.id: match.share for match in found.matched}
    for passage in sorted({*opening, *ending, *matched}):
        in_ending, is_request = passage in ending, passage in opening[:1]
        base = MATCHED * shares.get(passage.id, 0)
        if passage.kind is Kind.PLAN and passage in opening:
            base += OPENING / 2**passage.part
        elif passage.part == 0 and len(passage.text) < PIECE_CHARS:
            base += ANNOUNCING * passage.text.rstrip().endswith(":")
        lead_in = REQUIRED if is_request else SPILL * (passage.id == last_message)
        caused = passage.text.find(cause) if cause else -1
        start = 0
        first = next(split(passage.text, request_chars), "") if is_request else ""
        for text in filter(None, [first, *split(passage.text[len(first) :], PIECE_CHARS)]):
            end, share = start + len(text), inquiry.share_in(text)
            value = base + lead_in + share
            if in_ending:
                value += ENDING * 0.5 ** (into_ending / ENDING_HALVES_AFTER)
                into_ending += len(text)
            if 0 <= caused < end and start < caused + len(cause):
                value += REQUIRED
            worth[_Piece(passage, start, end)] = value
            start, lead_in = end, SPILL * share
    return worth


def _matched_prose(inquiry: Inquiry, found: Candidate) -> list[StoredPassage]:
    """Code often matches best, but the explanation is in the prose."""
    read = [passage for passage in found.passages if passage.kind in fields.TEXT]
    ids = [match.id for match in found.matched if match.kind in fields.TEXT]
    unread = ids[len(read) : PROSE_PASSAGES]
    return read + inquiry.history.passages_by_id(unread) if unread else read


def _opening(inquiry: Inquiry, found: Candidate) -> list[StoredPassage]:
    """Return the request's first passage; of a plan, the first few."""
    read = _read(inquiry, found, _PROSE, f"ORDER BY id LIMIT {OPENING_PASSAGES}")
    return [p for n, p in enumerate(read) if not n or (p.part == n and p.kind is Kind.PLAN)]


def _ending(inquiry: Inquiry, found: Candidate) -> list[StoredPassage]:
    """Return the last message, with those before it if it says little more than "Done"."""
    kinds, ending = kind_mask([Kind.REPLY, Kind.PLAN]), []
    for passage in _read(inquiry, found, kinds, f"ORDER BY id DESC LIMIT {ENDING_PASSAGES}"):
        ending.append(passage)
        if passage.part == 0 and sum(len(p.text) for p in ending) >= ENDING_CHARS:
            break
    return ending


def _tool_call(inquiry: Inquiry, found: Candidate, mark: Marker) -> str:
    """Quote the call that matches best, and the commit message, which sums up the work."""
    if inquiry.fix and inquiry.is_fix(found.turn):
        return inquiry.fix.change
    call = _best_call(found)
    quotes = [_with_path(inquiry, call, window(call.text, TOOL_CHARS, mark))] if call else []
    commits = _read(inquiry, found, kind_mask([Kind.COMMAND]), "AND instr(text, 'git commit')")
    messages = [p.text[p.text.index("git commit") :][:COMMIT_CHARS].strip() for p in commits]
    if messages and not any("git commit" in quoted for quoted in quotes):
        quotes.append(max(messages, key=inquiry.share_in))
    return GAP.join(quotes)


def _with_path(inquiry: Inquiry, call: StoredPassage, quoted: str) -> str:
    """An edit's first line is its file, without which the rest says little."""
    if call.kind is not Kind.EDIT:
        return quoted
    sql = "SELECT text FROM passages WHERE id <= ? AND part = 0 ORDER BY id DESC LIMIT 1"
    path = inquiry.history.db.execute(sql, (call.id,)).get.partition("\n")[0][-PIECE_CHARS:]
    return quoted if path in quoted else path + GAP + quoted


def _read(inquiry: Inquiry, found: Candidate, kinds: int, rest: str) -> Iterator[StoredPassage]:
    rows = inquiry.history.db.execute(
        f"""SELECT id, part, text FROM passages
            WHERE id BETWEEN ? AND ? AND {KIND_BIT} & ? {rest}""",
        (*turn_range(found.turn), kinds),
    )
    return map(StoredPassage._make, rows)


def _joined(pieces: list[_Piece]) -> list[str]:
    """Put together the pieces that follow each other in a message."""
    texts: list[str] = []
    for before, piece in zip([None, *pieces], pieces, strict=False):
        text = piece.passage.text[piece.start : piece.end]
        if before and _follows(before, piece):
            texts[-1] += text
        else:
            texts.append(text)
    return texts


def _follows(before: _Piece, piece: _Piece) -> bool:
    if before.passage.id == piece.passage.id:
        return before.end == piece.start
    is_next = position_of(piece.passage.id) == position_of(before.passage.id) + 1
    is_seam = before.end == len(before.passage.text) and piece.start == 0
    return is_next and is_seam and piece.passage.part > 0


def quote(history: History, hit: Hit, terms: Collection[str], tokens: int) -> str:
    own = _own_words(history, hit)
    said = [s for s in sentences(hit.text.replace(GAP, "\n"), with_code=True) if s in own]
    # A call is quoted only if it is what matched, and what a tool printed never is.
    if "tool" in hit.matched_in and "result" not in hit.matched_in:
        said.append(" ".join(hit.tool_call.split()))
    said = [shortened(sentence, _SENTENCE_CHARS) for sentence in said]
    counts = dict(enumerate(len(shared_terms(sentence, terms)) for sentence in said))

    def worth(number: int) -> float:
        return max(counts.get(number - step, 0) * share for step, share in _NEARBY.items())

    kept = set()
    for number in sorted(counts, key=lambda number: -worth(number)):
        if (cost := count_tokens(said[number]) + 1) <= tokens:
            kept.add(number)
            tokens -= cost
    text = " ".join(said[n] if n - 1 in kept else f"… {said[n]}" for n in sorted(kept))
    return text.removeprefix("… ")


def _own_words(history: History, hit: Hit) -> str:
    """Return what the user and their agent said in a turn, without what either quoted."""
    turn = find_turn(history.db, hit.recall_id).id
    said = messages(history, turn, [*USERS_WORDS, Kind.PLAN, Kind.REPLY])
    texts = (sure_words(t) if kind in USERS_WORDS else without_quoted_lines(t) for kind, t in said)
    return " ".join(line for text in texts for line in lines(text, with_code=True))
