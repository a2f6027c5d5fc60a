"""Lays out shell history."""

from collections.abc import Iterator

from recallctl.protocol.text import clipped, local_time, plural, short_id
from recallctl.terminal import note_lines, searched, styled
from recallctl.types.commands import Command, CommandList

_LINES_SHOWN = 6
_FIRST_LINES, _LAST_LINES = 3, 2


def command_lines(reply: CommandList) -> Iterator[str]:
    yield from note_lines(reply.notes, reply.pending)
    for command in reply.results:
        yield from _script(command)
        yield from _about(command)
    where = searched(reply.sessions, reply.scope)
    if not reply.results:
        yield f"No such command in {where}." + " Try --sessions all." * (reply.scope != "all")
    else:
        is_cut = reply.count < reply.total_matched
        total = plural(reply.total_matched, "command")
        total = f"{reply.count} of {total} (--limit)" if is_cut else total
        yield styled(f"\n{total} in {where}. Read a turn with: recallctl show ID", "dim")


def _script(command: Command) -> Iterator[str]:
    """A long one is folded in the middle, as further steps follow a commit's message."""
    lines = [styled(line, "bold") for line in command.command.split("\n")]
    if len(lines) <= _LINES_SHOWN and not command.cut:
        yield from lines
        return
    yield from lines[:_FIRST_LINES]
    yield styled("… (its turn has the rest)", "dim")
    yield from () if command.cut else lines[-_LAST_LINES:]


def _about(command: Command) -> Iterator[str]:
    if command.last_worked:
        outcome = styled(f"worked {local_time(command.last_worked)}", "green")
    else:
        outcome = styled(f"never worked; last run {local_time(command.last_run)}", "red")
    runs = plural(command.count, "run") + (f", {command.failed:,} failed" if command.failed else "")
    facts = [runs, command.folder, short_id(command.recall_id)]
    yield f"    {outcome}" + styled("".join(f" · {fact}" for fact in facts if fact), "dim")
    if command.error is not None and (command.error or command.last_worked):
        when = f"failed {local_time(command.last_run)}" if command.last_worked else ""
        yield styled(
            "    " + clipped(": ".join(filter(None, [when, command.error])), 160), "yellow"
        )
