"""The tools. Their docstrings and parameters are what the agent reads."""

import json
from typing import Annotated, Any, Literal

from msgspec import Meta

import recallctl  # which loads `Client`, and so httpx, only at the first call
from recallctl.errors import RecallError
from recallctl.mcp import caller, views
from recallctl.mcp.views import one_page
from recallctl.protocol.limits import MAX_QUERY_CHARS, MAX_WORDINGS
from recallctl.protocol.text import is_lesson_id, project_name, short_id
from recallctl.views.commands import command_lines
from recallctl.views.digest import digest_lines
from recallctl.views.files import about_version, version_lines
from recallctl.views.why import why_lines

# Some providers need these spelt out, though a JSON schema implies them.
_Choice = Annotated[Literal["project", "all"], Meta(extra_json_schema={"type": "string"})]
_Object = Annotated[dict[str, Any], Meta(extra_json_schema={"additionalProperties": True})]

Scope = Annotated[
    _Choice | None,
    Meta(description="By default the current project. Use `all` if the user means others too."),
]
Since = Annotated[
    str | None, Meta(description="Such as 2026-03-02, yesterday, last week, 3 days ago or 2w.")
]
Until = Annotated[str | None, Meta(description="Only before this; written like `since`.")]


def search(
    query: Annotated[
        str,
        Meta(
            description="A question, plain words, or an error's own lines. There is no syntax.",
            max_length=MAX_QUERY_CHARS,
        ),
    ],
    also: Annotated[
        tuple[str, ...],
        Meta(
            description="Always give two rewordings of `query`: a sentence that might have been "
            "said at the time, as its answer, and a few keywords with likely synonyms and "
            "identifiers. Guess freely. Leave it out only with `exact`.",
            max_length=MAX_WORDINGS,
        ),
    ] = (),
    scope: Scope = None,
    since: Since = None,
    until: Until = None,
    exact: Annotated[bool, Meta(description="Match `query` literally; newest first.")] = False,
    user_only: Annotated[bool, Meta(description="Match only the user's own words.")] = False,
    limit: Annotated[int, Meta(ge=1, le=20)] = 5,
    full: Annotated[bool, Meta(description="Longer excerpts, at twice the cost.")] = False,
) -> str:
    """Search earlier coding sessions for what was decided, why, or how an error was fixed.

    It matches words, and the session probably used other words than yours, so send rewordings in
    `also` with every call. For "why is checkout slow?", `also` might be ["The cart page ran one
    query per item, so I batched them.", "checkout latency, N+1, cache, timeout"].

    Returns the best turns and saved lessons as dated, verbatim excerpts with ids, marks those
    reversed later, and says when nothing looks like an answer. Covers purged and compacted
    sessions."""
    if not query.strip():
        raise RecallError("give some text to search for in `query`")
    fields, where = ["prompt"] if user_only else [], _scope(scope, since, until)
    where |= {"also": also, "exact": exact, "brief": not full}
    return views.hits(recallctl.Client().search(query, limit=limit, fields=fields, **where))


def show(
    id: Annotated[str, Meta(description="SESSION:TURN or SESSION, as the other tools print it.")],
    page: Annotated[int, Meta(ge=1)] = 1,
    include_tool_calls: Annotated[
        bool, Meta(description="Add commands and edits, with the start of each result.")
    ] = False,
    include_tool_result: Annotated[bool, Meta(description="The same, with whole results.")] = False,
) -> str:
    """Read what the user and the agent said in an earlier turn or session, a page at a time.

    Use it when an excerpt is not enough to tell how something ended."""
    if is_lesson_id(id):
        return views.lesson(recallctl.Client().lesson(id))
    portions = recallctl.Client().show_in_portions(id)
    return views.transcript(portions, page, include_tool_calls, include_tool_result)


def sessions(
    scope: Scope = None,
    since: Since = None,
    until: Until = None,
    branch: Annotated[str | None, Meta(description="Only those on this git branch.")] = None,
    limit: Annotated[int, Meta(ge=1, le=50)] = 15,
) -> str:
    """List earlier sessions, newest first, with id, date, branch, title and files changed."""
    asked: dict[str, Any] = {"branch": branch, **_scope(scope, since, until)}
    return views.sessions(recallctl.Client().sessions(limit=limit, **asked))


def resume(
    topic: Annotated[str, Meta(description="Picks the work by topic; by default the latest.")] = "",
    id: Annotated[str | None, Meta(description="Or picks a session by its id.")] = None,
    since: Since = None,
) -> str:
    """Pick up where earlier work in this project stopped.

    Returns the goal, files changed, passing and failing checks, rejected approaches, open
    questions and next step, each with its turn's id. With `since`, only what changed since."""
    reply = recallctl.Client().resume(topic, id=id, **_scope(None, since, None))
    return one_page(reply.text, "read the session with `show`")


def why(
    target: Annotated[
        str,
        Meta(
            description="FILE, FILE:LINE, FILE:FIRST-LAST, a function's name, a commit's hash, or "
            "a pull request's number or URL."
        ),
    ],
    scope: Scope = None,
    limit: Annotated[int, Meta(ge=1, le=20)] = 5,
) -> str:
    """Find the conversations behind a file, lines, a function, a commit or a pull request.

    Returns the turns that changed or made it, each with the request, the stated reason and the
    commit. Use it before you change code whose purpose is unclear."""
    reply = recallctl.Client().why(target, limit=limit, **_scope(scope, None, None))
    return views.report(list(why_lines(reply)), "name a line, or lower `limit`")


def cat(
    path: Annotated[str, Meta(description="The file need not exist any more.")],
    at: Annotated[
        str | None, Meta(description="A time, SESSION:TURN, or a version such as v3.")
    ] = None,
    versions: Annotated[bool, Meta(description="List the versions and diffs instead.")] = False,
    page: Annotated[int, Meta(ge=1)] = 1,
) -> str:
    """Read a file as it was in earlier sessions, such as before it was overwritten or deleted.

    Says whether the text is exact. To put it back, run: recallctl cat FILE --at v3 --to NEW_PATH"""
    reply = recallctl.Client().cat(path, at=at, versions=versions, **_scope(None, None, None))
    if versions:
        return views.paged("\n".join(version_lines(reply, newest_first=True)), page)
    return views.paged("\n".join([about_version(reply), *reply.notes, "", reply.text]), page)


def commands(
    words: Annotated[str, Meta(description="A command must have all of them.")] = "",
    scope: Scope = None,
    limit: Annotated[int, Meta(ge=1, le=50)] = 10,
) -> str:
    """Find the exact shell command that worked in earlier sessions, and the folder it ran in.

    Use it before you guess how to build, test, migrate or deploy."""
    reply = recallctl.Client().commands(words, limit=limit, **_scope(scope, None, None))
    return views.report(list(command_lines(reply)), "give more words, or lower `limit`")


def digest(
    since: Since = "last week",
    until: Until = None,
    scope: Scope = None,
    full: Annotated[bool, Meta(description="List everything, not one screen's worth.")] = False,
) -> str:
    """Sum up a period's work by project and branch, as for a stand-up.

    Returns what was asked, decided, committed, opened as a pull request and left unfinished."""
    reply = recallctl.Client().digest(**_scope(scope, since, until))
    return views.report(list(digest_lines(reply, full)), "ask for a shorter period")


def remember(
    text: Annotated[str, Meta(description="Words that make sense without this conversation.")],
    source: Annotated[str | None, Meta(description="The SESSION:TURN it comes from.")] = None,
    snapshot: Annotated[
        bool,
        Meta(description="`text` is this session's goal, state and next step, for `resume`."),
    ] = False,
) -> str:
    """Save a note for later sessions in this project: a decision, a convention or a lesson.

    Use it when the user asks you to remember something, or with `snapshot` before you stop
    unfinished work. Conversations are archived anyway."""
    if snapshot:
        if source or not caller.session_id():
            raise RecallError("a snapshot takes no `source`, and needs CLAUDE_CODE_SESSION_ID")
        recallctl.Client().save_snapshot(text=text, **_caller())
        return "Saved, in place of any earlier snapshot of yours. `resume` will show it."
    note = recallctl.Client().add_note(text, source=source, by_agent=True, **_caller())
    id = short_id(note.id)
    if note.status == "pending":
        return (
            f"Saved as {id}, but not recalled yet: it may come from a page, a tool or another "
            "agent. Tell the user, who can approve it with: recallctl memory review"
        )
    saved = f"Saved for {project_name(note.project_path)}."
    if replaced := ", ".join(old.id for old in note.replaced):
        saved += f" It contradicts {replaced}, now invalidated."
    return f"{saved} To undo: recallctl memory drop {id}"


def learn(
    packet: Annotated[str | None, Meta(description="The id of the packet that you answer.")] = None,
    facts: Annotated[
        tuple[_Object, ...] | None, Meta(description="As that packet describes them.")
    ] = None,
    sessions: Annotated[int, Meta(ge=1, le=1000, description="Read the newest so many.")] = 5,
) -> str:
    """Turn recent sessions into lessons. Use it only when the user asks you to learn from them.

    Without arguments it returns a packet to read. With `packet` and `facts` it stores those that
    it can verify, and returns the next packet."""
    if (packet is None) != (facts is None):
        raise RecallError("give both `packet` and `facts`, which may be empty, or neither")
    client = recallctl.Client()
    learnt = client.answer_packet(packet, json.dumps({"facts": facts})) if packet else None
    following = client.next_packet(project_dir=caller.project_dir(), sessions=sessions)
    return views.learning(learnt, following.packet)


def _caller() -> dict[str, Any]:
    return {"project_dir": caller.project_dir(), "session_id": caller.session_id()}


def _scope(scope: str | None, since: str | None, until: str | None) -> dict[str, Any]:
    return {"sessions": scope, "since": since, "until": until, **_caller()}


READING = (search, show, sessions, resume, why, cat, commands, digest)
WRITING = (remember, learn)
