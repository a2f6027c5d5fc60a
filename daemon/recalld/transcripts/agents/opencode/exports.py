"""Turns the document of `opencode export` into the lines that are archived, and back.

The first line is `{"session": INFO}`. Each message follows as `{"info": …, "parts": […]}`, so a
message that changes costs only its own line.
"""

import msgspec

from recalld.transcripts.fields import Object, child, children, parsed_object, records_in


def as_lines(export: Object) -> bytes:
    lines: list[Object] = [{"session": export.get("info")}]
    for message in children(export, "messages"):
        # A prompt lists the changes of its whole turn, and that list is rewritten at each step.
        summary = child(child(message, "info"), "summary")
        if diffs := children(summary, "diffs"):
            summary["diffs"] = []
        lines += [message, *({"diff": diff} for diff in diffs)]
    return msgspec.json.Encoder().encode_lines(lines)


def from_export(data: bytes) -> bytes:
    """Return nothing if it is no whole export."""
    export = parsed_object(data)
    return as_lines(export) if child(export, "info") and "messages" in export else b""


def to_export(data: bytes) -> bytes:
    info, messages, diffs = None, [], []
    for line in records_in(data):
        if "session" in line:
            info = line["session"]
        elif "diff" in line:
            diffs.append(line["diff"])
        else:
            messages.append(line)
            listed = child(child(line, "info"), "summary").get("diffs")
            diffs = listed if isinstance(listed, list) else []
    return msgspec.json.encode({"info": info, "messages": messages})
