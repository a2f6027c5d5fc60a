"""Gemini CLI purges a chat by the `lastUpdated` inside it, and not by the file's time."""

import re

from recalld.times import DAY_MS, format_time, now, parse_time
from recalld.transcripts.fields import child, parsed_object, records_in, text

_DEFAULT_MILLIS = 30 * DAY_MS
_UNITS = {"h": DAY_MS // 24, "d": DAY_MS, "w": 7 * DAY_MS, "m": 30 * DAY_MS}


def renewed(chat: bytes, settings: bytes) -> bytes:
    """Return the chat as it is, unless it has used up half of its time."""
    retention = child(child(parsed_object(settings), "general"), "sessionRetention")
    age = re.fullmatch(r"(\d{1,9})([hdwm])", text(retention, "maxAge"))
    kept = int(age[1]) * _UNITS[age[2]] if age else _DEFAULT_MILLIS
    is_whole = "messages" in (whole := parsed_object(chat))
    updates = [whole] if is_whole else [child(r, "$set") or r for r in records_in(chat)]
    last = next(filter(None, (text(u, "lastUpdated") for u in reversed(updates))), "")
    updated = parse_time(last or text(next(iter(updates), {}), "startTime"))
    if retention.get("enabled") is False or updated is None or now() - updated < kept // 2:
        return chat
    time = format_time(now()).encode()
    if not is_whole:
        return chat + b"\n" * (chat[-1:] != b"\n") + b'{"$set":{"lastUpdated":"%s"}}\n' % time
    field = rb'("lastUpdated"\s*:\s*")' + re.escape(last.encode()) + b'"'
    return re.sub(field, rb'\g<1>%s"' % time, chat, count=1)
