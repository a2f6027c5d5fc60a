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
