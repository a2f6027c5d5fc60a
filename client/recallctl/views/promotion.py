"""Prints the project map, and what recall writes to files."""

import shlex
from typing import TextIO

from recallctl.protocol.text import local_time, plural, safe
from recallctl.terminal import print_notes, styled
from recallctl.types.map import MapBuild, ModuleList
from recallctl.types.writing import PromotionList, Proposal, SuggestionList, VersionList

_MODULE_INDENT = " " * 6

_INDENT = "    "
_COLOURS = {"+": "green", "-": "red"}


def print_build(reply: MapBuild) -> None:
    size = f"{plural(reply.modules, 'module')} and {plural(reply.imports, 'import')}"
    work = f"read {plural(reply.read, 'file')}, parsed {reply.parsed:,}"
    print(safe(f"Mapped {size} in {reply.project_path}; {work}."))
    print_notes(reply.notes, 0)


def print_modules(reply: ModuleList) -> None:
    for module in reply.results:
        counts = f"imports {len(module.imports)}, imported by {len(module.imported_by)}"
        print(f"{module.rank:>4}", styled(module.path, "bold"), styled(counts, "dim"), sep="  ")
        print(safe(_MODULE_INDENT + module.summary))
        for lesson in module.lessons:
            print(
                _MODULE_INDENT + styled(lesson.id, "cyan"),
                safe(" ".join(lesson.text.split())),
            )
        if reply.total_matched == 1:
            for label, paths in (("->", module.imports), ("<-", module.imported_by)):
                for path in paths:
                    print(styled(f"{_MODULE_INDENT}{label} {path}", "dim"))
    shown = f"{reply.count:,} of {plural(reply.total_matched, 'module')}"
    shown = shown if reply.total_matched else "The map has no such module"
    print(styled(f"{shown}, as of {local_time(reply.timestamp)}.", "dim"))


def print_diffs(proposal: Proposal, out: TextIO) -> None:
    for file in proposal.files:
        if file.action == "delete":
            print(styled(f"{file.path} holds nothing else, and is deleted.", "bold"), file=out)
        for line in file.diff.splitlines():
            style = "bold" if line.startswith(("+++ ", "--- ")) else _COLOURS.get(line[:1], "dim")
            print(styled(line, style), file=out)
    if not proposal.files:
        print("There is nothing to change.", file=out)
    for note in proposal.notes:
        print(styled(note, "yellow"), file=out)


def print_versions(reply: VersionList) -> None:
    for version in reply.results:
        time = styled(local_time(version.timestamp), "green")
        print(styled(f"{version.number:>4}", "bold"), time, safe(version.change), sep="  ")
    whose = reply.path or "this project's memory"
    print(styled(f"{plural(reply.count, 'version')} of {whose}.", "dim"))


def print_promotions(reply: PromotionList) -> None:
    last = None
    for line in reply.results:
        if last != (last := line.path):
            print(styled(line.path, "cyan"))
        print(f"  {styled(line.id, 'bold')}  {safe(line.text)}")
        if line.status != "current":
            print(styled(f"{_INDENT}{line.status.upper()}: {line.reason}", "red"))
            print(styled(f"{_INDENT}recallctl memory demote {shlex.quote(line.id)}", "dim"))
    for note in reply.notes:
        print(styled(note, "yellow"))
    if not last and not reply.notes:
        print(styled("Nothing is promoted; `recallctl memory suggest` names candidates.", "dim"))


def print_suggestions(reply: SuggestionList) -> None:
    for found in reply.results:
        command = ["recallctl", "memory", "promote", found.id, "--to", found.to]
        command += [word for glob in found.paths for word in ("--paths", glob)]
        print(styled(f"In {plural(found.sessions, 'session')}:", "green"), safe(found.text))
        print(styled(_INDENT + shlex.join(command), "dim"))
    if not reply.count:
        print(styled("Nothing else has been recalled in three sessions lately.", "dim"))
