"""Lays out a file's versions."""

from collections.abc import Iterator

from recallctl.protocol.text import clipped, local_time, plural, short_id
from recallctl.terminal import styled
from recallctl.types.files import HOWS, FileHistory, FileVersion

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def about_version(reply: FileHistory) -> str:
    """Say which version a text is, and how far to trust it."""
    version = reply.version
    which = f"{reply.target} v{version.number} of {len(reply.versions)}"
    origin = f"{HOWS[version.how]} {local_time(version.timestamp)} in {short_id(version.recall_id)}"
    masked = ", masked" if reply.masked and not reply.written else ""
    return f"{which}, {origin}: {_trust(version, reply.exact)}{masked}."


def version_lines(reply: FileHistory, newest_first: bool = False) -> Iterator[str]:
    is_in_many_places = len({version.path for version in reply.versions}) > 1
    is_on_many_branches = len({version.branch for version in reply.versions}) > 1
    for version in reversed(reply.versions) if newest_first else reply.versions:
        yield "  ".join(
            [
                styled(f"v{version.number}", "bold"),
                styled(local_time(version.timestamp), "green"),
                styled(short_id(version.recall_id), "dim"),
                *(
                    [styled(version.branch, "cyan")]
                    if is_on_many_branches and version.branch
                    else []
                ),
                HOWS[version.how],
                styled(_trust(version, version.exact), "dim" if version.exact else "yellow"),
            ]
        ).rstrip()
        about = [version.path if is_in_many_places else "", clipped(version.request, 100)]
        yield from (styled(f"    {line}", "dim") for line in about if line)
        for line in (version.diff or "").split("\n")[:-1]:
            yield styled(f"    {line}", *filter(None, [_COLOURS.get(line[0])]))
        yield ""


def _trust(version: FileVersion, is_exact: bool) -> str:
    lines = plural(version.lines, "line")
    if version.how == "deleted":
        return ""
    if is_exact:
        return f"exact, {lines}"
    if version.exact:
        return f"{lines}, exact then but partial for the time asked about"
    return f"partial, {lines} unconfirmed" if version.whole else f"partial, only {lines} known"
