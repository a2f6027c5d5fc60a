"""Mends and finishes a question's words from history's: forms, typos, splits, joins, starts."""

import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from string import ascii_lowercase

import apsw

from recalld.history.documents import documents_with_term
from recalld.index.frequent_terms import Ids
from recalld.index.postings import Postings
from recalld.language.inflection import LATIN_LANGUAGES, is_written_in, stems
from recalld.language.questions import MAX_TERMS, Question
from recalld.language.terms import word_terms, words

SHORTEST_TYPO = 5
LONGEST_TYPO = 30
MOST_TYPOS = 3
JOINED_WEIGHT = 0.15
MOST_WORDS_JOINED = 5
# A word this rare beside a near twin this many times as common is a typo that history has too.
RARE_PASSAGES = 2
TWIN_RATIO = 20
TURNS_PER_STRAY = 1000
PASSAGES_READ = 500  # to find a spelling; a common stem has too many to read them all

SHORTEST_STEM = 4
FORMS_TRIED = 12
FORM_PASSAGES_READ = 8

SHORTEST_START = 3
_LONGEST_ENDING = 5  # a start can be longer than its word's stem: "migratio" and "migrat"
_POSTINGS_COUNTED = 20_000
_COMPLETIONS_READ = 30
_COMMON = 20  # a word in this many times fewer passages than its completion is itself a fragment


def mend(
    db: apsw.Connection, postings: Postings, question: Question, names: Collection[str]
) -> None:
    """Change the question's terms, and note each word that was corrected. `names` are right."""
    spelt = [w for w in question.words if w.isalpha() and _stem(w).isascii()]
    doubtful = [
        word
        for word in dict.fromkeys(spelt[:MAX_TERMS])
        if SHORTEST_TYPO <= len(word) <= LONGEST_TYPO
        if _stem(word) in question.terms and _stem(word) not in names
        if len(postings.of(_stem(word))) <= RARE_PASSAGES
    ]
    for word in doubtful[:MOST_TYPOS]:
        if documents_with_term(db, _stem(word)):
            continue
        meant = _other_form(db, postings, word)
        if word.isascii():
            meant = meant or _corrected(db, postings, word.lower()) or _split(postings, word)
        if meant:
            weight = question.terms.get(_stem(word), 1)
            if not len(postings.of(_stem(word))):
                question.terms.pop(_stem(word), None)
            question.terms.update(dict.fromkeys(map(_stem, meant.split()), weight))
            question.corrections[word] = meant
    question.words = [m for w in question.words for m in question.corrections.get(w, w).split()]
    if len(question.words) <= MOST_WORDS_JOINED:  # a longer question has enough to go on
        _add_joined(db, question)


def _add_joined(db: apsw.Connection, question: Question) -> None:
    """Two words may be one in history, as in `retryPolicy`."""
    pairs = {_stem(a + b): (a, b) for a, b in question.neighbours if (a + b).isascii()}
    for term in _known(db, pairs):
        if term not in question.terms:
            question.terms[term] = JOINED_WEIGHT
            question.joined[term] = pairs[term]


def _stem(word: str) -> str:
    return "".join(word_terms(word.lower())[:1])


def _other_form(db: apsw.Connection, postings: Postings, word: str) -> str:
    """Latin letters are indexed as English, which keeps "Tabellen" apart from "Tabelle"."""
    roots = {language: stems([word.lower()], language)[0] for language in LATIN_LANGUAGES}
    starts = [_stem(root) for root in roots.values() if len(root) >= SHORTEST_STEM]
    for term in _terms_from(db, min(starts, key=len)) if starts else ():
        languages = [
            language
            for language, root in roots.items()
            if term != _stem(word) and term.startswith(_stem(root)) and len(root) >= SHORTEST_STEM
        ]
        for text in _texts(db, postings.of(term)[:FORM_PASSAGES_READ]) if languages else ():
            for language in (each for each in languages if is_written_in(text, each)):
                for form in words(text.lower()):
                    if _stem(form) == term and stems([form], language) == [roots[language]]:
                        return form
    return ""


def _terms_from(db: apsw.Connection, start: str) -> Iterator[str]:
    """Yield the first few terms that have this start."""
    least = start
    for _ in range(FORMS_TRIED):
        if not (term := _next_term(db, least)).startswith(start):
            return
        yield term
        least = f"{term}!"


def _next_term(db: apsw.Connection, least: str) -> str:
    return db.execute("SELECT term FROM vocabulary WHERE term >= ? LIMIT 1", (least,)).get or ""


def _texts(db: apsw.Connection, ids: Ids) -> list[str]:
    sql = "SELECT text FROM passages WHERE id IN (SELECT value FROM json_each(?)) AND text NOT NULL"
    return [text for (text,) in db.execute(sql, (json.dumps(ids.tolist()),))]


def _corrected(db: apsw.Connection, postings: Postings, word: str) -> str:
    variants = sorted(_one_edit_away(word))
    spellings: dict[str, list[str]] = {}
    for term, variant in zip(stems(variants), variants, strict=True):
        spellings.setdefault(term, []).append(variant)
    spellings.pop(_stem(word), None)
    # A large history holds nearly every misspelling once, and none of those was meant.
    least = db.execute("SELECT turns FROM totals").get // TURNS_PER_STRAY
    least = max(least, TWIN_RATIO * len(postings.of(_stem(word))))
    common = [term for term in _known(db, spellings) if len(postings.of(term)) > least]
    for term in sorted(common, key=lambda term: -len(postings.of(term))):
        if _is_named_after(db, word, term, postings.of(term)):
            continue
        # Nonsense can have a real word's stem, so the spelling itself must be in history.
        for variant in spellings[term]:
            if _is_written(db, variant, postings.of(term)):
                return variant
    return ""


def _is_named_after(db: apsw.Connection, word: str, term: str, ids: Ids) -> bool:
    """A whole word and one more letter is a name: "systemd" does not mean "systems"."""
    base = word[:-1]
    return word[-1] != base[-1] and _stem(base) == term and _is_written(db, f"{base} ", ids)


def _is_written(db: apsw.Connection, word: str, ids: Ids) -> bool:
    sql = """SELECT 1 FROM json_each(?) AS wanted CROSS JOIN passages ON passages.id = wanted.value
             WHERE text LIKE ? LIMIT 1"""
    sample = ids[:: len(ids) // PASSAGES_READ + 1]
    return bool(db.execute(sql, (json.dumps(sample.tolist()), f"%{word}%")).get)


def _one_edit_away(word: str) -> set[str]:
    """The first letter is seldom wrong. In a short word, another letter makes another word."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word))]
    edits = {head + tail[1:] for head, tail in cuts[:-1] if len(word) > SHORTEST_TYPO + 1}
    edits |= {head + tail[1:] for head, tail in cuts if head[-1] == tail[0]}
    edits |= {head + tail[1] + tail[0] + tail[2:] for head, tail in cuts[:-1]}
    edits |= {head + letter + tail for head, tail in cuts for letter in ascii_lowercase}
    if len(word) > SHORTEST_TYPO + 1:
        edits |= {head + letter + tail[1:] for head, tail in cuts for letter in ascii_lowercase}
    return edits


def _split(postings: Postings, word: str) -> str:
    """Return two words that run together as `word`, if some passage has both."""
    if not word.islower() or len(postings.of(_stem(word))):
        return ""
    for at in range(3, len(word) - 2):
        head, tail = word[:at], word[at:]
        if len(postings.of(_stem(head), _stem(tail))):
            return f"{head} {tail}"
    return ""


def _known(db: apsw.Connection, terms: Iterable[str]) -> list[str]:
    """Each look-up finds the next term in the index, which rules out all those before it."""
    wanted, known, at = sorted(terms), [], 0
    while at < len(wanted):
        if not (following := _next_term(db, wanted[at])):
            break
        at = bisect_left(wanted, following, at)
        if wanted[at : at + 1] == [following]:
            known.append(following)
            at += 1
    return known


def complete_word(db: apsw.Connection, start: str) -> str | None:
    """Return the commonest word with this start, unless the start is a word itself."""
    if len(start) < SHORTEST_START or not (start.isascii() and start.isalpha()):
        return None
    start = start.lower()
    sql = "SELECT count(*) FROM (SELECT 1 FROM vocabulary WHERE term = ? LIMIT ?)"
    as_word = db.execute(sql, (stems([start])[0], _POSTINGS_COUNTED)).get
    for length in range(len(start), max(SHORTEST_START, len(start) - _LONGEST_ENDING) - 1, -1):
        term, count = _commonest_term(db, start[:length])
        if count > _COMMON * as_word and (word := _as_written(db, term, start)):
            return None if word == start else word
    return None


def _commonest_term(db: apsw.Connection, start: str) -> tuple[str, int]:
    found: tuple[str, int] | None = db.execute(
        """SELECT term, count(*)
           FROM (SELECT term FROM vocabulary WHERE term >= ?1 AND term < ?1 || '{' LIMIT ?2)
           GROUP BY term ORDER BY 2 DESC, term LIMIT 1""",
        (start, _POSTINGS_COUNTED),
    ).get
    return found or ("", 0)


def _as_written(db: apsw.Connection, term: str, start: str) -> str | None:
    """A term is a stem, which need not be a word, nor be its own stem."""
    texts = db.execute(
        """SELECT text FROM (SELECT doc FROM vocabulary WHERE term = ? LIMIT ?)
           JOIN passages ON passages.id = doc WHERE text IS NOT NULL""",
        (term, _COMPLETIONS_READ),
    )
    pattern = re.compile(f"(?<![a-z]){start}[a-z]*")
    counts: Counter[str] = Counter(w for (text,) in texts for w in pattern.findall(text.lower()))
    return next((word for word, _ in counts.most_common() if stems([word]) == [term]), None)
