"""What each part of a session was about, in one line that stands without the conversation."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from recallctl.protocol.text import project_name
from recallctl.types.resume import Evidence
from recalld.digest.parts import SessionPart
from recalld.history.messages import last_message, messages, request
from recalld.history.sessions import session_title
from recalld.history.threads import is_feature_branch
from recalld.history.turns import turns_of
from recalld.history.view import History
from recalld.language.wording import (
    LINE_CHARS,
    OPENING_CHARS,
    plain,
    sentences,
    shortened,
    stands_alone,
    topic,
)
from recalld.transcripts.model import Kind
from recalld.transcripts.prompts import CARRIED_PLAN, plan_title

_BRIEF_CHARS = 100
_PROMPTS_READ = 30
_BRANCH_WORD, _COMMIT_WORD = 1.0, 0.34  # what a word shared with each counts for
_ORDER = re.compile(
    r"(?i)(?:add|allow|analy[sz]e|brainstorm|build|change|convert|create|debug|design|disable"
    r"|document|drop|enable|extract|find|fix|handle|hide|implement|improve|investigate|make|migrate"
    r"|move|port|reduce|refactor|remove|rename|replace|research|rewrite|show|simplify|split|support"
    r"|switch|update|upgrade|write|bump)\b"
    r"|(?!(?:\w+s|\w+ly|at|do|did|for|from|how|if|in|on|when|why|with|check|have|read|run|use) )"
    r"\w+ (?:the|an?) (?!.*\?)|.*(?:して|ください|ほしい|たい|お願いします)$"
)
_ERRAND = re.compile(r"(?i)\b(?:branch|commit|push|rebas\w+|PR|look at|I|my|you|make sure)\b")
_REPORT = re.compile(
    r"(?:I(?:'ve| have)? (?:successfully )?)?(?P<deed>(?:(?i:added|changed|converted|created"
    r"|fixed|implemented|increased|moved|reduced|refactored|removed|renamed|replaced|updated)"
    r"|(?:\S+ ){1,6}now (?!pass|ha[sv]|is |work)\w+) (?!by ).{,140}\.|.{,60}しました。)$"
)


class _Line(NamedTuple):
    worth: float  # by its source and form alone
    said: Evidence
    least_fit: float  # how far it must bear on the branch's name or commits, to be believed
    is_report: bool = False


def asked_and_changed(
    history: History, parts: list[SessionPart]
) -> tuple[list[Evidence], list[Evidence]]:
    """Return at most a line for each part; the best said, and the most worked on, first."""
    scored = []
    for part in parts:
        if best := _best_line(history, part, parts):
            work = len({edit.location for edit in part.edits}) + 3 * len(part.commits)
            scored.append((best.worth + 0.7 * math.log1p(work), best))
    lines = [line for _, line in sorted(scored, key=lambda pair: -pair[0])]
    asked = [line.said for line in lines if not line.is_report]
    changed = [line.said for line in lines if line.is_report]
    if is_feature_branch(parts[0].branch):  # one piece of work, which need be told only once
        changed = [] if asked or any(part.commits for part in parts) else changed[:1]
    return asked, changed


def _best_line(history: History, part: SessionPart, on_branch: list[SessionPart]) -> _Line | None:
    is_feature = is_feature_branch(part.branch)
    named = topic(part.branch.rpartition("/")[2]) if is_feature else set()
    outcomes = " ".join(
        [made.subject for s in (on_branch if is_feature else [part]) for made, _ in s.commits]
        + [opened.title for opened, _ in part.pull_requests]
    )
    done, everywhere = topic(outcomes), topic(project_name(part.project))
    lines = [
        *_headings(history, part),
        *_prompts(history, part, bool(outcomes)),
        *_reports(history, part, _BRANCH_WORD if is_feature else 0),
    ]
    scored = []
    for line in lines:
        terms = topic(line.said.text) - everywhere
        fit = min(2, _BRANCH_WORD * len(terms & named) + _COMMIT_WORD * len(terms & done))
        # Commits are often in English when the talk is not, and then share no word with it.
        if terms and (fit >= line.least_fit or not all(map(str.isascii, terms))):
            scored.append(line._replace(worth=line.worth + fit))
    return max(scored, key=lambda line: line.worth, default=None)


def _headings(history: History, part: SessionPart) -> Iterator[_Line]:
    """The session's title and those of its plans were written to be read alone."""
    title = session_title(history.db, part.session)
    if part.prompts and part.opens_session and not _is_prompt(history, part, title):
        least_fit = _COMMIT_WORD if part.commits else 0  # or the commits tell it better
        yield _Line(5.5, Evidence(title, part.prompts[0].recall_id), least_fit)
    for position, turn in enumerate(part.prompts[:_PROMPTS_READ]):
        plans = [plan.text for plan in messages(history, turn.id, [Kind.PLAN])[-1:]]
        if (prompt := request(history.db, turn.id)).startswith(CARRIED_PLAN):
            plans.append(prompt)
        for heading in filter(None, map(plan_title, plans)):
            said = Evidence(shortened(heading, LINE_CHARS), turn.recall_id)
            yield _Line(6 - min(1.0, 0.2 * position), said, 0)


def _prompts(history: History, part: SessionPart, has_outcomes: bool) -> Iterator[_Line]:
    """Orders count. So do an opening remark, and an opening question that led to no work."""
    is_opening = part.opens_session
    for turn in part.prompts[:_PROMPTS_READ]:
        prompt = request(history.db, turn.id)[:OPENING_CHARS]
        opening = [] if prompt.startswith(CARRIED_PLAN) else sentences(prompt)[:4]
        for at, text in enumerate(map(plain, opening)):
            if not stands_alone(text) or _ERRAND.search(text):
                continue
            said, is_long = Evidence(text, turn.recall_id), len(text) > _BRIEF_CHARS
            if _ORDER.match(text) and is_opening:
                yield _Line(3 - is_long, said, _COMMIT_WORD * (has_outcomes and not part.commits))
            elif _ORDER.match(text):
                yield _Line(2.5 - is_long, said, _BRANCH_WORD)
            elif is_opening and not (at or is_long) and len(topic(text)) > 2:
                is_passing = "?" in text and (part.edits or has_outcomes)
                yield from () if is_passing else [_Line(1, said, 2 * _COMMIT_WORD * has_outcomes)]
        is_opening = is_opening and not topic(prompt)


def _reports(history: History, part: SessionPart, least_fit: float) -> Iterator[_Line]:
    """Where no commit says what edits were for, the agent's word on finishing them does."""
    edited = {edit.turn for edit in part.edits}
    for turn in [] if part.commits else part.prompts[:_PROMPTS_READ]:
        if turn.id in edited and (reply := last_message(history.db, turn.id, [Kind.REPLY])):
            for report in filter(None, map(_REPORT.match, sentences(reply.text)[:5])):
                if stands_alone(text := plain(report["deed"])) and len(topic(text)) > 2:
                    is_first = part.opens_session and turn.id == part.edits[0].turn
                    said = Evidence(text, turn.recall_id)
                    yield _Line(1.5, said, 0 if is_first else least_fit, is_report=True)


def _is_prompt(history: History, part: SessionPart, title: str) -> bool:
    """A session with no title of its own goes by its first prompt."""
    return any(turn.name == title for turn in turns_of(history.db, part.session))
