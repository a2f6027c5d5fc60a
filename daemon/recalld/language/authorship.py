"""Tells the words of a message's author from those that the message only holds.

Readers put what a client marks as pasted or attached between code fences, so a prompt of any agent
is read by the same marks. What has no mark is told by its place, and is then only in doubt.
"""

import re
from itertools import groupby
from typing import NamedTuple

from recalld.language.wording import split_sentences
from recalld.transcripts.prompts import CODE, without_fences

QUOTED = "[…]"

_QUOTED_LINE = re.compile(r"[ \t]*+[>›｜│▎]")
_TAG = re.compile(r"(?<!`)<(/?)([A-Za-z][\w:-]{0,60}+)(?:\s[^<>]{0,500}+)?>")
_QUOTATION = re.compile(
    r"(?=[`\"“„«「『'‘])"  # spares the rest at most places
    r"(?:`[^`\n]*+`"  # quotation marks mean nothing in code
    r'|(?P<marked>(?<![^\s(\[:：*_—-])"(?=\S)(?:[^"]++|(?<=\s)"(?=\w)[^"]*+"(?=[^"]*+"))*+(?:"|\Z)'
    r"|[“„][^“”„]*+(?:[“”]|\Z)|«[^«»]*+(?:»|\Z)|「[^「」]*+(?:」|\Z)|『[^『』]*+(?:』|\Z)"
    r"|(?<![^\s(:])['‘](?=[^\W\d])(?:[^'‘’]|(?<=\w)['’](?=\w))*+['’]))"
)
_SHELL_PROMPT = re.compile(r"[ \t]*+(?:\[\S*+ )?[❯➜$] ")
_NOT_A_WORD = re.compile(r"^--?[a-zA-Z]|\w[/=]|^\\$")  # an option, a path or a setting
_ADDRESS = re.compile(r"\b\w++://\S*\w")
_BREAKS_INSIDE = re.compile(r"\n|[.!?] |[。！？].{2}")
_PASSAGE = re.compile(r"\A(?:(?:\S++\s++){4}|.?[^\x00-\u2fff]{12})")
_POINTS = re.compile(
    r"(?i)\b(?:this(?! (?:project|repo|code ?base))|these|following|below|above)\b"
    r"|これ(?!から)|この|以下|下記|上記"
)
# What comes next is material to work on, though no colon says so.
_HANDS_OVER = re.compile(
    r"(?i)\b(?:following|below|here(?:'s| is| are))\b|以下|下記"
    r"|^(?:please )?(?:translate|summari[sz]e|proofread|paraphrase|rewrite)\b"
)
_VAGUE = re.compile(r"(?i)\b(?:that|it|think|thoughts)\b|^\S+(?: \S+)?$")
_LAID_OUT = re.compile(r" {4}|\t|#+ |[-=_*]{3}")  # as a document is, and a typed message is not
_REPORTS = re.compile(
    r"(?i)(?<!\bi )(?<!\bwe )\b(?:says|said|writes|wrote|reads|states|claims|suggest(?:s|ed)"
    r"|recommend(?:s|ed)|(?:tells|told) (?:me|us)|according to)\b|によると|と(?:書|言|あ[りる])"
)
_COLON = re.compile(r":(?:\s|$)|：")
# With these an author announces words of their own.
_OWN_LABEL = re.compile(
    r"(?i)(?:\w+,? )?(?:note|rules?|remember|important|decision|also|again|btw|keep in mind"
    r"|from now on|going forward|in (?:the )?future|one more thing|change of plans?)[:：]"
)


class Words(NamedTuple):
    text: str
    is_sure: bool  # otherwise it may have been pasted, or be someone else's as the author tells it


def without_quoted_lines(text: str) -> str:
    runs = groupby(text.split("\n"), lambda line: bool(_QUOTED_LINE.match(line)))
    return "\n".join(QUOTED if is_quoted else "\n".join(lines) for is_quoted, lines in runs)


def without_quotations(text: str) -> str:
    """Return a message as its author's, with a mark in place of each passage that it quotes."""
    return _without(_PASSAGE, _without_blocks(text))


def unquoted(sentence: str) -> str:
    """Blank what stands in quotation marks, keeping every position."""

    def blank(found: re.Match[str]) -> str:
        return found[0][0] + "_" * (len(found[0]) - 1) if found["marked"] else found[0]

    return _QUOTATION.sub(blank, sentence)


def authored(text: str) -> str:
    """Like `without_quotations`, but one quoted sentence stays in the sentence around it."""
    return _without(_BREAKS_INSIDE, _without_blocks(text))


def typed_words(prompt: str) -> list[Words]:
    """Return the pieces of a prompt that it does not mark as quoted, in order."""
    lines = [line.rstrip() for line in authored(prompt).split("\n") if line.strip()]
    has_marks = any(CODE in line or QUOTED in line for line in lines)
    enclosed = _enclosed(lines)
    is_asked_about = len(lines) > 1 and not has_marks and _looks_back(lines[-1])
    found: list[Words] = []
    lead_in: int | None = None  # the line that introduces what follows
    for number, line in enumerate(lines):
        if line in (CODE, QUOTED):
            lead_in = None if lead_in == number - 1 else lead_in  # this is what it introduced
            continue
        parts = split_sentences(line)
        is_told = not has_marks and _asks_about_something(parts[-1])
        is_held = number in enclosed or (is_asked_about and number < len(lines) - 1)
        for place, part in enumerate(parts, 1):
            if lead_in is None and (_introduces(part, has_marks) or _LAID_OUT.match(line)):
                lead_in = number
            is_in_doubt = is_held or lead_in is not None or (is_told and place < len(parts))
            found.append(Words(part, not is_in_doubt))
        if lead_in is None and _leads_in(line, is_first=not number):
            lead_in = number
    return found


def sure_words(prompt: str) -> str:
    return "\n".join(text for text, is_sure in typed_words(prompt) if is_sure)


def requested(prompt: str) -> str:
    """Return the words that say what a prompt asks for, which a paste does not."""
    kept, is_copied = [], False
    for line in prompt.split("\n"):
        # What a command printed follows it, up to an empty line.
        is_copied = bool(line.strip()) and (is_copied or _is_from_a_terminal(line))
        kept.append("" if is_copied else _ADDRESS.sub("_", line))
    return sure_words("\n".join(kept))


def _is_from_a_terminal(line: str) -> bool:
    """It has a shell's prompt, is mostly options and paths, or chains the causes of an error."""
    marked = [bool(_NOT_A_WORD.search(word)) for word in line.split()]
    is_dense = sum(marked) > max(2, len(marked) / 2)
    return bool(_SHELL_PROMPT.match(line)) or is_dense or line.count(": ") > 2


def _introduces(sentence: str, has_marks: bool) -> bool:
    words = re.sub(r"`[^`]*+`", "``", unquoted(sentence))
    label = _OWN_LABEL.match(words)
    words = words[label.end() :] if label else words
    if CODE in words or QUOTED in words:
        return False
    is_question = not has_marks and words.endswith(("?", "？")) and _POINTS.search(words)
    is_handed_over = not has_marks and _HANDS_OVER.search(words)
    return bool(_COLON.search(words) or _REPORTS.search(words) or is_question or is_handed_over)


def _enclosed(lines: list[str]) -> range:
    """A document's own fence can end the one around it, and so can its own tag."""
    marks = [n for n, line in enumerate(lines) if CODE in line or QUOTED in line]
    tags = [n for n, line in enumerate(lines) if line.startswith("<") or line.endswith(">")]
    starts, ends = [n + 1 for n in marks[:1]] + tags[:1], marks[-1:] + [n + 1 for n in tags[-1:]]
    return range(min(starts, default=0), max(ends, default=0))


def _leads_in(line: str, is_first: bool) -> bool:
    """A line that points at something, or a first that is no statement, is about what follows."""
    if _OWN_LABEL.fullmatch(line) or line.endswith((CODE, QUOTED)):
        return False
    return bool(_POINTS.search(line)) or (is_first and not line.endswith((".", "!", "。", "！")))


def _looks_back(last_line: str) -> bool:
    is_question = last_line.endswith(("?", "？")) and _VAGUE.search(last_line)
    return bool(is_question or _POINTS.search(last_line) or last_line.startswith(("^", "↑")))


def _asks_about_something(line: str) -> bool:
    return bool(_POINTS.search(line)) and not line.endswith((".", "!", "。", "！"))


def _without_blocks(text: str) -> str:
    """A prompt that is all in tags is a template, unless they are a client's: `hook_context`."""
    text = without_quoted_lines(without_fences(text))
    tags = list(_TAG.finditer(text))
    rest = _without_elements(text, tags)
    if rest.replace(QUOTED, "").strip():
        return rest
    return _without_elements(text, [tag for tag in tags if "_" in tag[2] or "-" in tag[2]])


def _without_elements(text: str, tags: list[re.Match[str]]) -> str:
    """What an element holds can forge its closing tag, so the last one counts."""
    ends = {tag[2]: tag.end() for tag in tags if tag[1]}
    kept, position = [], 0
    for tag in tags:
        if not tag[1] and position <= tag.start() < ends.get(tag[2], 0):
            kept += [text[position : tag.start()], f"\n{QUOTED}\n"]
            position = ends[tag[2]]
    return "".join([*kept, text[position:]])


def _without(shape: re.Pattern[str], text: str) -> str:
    def mark(found: re.Match[str]) -> str:
        said = found["marked"] or ""
        return QUOTED if _BREAKS_INSIDE.search(said) or shape.match(said) else found[0]

    return _QUOTATION.sub(mark, text).strip()
