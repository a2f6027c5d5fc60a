"""Finds what the user said among the context that Codex and its editors put around it."""

import re

from recalld.transcripts.fields import Object, child, children, text
from recalld.transcripts.prompts import fenced

_REQUEST = re.compile(r"## My request(?: for Codex)?:")
_SECTION = re.compile(r"^# ([A-Z][A-Za-z ]{1,60}):[ \t]*$", re.M)
_COMMENT = re.compile(r"^## (?:User )?Comment \d+.*$", re.M)
_COMMENT_TEXT = re.compile(r"^Comment:", re.M)
_PLACE = re.compile(r"^(?:File|Lines?): (.+)$", re.M)
_TYPED_SECTIONS = ("Diff comments", "Browser comments")
_FINDINGS = "Review findings"
_OWN_SECTIONS = (*_TYPED_SECTIONS, _FINDINGS, "Files mentioned by the user")
_INJECTED = re.compile(
    r"<(?:[a-z]{1,30}[_ ][a-z_]{1,60}|skill|/?image)[ >]|# AGENTS\.md instructions"
    r"|Another language model started|Warning: (?:apply_patch|The maximum number|Your account)"
)


def request(said: str) -> str:
    """A selection or a paste can hold the marker too, and then no part is surely the user's."""
    context, *parts = _REQUEST.split(said)
    if not parts:
        return said
    if context.lstrip()[:1] not in ("#", ""):
        return context + fenced(said[len(context) :])
    if len(parts) > 1:
        return fenced("".join(parts))
    sections, typed, is_sure = _sections(said), [], True
    for title, body in sections:
        is_sure &= title in _OWN_SECTIONS  # any other may quote a file, which can hold a heading
        if title in _TYPED_SECTIONS:
            comments = "\n\n".join(map(_comment, _COMMENT.split(body)[1:]))
            typed.append(comments if is_sure else fenced(comments))
    return "\n\n".join(filter(None, [parts[0].strip(), *typed]))


def findings(said: str) -> str:
    """Return the findings of a review that came with a prompt. They are an agent's words."""
    return "\n".join(body for title, body in _sections(said) if title == _FINDINGS)


def _sections(said: str) -> list[tuple[str, str]]:
    context, *parts = _REQUEST.split(said, maxsplit=1)
    _, *cut = _SECTION.split(context if parts else "")
    return list(zip(cut[::2], cut[1::2], strict=True))


def _comment(block: str) -> str:
    header, *said = _COMMENT_TEXT.split(block, maxsplit=1)
    if not said:
        return fenced(block)
    place = ":".join(part.strip() for part in _PLACE.findall(header))
    return f"{place}\n{said[0].strip()}".strip()


def typed_in(message: Object) -> str:
    """Return a message that the model saw as the user's, less the parts that Codex injected."""
    parts = (text(part, "text") for part in children(message, "content"))
    return "\n".join(part for part in parts if not _INJECTED.match(part.lstrip())).strip()


def answer_to(question: str, output: Object) -> str:
    """What the user types beside the options is a note."""
    given = child(child(output, "answers"), question).get("answers")
    answers = [str(answer) for answer in given] if isinstance(given, list) else []
    chosen = [answer for answer in answers if answer != "None of the above"] or answers
    return "\n".join(answer.removeprefix("user_note: ") for answer in chosen)
