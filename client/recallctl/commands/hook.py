"""Answer a Claude Code hook: its JSON on stdin, the answer on stdout.

`recallctl setup` registers it. It always exits 0 within a second, and prints nothing unless it
has something to inject. `recallctl memory injected` lists what it did inject.

examples:
  echo '{"hook_event_name": "SessionStart", "cwd": "'$PWD'"}' | recallctl hook
"""

import argparse

from recallctl.hooking import answer_and_exit


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(options: argparse.Namespace) -> None:
    answer_and_exit()
