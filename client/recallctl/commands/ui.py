"""Open the web page, to search and read history in a browser.

The link that it prints signs one browser in, once, within five minutes. That browser stays
signed in until the daemon stops.

examples:
  recallctl ui
  recallctl ui --no-browser
"""

import argparse

from recallctl import flags, wire
from recallctl.browser import offer_link


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-browser", action="store_true", help="only print the link")
    flags.add_json(parser)


def run(options: argparse.Namespace) -> None:
    offer_link(wire.post("/v1/ui/link"), options.json, not options.no_browser)
