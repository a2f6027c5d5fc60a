"""The turns that led to a commit or a pull request."""

from recalld.history.actions import previous_editor
from recalld.history.outcomes import MadeCommit
from recalld.why.files import could_hold
from recalld.why.lookup import Finding, Lookup
from recalld.why.reasons import is_go_ahead

_HANDED_OVER_WITHIN_MS = 24 * 3600 * 1000


def with_discussion(lookup: Lookup, found: list[Finding]) -> list[Finding]:
    """Return `found`, then the turns that led to each, newest first."""
    led: dict[int, Finding] = {}
    for finding in found:
        led |= {earlier.cited.id: earlier for earlier in _leading_to(lookup, finding)}
    for finding in found:
        led.pop(finding.cited.id, None)
    return found + sorted(led.values(), key=lambda finding: -finding.cited.started)


def _leading_to(lookup: Lookup, finding: Finding) -> list[Finding]:
    cited = finding.cited
    made = [commit for commit in finding.commits if isinstance(commit, MadeCommit)]
    until = max(outcome.time for outcome in made or finding.pull_requests)
    found, is_complete = _since_last_commit(lookup, cited.session, cited.id, until, made)
    own = [edit for earlier in found if earlier.cited.id == cited.id for edit in earlier.edits]
    before = [
        c.time for c in lookup.timeline(cited.session).commits if made and c.time < made[0].time
    ]
    finding.edits = [edit for edit in own if edit.time > max(before, default=0)] or own
    # A session that only commits was handed its work by the one before it.
    if not is_complete and not any(earlier.edits for earlier in found):
        previous = previous_editor(lookup.db, cited, cited.started - _HANDED_OVER_WITHIN_MS)
        if previous is not None:
            handed, _ = _since_last_commit(lookup, previous, cited.id, until, made)
            found += [earlier for earlier in handed if earlier.edits]
    return found


def _since_last_commit(
    lookup: Lookup, session: int, turn: int, until: int, made: list[MadeCommit]
) -> tuple[list[Finding], bool]:
    """Also say whether the session has an earlier commit, at which the discussion began."""
    timeline = lookup.timeline(session)
    # One turn often splits the same work into several commits.
    earlier = [commit for commit in timeline.commits if commit.time < until and commit.turn != turn]
    since = earlier[-1].time if earlier else 0
    edits = [
        edit
        for edit in timeline.edits
        if since < edit.time <= until and edit.location.project
        if not made or any(could_hold(commit, edit.location.path) for commit in made)
    ]
    talk = [
        prompt.id
        for prompt in timeline.prompts
        if since < prompt.started <= until and not is_go_ahead(prompt.name)
    ]
    citations = lookup.cite([*talk, *(edit.turn for edit in edits)])
    found = [
        Finding(cited, "led", [edit for edit in edits if edit.turn == cited.id])
        for cited in citations.values()
    ]
    return found, bool(earlier)
