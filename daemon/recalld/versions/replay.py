"""Follows one file through all that history shows of it, and says how sure each version is."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile

from recallctl.types.files import How
from recalld.history.actions import Edit
from recalld.history.contents import Encounter, encounters
from recalld.history.deadline import check_deadline
from recalld.history.scope import Scope
from recalld.history.turns import Turn, cite
from recalld.history.view import History
from recalld.paths import absolute, comparable
from recalld.transcripts.contents import Change, Stretch
from recalld.versions.content import Content

UNCONFIRMED = "It builds on an earlier version, and something else may have changed the file since."
GARBLED = "The agent could not read all of its characters."


@dataclass
class Version:
    turn: Turn
    time: int
    path: str
    how: How
    content: Content
    doubt: str = ""
    change: Change | None = None
    raw: bytes | None = None  # if its line endings or its encoding were recorded
    has_crlf: bool = False
    seen: int = 0  # when the file was last known to be so
    is_inferred: bool = False  # from an earlier version, and not seen since
    is_overtaken: bool = False  # a change followed that history does not hold

    @property
    def is_exact(self) -> bool:
        return self.content.is_whole and not self.doubt

    @property
    def data(self) -> bytes:
        if self.raw is not None:
            return self.raw
        text = self.content.text
        return (text.replace("\n", "\r\n") if self.has_crlf else text).encode(errors="replace")


def versions_of(history: History, calls: list[Edit]) -> list[Version]:
    """Return the versions of the file that `calls` name. Each copy of it is followed on its own."""
    turns = cite(history.db, {call.turn for call in calls}, Scope())
    paths = {comparable(absolute(call.spelling, turns[call.turn].cwd)) for call in calls}
    by_copy: dict[tuple[str, str], list[Encounter]] = defaultdict(list)
    for met in encounters(history, turns, paths):
        by_copy[met.turn.machine, comparable(met.path)].append(met)
    versions = (version for own in by_copy.values() for version in _replay(own))
    return sorted(versions, key=lambda version: version.time)


def _replay(of_copy: list[Encounter]) -> list[Version]:
    versions: list[Version] = []
    for met in of_copy:
        check_deadline()
        if met.copy is not None:
            _see(versions, met, "checkpoint", met.copy.decode(errors="replace"), met.copy)
        elif met.change:
            if met.sight.before is not None:
                _see(versions, met, "found", met.sight.before)
            _edit(versions, met, met.change)
        elif read := met.sight.read:
            lines = [line and line.removesuffix("\r") for line in read.lines]
            if (whole := Content().with_read(read)).is_whole:
                _see(versions, met, "read", whole.text)
            else:
                _glimpse(versions, met, read._replace(lines=lines))
    return versions


def _see(
    versions: list[Version], met: Encounter, how: How, text: str, raw: bytes | None = None
) -> None:
    """The whole file was shown."""
    content, last = Content.of(text), versions[-1] if versions else None
    raw = text.encode(errors="replace") if raw is None and "\r\n" in text else raw
    if last and last.content == content and (raw is None or last.raw in (None, raw)):
        last.seen, last.is_inferred = met.time, False
        if raw is not None:
            last.raw, last.has_crlf = raw, _has_crlf(raw)
        for version in reversed(versions):  # so nothing else did change it
            if version.doubt != UNCONFIRMED or not version.content.is_whole:
                break
            version.doubt = met.sight.doubt
        return
    if last and not last.content.agrees_with(Stretch(0, [*content.lines], len(content.lines))):
        _overtake(versions)
    is_garbled = how != "checkpoint" and "\ufffd" in text
    _add(versions, met, how, content, GARBLED if is_garbled else met.sight.doubt, raw)


def _glimpse(versions: list[Version], met: Encounter, read: Stretch) -> None:
    """Some of its lines were shown."""
    last = versions[-1] if versions else None
    if last and not last.content.agrees_with(read):
        _overtake(versions)
        last = None
    content = (last.content if last else Content()).with_read(read)
    if last and content == last.content:
        return
    doubt = _doubt_after(last, met) if last else ""
    if last and (last.how, last.turn) == ("read", met.turn):
        versions.pop()  # a long file is read in pieces
    _add(versions, met, "read", content, doubt or met.sight.doubt)


def _edit(versions: list[Version], met: Encounter, change: Change) -> None:
    if change.deletes:
        _add(versions, met, "deleted", Content())
    elif change.content is not None:
        raw = change.content.encode(errors="replace") if "\r" in change.content else None
        _add(versions, met, "written", Content.of(change.content), raw=raw)
    else:
        last = versions[-1] if versions else None
        base, doubt = (last.content, _doubt_after(last, met)) if last else (Content(), "")
        if (content := base.edited(change, met.sight.hunks)) is None:
            content = base.spliced(change, met.sight.hunks)
            if last and base.is_whole and met.sight.before is None and change.replacements:
                _overtake(versions)
        _add(versions, met, "edited", content, doubt)
        versions[-1].is_inferred = met.sight.before is None
    versions[-1].change = change


def _overtake(versions: list[Version]) -> None:
    """The file is not as it was last known. That may date from before the inferred versions."""
    versions[-1].is_overtaken = True
    for version in takewhile(lambda version: version.is_inferred, reversed(versions)):
        version.doubt = version.doubt or UNCONFIRMED


def _doubt_after(last: Version, met: Encounter) -> str:
    is_calm = last.seen == met.time or (last.seen > met.calm_since and not met.sight.is_stale)
    return last.doubt or ("" if is_calm else UNCONFIRMED)


def _add(
    versions: list[Version],
    met: Encounter,
    how: How,
    content: Content,
    doubt: str = "",
    raw: bytes | None = None,
) -> None:
    version = Version(met.turn, met.time, met.path, how, content, doubt, raw=raw, seen=met.time)
    # Agents show text with LF, and an edit keeps the line endings that the file had.
    kept = bool(versions) and versions[-1].has_crlf and how != "written"
    version.has_crlf = kept if raw is None else _has_crlf(raw)
    versions.append(version)


def _has_crlf(data: bytes) -> bool:
    return 2 * data.count(b"\r\n") > data.count(b"\n")
