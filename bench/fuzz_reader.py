"""Fuzz the transcript reader: python bench/fuzz_reader.py -max_total_time=180

Needs atheris. It must never fail, leave nothing unprintable, and read a transcript that is cut
into appends just as it reads it whole.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

import atheris
import msgspec

with atheris.instrument_imports(include=["recalld"]):
    from recalld.index.batch import prepare
    from recalld.index.text import Cleaner, printable
    from recalld.transcripts.agents.claude.reader import ClaudeReader

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.transcripts import Claude
from test_bad_lines import eventful
from test_leaks import poisoned

CLEAN = Cleaner()
ODD_VALUES = [None, True, 0, -1, 1e30, "", "\x1b[2J", "\ud83d", [], [None], [[]], {}, {"type": 1}]


def sample_records() -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        session = Claude(Path(folder)).session()
        eventful(session)
        poisoned(session)
        session.user("<bash-input>ls</bash-input>")
        session.user("<bash-stdout>a</bash-stdout>")
        session.user("<command-name>/x</command-name><command-args>y</command-args>")
        session.user("<task-notification><result>z</result></task-notification>")
        session.user("Warmup", isSidechain=True, parentUuid=None)
        session.add("attachment", attachment={"type": "queued_command", "prompt": "more"})
        session.note("relocated", relocatedCwd="D:\\blog")
        return [json.loads(line) for line in session.path.read_bytes().splitlines()]


RECORDS = sample_records()


def places(value: object) -> list[tuple]:
    if not isinstance(value, dict | list):
        return []
    keys = list(value) if isinstance(value, dict) else range(len(value))
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Changed bytes rarely leave valid JSON, so most changes are to a record's values."""
    chance = random.Random(seed)
    if chance.random() < 0.3:
        return atheris.Mutate(data, max_size)
    record = json.loads(json.dumps(chance.choice(RECORDS)))
    for _ in range(chance.randrange(3)):
        holder, key = chance.choice(places(record))
        other, name = chance.choice(places(chance.choice(RECORDS)))
        if isinstance(holder[key], str) and chance.random() < 0.5:
            holder[key] = atheris.Mutate(json.dumps(holder[key]).encode()[1:-1], 600).decode(
                "latin1"
            )
        else:
            key = name if isinstance(holder, dict) and chance.random() < 0.5 else key
            holder[key] = json.loads(json.dumps(chance.choice([other[name], *ODD_VALUES])))
    lines = data.splitlines(keepends=True)
    lines.insert(chance.randint(0, len(lines)), json.dumps(record).encode() + b"\n")
    return b"".join(lines)[-max_size:]


def read(data: bytes, ends: list[int]) -> tuple[list, list]:
    offset, saved, openings, entries = 0, b"", [], []
    for end in ends:
        reader = ClaudeReader("s", "s.jsonl", saved, CLEAN)
        reading, offset = reader.read([data[offset:end]], offset, len(data) + 1)
        saved = reader.save()
        msgspec.msgpack.encode(prepare(reading, CLEAN))
        openings += reading.openings
        entries += reading.entries
    return openings, entries


def check(data: bytes) -> None:
    whole = read(data, [len(data)])
    shown = json.dumps(msgspec.to_builtins(whole), ensure_ascii=False)
    assert printable(shown) == shown
    assert "\\u001b" not in shown.replace("\\\\", "")
    chance = random.Random(data)
    braces = [at + 1 for at, byte in enumerate(data) if byte == ord("}")] or [0]
    cuts = {*chance.choices(braces, k=3), chance.randint(0, len(data)), len(data)}
    assert read(data, sorted(cuts)) == whole


if __name__ == "__main__":
    atheris.Setup(
        [sys.argv[0], "-max_len=4000", "-len_control=0", *sys.argv[1:]],
        check,
        custom_mutator=mutate,
    )
    atheris.Fuzz()
