"""Read a whole turn or session.

ID is SESSION, SESSION:TURN or TURN; a unique start of each will do. Text and Markdown show
the start of each tool result and no thinking, unless asked; JSON always has everything.
The whole id of a lesson or a note, as hooks print it, shows that with its sources.

examples:
  recallctl show 5d1f0a2e
  recallctl show 5d1f0a2e:9b7c44d0 --include-tool-result
  recallctl show 5d1f0a2e --format markdown > session.md
"""

import argparse

from recallctl import flags, terminal, wire
from recallctl.protocol.text import is_lesson_id
from recallctl.views.memory import print_lesson
from recallctl.views.transcript import as_markdown, as_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="a session or a turn")
    parser.add_argument("--format", choices=["text", "markdown", "json"], default="text")
    flags.add_bulk(parser)
    flags.add_json(parser)


def run(options: argparse.Namespace) -> None:
    is_lesson = is_lesson_id(options.id)
    reply = wire.get("/v1/memory/lesson" if is_lesson else "/v1/show", id=options.id)
    if options.json or options.format == "json":
        terminal.print_json(reply)
    elif is_lesson:
        print_lesson(reply, with_sources=True)
    else:
        render = as_markdown if options.format == "markdown" else as_text
        for line in render(reply, options.include_tool_result, options.include_thinking):
            print(line)
