"""Finds what was written down for agents: CLAUDE.md, AGENTS.md, rules and memory files."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from recalld.language.lexicon import rules
from recalld.language.wording import paragraphs, shortened, split_sentences, subject_terms
from recalld.lessons.finders.finding import (
    APPROVED,
    LESSON_CHARS,
    WORTH_REVIEW,
    Exchange,
    Finding,
    as_sentence,
    has_a_name,
    prose,
    stands_alone,
)
from recalld.paths import below
from recalld.transcripts.model import Kind

_FOR_AGENTS = re.compile(
    r"(?i)(?:^|[/\\])(?:(?:CLAUDE|AGENTS|GEMINI)(?:\.local)?\.md|copilot-instructions\.md"
    r"|\.(?:claude|cursor)[/\\](?:rules|.{1,400}[/\\]memory)[/\\].{1,200}\.mdc?)$"
)
_HEADER = re.compile(r"(?s)\A\s*---\r?\n.*?\n---")
# A line of MEMORY.md that only names another file, or a part that follows a memory's fact.
_POINTER = re.compile(r"(?m)^(?:- \[.*\]\(|\**(?:Why|How to apply):).*(?:\n[^\s#*-].*)*")
_FORBIDS = re.compile(r"\b(?:MUST|NOT|NEVER)\b")
_LINES_OF_A_NOTE = 6  # more at once is a manual of the project, which explains itself
_FROM_ONE_EDIT = 3
_LEAST_TERMS = 5
_FILE_BYTES = 200_000


def is_for_agents(path: str) -> bool:
    return bool(_FOR_AGENTS.search(path))


def written_in(path: Path) -> str:
    """Return such a file's prose, a paragraph a line; nothing if it cannot be read."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:  # it may be a pipe
            return "\n".join(
                paragraphs((file.read(_FILE_BYTES) or b"").decode("utf-8-sig", "replace"))
            )
    except OSError:
        return ""


def find(exchange: Exchange) -> Iterator[Finding]:
    if not any(map(is_for_agents, exchange.paths)):
        return
    for entry in exchange.entries:
        path = entry.call.subject if entry.call and entry.kind is Kind.EDIT else ""
        if is_for_agents(path) and path in exchange.paths:
            file = (below(path, exchange.cited.project) or f" {path}")[1:]
            is_memory = "/memory/" in path.replace("\\", "/")
            added = _added(entry.text.removeprefix(path), entry.replaced, is_memory)
            for line, confidence in islice(added, _FROM_ONE_EDIT):
                text = as_sentence(shortened(line, LESSON_CHARS - 1))
                yield Finding("fact", text, line[:LESSON_CHARS], confidence, file=file)


def _added(written: str, replaced: str, is_memory: bool) -> Iterator[tuple[str, float]]:
    """All that goes into a memory file is meant to be remembered. Elsewhere, the rules are."""
    before = set(paragraphs(replaced))
    new = paragraphs(_POINTER.sub("", _HEADER.sub("", written)))
    new = [line for line in new if line not in before and "(recall " not in line]
    if is_memory and _HEADER.match(written):  # one fact, and then its reasons
        new = new[:1]
    for line in new:
        words = prose(line)
        if len(subject_terms(line)) < _LEAST_TERMS or not stands_alone(split_sentences(line)[0]):
            continue
        if is_memory or rules.STANDING.search(words) or _FORBIDS.search(words):
            yield line, APPROVED
        elif len(new) <= _LINES_OF_A_NOTE and has_a_name(line):
            yield line, WORTH_REVIEW
