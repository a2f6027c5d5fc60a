"""Cursor's older transcripts, which are plain text, read into the messages of its newer ones."""

import re
from collections.abc import Iterator

from recalld.transcripts.fields import Object

HEADING = re.compile(rb"^(?:\xef\xbb\xbf)?(user|assistant|A):[ \t]*\r?\n", re.M)

_MARK = re.compile(r"\[(Thinking|Tool call|Tool result)\] ?(.*)")
_FIELD = re.compile(r"^  (\w{1,40}): ?", re.M)
_THOUGHT = re.compile(r"\A\s*<think>(.*?)</think>", re.S)


def messages(data: bytes, role: str) -> Iterator[tuple[str, list[Object], int]]:
    """Yield each message's role, content and size. Text before any heading has `role`."""
    position = 0
    while position < len(data):
        start = position
        if heading := HEADING.match(data, position):
            role, position = "user" if heading[1] == b"user" else "assistant", heading.end()
        following = HEADING.search(data, position)
        end = following.start() if following else len(data)
        if role == "user" and data.find(b"<user_query>", position, end) >= 0:
            # What the user typed may look like a heading.
            if (closed := data.find(b"</user_query>", position)) < 0:
                return
            following = HEADING.search(data, closed)
            end = following.start() if following else len(data)
        elif role == "user" and not following:
            return  # its query is still to be written
        said = data[position:end].decode(errors="replace").replace("\r\n", "\n")
        yield role, [{"text": said}] if role == "user" else list(_blocks(said)), end - start
        position = end


def _blocks(said: str) -> Iterator[Object]:
    """A mark's block is its own line and the indented ones that follow."""
    if thought := _THOUGHT.match(said):
        yield {"type": "thinking", "thinking": thought[1]}
        said = said[thought.end() :]
    blocks: list[tuple[str, list[str]]] = [("", [])]
    for line in said.split("\n"):
        if mark := _MARK.match(line):
            blocks.append((mark[1], [mark[2]]))
        elif blocks[-1][0] and line[:1].strip():
            blocks.append(("", [line]))
        else:
            blocks[-1][1].append(line)
    for kind, lines in blocks:
        whole, below = "\n".join(lines), "\n".join(lines[1:])
        if kind == "Tool call":
            _, *cut = _FIELD.split(below)
            fields = {name: value.strip() for name, value in zip(cut[::2], cut[1::2], strict=True)}
            yield {"type": "tool_use", "name": lines[0].strip(), "input": fields}
        elif kind != "Tool result":
            yield {"type": "thinking" if kind else "text", "text": whole}
        elif below.strip():
            yield {"type": "tool_result", "content": below.strip()}
