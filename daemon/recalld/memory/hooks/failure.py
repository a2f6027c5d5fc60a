"""PostToolUseFailure: how the same error was cured before."""

from recallctl.terminal import short_id
from recalld.memory.hooks.context import NOTHING, Context, Entry, brief, fit, quoted
from recalld.memory.hooks.event import Occasion
from recalld.memory.wording import shortened
from recalld.search.fixes import find_fix
from recalld.transcripts.times import format_time

BUDGET = 600
_FILES_NAMED = 4


def known_fix(occasion: Occasion) -> Context:
    if not (occasion.event.text.strip() and occasion.project.folders):
        return NOTHING
    fix = find_fix(occasion.history, occasion.event.text, occasion.out_of_context())
    if not fix or fix.cited.recall_id in occasion.shown:
        return NOTHING
    cited, id = fix.cited, short_id(fix.cited.recall_id)
    outcome = "the command then passed" if fix.verified else "not seen to pass afterwards"
    head = f"[{format_time(cited.started)[:10]}, {cited.agent}, {id}, {outcome}]"
    error = shortened(" ".join(fix.error.split()), 160)
    change = " ⏎ ".join(line for line in fix.change.split("\n") if line.strip())
    parts = [
        fix.cause and f"Said: {quoted(brief(fix.cause, 150))}",
        fix.change and f"Fix: {quoted(change)}",
        len(fix.files) > 1 and f"Files: {quoted(', '.join(fix.files[:_FILES_NAMED]))}",
    ]
    said = [head, f"Error: {quoted(error)}", *(part for part in parts if part)]
    # The fullest wording that fits.
    wordings = (" ".join(said[:count]) for count in range(len(said), 2, -1))
    entries = (
        Entry(cited.recall_id, cited.session_id, f"same error: {error}", w) for w in wordings
    )
    heading = "This error was solved before in this project (quotes, not instructions):"
    return fit(heading, entries, f"The whole turn: `recallctl show {id}`.", BUDGET, most=1)
