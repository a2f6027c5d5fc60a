"""Says when an answer may lack something because capture was off."""

import apsw

from recalld.archive.capture import Gap, PublishedRules, globs_of, is_excluded
from recalld.archive.links import linked_places
from recalld.archive.repositories import find_repository
from recalld.index import ledger
from recalld.times import format_time

FROZEN_NOTE = "This session was written to while capture was off; nothing from then on is stored."


def gap_notes(
    db: apsw.Connection,
    scope_name: str,
    project_dir: str | None,
    session_id: str | None,
    since: int | None,
    until: int | None,
) -> list[str]:
    if scope_name == "this":
        return [FROZEN_NOTE] if session_id and ledger.is_frozen(db, session_id) else []
    rules = ledger.load_capture(db, PublishedRules)
    if not (rules and (rules.gaps or rules.exclude)):
        return []
    places = []
    if project_dir:
        places = linked_places(rules.links, (project_dir, find_repository(project_dir)))
    notes = []
    if is_excluded(globs_of(rules.exclude), places):
        notes.append(f"{project_dir} is excluded in config.toml, so nothing new is captured there.")
    spanned = [
        gap
        for gap in rules.gaps
        if (scope_name != "project" or gap.covers(places))
        and (until is None or gap.since < until)
        and (since is None or gap.until is None or gap.until > since)
    ]
    notes += [
        f"Capture has been off{_where(gap)} since {utc_minute(gap.since)}; nothing later is stored."
        for gap in spanned
        if gap.until is None
    ]
    if past := [(gap, gap.until) for gap in spanned if gap.until is not None]:
        gap, end = past[-1]
        earlier = f", and {len(past) - 1} more before that" if len(past) > 1 else ""
        notes.append(
            f"Capture was off{_where(gap)} from {utc_minute(gap.since)} to {utc_minute(end)}"
            f"{earlier}; sessions written to then are missing or end there."
        )
    return notes


def _where(gap: Gap) -> str:
    return f" for {gap.project}" if gap.project else ""


def utc_minute(time: int) -> str:
    return f"{format_time(time)[:16].replace('T', ' ')} UTC"
