"""Prepares what a reader found for the index. This is the costly part, so workers do it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from recallctl.protocol.text import clipped
from recalld.index.facts import facts_about
from recalld.index.passages import MAX_ENTRY_CHARS, Cutter, Passage, record_key
from recalld.index.sightings import Noticed, Sighting
from recalld.index.text import Cleaner, printable
from recalld.language.authorship import QUOTED, without_quotations
from recalld.secrets.masker import MASK
from recalld.transcripts.model import Action, Entry, Kind, Opening, Reading, Request
from recalld.transcripts.prompts import CODE, plan_title

NAME_CHARS = 120


class TurnBatch(Struct):
    """What one stretch of a file adds to a turn."""

    opening: Opening | None = None
    name: str = ""
    ended: int = 0
    end: int = 0
    passages: list[Passage] = field(default_factory=list)
    facts: dict[str, list[tuple[Any, ...]]] = field(default_factory=dict)
    saved_outputs: list[tuple[str, int]] = field(default_factory=list)


class Batch(Struct):
    turns: dict[str, TurnBatch] = field(default_factory=dict)
    compactions: list[int] = field(default_factory=list)
    record_titles: list[tuple[int, str]] = field(default_factory=list)
    chosen_title: str = ""
    generated_title: str = ""
    linked_files: list[str] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)


def prepare(reading: Reading, clean: Cleaner, noticed: Noticed | None = None) -> Batch:
    """`noticed` is what `clean` tells of the secrets that it masks."""
    turns: dict[str, TurnBatch] = {}
    sightings = noticed.take() if noticed else []
    for opening in reading.openings:
        opening.cwd, opening.branch = printable(opening.cwd), printable(opening.branch)
        turns.setdefault(opening.turn, TurnBatch(opening))
    if noticed:
        sightings += _secrets_around_edits(reading, clean, noticed)
    # One step at a time over all entries: taking each through all steps thrashes the caches.
    for entry in reading.entries:
        if _only_quotes_an_edit(entry):
            entry.text = ""
        clean_entry(entry, clean, MAX_ENTRY_CHARS)
        sightings += noticed.take(entry.turn, entry.time) if noticed else ()
    keys = [record_key(entry.record, entry.position) for entry in reading.entries]
    cutter = Cutter()
    by_sort: dict[tuple[Kind, Action | None], list[tuple[Entry, int]]] = defaultdict(list)
    for entry, key in zip(reading.entries, keys, strict=True):
        turn = turns.get(entry.turn) or turns.setdefault(entry.turn, TurnBatch())
        _add_entry(turn, entry, key, cutter)
        by_sort[entry.kind, entry.call.action if entry.call else None].append((entry, key))
    for sort, entries in by_sort.items():
        for fact in facts_about(*sort):
            for entry, key in entries:
                for row in fact.find(entry):
                    turns[entry.turn].facts.setdefault(fact.table, []).append(
                        (key, entry.time, *row)
                    )
    cutter.finish()
    models = {model: clean(model, NAME_CHARS) for model in {r.model for r in reading.requests}}
    for request in reading.requests:
        request.model = models[request.model]
    return Batch(
        turns,
        reading.compactions,
        [(record_key(id), _name(clean(title))) for id, title in reading.titles_by_record.items()],
        _name(clean(reading.chosen_title)),
        _name(clean(reading.generated_title)),
        sorted(reading.linked_files),
        sightings + (noticed.take() if noticed else []),
        reading.requests,
    )


def clean_entry(entry: Entry, clean: Cleaner, limit: int | None = None) -> Entry:
    entry.text = clean(entry.text, limit)
    if entry.replaced:
        entry.replaced = clean(entry.replaced, limit)
    # What takes a secret's place is judged as one, since no line may show its name.
    is_successor = entry.replaced == MASK and len(entry.text.split(maxsplit=1)) == 1
    if is_successor and clean(f"secret: {entry.text}") == f"secret: {MASK}":
        entry.text = MASK
    return entry


def _secrets_around_edits(reading: Reading, clean: Cleaner, noticed: Noticed) -> Iterator[Sighting]:
    """An edit may replace just a value. Mask it beside its name, so that it is known without."""
    unread = dict(reading.surroundings)
    for entry in reading.entries:
        if not (entry.call and entry.call.action is Action.EDIT):
            continue
        if surroundings := unread.pop(entry.call.id, None):
            for text in surroundings():
                clean(text, MAX_ENTRY_CHARS)
        elif _only_quotes_an_edit(entry) and entry.call.id not in reading.surroundings:
            clean(entry.text, MAX_ENTRY_CHARS)
        yield from noticed.take(entry.turn, entry.time)


def _only_quotes_an_edit(entry: Entry) -> bool:
    call = entry.call
    return bool(
        call and call.action is Action.EDIT and entry.kind is Kind.RESULT and not entry.failed
    )


def _add_entry(turn: TurnBatch, entry: Entry, key: int, cutter: Cutter) -> None:
    if entry.time > turn.ended:
        turn.ended = entry.time
    if entry.end > turn.end:
        turn.end = entry.end
    if entry.record == entry.turn and entry.position == 0 and entry.kind is not Kind.THINKING:
        title = plan_title(entry.text) if entry.kind is Kind.PLAN else ""
        said = _own_words(entry.text) if entry.kind is Kind.PROMPT else entry.text
        turn.name = _name(f"Plan: {title}" if title else said)
    if not (entry.call and entry.call.action is Action.RECALL):
        turn.passages += cutter.cut(entry, key)
        if entry.saved_as:
            turn.saved_outputs.append((entry.saved_as, entry.time))


def _own_words(prompt: str) -> str:
    own = without_quotations(prompt)
    return own if own.replace(CODE, "").replace(QUOTED, "").strip() or not own else "Quoted text"


def _name(text: str) -> str:
    return clipped(" ".join(text[: 4 * NAME_CHARS].split()), NAME_CHARS)
