"""Whether the other agents that are installed are followed, and can reach the MCP server."""

import os
from collections.abc import Iterator

from recallctl.doctor.facts import Facts, Verdict, ok, warning
from recallctl.doctor.registration import SETUP, fault_of
from recallctl.setup import mcp_entry, other_agents


def check(facts: Facts) -> Iterator[Verdict]:
    for settings in other_agents.installed():
        if settings.agent in facts.config.ignore_agents:
            yield ok(f"{settings.title} is ignored")
            continue
        followed = map(os.path.realpath, facts.config.roots_of(settings.agent))
        if os.path.realpath(root := settings.path.parent) not in followed:
            yield warning(f"{settings.title}: {root} is not archived", SETUP)
        try:
            yield _judge(facts, settings)
        except (ValueError, OSError) as error:
            yield warning(f"{settings.path}: {error}", "correct it, or add the server by hand")


def _judge(facts: Facts, settings: other_agents.Settings) -> Verdict:
    servers, where = settings.servers(), f"{settings.title}: the MCP server is"
    if server := mcp_entry.registered(servers):
        fault = fault_of(*server, facts.home)
        if fault:
            return fault._replace(message=f"{settings.title}: {fault.message}")
        return ok(f"{where} registered in {settings.path}")
    if mcp_entry.is_taken(servers):
        return warning(f"another server is named recall in {settings.path}", f"rename it; {SETUP}")
    return warning(f"{where} not registered in {settings.path}", SETUP)
