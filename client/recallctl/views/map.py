"""Prints the project map."""

from __future__ import annotations

from typing import TYPE_CHECKING

from recallctl.protocol.text import plural, safe
from recallctl.terminal import local_time, print_notes, styled

if TYPE_CHECKING:
    from recallctl.wire import Json

_INDENT = " " * 6


def print_build(reply: Json) -> None:
    size = f"{plural(reply['modules'], 'module')} and {plural(reply['imports'], 'import')}"
    work = f"read {plural(reply['read'], 'file')}, parsed {reply['parsed']:,}"
    print(safe(f"Mapped {size} in {reply['projectPath']}; {work}."))
    print_notes(reply["notes"], 0)


def print_modules(reply: Json) -> None:
    for module in reply["results"]:
        counts = f"imports {len(module['imports'])}, imported by {len(module['importedBy'])}"
        print(
            f"{module['rank']:>4}", styled(module["path"], "bold"), styled(counts, "dim"), sep="  "
        )
        print(safe(_INDENT + module["summary"]))
        for lesson in module["lessons"]:
            print(_INDENT + styled(lesson["id"], "cyan"), safe(" ".join(lesson["text"].split())))
        if reply["totalMatched"] == 1:
            for label, paths in (("->", module["imports"]), ("<-", module["importedBy"])):
                for path in paths:
                    print(styled(f"{_INDENT}{label} {path}", "dim"))
    shown = f"{reply['count']:,} of {plural(reply['totalMatched'], 'module')}"
    shown = shown if reply["totalMatched"] else "The map has no such module"
    print(styled(f"{shown}, as of {local_time(reply['timestamp'])}.", "dim"))
