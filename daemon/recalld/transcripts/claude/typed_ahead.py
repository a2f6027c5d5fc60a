"""Text that was typed while the agent was working, and queued by the client."""

from recalld.transcripts.bounds import MAX_REMEMBERED
from recalld.transcripts.claude import markup
from recalld.transcripts.claude.records import Record
from recalld.transcripts.claude.state import MAIN, Queued
from recalld.transcripts.claude.tracker import Tracker
from recalld.transcripts.fields import joined
from recalld.transcripts.model import Entry, Kind
from recalld.transcripts.times import parse_time


def follow(at: Tracker, record: Record) -> None:
    """Older clients record text typed mid-turn nowhere else: `remove` means delivered."""
    state = at.state
    time = parse_time(record.timestamp) or state.time
    if record.operation == "enqueue":
        kind, text = markup.classify(joined(record.content)) or (None, "")
        if kind is Kind.PROMPT and text and not text.startswith("/"):
            id = at.derived_id(record.timestamp or at.start, text)
            queued = Queued(id, at.clean(text), time, at.start)
            state.queue = [*state.queue[1 - MAX_REMEMBERED :], queued]
    elif record.operation == "popAll":
        state.queue = [queued for queued in state.queue if queued.delivered is not None]
    elif record.operation == "remove":
        content = at.clean(joined(record.content))
        for queued in state.queue:
            if queued.delivered is None and (not content or queued.text in content):
                queued.delivered = time


def open_delivered(at: Tracker) -> None:
    """Open a turn for each delivered text that no record of its own has claimed."""
    queue, at.state.queue = at.state.queue, []
    for queued in queue:
        # A delivery is often written ahead of the reply that came before it.
        if queued.delivered is None or queued.delivered > at.state.time:
            at.state.queue.append(queued)
        else:
            id = at.open(queued.id, queued.offset, queued.time)
            entry = Entry(id, id, 0, Kind.PROMPT, queued.time, at.end, queued.text)
            at.reading.entries.append(entry)


def claim(at: Tracker, prompt: str) -> None:
    """Drop the queued texts that have come in a record of their own, whoever wrote them."""
    if at.chain == MAIN and at.state.queue:
        typed = at.clean(prompt)
        at.state.queue = [queued for queued in at.state.queue if queued.text not in typed]
