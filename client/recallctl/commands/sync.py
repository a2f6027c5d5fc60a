"""Back history up to a bucket or a folder, and fetch what your other machines put there.

All is encrypted here, with age. Once it is set up, the daemon also syncs in the background.
For S3, `init` reads AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL,
and saves them for the daemon.

examples:
  recallctl sync init s3://backups/recall --key ~/recall.key
  recallctl sync init /mnt/nas/recall --key ~/recall.key
  recallctl sync
"""

import argparse

from recallctl import launcher, terminal, wire
from recallctl.actions import Actions, add_store
from recallctl.progress import working
from recallctl.protocol.paths import Home
from recallctl.stores import store_parameters
from recallctl.terminal import styled
from recallctl.views.sync import report_pass


def configure(parser: argparse.ArgumentParser) -> None:
    actions = Actions(parser, _sync)
    add_store(actions.add("init", _init))
    actions.add("off", _turn_off)
    actions.add("rename", _rename)


def run(options: argparse.Namespace) -> None:
    options.act(options)


def _sync(options: argparse.Namespace) -> None:
    with working("Syncing"):
        result = wire.post("/v1/sync", None)
    report_pass(result, options.json)


def _init(options: argparse.Namespace) -> None:
    """Set sync up, or change its credentials."""
    asked = store_parameters(options.target, options.key, options.every)
    with working("Trying the store"):
        setup = wire.post("/v1/sync/init", None, **asked)
    if options.json:
        terminal.print_json(setup)
        return
    print(styled(f"This machine syncs to {setup['target']} as {setup['machine']}."))
    if others := [name for name in setup["machines"] if name != setup["machine"]]:
        print(styled(f"Already there: {', '.join(others)}."))
    if setup["keyCreated"]:
        advice = "Keep a copy elsewhere: nothing can be recovered without it."
        print(styled(f"Made the key {setup['keyFile']}. {advice}", "yellow"))
    print("Sync now with:", styled("recallctl sync", "bold"))


def _turn_off(options: argparse.Namespace) -> None:
    """Stop syncing; the store and the key stay."""
    reply = wire.post("/v1/sync/off", None)
    if options.json:
        terminal.print_json(reply)
    else:
        print("Sync is off. The store and the key stay." if reply["wasOn"] else "Sync was off.")


def _rename(options: argparse.Namespace) -> None:
    """Give a copied home a machine name of its own."""
    reply = wire.post("/v1/sync/rename", None)
    launcher.stop(Home())
    launcher.ensure_running(Home())
    if options.json:
        terminal.print_json(reply)
    else:
        print(styled(f"This machine is now {reply['machine']}."))
