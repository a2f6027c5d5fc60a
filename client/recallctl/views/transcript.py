"""Prints a session or a turn on a terminal."""

from collections.abc import Iterator

from recallctl.protocol.text import safe
from recallctl.protocol.transcript import Form, about, pieces
from recallctl.terminal import styled
from recallctl.types.sessions import Transcript


def as_text(transcript: Transcript, results: bool, thinking: bool) -> Iterator[str]:
    session = transcript.session
    yield styled(session.title, "bold")
    yield styled(about(session), "dim")
    yield from (styled(note, "yellow") for note in transcript.notes)
    for form, label, text in pieces(transcript, results, thinking):
        if form in (Form.HEADING, Form.ASIDE):
            yield "\n" + styled(f"{'──' if form is Form.HEADING else '┄┄'} {label}", "green")
        elif form is Form.TOOL:
            yield "  " + styled(label, "yellow")
            yield from (styled(f"    {line}".rstrip(), "dim") for line in text.splitlines())
        else:
            yield "\n" + styled(label, "bold", "cyan")
            yield from (line and safe(f"  {line}") for line in text.split("\n") if text)
