"""The configuration, and the folders that it names."""

import glob
import os
from collections.abc import Iterator

from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning
from recallctl.errors import RecallError
from recallctl.protocol.config import config_in_force
from recallctl.protocol.patterns import folder_glob


def check(facts: Facts) -> Iterator[Verdict]:
    try:
        config, _, mistake = config_in_force(facts.home)
    except RecallError as error:
        yield problem(str(error), "correct it: the daemon cannot start until then")
        return
    if mistake:
        yield problem(mistake, "correct it, and it takes effect at once")
    elif os.path.exists(facts.home.config):
        yield ok(f"{facts.home.config} is valid")
    else:
        yield ok("no config.toml, so the defaults hold")
    for rule in config.exclude:
        pattern = folder_glob(rule)
        fixed = os.path.dirname(pattern.partition("*")[0]) if "*" in pattern else pattern
        if fixed.startswith("/") and not (os.path.exists(fixed) or glob.glob(fixed)):
            yield warning(f"exclude names {fixed}, which is not there", "check its spelling")
    for root in facts.claude_roots:
        if not os.path.isdir(os.path.join(root, "projects")):
            yield warning(
                f"{root} holds no transcripts yet",
                "if Claude Code keeps them elsewhere, set CLAUDE_CONFIG_DIR",
            )
    if facts.status:
        followed = set(map(os.path.realpath, facts.status.roots))
        for _, root in config.present_roots:
            # The daemon masks paths too, and a masked one cannot be compared.
            if os.path.realpath(root) not in followed and "[masked]" not in "".join(followed):
                yield problem(
                    f"the running daemon does not follow {root}",
                    f"list it under [roots] in {facts.home.config}",
                )
