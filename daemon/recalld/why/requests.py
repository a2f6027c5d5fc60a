"""Reads what a turn was asked to do."""

from itertools import islice

from recalld.history.messages import request
from recalld.history.timeline import Timeline
from recalld.history.turns import Turn
from recalld.history.view import History
from recalld.language.wording import gist, subject_terms, topic

REQUEST_CHARS = 400
_PROMPTS_BACK = 8
_SHARED_TERMS = 2
_BRIEF_TERMS = 5  # a longer prompt stands by itself


def is_go_ahead(prompt: str) -> bool:
    """Tell whether a prompt, like "yes, commit that", leans on an earlier one for its meaning."""
    return len(subject_terms(prompt[:REQUEST_CHARS])) < 2


def earlier_request(
    history: History, timeline: Timeline, cited: Turn, prompt: str, change: str
) -> str | None:
    """Return the request behind a turn whose own prompt does not tell why it made a change.

    `change` is what the change is about: its files' names and its stated reason.
    """
    about, own = topic(change), topic(prompt)
    leans = bool(cited.subagent) or is_go_ahead(prompt)
    if not leans and (own & about or len(own) > _BRIEF_TERMS):
        return None
    before = (m.id for m in timeline.prompts_before(cited.id) if not is_go_ahead(m.name))
    asked = [gist(request(history.db, t), REQUEST_CHARS) for t in islice(before, _PROMPTS_BACK)]
    related = [text for text in asked if len(topic(text) & about) >= _SHARED_TERMS]
    if leans and asked and (topic(asked[0]) & about or not related):
        return asked[0]
    return related[0] if related else None
