"""Splits a shell script into commands and words, well enough to tell what it runs from what it
only quotes. `shlex` knows neither here-documents nor PowerShell's here-strings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MAX_DOCUMENTS = 50
_DOCUMENT_START = re.compile(r"""(?<!<)<<-?[ \t]*\\?(['"]?)([A-Za-z_][\w-]*)\1|@(['"])$""", re.M)
# Cleaned text has no NUL, so one can mark where a document stood.
_DOCUMENT_MARK = re.compile(r"(?:<<)?\0(\d+)\0")
_QUOTED = r"""'(?P<single>[^']*+)'?|"(?P<double>(?:[^"\\]++|\\.)*+)"?"""
_TOKEN = re.compile(
    rf"""\\\n|(?P<comment>\#[^\n]*+)|(?P<end>&&|\|\||[;&|()\n])
       |(?P<word>(?:[<>]&|[^\s;&|()'"\\]|\\[^\n]|{_QUOTED})++)""",
    re.X | re.S,
)
_QUOTES = re.compile(_QUOTED, re.S)
_ESCAPED = re.compile(r'\\(["`$\\])')
_PREFIXES = frozenset({"!", "{", "command", "do", "else", "env", "exec", "if", "then", "time"})
_WRAPPERS = frozenset({"nice", "rtk", "sudo", "timeout"})
_SETTING = re.compile(r"\w+=|\d+[smh]?$")


class Command(NamedTuple):
    words: list[str]  # from the program on; `"$(cat <<EOF …)"` is replaced by its text
    input: str  # the here-document on its standard input


def commands(script: str) -> Iterator[Command]:
    script, documents = _without_documents(script)
    words: list[str] = []
    input = ""
    for token in _TOKEN.finditer(script):
        if word := token["word"]:
            if (mark := _DOCUMENT_MARK.search(word)) and word.startswith("<<"):
                input = documents[int(mark[1])]
            elif mark:
                option = word.partition("=")[0] + "=" if word.startswith("--") else ""
                words.append(option + documents[int(mark[1])])
            elif words or not (word in _PREFIXES or word in _WRAPPERS or _SETTING.match(word)):
                words.append(_QUOTES.sub(_unquoted, word))
        elif token["end"] and words:
            yield Command(words, input)
            words, input = [], ""
    if words:
        yield Command(words, input)


def steps(script: str) -> Iterator[tuple[str, str]]:
    """Yield each step as it was written, and what joins it to the next, such as `&&` or `|`.

    Comments and here-documents are left out. Brackets stay in the step.
    """
    script, _ = _without_documents(script)
    if unclosed := _DOCUMENT_START.search(script):  # a long script is stored without its end
        script = script[: unclosed.start()]
    start = 0
    for token in _TOKEN.finditer(script):
        if token["comment"] or token["end"] not in (None, "(", ")"):
            if step := _DOCUMENT_MARK.sub("", script[start : token.start()]).strip():
                yield step, token["end"] or "\n"
            start = token.end()
    if step := _DOCUMENT_MARK.sub("", script[start:]).strip():
        yield step, ""


def _unquoted(match: re.Match[str]) -> str:
    return match["single"] or _ESCAPED.sub(r"\1", match["double"] or "")


def _without_documents(script: str) -> tuple[str, list[str]]:
    documents: list[str] = []
    script, position = script.replace("\0", ""), 0
    for _ in range(_MAX_DOCUMENTS):
        if not (start := _DOCUMENT_START.search(script, position)):
            break
        position = start.end()
        body = script.find("\n", position)
        closing = rf"\n[ \t]*{start[2]}(?=\)|[ \t]*$)" if start[2] else rf"\n{start[3]}@"
        if body >= 0 and (end := re.compile(closing, re.M).search(script, body)):
            mark = f"{'<<' if start[2] else ''}\0{len(documents)}\0"
            documents.append(script[body + 1 : end.start()])
            script = script[: start.start()] + mark + script[position:body] + script[end.end() :]
            position = start.start() + len(mark)
    return script, documents
