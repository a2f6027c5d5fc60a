"""Commands that join recall to other programs: `setup`, `hook`, `mcp` and `completion`."""

import argparse

from recallctl import flags
from recallctl.errors import UsageError
from recallctl.hooking import answer_and_exit
from recallctl.parser import full_parser
from recallctl.protocol.agents import AGENTS


def configure_setup(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--remove", action="store_true", help="undo the setup, and keep the data")
    add("--dry-run", action="store_true", help="show the changes, and make none")
    add("--yes", action="store_true", help="agree to everything, without being asked")
    add(
        "--prompt-hook",
        action=argparse.BooleanOptionalAction,
        help="also add recalled context to your prompts; stays as you last set it",
    )
    add("--semantic", action="store_true", help="turn on search by meaning; downloads a model")
    add("--keep-retention", action="store_true", help="leave cleanupPeriodDays as it is")
    flags.add_json(parser)


def run_setup(options: argparse.Namespace) -> None:
    """Install recall into your agents, start the daemon, and index your history.

    It installs the service, and registers the hooks, skills, subagent and MCP server. It shows its
    changes and asks first, keeps a backup of each file that it changes, and is safe to run again.

    examples:
      recallctl setup
      recallctl setup --dry-run
      recallctl setup --yes --prompt-hook
      recallctl setup --remove
    """
    if options.remove and (options.prompt_hook is not None or options.semantic):
        raise UsageError("--remove goes with neither --prompt-hook nor --semantic")
    if options.json and not (options.yes or options.dry_run):
        raise UsageError("--json cannot ask; add --yes or --dry-run")

    from recallctl.setup.dialogue import set_up  # `--help` loads every command

    set_up(options)


def configure_hook(parser: argparse.ArgumentParser) -> None:
    agents = ["claude", *(name for name, agent in AGENTS.items() if agent.is_set_up)]
    parser.add_argument(
        "agent",
        nargs="?",
        default="claude",
        choices=agents,
        help="the agent that calls (default: claude)",
    )


def run_hook(options: argparse.Namespace) -> None:
    """Answer an agent's hook, whose JSON comes on stdin.

    `recallctl setup` registers it. It always exits 0 within a second, and prints nothing unless it
    has something to inject. `recallctl memory injected` lists what it did inject.

    examples:
      echo '{"hook_event_name": "SessionStart", "cwd": "'$PWD'"}' | recallctl hook
    """
    answer_and_exit(options.agent)


def configure_mcp(parser: argparse.ArgumentParser) -> None:
    pass


def run_mcp(options: argparse.Namespace) -> None:
    """Serve recall's tools to an agent over MCP, on stdin and stdout.

    `recallctl setup` registers this with your agents. Any other MCP client can run it too.

    examples:
      recallctl mcp
      claude mcp add --scope user recall -- recallctl mcp
    """
    from recallctl.mcp.server import serve

    serve()


def configure_completion(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "fish", "tcsh"], help="your shell")


def run_completion(options: argparse.Namespace) -> None:
    """Print a shell's completion script.

    examples:
      recallctl completion bash > ~/.local/share/bash-completion/completions/recallctl
      recallctl completion zsh > "${fpath[1]}/_recallctl"
      recallctl completion fish > ~/.config/fish/completions/recallctl.fish
    """
    import shtab

    print(shtab.complete(full_parser(), options.shell))
