"""Claude Code's `cleanupPeriodDays`: raising it, and putting it back."""

import json
from pathlib import Path

from recallctl.protocol.paths import Home
from recallctl.setup import edits
from recallctl.setup.claude_files import settings_file
from recallctl.setup.edits import Edit, json_edit, read_json
from recallctl.setup.json_text import Object

PIECE = "retention"
KEY = "cleanupPeriodDays"
DEFAULT_DAYS = 30
RAISED_DAYS = 365


def days(settings: Object) -> int | None:
    """Return None for a value, such as 0, that makes Claude Code ignore the whole file."""
    value = settings.get(KEY, DEFAULT_DAYS)
    return int(value) if type(value) in (int, float) and value >= 1 and value % 1 == 0 else None


def raising() -> Edit:
    def change(settings: Object) -> None:
        if (days(settings) or 0) < RAISED_DAYS:
            settings[KEY] = RAISED_DAYS

    return json_edit(PIECE, settings_file(), change)


def restoring(home: Home) -> Edit:
    """Put back the earlier value, unless it was invalid or the user has since set another."""
    earlier = read_json(_record(home)).get(str(settings_file()))

    def change(settings: Object) -> None:
        if isinstance(earlier, dict) and days(earlier) and settings.get(KEY) == RAISED_DAYS:
            settings.update(earlier)
            if not earlier:
                del settings[KEY]

    return json_edit(PIECE, settings_file(), change)


def record_present_value(home: Home) -> None:
    settings = read_json(settings_file())
    present = {KEY: settings[KEY]} if KEY in settings else {}
    record = read_json(_record(home)) | {str(settings_file()): present}
    edits.write(_record(home), json.dumps(record))


def drop_record(home: Home) -> None:
    record = read_json(_record(home))
    record.pop(str(settings_file()), None)
    if record:
        edits.write(_record(home), json.dumps(record))
    else:
        _record(home).unlink(missing_ok=True)


def _record(home: Home) -> Path:
    return Path(home.data, "retention-before-setup.json")
