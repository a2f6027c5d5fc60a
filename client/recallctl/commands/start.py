"""Start the daemon, unless it is running. Other commands do this when they need it.

examples:
  recallctl start
"""

import argparse

from recallctl import flags, launcher, terminal
from recallctl.protocol.paths import Home


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_json(parser)


def run(options: argparse.Namespace) -> None:
    endpoint = launcher.ensure_running(Home())
    if options.json:
        terminal.print_json({"running": True, **endpoint})
    else:
        print(f"The daemon is running: pid {endpoint['pid']}, http://127.0.0.1:{endpoint['port']}")
