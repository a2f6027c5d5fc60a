"""Answers `cat`: finds a file's versions, and chooses, describes or writes one."""

import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from recallctl.protocol.text import short_id, some
from recallctl.types.files import FileHistory, FileVersion
from recalld.archive.removals import FILLER
from recalld.archive.restore import create_file
from recalld.errors import BadRequest, Conflict, NotFound
from recalld.git import checkout_root
from recalld.history.deadline import check_deadline
from recalld.history.files import Paths
from recalld.history.runs import commands_between
from recalld.history.scope import Scope
from recalld.history.scripts import may_write
from recalld.history.turns import Turn, cite, find_turn
from recalld.history.view import History
from recalld.paths import absolute, comparable, is_windows
from recalld.times import format_time
from recalld.versions.diffs import diff_of
from recalld.versions.replay import Version, versions_of
from recalld.when import parse_when, parse_zone

_NUMBER = re.compile(r"v(\d{1,9})", re.I)
_TURN = re.compile(r"[\w.@-]{4,}+:[\w.@-]{4,}|[0-9a-f]{8}(?:-[0-9a-f]++)*", re.I)
_UNWATCHED = "A command may have changed the file between this version and the time asked about."
_SCRUBBED = "A secret was removed from the archive's copy."
_OUTDATED = "The file was changed afterwards, by something that history does not hold."
_OVERTAKEN = f"{_OUTDATED} That may have been before the time that you asked about."


@dataclass
class Question:
    path: str
    folder: str | None  # where a relative path starts
    at: str | None = None
    tz: str | None = None
    with_diffs: bool = False  # of every version, and not only of the chosen one
    to: str | None = None


def cat(history: History, scope: Scope, asked: Question, pending: int) -> FileHistory:
    target, versions = _versions(history, scope, asked)
    chosen, moment = _choose(history, versions, target, asked)
    doubt = chosen.doubt or _doubt_at(history, chosen, moment)
    is_binary = "\0" in chosen.content.text
    described = _described(history, versions, chosen, asked.with_diffs and not is_binary)
    if asked.to:
        _write(chosen, Path(asked.to))
    text = "" if is_binary else history.clean(chosen.content.text)
    notes = [*history.notes(chosen.turn.session_id), *filter(None, [doubt])]
    notes += [_OUTDATED] if chosen.is_overtaken and not moment else []
    notes += _remarks(versions, chosen, is_binary)
    return FileHistory(
        target=history.clean(target),
        pending=pending,
        notes=notes,
        version=described[_number(versions, chosen) - 1],
        exact=chosen.content.is_whole and not doubt,
        text=text,
        gaps=chosen.content.gaps(),
        masked=not is_binary and text != chosen.content.text,
        versions=described,
        written=asked.to,
    )


def _versions(history: History, scope: Scope, asked: Question) -> tuple[str, list[Version]]:
    if not asked.path.strip() or "\0" in asked.path:
        raise BadRequest("give the path of a file")
    named = Paths(history.db, scope, asked.folder).find(asked.path, with_reads=True)
    files = {call.location.path.lower(): call.location.path for call in named.calls}
    calls = [call for call in named.calls if call.location.path.lower() == named.path.lower()]
    if files and not calls:
        raise BadRequest(f"{named.path} is a folder; it has {some(sorted(files.values()), 5)}")
    # Filters choose among the versions. An edit that they leave out still shaped the later ones.
    versions = versions_of(history, calls)
    in_scope = cite(history.db, {version.turn.id for version in versions}, scope.in_any_project())
    if not (versions := [version for version in versions if version.turn.id in in_scope]):
        wider = "" if scope.is_everything else "; try --sessions all"
        raise NotFound(" ".join(named.notes) or f"history shows nothing of {named.path}{wider}")
    for version in versions if history.archive.removals.all else ():
        if FILLER[:-3] in version.data:  # it is cut to the secret's length
            version.doubt = _SCRUBBED
    return named.path, versions


def _choose(
    history: History, versions: list[Version], target: str, asked: Question
) -> tuple[Version, int]:
    """Also return the time that was asked about, or 0."""
    at, folder, moment = (asked.at or "").strip(), asked.folder or "", 0
    if number := _NUMBER.fullmatch(at):
        if not 1 <= int(number[1]) <= len(versions):
            raise NotFound(f"{target} has the versions v1 to v{len(versions)}")
        return versions[int(number[1]) - 1], 0
    own: list[Version] = []
    if turn := _turn_named(history, at):
        own, folder, moment = [v for v in versions if v.turn.id == turn.id], turn.cwd, turn.ended
    elif at:
        moment = parse_when(at, "at", parse_zone(asked.tz))
    earlier = [version for version in versions if not at or version.time <= moment]
    earlier = [version for version in earlier if version.how != "deleted"] or earlier
    if not earlier:
        first = f"{format_time(versions[0].time)}, in {short_id(versions[0].turn.recall_id)}"
        raise NotFound(f"history shows nothing of {target} by then; v1 is of {first}")
    top = str(checkout_root(folder) or folder)
    meant = [*(v.path for v in own[-1:]), absolute(asked.path, folder), posixpath.join(top, target)]
    for path in map(comparable, meant):
        if here := [version for version in earlier if comparable(version.path) == path]:
            return _newest(here), moment
    return _newest([v for v in earlier if v.path == earlier[-1].path]), moment


def _newest(versions: list[Version]) -> Version:
    """A glimpse of a few lines is of less use than the whole version before it."""
    telling = [v for v in versions if v.content.is_whole or v.how != "read"]
    return telling[-1] if telling and telling[-1].content.is_whole else versions[-1]


def _doubt_at(history: History, version: Version, moment: int) -> str:
    """Say why the file may no longer have been so at a later time."""
    if moment <= version.seen:
        return ""
    if version.is_overtaken:
        return _OVERTAKEN
    ran = commands_between(history.db, version.turn.folder, version.seen, moment)
    return _UNWATCHED if any(map(may_write, ran)) else ""


def _turn_named(history: History, at: str) -> Turn | None:
    if not _TURN.fullmatch(at) or re.match(r"\d{4}-\d\d-", at):
        return None
    try:
        return find_turn(history.db, at)
    except NotFound:
        if at.isdecimal():  # a date without its dashes
            return None
        raise


def _described(
    history: History, versions: list[Version], chosen: Version, with_diffs: bool
) -> list[FileVersion]:
    clean = lru_cache(maxsize=8)(history.clean)
    latest: dict[tuple[str, str], Version] = {}
    described = []
    for number, version in enumerate(versions, 1):
        check_deadline()
        copy, lines = (version.turn.machine, comparable(version.path)), version.content.lines
        has_diff = (with_diffs or version is chosen) and "\0" not in version.content.text
        described.append(
            FileVersion(
                number=number,
                timestamp=format_time(version.time),
                recall_id=version.turn.recall_id,
                request=version.turn.name,
                path=version.path,
                branch=version.turn.branch or None,
                how=version.how,
                exact=version.is_exact,
                whole=version.content.is_whole,
                lines=len(lines) - lines.count(None) - (lines[-1:] == [""]),
                diff=diff_of(version, latest.get(copy), clean) if has_diff else None,
            )
        )
        latest[copy] = version
    return described


def _remarks(versions: list[Version], chosen: Version, is_binary: bool) -> list[str]:
    remarks = ["It is not text; --to writes it."] if is_binary else []
    own = [version for version in versions if version.path == chosen.path]
    if own[-1].how == "deleted":
        remarks.append(f"It was deleted in {short_id(own[-1].turn.recall_id)}.")
    exact = [version for version in own if version.is_exact and version.time <= chosen.time]
    if exact and not chosen.is_exact:
        remarks.append(f"The last exact version before it is v{_number(versions, exact[-1])}.")
    if is_windows(chosen.path) and chosen.raw is None and not chosen.has_crlf:
        remarks.append("Its line endings were not recorded, and are taken to be LF.")
    return remarks


def _number(versions: list[Version], wanted: Version) -> int:
    return next(number for number, version in enumerate(versions, 1) if version is wanted)


def _write(version: Version, target: Path) -> None:
    if not version.content.is_whole:
        raise Conflict("not all lines of that version are known; --versions lists the whole ones")
    try:
        create_file(target, [version.data])
    except OSError as error:
        if target.is_symlink() or target.exists():
            raise Conflict(
                f"{target} exists, and is never overwritten; choose a new name"
            ) from None
        raise Conflict(f"cannot write {target}: {error.strerror}") from error
