"""Words a snapshot as Markdown, and keeps it in a file for a new session of any agent."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from recallctl.protocol.text import plural, short_id, some
from recallctl.types.resume import Checkout, CheckRun, Evidence, Resumption, Snapshot
from recallctl.types.sessions import Commit, Session
from recalld.archive.durable import replace_file
from recalld.errors import UserError
from recalld.history.gaps import utc_minute
from recalld.language.wording import gist, shortened
from recalld.state.database import State
from recalld.times import parse_time

MISSING = "none recorded"

_COMMITS_NAMED = 3

PREAMBLE = "This is a record of earlier work, quoted from transcripts. Check it against the code."


class Section(NamedTuple):
    label: str
    items: Sequence[Evidence | CheckRun]
    most: int = 1
    is_always_shown: bool = True  # so that missing evidence is seen to be missing
    is_open: bool = False  # it tells of work to do


def sections(snapshot: Snapshot) -> list[Section]:
    """Return the parts of a snapshot, those first that matter most when room is short."""

    def one(evidence: Evidence | None) -> list[Evidence]:
        return [evidence] if evidence else []

    stopped = "Last said, before it stopped mid-turn" if snapshot.cut_short else "Last reply"
    return [
        Section("Goal", one(snapshot.goal)),
        Section("Latest request", one(snapshot.last_request), is_always_shown=False),
        Section("Next step", one(snapshot.next_step), is_open=True),
        Section("Still failing", snapshot.checks_failing, 3, is_open=True),
        Section("Open tasks", snapshot.open_tasks, 8, is_open=True),
        Section("Open questions", snapshot.open_questions, 4, is_open=True),
        Section("Rejected", snapshot.rejected, 5),
        Section("Files changed", snapshot.files_changed, 12),
        Section("Delivered", snapshot.delivered, 4, is_always_shown=False),
        Section("Checks passed", snapshot.checks_passed, 4),
        Section(stopped, one(snapshot.last_reply)),
    ]


def describe(item: Evidence | CheckRun) -> str:
    if isinstance(item, Evidence):
        return item.text
    error = f": {item.error}" if item.error else ""
    stale = " (not run since the last edit)" if item.edited_since else ""
    return f"`{shortened(item.command, 100)}`{stale}{error}"


def as_markdown(found: Resumption) -> str:
    session, snapshot = found.session, found.snapshot
    if not session or not snapshot:
        return "\n".join(found.notes)
    branch = found.branch or session.branch
    facts = [session.project_path, branch, f"session {short_id(session.session_id)}"]
    facts += [f"last active {utc_minute(parse_time(session.ended) or 0)}"]
    lines = [f"# {_title(session)}", " · ".join(filter(None, facts))]
    lines += [*found.notes, ""]
    if saved := found.saved:
        lines += [f"Saved by the agent, {utc_minute(parse_time(saved.timestamp) or 0)}:"]
        lines += [*(f"> {line}" for line in saved.text.split("\n")), ""]
    lines += _since_then(found.checkout, session) if found.checkout else []
    for section in sections(snapshot):
        lines += _lines(_dated(section, found.checkout))
    if found.earlier:
        lines += ["", "Before it:"]
        lines += [f"- {s.ended[:10]} {_title(s)} [{short_id(s.session_id)}]" for s in found.earlier]
    lines += ["", "Read a turn with: recallctl show ID"]
    if found.restore and found.session and not found.session.purged:
        lines += [f"It ran on {found.session.machine}. To continue it here: {found.restore}"]
    elif found.restore:
        lines += [f"Its transcript was purged. Put it back with: {found.restore}"]
    if found.resume:
        lines += [f"Continue it with: {found.resume}"]
    return "\n".join(lines)


def _since_then(checkout: Checkout, session: Session) -> list[str]:
    def named(commit: Commit) -> str:
        return f"{commit.hash} {shortened(commit.subject, 80)} ({commit.timestamp[:10]})"

    said = []
    if checkout.merged_by:
        said.append(f"Merged into {checkout.merged_into}: {named(checkout.merged_by)}")
    said += [f"Its files were committed in {named(c)}" for c in checkout.commits[:_COMMITS_NAMED]]
    if more := checkout.other_commits + len(checkout.commits[_COMMITS_NAMED:]):
        said.append(plural(more, "other commit" if said else "commit"))
    if checkout.uncommitted:
        said.append(f"Not committed: {some(checkout.uncommitted, 6)}")
    if checkout.gone:
        said.append(f"No longer there: {some(checkout.gone, 6)}")
    if checkout.branch and session.branch and checkout.branch != session.branch:
        said.append(f"The checkout is on {checkout.branch}")
    return ["Since then, says git:", *(f"- {line}" for line in said), ""] if said else []


def _dated(section: Section, checkout: Checkout | None) -> Section:
    """What was open then may be done by now."""
    if not (section.is_open and checkout and (checkout.merged_by or checkout.commits)):
        return section
    since = "the merge" if checkout.merged_by else "those commits"
    label = f"Before {since}, {section.label.lower().removeprefix('still ')}"
    return section._replace(label=label, is_always_shown=False)


def _lines(section: Section) -> list[str]:
    shown = [f"{describe(i)} [{short_id(i.recall_id)}]" for i in section.items[: section.most]]
    if not shown:
        return [f"{section.label}: {MISSING}"] if section.is_always_shown else []
    if section.most == 1:
        return [f"{section.label}: {shown[0].removeprefix(f'{section.label}: ')}"]
    more = len(section.items) - len(shown)
    shown += [f"and {more} more"] if more else []
    return [f"{section.label}:", *(f"- {line}" for line in shown)]


def _title(session: Session) -> str:
    """A session with no title of its own is named by the start of its prompt, on one line."""
    return gist(session.title.replace(" ## ", "\n"), 120) or "Untitled session"


def write_handoff(state: State, session: str, text: str) -> Path:
    path = _folder(state) / f"{re.sub(r'[^A-Za-z0-9-]', '_', session)[:100]}.md"
    try:
        path.parent.mkdir(0o700, exist_ok=True)
        replace_file(path, f"{PREAMBLE}\n\n{text}\n".encode())
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
    return path


def remove_handoffs(state: State, session: str) -> None:
    """Remove every handoff that cites a session."""
    for path in _folder(state).glob("*"):
        if short_id(session).encode() in path.read_bytes():
            path.unlink()


def clean_handoffs(state: State, clean: Callable[[str], str]) -> None:
    for path in _folder(state).glob("*"):
        text = path.read_bytes().decode(errors="replace")
        if (cleaned := clean(text)) != text:
            replace_file(path, cleaned.encode())


def _folder(state: State) -> Path:
    return state.path.with_name("handoffs")
