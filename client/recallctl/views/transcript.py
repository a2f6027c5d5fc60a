"""Prints a session or a turn on a terminal."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain

from recallctl.protocol.text import safe
from recallctl.protocol.transcript import Form, pieces
from recallctl.terminal import styled
from recallctl.types.base import as_json
from recallctl.types.sessions import Transcript


def as_text(portions: Iterable[Transcript], results: bool, thinking: bool) -> Iterator[str]:
    for form, label, text in pieces(portions, results, thinking):
        if form is Form.TITLE:
            yield from (styled(label, "bold"), styled(text, "dim"))
        elif form is Form.NOTE:
            yield styled(label, "yellow")
        elif form in (Form.HEADING, Form.ASIDE):
            yield "\n" + styled(f"{'──' if form is Form.HEADING else '┄┄'} {label}", "green")
        elif form is Form.TOOL:
            yield "  " + styled(label, "yellow")
            yield from (styled(f"    {line}".rstrip(), "dim") for line in text.splitlines())
        else:
            yield "\n" + styled(label, "bold", "cyan")
            yield from (line and safe(f"  {line}") for line in text.split("\n") if text)


def as_one_document(portions: Iterator[Transcript]) -> Iterator[str]:
    """Yield pieces that join up to the JSON of the whole transcript."""
    first = as_json(next(portions))
    yield f'{{"session": {json.dumps(first["session"])}, "turns": ['
    notes, compactions, comma = [], [], ""
    for portion in chain([first], map(as_json, portions)):
        for turn in portion["turns"]:
            yield comma + json.dumps(turn)
            comma = ", "
        notes += portion["notes"]
        compactions += portion["compactions"]
    rest = {"notes": list(dict.fromkeys(notes)), "compactions": compactions, "next": None}
    yield f"], {json.dumps(rest).removeprefix('{')}\n"
