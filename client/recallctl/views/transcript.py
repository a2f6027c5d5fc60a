"""Prints a session or a turn on a terminal."""

from collections.abc import Iterator

from recallctl.protocol.text import safe
from recallctl.protocol.transcript import about, heading, messages
from recallctl.terminal import styled
from recallctl.types.sessions import Transcript


def as_text(transcript: Transcript, results: bool, thinking: bool) -> Iterator[str]:
    session = transcript.session
    yield styled(session.title, "bold")
    yield styled(about(session), "dim")
    yield from (styled(note, "yellow") for note in transcript.notes)
    for turn in transcript.turns:
        yield "\n" + styled(f"── {heading(turn)}", "green")
        for label, text, is_prose in messages(turn, results, thinking):
            if is_prose:
                yield "\n" + styled(label, "bold", "cyan")
                yield from (safe(f"  {line}".rstrip()) for line in text.splitlines())
            else:
                yield "  " + styled(label, "yellow")
                yield from (styled(f"    {line}".rstrip(), "dim") for line in text.splitlines())
