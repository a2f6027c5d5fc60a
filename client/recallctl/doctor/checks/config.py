"""The configuration, and the folders that it names."""

import os
from collections.abc import Iterator

from recallctl.config import load_config
from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning
from recallctl.errors import RecallError


def check(facts: Facts) -> Iterator[Verdict]:
    try:
        roots = [path for _, path in load_config(facts.home).present_roots]
    except RecallError as error:
        yield problem(str(error), "correct it: the daemon cannot start until then")
        return
    exists = os.path.exists(facts.home.config)
    yield ok(f"{facts.home.config} is valid" if exists else "no config.toml, so the defaults hold")
    for root in facts.claude_roots:
        if not os.path.isdir(os.path.join(root, "projects")):
            yield warning(
                f"{root} holds no transcripts yet",
                "if Claude Code keeps them elsewhere, set CLAUDE_CONFIG_DIR",
            )
    if facts.status:
        if exists and os.path.getmtime(facts.home.config) > os.path.getmtime(facts.home.endpoint):
            yield warning(
                f"{facts.home.config} has changed since the daemon started",
                "`recallctl stop && recallctl start`",
            )
        followed = set(map(os.path.realpath, facts.status.roots))
        for root in roots:
            # The daemon masks paths too, and a masked one cannot be compared.
            if os.path.realpath(root) not in followed and "[masked]" not in "".join(followed):
                yield problem(
                    f"the running daemon does not follow {root}",
                    f"list it under [roots] in {facts.home.config}, then "
                    "`recallctl stop && recallctl start`",
                )
