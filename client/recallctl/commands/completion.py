"""Print a shell's completion script.

examples:
  recallctl completion bash > ~/.local/share/bash-completion/completions/recallctl
  recallctl completion zsh > "${fpath[1]}/_recallctl"
  recallctl completion fish > ~/.config/fish/completions/recallctl.fish
"""

import argparse

from recallctl.parser import full_parser


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "fish", "tcsh"])


def run(options: argparse.Namespace) -> None:
    import shtab

    print(shtab.complete(full_parser(), options.shell))
