"""Prints notes, and the log of what hooks injected."""

from __future__ import annotations

from textwrap import indent
from typing import TYPE_CHECKING

from recallctl.terminal import local_time, plural, project_name, short_id, styled

if TYPE_CHECKING:
    from recallctl.wire import Json

_INDENT = "    "


def print_notes(reply: Json) -> None:
    for note in reply["results"]:
        sources = ", ".join(map(short_id, note["sources"]))
        print(
            styled(local_time(note["timestamp"]), "green"),
            styled(project_name(note["projectPath"]), "cyan"),
            styled(note["id"], "bold") + styled(sources and f"  from {sources}", "dim"),
            sep="  ",
        )
        print(styled(indent(note["text"], _INDENT)))
    print(styled(f"{plural(reply['count'], 'note')}.", "dim"))


def print_injections(reply: Json) -> None:
    last = None
    for entry in reply["results"]:
        if last != (last := (entry["timestamp"], entry["sessionId"], entry["event"])):
            print(
                styled(local_time(entry["timestamp"]), "green"),
                styled(project_name(entry["projectPath"]), "cyan"),
                styled(entry["event"], "bold"),
                styled(f"to session {short_id(entry['sessionId'])}", "dim"),
                sep="  ",
            )
        print(styled(_INDENT + entry["text"]))
        print(styled(f"{_INDENT}  why: {entry['reason']}", "dim"))
    if not last:
        print(styled("Hooks have injected nothing here.", "dim"))
