"""A session or a turn in words, as `show` prints it and the page exports it."""

import re
from collections.abc import Iterator

from recallctl.protocol.text import local_time, plural, safe, short_id
from recallctl.types.sessions import Session, Transcript, Turn

RESULT_LINES = 6
RESULT_CHARS = 600

_SPEAKERS = {
    "prompt": "User",
    "rejection": "User rejected the call",
    "answer": "User answered",
    "interrupt": "User interrupted",
    "task": "Task for a subagent",
    "plan": "Plan",
    "memory": "Memory",
    "reply": "Agent",
    "error": "Error",
    "report": "Report",
    "summary": "Summary at a compaction",
    "thinking": "Thinking",
    "pull_request": "Pull request",
}


def as_markdown(transcript: Transcript, results: bool, thinking: bool) -> Iterator[str]:
    session = transcript.session
    yield safe(f"# {session.title}\n\n{about(session)}")
    yield from (safe(f"\n{note}") for note in transcript.notes)
    for turn in transcript.turns:
        yield safe(f"\n## {heading(turn)}")
        for label, text, is_prose in messages(turn, results, thinking):
            yield safe(f"\n**{label}**\n")
            if is_prose:
                yield safe("\n".join(f"> {line}".rstrip() for line in text.splitlines()))
            elif text:
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
                yield safe(f"{fence}\n{text}\n{fence}")


def about(session: Session) -> str:
    purged = "source purged" if session.purged else None
    facts = (
        session.author and f"by {session.author}",
        session.project_path,
        session.branch,
        session.agent,
        session.session_id,
        purged,
    )
    return " · ".join(filter(None, facts))


def heading(turn: Turn) -> str:
    subagent = f"  subagent {turn.subagent}" if turn.subagent else ""
    return f"{local_time(turn.timestamp)}  {short_id(turn.recall_id)}{subagent}"


def messages(turn: Turn, results: bool, thinking: bool) -> Iterator[tuple[str, str, bool]]:
    """Yield each message's label, its text, and whether it is prose."""
    yield from _said(turn, results, thinking)
    for commit in turn.commits:
        yield "Committed", f"{commit.hash or ''} {commit.subject}".strip(), True
    for request in turn.pull_requests:
        yield "Opened", f"{request.url} {request.title}".strip(), True


def _said(turn: Turn, results: bool, thinking: bool) -> Iterator[tuple[str, str, bool]]:
    for message in turn.messages:
        kind, text = message.kind, message.text
        if kind in _SPEAKERS:
            if thinking or kind != "thinking":
                yield _SPEAKERS[kind], text, True
        elif kind == "result":
            label = "Failed" if message.failed else "Result"
            yield label, text if results else _start_of(text), False
        elif kind == "edit":
            removed = [f"- {line}" for line in (message.replaced or "").splitlines()]
            added = [f"+ {line}" for line in text.splitlines()]
            yield f"{message.tool} {message.subject}", "\n".join(removed + added), False
        else:
            yield message.tool or "Tool", text, False


def _start_of(text: str) -> str:
    start = "\n".join(text.split("\n", RESULT_LINES)[:RESULT_LINES])[:RESULT_CHARS]
    if not text[len(start) :].strip():
        return start
    left_out = plural(max(1, text.count("\n", len(start))), "more line")
    return f"{start}\n… {left_out} (--include-tool-result)"
