"""Finds a word's stem with Snowball, in the language that its script or its sentence tells."""

import re
import threading
import unicodedata

import snowballstemmer  # which hands the work to PyStemmer, where that is installed

_BY_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
# A word in Latin letters does not tell its language, but the small words around it do.
_SMALL_WORDS = {
    "danish": "og ikke det jeg til af på er",
    "dutch": "het een niet van voor zijn wordt naar",
    "finnish": "ja ei että mutta kun tämä oli ovat",
    "french": "le la les des une est pas dans pour du",
    "german": "der die das und nicht ist mit wir für den",
    "italian": "il che non per della gli sono nel di",
    "portuguese": "não uma que para com da dos em são",
    "spanish": "el la los las que para una del con por",
    "swedish": "och inte att det är för på av",
    "turkish": "bir ve için bu değil ile olarak daha",
}
LATIN_LANGUAGES = tuple(_SMALL_WORDS)
_SMALL_WORDS_NEEDED = 2
# Snowball keeps "ошибок" apart from "ошибка", and "настроек" from "настройка".
_FLEETING_VOWEL = re.compile("(?<=...)[оей]к$")

_local = threading.local()  # a stemmer is not safe to share


def stems(words: list[str], language: str = "english") -> list[str]:
    """The words must be in lower case."""
    if not hasattr(_local, language):
        setattr(_local, language, snowballstemmer.stemmer(language))
        getattr(_local, language).maxCacheSize = 0  # callers keep their own
    found: list[str] = getattr(_local, language).stemWords(words)
    return [_FLEETING_VOWEL.sub("к", stem) for stem in found] if language == "russian" else found


def language_by_script(word: str) -> str:
    script = "" if word.isascii() else unicodedata.name(word[-1], "").partition(" ")[0]
    return _BY_SCRIPT.get(script, "english")


def is_written_in(text: str, language: str) -> bool:
    """For one of `LATIN_LANGUAGES`. Names in code are not between spaces, and do not count."""
    held = set(re.split(r"[\s,]+", text.lower())).intersection(_SMALL_WORDS[language].split())
    return len(held) >= _SMALL_WORDS_NEEDED
