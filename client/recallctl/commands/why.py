"""Find the turns behind a file, a line, a commit or a pull request.

For a file: the turns that changed it, newest first, each with the request, the stated reason
and the commit that followed. For a commit or a pull request: the turn that made it, then the
discussion that led there.

examples:
  recallctl why src/retry.py
  recallctl why src/retry.py:42
  recallctl why 4f1c9ab
  recallctl why 128
"""

import argparse
import os

from recallctl import flags, terminal, wire
from recallctl.views.why import why_lines


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "target",
        metavar="TARGET",
        help="FILE, FILE:LINE, a hash, or a pull request's number or URL",
    )
    add("--limit", type=flags.count, metavar="N", help="at most N turns (default: 10)")
    flags.add_json(parser)
    flags.add_scope(parser)


def run(options: argparse.Namespace) -> None:
    target = flags.well_formed(os.path.expanduser(options.target))
    reply = wire.get(
        "/v1/why", target=target, limit=options.limit, **flags.scope_parameters(options)
    )
    if options.json:
        terminal.print_json(reply)
        return
    for line in why_lines(reply):
        print(line)
