"""Measure secret masking on real transcripts: python bench/masking.py CLAUDE_DIR"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from recalld.secrets.masker import Masker

TEXT_FIELDS = ("text", "thinking", "content")


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def texts_in(content: object) -> Iterator[str]:
    """Yield the prose, thinking, tool inputs and tool results of a message or block."""
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for block in content:
            yield from texts_in(block)
    elif isinstance(content, dict):
        yield "\n".join(strings_in(content.get("input")))
        for field in TEXT_FIELDS:
            yield from texts_in(content.get(field))


def read_texts(claude_dir: Path) -> Iterator[str]:
    for path in sorted(claude_dir.rglob("*.jsonl")):
        with path.open("rb") as lines:
            for line in lines:
                try:
                    record = json.loads(line)
                except ValueError:
                    continue
                if isinstance(record, dict):
                    yield from filter(None, texts_in(record.get("message")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("claude_dir", type=Path, help="a directory holding .jsonl transcripts")
    parser.add_argument("--show", action="store_true", help="print each masked value in context")
    options = parser.parse_args()
    claude_dir = options.claude_dir
    texts = list(read_texts(claude_dir))
    if not texts:
        parser.error(f"no transcript text under {claude_dir}")

    masker = Masker()
    started = time.process_time()
    masked = [masker.mask(text) for text in texts]
    seconds = time.process_time() - started

    megabytes = sum(len(text.encode(errors="replace")) for text in texts) / 1e6
    changed = [text for text, result in zip(texts, masked, strict=True) if text != result]
    hits = Counter(secret.rule for text in changed for secret in masker.find(text))
    print(f"{megabytes:.1f} MB in {len(texts):,} texts")
    print(f"{seconds:.2f} s of CPU, {megabytes / seconds:.0f} MB/s")
    print(f"{len(changed):,} texts changed")
    for rule, count in hits.most_common():
        print(f"{count:8,}  {rule}")
    if options.show:
        found = {text[s.start : s.end]: (s, text) for text in changed for s in masker.find(text)}
        for value, (secret, text) in found.items():
            print(
                f"{secret.rule}: {text[max(0, secret.start - 40) : secret.start]!r} {value[:80]!r}"
            )


if __name__ == "__main__":
    main()
