"""Rebuild the index from the archive. Purged sessions stay searchable.

examples:
  recallctl reindex
"""

import argparse

from recallctl import flags, wire
from recallctl.progress import wait_for_index
from recallctl.views.status import report_status


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_json(parser)


def run(options: argparse.Namespace) -> None:
    wire.post("/v1/reindex", None)
    report_status(wait_for_index(), options.json)
