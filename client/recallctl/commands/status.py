"""Show counts, sizes, what is pending, and any problems.

examples:
  recallctl status
  recallctl status --wait --json
"""

import argparse

from recallctl import flags, wire
from recallctl.progress import wait_for_index
from recallctl.views.status import report_status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--wait", action="store_true", help="return once everything is archived and indexed"
    )
    flags.add_json(parser)


def run(options: argparse.Namespace) -> None:
    report_status(wait_for_index() if options.wait else wire.get("/v1/status"), options.json)
