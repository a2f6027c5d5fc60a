"""`recallctl query`."""

from __future__ import annotations

import argparse

from recallctl import flags, terminal
from recallctl.errors import NotListening, UsageError
from recallctl.protocol import wire
from recallctl.protocol.limits import MAX_QUERY_CHARS
from recallctl.protocol.paths import Home
from recallctl.views.hits import print_hits, print_titles

TYPE_CHECKING = False
if TYPE_CHECKING:
    from recallctl.protocol.wire import Json

_PASSED_ON = """exact show id limit category explain include_tool_result include_thinking
    recency_boost no_recency team"""


def configure_query(parser: argparse.ArgumentParser) -> None:
    flags.add_text(parser, "what to look for")
    add = parser.add_argument
    add(
        "--also",
        action="append",
        default=[],
        metavar="TEXT",
        help="the same question in other words; repeat it for more",
    )
    add(
        "--in",
        dest="fields",
        action="append",
        metavar="FIELDS",
        help="text, prompt, tool, result, thinking (default: text, tool and error lines)",
    )
    add(
        "--category",
        choices=["decision", "issue", "pattern", "learning"],
        help="only that kind of turn (default: favour the kind that the wording asks for)",
    )
    add("--exact", action="store_true", help="turns that hold TEXT literally, newest first")
    add("--show", choices=["full", "titles"], help="titles: list turns unranked; TEXT is optional")
    add("--id", metavar="SESSION:TURN", help="print that turn in full")
    add("--limit", type=flags.count, metavar="N", help="at most N results (default: 10)")
    recency = parser.add_mutually_exclusive_group().add_argument
    recency("--recency-boost", action="store_true", help="favour the last 30 days strongly")
    recency("--no-recency", action="store_true", help="rank by relevance alone")
    add("--team", action="store_true", help="search what teammates share, instead of your turns")
    add("--full", action="store_true", help="longer excerpts, as in the JSON")
    add("--explain", action="store_true", help="show the parts of each score")
    flags.add_bulk(parser)
    flags.add_json(parser)
    flags.add_scope(parser, widens=True)


def run_query(options: argparse.Namespace) -> None:
    """Find the turns that answer a question.

    TEXT is plain words, a question or a pasted error. Any word may match, there is no syntax,
    and -- ends the flags.

    examples:
      recallctl query "why did we move retries to the job runner"
      recallctl query "why is checkout slow" --also "cart latency, N+1, cache"
      recallctl query --since "last week" --sessions all flaky checkout test
      recallctl query --exact --in tool -- --no-verify
      recallctl query --show titles --since today
    """
    text = flags.typed_text(options)
    if options.pushback and not (text.strip() or options.id or options.show):
        options.show = "titles"
    if not (text.strip() or options.id or options.show == "titles"):
        raise UsageError("give some text to search for; see `recallctl query --help`")
    if len(text) > MAX_QUERY_CHARS:
        raise UsageError(f"the text is over {MAX_QUERY_CHARS:,} characters; give the telling part")
    asked = {name: getattr(options, name) for name in _PASSED_ON.split()}
    asked |= {"q": text, "in": options.fields, **flags.scope_parameters(options)}
    is_full = bool(options.full or options.json or options.id)
    asked |= {"also": list(map(flags.well_formed, options.also)), "brief": not is_full}
    reply = _search(asked | flags.widening(options))
    if options.json:
        terminal.print_json(reply)
    elif "rows" in reply:
        print_titles(reply)
    else:
        print_hits(reply, whole=bool(options.id), full=is_full)


def _search(asked: Json) -> Json:
    """Ask as `Client.search` does, but without httpx."""
    home, request = Home(), ("POST", "/v1/search", asked, wire.TIMEOUT_SECONDS)
    try:
        return wire.send(wire.current_endpoint(home), *request)
    except NotListening:
        from recallctl.launcher import ensure_running

        return wire.send(ensure_running(home), *request)
