"""What was asked for in a stint, in one line that stands without the conversation."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from recallctl.types.resume import Evidence
from recalld.digest.stints import Stint
from recalld.memory.turns import request, telling_request
from recalld.memory.wording import gist, sentences, shortened, subject_terms
from recalld.search.citations import session_title
from recalld.search.history import History
from recalld.search.messages import messages
from recalld.search.threads import is_feature_branch
from recalld.transcripts.model import Kind

LINE_CHARS = 200

_BRIEF_CHARS = 90
_PROMPTS_READ = 30
_OPENING_CHARS = 500
_LEAST_WORTH = 1.2
_LEAST_FIT = 1.2
_PREAMBLE = re.compile(
    r"(?i)^(?:\W*(?:ok(?:ay)?|yes|yeah|yep|hey|hi|so|now|and|also|but|then|next|hmm+|right|great"
    r"|cool|please|q|question)\b[\s,.:!-]+)*"
    r"(?P<asking>(?:(?:can|could|would) (?:you|we)|let'?s(?! not)|I(?:'d| would) like(?: you)? to"
    r"|I want(?: you)? to|we need to) (?:please |now |also |just )*)?"
)
_ORDER = re.compile(
    r"(?i)(?:add|allow|analy[sz]e|brainstorm|build|change|check|convert|create|debug|design|disable|document"
    r"|drop|enable|extract|find|fix|handle|hide|implement|improve|investigate|make|migrate|move|port"
    r"|reduce|refactor|remove|rename|replace|research|review|rewrite|show|simplify|split|support"
    r"|switch|update|upgrade|use|work on|write)\b"
)
_CHORE = re.compile(
    r"(?i)^(?:! |❯|/\S+$|\W*$)|\b(?:commit|push|rebase|merge|lint|conflicts?|failing"
    r"|(?:PR|review) (?:comments?|feedback)|review(?:ing)? (?:this|PR|the (?:changes|branch)))\b"
)
_LEANS_ON_CONTEXT = re.compile(r"(?i)\b(?:this|that|these|those|it|them|here|again|still|above)\b")
_PASTED = re.compile(r"[{}]|//|; [`\"]|^[^\w/\"`]|^(?:Low|Medium|High)\b|^\w+ (?:option )?#?\d+:")
_PLAN_TITLE = re.compile(r"^# +(?:(?:Implementation )?Plan ?[:—–-] *)?(.+?)(?: Plan)?$", re.M)
_NUMBERED_URL = re.compile(r"https?://\S+/(?:(issue)s|pull)/(\d+)\S*")


class _Candidate(NamedTuple):
    worth: float  # by its form alone
    line: Evidence
    is_aside: bool = (
        False  # a prompt from mid-session, which must bear on the branch or its commits
    )


def asked(history: History, stints: list[Stint]) -> list[Evidence]:
    """Return a line for each stint that has one; the best said, and the most worked on, first."""
    scored = []
    for stint in stints:
        if best := _best_request(history, stint):
            work = len({edit.location for edit in stint.edits}) + 3 * len(stint.commits)
            scored.append((best[0] + 0.7 * math.log1p(work), best[1]))
    lines = [line for _, line in sorted(scored, key=lambda pair: -pair[0])]
    return lines or _any_request(history, stints)


def _any_request(history: History, stints: list[Stint]) -> list[Evidence]:
    """Where nothing was changed, a poorly worded request is all there is to tell."""
    if any(stint.edits or stint.commits or stint.pull_requests for stint in stints):
        return []
    prompts = [turn for stint in stints for turn in stint.prompts]
    found = telling_request(history.db, prompts[:_PROMPTS_READ])
    return [Evidence(_opening(found[1]), found[0].recall_id)] if found else []


def _opening(prompt: str) -> str:
    """Return the first sentence, and as many more as fit whole on a line."""
    first, *rest = sentences(plain(prompt)) or [""]
    for sentence in rest:
        if len(first) + len(sentence) > _BRIEF_CHARS or sentence.endswith(("…", ":")):
            break
        first += f" {sentence}"
    return first.rstrip(".")


def _best_request(history: History, stint: Stint) -> tuple[float, Evidence] | None:
    """Choose among titles and prompts the one that best names the work, if any does."""
    branch = stint.branch.rpartition("/")[2] if is_feature_branch(stint.branch) else ""
    named = set(subject_terms(branch.replace("-", " ")))
    outcomes = [made.subject for made, _ in stint.commits]
    outcomes += [opened.title for opened, _ in stint.pull_requests]
    done = set(subject_terms(" ".join(outcomes)))
    scored = []
    for worth, line, is_aside in _candidates(history, stint):
        terms = set(subject_terms(line.text[:100]))
        fit = min(3, 1.2 * len(terms & named) + 0.4 * len(terms & done))
        if outcomes and _LEANS_ON_CONTEXT.search(line.text) and fit < _LEAST_FIT:
            continue  # the commits tell it better
        if worth >= _LEAST_WORTH and len(terms) >= 2 and not (is_aside and fit < _LEAST_FIT):
            scored.append((worth + fit, line))
    return max(scored, key=lambda pair: pair[0], default=None)


def plain(text: str) -> str:
    """Drop the words with which a message only gets going, and shorten its links."""
    line = _NUMBERED_URL.sub(lambda url: f"{url[1] or 'PR'} #{url[2]}", gist(text, _OPENING_CHARS))
    start = _PREAMBLE.match(line)
    if start and start.end() < len(line):
        line = line[start.end() :]
        line = line.replace("?", ".", 1) if start["asking"] else line
    first = line.partition(" ")[0]
    if first.isalpha() and first.islower():
        line = line[0].upper() + line[1:]
    return shortened(line.rstrip("."), LINE_CHARS)


def _candidates(history: History, stint: Stint) -> Iterator[_Candidate]:
    db = history.db
    if not stint.prompts:
        return
    started = db.execute("SELECT started FROM sessions WHERE id = ?", (stint.session,)).get
    title = session_title(db, stint.session)
    is_opening = stint.turns[0].started == started
    if is_opening and " " in title and not _is_prompt(history, stint, title):
        line = Evidence(title, stint.prompts[0].recall_id)
        yield _Candidate(1 if _CHORE.search(title) else 4.5, line)

    for position, turn in enumerate(stint.prompts[:_PROMPTS_READ]):
        lateness = min(1.0, 0.2 * position)
        for plan in messages(history, turn.id, [Kind.PLAN])[-1:]:
            if heading := _PLAN_TITLE.search(plan.text[:_OPENING_CHARS]):
                line = Evidence(shortened(heading[1], LINE_CHARS), turn.recall_id)
                yield _Candidate(5 - lateness, line)
        prompt, is_aside = request(db, turn.id), not is_opening
        is_opening = is_opening and not (prompt and subject_terms(prompt[:_OPENING_CHARS]))
        if prompt and not prompt.startswith("Implement the following plan"):
            orders = filter(_ORDER.match, map(plain, sentences(prompt[:_OPENING_CHARS])[1:4]))
            for text in [_opening(prompt), *orders]:
                # Later on, whatever is not an order answers something that the reader cannot see.
                if not is_aside or _ORDER.match(text):
                    line = Evidence(text, turn.recall_id)
                    yield _Candidate(_worth(text) - lateness, line, is_aside)


def _is_prompt(history: History, stint: Stint, title: str) -> bool:
    """A session with no title of its own goes by its first prompt."""
    sql = "SELECT 1 FROM copies JOIN turns ON turns.id = turn WHERE session = ? AND name = ?"
    return bool(history.db.execute(sql, (stint.session, title)).get)


def _worth(text: str) -> float:
    opening = text[:80]
    return (
        2
        + 1.0 * bool(_ORDER.match(text))
        - 2.0 * bool(_CHORE.search(opening))
        - 1.5 * bool(_PASTED.search(opening))
        - 0.9 * bool(_LEANS_ON_CONTEXT.search(opening[:50]))
        - 0.5 * ("?" in opening)
        - 2.0 * text.endswith((":", "…"))
        - 0.5 * (len(text) > _BRIEF_CHARS)
    )
