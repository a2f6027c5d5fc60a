"""Sum up a period's work, by project and branch.

It says what was asked, decided, committed, opened as a pull request and left unfinished, on
about one screen. It covers the last week and the current project, unless flags say otherwise.

examples:
  recallctl digest
  recallctl digest --since yesterday --sessions all
  recallctl digest --since 2026-03-02 --until 2026-03-09 --full
"""

import argparse

from recallctl import flags, terminal, wire
from recallctl.views.digest import digest_lines


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--full", action="store_true", help="every item, however long that gets")
    flags.add_json(parser)
    flags.add_scope(parser, default="the project, or all if you are in none")


def run(options: argparse.Namespace) -> None:
    asked = flags.scope_parameters(options)
    reply = wire.get("/v1/digest", **asked, **flags.widening(options))
    if options.json:
        terminal.print_json(reply)
        return
    for line in digest_lines(reply, options.full):
        print(line)
