"""A plan goes by its heading."""

import re

CARRIED_PLAN = "Implement the following plan:"  # opens a prompt that hands one to a new session
_HEADING_WITHIN = 500
_HEADING = re.compile(r"^# +(?:(?:Implementation )?Plan ?[:—–-] *)?(.+?)(?: Plan)?$", re.M)


def plan_title(plan: str) -> str:
    """Return the first heading without the word "Plan"; empty if there is none."""
    heading = _HEADING.search(plan[:_HEADING_WITHIN])
    return heading[1].strip() if heading else ""
