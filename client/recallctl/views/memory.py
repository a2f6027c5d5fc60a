"""Prints lessons, recurring errors, and the log of what hooks injected."""

import shlex
from textwrap import indent

from recallctl.protocol.text import clipped, local_time, plural, project_name, short_id, some
from recallctl.terminal import styled
from recallctl.types.memory import (
    CURE_OUTCOMES,
    ORIGINS,
    FrictionList,
    InjectionList,
    Lesson,
    LessonList,
    MemoryMatches,
    Pruning,
)

_INDENT = "    "


def print_lessons(reply: LessonList) -> None:
    for lesson in reply.results:
        print_lesson(lesson)
    waiting = sum(lesson.status == "pending" for lesson in reply.results)
    review = f" {waiting:,} to review with `recallctl memory review`." if waiting else ""
    print(styled(f"{plural(reply.count, 'lesson')}.{review}", "dim"))
    print_backlog(reply)


def print_backlog(reply: LessonList) -> None:
    if reply.distilling:
        print(styled(f"Still distilling {plural(reply.distilling, 'session')}.", "yellow"))


def print_lesson(lesson: Lesson, with_sources: bool = False) -> None:
    cited = [short_id(source.recall_id) for source in lesson.sources]
    origin = f"from {some(cited, 1)}" if cited else ""
    facts = [
        lesson.kind,
        ORIGINS[lesson.origin],
        "silenced" if lesson.silenced else "",
        "pinned" if lesson.pinned else "",
        f"confidence {lesson.confidence:.2f}" if lesson.confidence < 1 else "",
        f"recalled in {plural(lesson.uses, 'session')}" if lesson.uses else "",
        f"strength {lesson.strength:.2f}" if with_sources else origin,
    ]
    print(
        styled(local_time(lesson.timestamp)[:10], "green"),
        styled(project_name(lesson.project_path), "cyan"),
        styled(lesson.id, "bold"),
        styled(", ".join(filter(None, facts)), "dim") + styled(_standing(lesson), "yellow"),
        sep="  ",
    )
    print(styled(indent(lesson.text, _INDENT)))
    if with_sources:
        _print_sources(lesson)


def _standing(lesson: Lesson) -> str:
    if lesson.invalidated_at:
        by = f" by {short_id(lesson.invalidated_by)}" if lesson.invalidated_by else ""
        return f"  invalidated {local_time(lesson.invalidated_at)[:10]}{by}"
    return "  pending" if lesson.status == "pending" else ""


def _print_sources(lesson: Lesson) -> None:
    if lesson.about:
        print(styled(f"{_INDENT}brought up by: {lesson.about}", "dim"))
    if lesson.files:
        print(styled(f"{_INDENT}files: {', '.join(lesson.files)}", "dim"))
    for source in lesson.sources:
        found = f", found by “{source.query}”" if source.query else ""
        day = local_time(source.timestamp)[:10]
        print(styled(f"{_INDENT}from {short_id(source.recall_id)}, {day}{found}", "dim"))
        if source.quote and source.quote not in lesson.text:
            print(styled(indent(source.quote, f"{_INDENT}> "), "dim"))


def print_changed(verb: str, lessons: list[Lesson]) -> None:
    for lesson in lessons:
        print(styled(f"{verb} {lesson.id}: {lesson.text}"))


def print_pruning(reply: Pruning) -> None:
    entries, keep, over = reply.entries, reply.keep, reply.over
    if over:
        print(f"{'Pruned' if reply.pruned else 'Would prune'} {over:,} of {entries:,}:")
    else:
        order = " These would go first:" if reply.results else ""
        print(f"Nothing to prune: {entries:,} of {keep:,} entries are in use.{order}")
    for lesson in reply.results:
        text = clipped(" ".join(lesson.text.split()), 100)
        facts = f"strength {lesson.strength:.2f}{_standing(lesson)}"
        print(f"  {styled(lesson.id, 'bold')}  {styled(facts, 'dim')}  {styled(text)}")
    if over and not reply.pruned:
        print(styled("Add --yes to prune them, or pin those that must stay.", "dim"))


def print_matches(reply: MemoryMatches) -> None:
    for match in reply.results:
        print(styled(match.id, "bold"), styled(match.kind, "dim"), sep="  ")
        print(styled(indent(match.text, _INDENT)))
    if not reply.results:
        print(styled("Nothing in this project's memory matches; try `recallctl query`.", "dim"))


def print_injections(reply: InjectionList) -> None:
    last = None
    for entry in reply.results:
        if last != (last := (entry.timestamp, entry.session_id, entry.event)):
            print(
                styled(local_time(entry.timestamp), "green"),
                styled(project_name(entry.project_path), "cyan"),
                styled(entry.event, "bold"),
                styled(f"to session {short_id(entry.session_id)}", "dim"),
                sep="  ",
            )
        print(styled(_INDENT + entry.text))
        name = short_id(entry.id) + (", silenced" if entry.silenced else "")
        outcome = f"; {CURE_OUTCOMES[entry.outcome]}" if entry.outcome else ""
        print(styled(f"{_INDENT}  why: {entry.reason}{outcome} ({name})", "dim"))
    hint = "To stop one for good: `recallctl memory silence ID`."
    print(styled(hint if last else "Hooks have injected nothing here.", "dim"))


def print_friction(reply: FrictionList) -> None:
    for each in reply.results:
        print(
            styled(f"{plural(each.count, 'time')} in {plural(each.sessions, 'session')}", "bold"),
            styled(f"last on {local_time(each.last_seen)[:10]}", "green"),
            styled(", ".join(map(short_id, each.sources)), "dim"),
            sep="  ",
        )
        if each.cure:
            print(styled(f"{_INDENT}{each.cure}"))
            print(
                styled(
                    f"{_INDENT}That worked {each.worked} of {plural(each.tried, 'time')}.", "cyan"
                )
            )
        else:
            print(styled(f"{_INDENT}{clipped(each.error, 200)}"))
            print(
                styled(
                    f"{_INDENT}No cure is known. It came from: {clipped(each.command, 100)}", "dim"
                )
            )
        if each.lesson:
            promote = f"recallctl memory promote {each.lesson} --to {shlex.quote(reply.file)}"
            print(styled(_INDENT + promote, "dim"))
    if not reply.results:
        print(styled("No error has come in more than one session of this project.", "dim"))
