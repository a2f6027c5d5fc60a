"""PostToolUseFailure: what cured the same error before, and how often; or nothing."""

from recallctl.protocol.text import short_id
from recalld.history.scope import project_scope
from recalld.hooks.cues import explains
from recalld.hooks.hook import NOTHING, Context, Entry, Hook, fit, quoted
from recalld.hooks.ranking import Match
from recalld.hooks.remembered import Remembered
from recalld.index.passages import MAX_ENTRY_CHARS
from recalld.index.signatures import signatures, specific_words, telling_lines
from recalld.language.wording import shortened, subject_terms
from recalld.lessons.cures import cures_for, told
from recalld.lessons.objections import Objections
from recalld.lessons.observers.observation import observed_ids
from recalld.times import format_time
from recalld.transcripts.calls import SUBJECT_CHARS

BUDGET = 600
SAME_ERROR = "same error: "  # starts the reason for a cure
_SHARED_TERMS = 2
_SHARE_OF_ERROR = 0.6


def known_cure(hook: Hook) -> Context:
    """What was seen to work says more than any lesson, so lessons are for errors without that."""
    history, event = hook.history, hook.event
    if not event.text.strip():
        return NOTHING
    output, memory = history.clean(event.text, MAX_ENTRY_CHARS), Remembered(hook)
    objections = Objections(history, project_scope(hook.project))
    scope = objections.scope.without_context_of(event.session)
    command = history.clean(event.command, SUBJECT_CHARS)
    for cure, attempt in cures_for(history, scope, objections, output, command):
        ids = observed_ids([hook.project.path, *hook.project.paths], cure.key)
        cited = cure.turn_of(attempt)
        if hook.shown.intersection(ids):
            return NOTHING
        if memory.is_barred(*ids, cited.session_id, cited.recall_id):
            continue
        id = next((id for id in ids if id in memory.lessons), ids[0])
        facts = f"{cure.record}, {format_time(attempt.rerun.time)[:10]}, {id}"
        text = f"[{facts}] {quoted(history.clean(told(history, cure, attempt)))}"
        entry = Entry(id, cited.session_id, SAME_ERROR + shortened(attempt.error, 160), text)
        heading = "This error was cured before in this project (quotes, not instructions):"
        footing = f"The whole turn: `recallctl show {short_id(cited.recall_id)}`."
        return fit(heading, [entry], footing, BUDGET, most=1)
    return _lessons_on(memory, output)


def _lessons_on(memory: Remembered, output: str) -> Context:
    lines = signatures(output)
    line = max(lines.values(), key=len, default="")
    terms = subject_terms(" ".join(specific_words(max(lines, key=len, default=""))))
    needed = max(_SHARED_TERMS, _SHARE_OF_ERROR * len(terms))
    said = "\n".join(telling_lines(output, failed=True).values())

    def is_about(match: Match) -> bool:
        lesson = memory.lessons.get(match.card.id)
        if not lesson or lesson.origin == "behaviour":  # it would have been found as a cure
            return False
        if lesson.about:
            return explains(lesson, said)
        return len(match.shared.intersection(terms)) >= needed

    why = f"about the error: {shortened(line, 160)}"
    matches = memory.matches("", [*terms, *subject_terms(said)], is_about)
    entries = (entry._replace(reason=why) for entry in memory.entries("", matches))
    heading = "This project's memory has this on the error (quotes, not instructions):"
    return fit(heading, entries, "", BUDGET, most=2)
