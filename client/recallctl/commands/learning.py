"""The actions of `recallctl memory` on what recall learns, and what it tells agents unasked."""

import argparse
import shlex
import sys

from recallctl import flags, terminal
from recallctl.actions import Actions, add_project, chosen_project
from recallctl.client import Client
from recallctl.protocol.text import plural, short_id
from recallctl.terminal import styled
from recallctl.views.memory import print_friction, print_injections, print_lesson


def configure_learning(actions: Actions) -> None:
    add = actions.add("friction", _friction)
    flags.add_limit(add, 10)
    add_project(add)

    add = actions.add("learn", _learn)
    add("--answer", metavar="PACKET", help="read the answer to that packet from stdin")
    add("--sessions", type=flags.count, metavar="N", help="among the newest N (default: 5)")
    add_project(add)

    add = actions.add("injected", _injected)
    add("--session", metavar="ID", help="only what that session was given")
    add("--limit", type=flags.count, default=20, metavar="N", help="the newest N (default: 20)")
    add_project(add, or_all=True)

    add = actions.add("silence", _silence)
    add("ids", nargs="*", metavar="ID", help="as `injected` or `list` prints it")
    add("--undo", action="store_true", help="let hooks inject it again")


def _friction(options: argparse.Namespace) -> None:
    """Rank the errors that keep coming, with their cures.

    examples:
      recallctl memory friction
    """
    project = flags.project_dir(options.project_dir)
    reply = Client().friction(project_dir=project, limit=options.limit)
    (terminal.print_json if options.json else print_friction)(reply)


def _learn(options: argparse.Namespace) -> None:
    """Print the next stretch of a session for a model to read, or take its answer.

    The `learn` skill does this for you. recall keeps only the facts whose quotations it finds.

    examples:
      recallctl memory learn
      recallctl memory learn --answer PACKET < answer.json
    """
    if options.answer:
        answer = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
        learnt = Client().answer_packet(flags.well_formed(options.answer), answer)
        if options.json:
            terminal.print_json(learnt)
            return
        for lesson in learnt.results:
            print_lesson(lesson)
        for reason in learnt.refused:
            print(styled(f"Not kept. {reason}", "yellow"))
        print(styled(f"{plural(len(learnt.results), 'lesson')} added or changed.", "dim"))
        return
    project = flags.project_dir(options.project_dir)
    reply = Client().next_packet(project_dir=project, sessions=options.sessions)
    if options.json:
        terminal.print_json(reply)
    elif reply.packet:
        print(styled(reply.packet.text))
        command = f"recallctl memory learn --answer {shlex.quote(reply.packet.id)}"
        print(styled(f"Pipe the answer to `{command}`.", "dim"))
    else:
        print(styled("These sessions have all been read; --sessions N goes further back.", "dim"))


def _injected(options: argparse.Namespace) -> None:
    """List what hooks gave the agent, why, and whether a cure then worked.

    examples:
      recallctl memory injected --session 5d1f0a2e
    """
    reply = Client().injections(
        project_dir=None if options.session else chosen_project(options),
        session_id=options.session,
        limit=options.limit,
    )
    (terminal.print_json if options.json else print_injections)(reply)


def _silence(options: argparse.Namespace) -> None:
    """Keep hooks from ever injecting an entry again.

    The entry stays in search. Without an ID, this lists those that are silenced.

    examples:
      recallctl memory silence l3f9a
      recallctl memory silence l3f9a --undo
    """
    reply = Client().silence(*map(flags.well_formed, options.ids), silent=not options.undo)
    if options.json:
        terminal.print_json(reply)
    else:
        print(styled(f"Silenced: {', '.join(map(short_id, reply.results)) or 'nothing'}."))
