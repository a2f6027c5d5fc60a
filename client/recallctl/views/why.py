"""Lays out the answer to `why`."""

import textwrap
from collections.abc import Iterator

from recallctl import terminal
from recallctl.protocol.text import local_time, plural, project_name, ranges, short_id, some
from recallctl.terminal import note_lines, styled
from recallctl.types.why import WhyHit, WhyResult

_LABEL_COLUMNS = 13
_LINES_PER_FIELD = 3
_FILES_NAMED = 4
_NOTHING = {
    "file": "No turn changed {target}",
    "line": "No turn wrote {target}",
    "function": "No turn changed a file or a function named {target}",
    "commit": "No turn made {target}",
    "pull_request": "No turn opened {target}",
}


def why_lines(reply: WhyResult) -> Iterator[str]:
    yield from note_lines(reply.notes, reply.pending)
    for hit in reply.results:
        yield _heading(hit, with_project=reply.scope == "all")
        for label, text in _fields(hit, reply):
            yield from _field(label, text)
        yield ""
    yield styled(_summary(reply), "dim")


def _heading(hit: WhyHit, with_project: bool) -> str:
    when, id = local_time(hit.timestamp), short_id(hit.recall_id)
    project = project_name(hit.project_path) if with_project else ""
    place = " ".join(filter(None, [project, hit.branch]))
    tags = " ".join(f"[{tag}]" for tag in terminal.origin_tags(hit.agent, hit.subagent, hit.purged))
    parts = [
        styled(when, "green"),
        styled(id, "dim"),
        styled(place, "cyan"),
        styled(tags, "yellow"),
    ]
    return "  ".join(filter(None, parts))


def _fields(hit: WhyHit, reply: WhyResult) -> Iterator[tuple[str, str]]:
    commits = [f"{commit.hash or ''} {commit.subject}".strip() for commit in hit.commits]
    is_about_file = hit.role in ("changed", "wrote")
    for request in hit.pull_requests:
        yield "opened", f"#{request.number} {request.title}"
    if not is_about_file:
        yield from (("committed", commit) for commit in commits)
    if hit.role == "wrote":
        is_range = "-" in reply.target.rpartition(":")[2]
        yield "wrote", f"{ranges(hit.lines)}: {hit.tool_call}" if is_range else hit.tool_call
    yield "asked", hit.earlier_request or hit.request
    if hit.earlier_request:
        yield "task" if hit.subagent else "then", hit.request
    yield "reason" if hit.files else "said", hit.reason
    files = hit.files
    if hit.role != "wrote" and files != [reply.target]:
        yield "changed", some(files, _FILES_NAMED)
    if is_about_file:
        yield from (("commit", commit) for commit in commits)


def _field(label: str, text: str) -> Iterator[str]:
    lines = [text] if text else []
    if terminal.is_interactive():
        columns = min(terminal.width(), 120) - _LABEL_COLUMNS
        lines = textwrap.wrap(text, columns, max_lines=_LINES_PER_FIELD, placeholder=" …")
    for line in lines:
        yield styled(f"  {label}".ljust(_LABEL_COLUMNS), "dim") + styled(line)
        label = ""


def _summary(reply: WhyResult) -> str:
    target = reply.target[:12] if reply.kind == "commit" else reply.target
    if not reply.count:
        where = terminal.searched(reply.sessions, reply.scope)
        wider = "" if reply.scope == "all" or reply.notes else " Try --sessions all."
        return f"{_NOTHING[reply.kind].format(target=target)} in {where}.{wider}"
    turns = plural(reply.total_matched, "turn")
    if reply.total_matched > reply.count:
        turns = f"{reply.count} of {turns} (--limit)"
    return f"{turns} behind {target}. Read one with: recallctl show ID"
