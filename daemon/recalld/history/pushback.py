"""Which turns `--pushback` keeps. The `pushback` table has the moments; their place matters too."""

_ANSWERED_WITHIN_MS = 10 * 60 * 1000
_SAME_MOMENT_MS = 2000

# Ending a plan in a fresh session leaves an interruption in both: after the plan in the old
# one, and before any prompt in the new one. The user objected to nothing.
_STOPPED = f"""
    SELECT stop.turn FROM pushback stop CROSS JOIN turns t ON t.id = stop.turn
    WHERE stop.kind = 'rejected' OR stop.kind = 'interrupted' AND t.name != '' AND NOT EXISTS (
        SELECT 1 FROM pushback plan WHERE plan.turn = stop.turn AND plan.kind = 'handover'
        AND stop.time - plan.time BETWEEN 0 AND {_SAME_MOMENT_MS})"""

# "Don't touch the schema" corrects nobody as the first thing said in a session.
_CORRECTED = """
    SELECT said.turn FROM pushback said CROSS JOIN copies here ON here.turn = said.turn
    WHERE said.kind = 'corrected' AND EXISTS (
        SELECT 1 FROM copies earlier
        WHERE earlier.file = here.file AND earlier.start < here.start)"""

# An interruption has no words. They are in the prompt that follows, unless that just says to go on.
_EXPLAINED = f"""
    SELECT next.id FROM pushback stop
    CROSS JOIN turns stopped ON stopped.id = stop.turn AND stopped.ended = stop.time
    CROSS JOIN copies here ON here.turn = stop.turn
    CROSS JOIN turns next ON next.id = (
        SELECT later.turn FROM copies later CROSS JOIN turns t ON t.id = later.turn
        WHERE later.file = here.file AND later.start > here.start AND t.origin = 'user'
        ORDER BY later.start LIMIT 1)
    WHERE stop.kind = 'interrupted' AND stopped.name != ''
    AND next.started - stop.time < {_ANSWERED_WITHIN_MS}
    AND NOT (length(next.name) < 30 AND (
        next.name LIKE '%continue%' OR next.name LIKE '%go on%' OR next.name LIKE '%carry on%'))"""

PUSHBACK_TURNS = f"{_STOPPED} UNION {_CORRECTED} UNION {_EXPLAINED}"
