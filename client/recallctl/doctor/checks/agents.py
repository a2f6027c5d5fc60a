"""Whether the other agents that are installed are followed, and can reach the MCP server."""

import os
from collections.abc import Iterator

from recallctl.doctor.facts import Facts, Verdict, ok, warning
from recallctl.doctor.registration import SETUP, judge_server
from recallctl.setup import other_agents


def check(facts: Facts) -> Iterator[Verdict]:
    for settings in other_agents.installed():
        if settings.agent in facts.config.ignore_agents:
            yield ok(f"{settings.title} is ignored")
            continue
        followed = map(os.path.realpath, facts.config.roots_of(settings.agent))
        if os.path.realpath(root := settings.path.parent) not in followed:
            yield warning(f"{settings.title}: {root} is not archived", SETUP)
        try:
            verdict = judge_server(facts.home, settings.servers(), settings.path, "rename it")
            yield verdict._replace(message=f"{settings.title}: {verdict.message}")
        except (ValueError, OSError) as error:
            yield warning(f"{settings.path}: {error}", "correct it, or add the server by hand")
