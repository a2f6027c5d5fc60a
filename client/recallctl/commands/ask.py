"""`recallctl ask`."""

import argparse
import textwrap

from recallctl import flags, terminal
from recallctl.client import Client
from recallctl.errors import UsageError
from recallctl.protocol.text import local_time, short_id
from recallctl.terminal import styled
from recallctl.types.base import as_json
from recallctl.types.search import Answer
from recallctl.views.hits import print_hits

_INDENT = "    "


def configure_ask(parser: argparse.ArgumentParser) -> None:
    flags.add_text(parser, "the question, in any words")
    flags.add_json(parser)
    flags.add_scope(parser, widens=True)


def run_ask(options: argparse.Namespace) -> None:
    """Answer a question in a few sentences, with citations.

    The model that you name as model_command rewords the question, and answers from the turns that
    are found. Each quotation is checked against its turn. Without a model, you get the best turns.

    examples:
      recallctl ask "where do payment retries run now, and why?"
    """
    question = flags.typed_text(options)
    if not question.strip():
        raise UsageError("give a question to ask; see `recallctl ask --help`")
    answer = Client().ask(question, **flags.scope_parameters(options), **flags.widening(options))
    if options.json:
        terminal.print_json(answer)
    else:
        _print(answer)


def _print(answer: Answer) -> None:
    found = answer.search
    if answer.outcome == "unanswered":
        print_hits(as_json(found))
    else:
        terminal.print_notes(found.notes, found.pending)
    if answer.outcome == "absent":
        where = terminal.searched(found.sessions, found.scope)
        print(f"History does not hold the answer, as far as a search of {where} shows.")
    for number, claim in enumerate(answer.claims, 1):
        print(styled(_wrapped(f"{claim.text} [{number}]", "")))
    for number, claim in enumerate(answer.claims, 1):
        when, id = local_time(claim.timestamp), short_id(claim.source)
        print(f"\n[{number}]", styled(when, "green"), styled(id, "dim"))
        if later := claim.superseded_by:
            day, by = local_time(later.timestamp).split()[0], short_id(later.recall_id)
            print(_INDENT + styled(f"superseded on {day} by {by}", "red"))
        print(styled(_wrapped(claim.quote, f"{_INDENT}> ")))
    terminal.print_notes(answer.notes, 0)


def _wrapped(text: str, indent: str) -> str:
    line = " ".join(text.split())
    if not terminal.is_interactive():
        return indent + line
    columns = min(terminal.width(), 100)
    lines = textwrap.wrap(line, columns - len(indent), break_on_hyphens=False)
    return "\n".join(indent + line for line in lines)
