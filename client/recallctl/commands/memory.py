"""Keep lessons and notes for a project, and put them where the agent sees them.

examples:
  recallctl memory add "Deploys need the VPN; staging does not."
  recallctl memory list
  recallctl memory review
  recallctl memory ACTION --help
"""

from __future__ import annotations

import argparse
from importlib import import_module
from pkgutil import iter_modules

from recallctl.actions import Actions
from recallctl.commands import memory_actions


def configure(parser: argparse.ArgumentParser) -> None:
    actions = Actions(parser)
    for module in iter_modules(memory_actions.__path__):
        import_module(f"{memory_actions.__name__}.{module.name}").configure(actions)


def run(options: argparse.Namespace) -> int | None:
    code: int | None = options.act(options)
    return code
