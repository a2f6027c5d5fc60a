"""The screen of `pick`: a field, the sessions that match it, and a preview of one."""

import asyncio
import re
import sys
import textwrap
from collections.abc import Callable

from prompt_toolkit import Application
from prompt_toolkit.data_structures import Point
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import (
    AnyContainer,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    Window,
)
from prompt_toolkit.output import create_output
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import TextArea

from recallctl.errors import RecallError
from recallctl.protocol.text import clipped, local_time, project_name, safe, short_id
from recallctl.terminal import origin_tags, remarks
from recallctl.types.picking import Choice, Choices

_TYPING_PAUSE_SECONDS = 0.08
_EXCERPT_CHARS = 500
_STEPS = {"up": -1, "c-p": -1, "down": 1, "c-n": 1, "pageup": -10, "pagedown": 10}
_HELP = "Enter resumes · ↑ ↓ choose · Esc leaves"
_STYLE = Style.from_dict(
    {
        "chosen": "reverse",
        "time": "ansigreen",
        "project": "ansicyan",
        "note": "ansiyellow",
        "label": "bold",
        "match": "bold underline",
        "faint": "ansibrightblack",
    }
)


class Picker:
    def __init__(self, find: Callable[[str], Choices], text: str, first: Choices) -> None:
        self._find = find
        self._choices, self._number = first.results, 0
        self._notes = remarks(first.notes, first.pending)
        self._asking: asyncio.Task[None] | None = None
        self._field = TextArea(text, multiline=False, prompt="Search: ", height=1)
        self._field.buffer.cursor_position = len(text)
        self._field.buffer.on_text_changed += lambda _: self._ask_again()
        rows = FormattedTextControl(self._rows, get_cursor_position=lambda: Point(0, self._number))
        half = Dimension(weight=1, preferred=1)
        screen: list[AnyContainer] = [
            self._field,
            Window(rows, height=half),
            Window(char="─", height=1, style="class:faint"),
            Window(FormattedTextControl(self._preview), height=half, wrap_lines=True),
            Window(FormattedTextControl(self._footer), height=1),
        ]
        self._app: Application[Choice | None] = Application(
            Layout(HSplit(screen)),
            _STYLE,
            key_bindings=self._keys(),
            full_screen=True,
            output=create_output(sys.stderr),  # standard output may be a script's to read
        )
        self._app.ttimeoutlen = 0.05  # or Esc would seem to hang

    def run(self) -> Choice | None:
        return self._app.run()

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        def move(event: KeyPressEvent) -> None:
            step = _STEPS[event.key_sequence[0].key]
            self._number = max(0, min(len(self._choices) - 1, self._number + step))

        async def choose(event: KeyPressEvent) -> None:
            # What is on the screen may not be for what has just been typed.
            while self._asking and not self._asking.done():
                await asyncio.wait([self._asking])
            if self._choices and not event.app.is_done:
                event.app.exit(result=self._choices[self._number])

        for key in _STEPS:
            keys.add(key)(move)
        keys.add("enter")(choose)
        for key in ("escape", "c-c"):
            keys.add(key, eager=True)(lambda event: event.app.exit())
        return keys

    def _ask_again(self) -> None:
        if self._asking:
            self._asking.cancel()
        self._asking = self._app.create_background_task(self._ask(self._field.text))

    async def _ask(self, text: str) -> None:
        await asyncio.sleep(_TYPING_PAUSE_SECONDS)
        try:
            found = await asyncio.to_thread(self._find, text)
            self._choices, self._notes = found.results, remarks(found.notes, found.pending)
        except RecallError as error:
            self._choices, self._notes = [], [str(error)]
        self._number = 0
        self._app.invalidate()

    def _rows(self) -> StyleAndTextTuples:
        rows: StyleAndTextTuples = []
        for number, choice in enumerate(self._choices):
            tags = "".join(f" [{tag}]" for tag in origin_tags(choice.agent, None, choice.purged))
            cells = [
                ("time", f" {local_time(choice.ended)}  "),
                ("project", clipped(project_name(choice.project_path), 16).ljust(16)),
                ("note", tags),
                ("title", f" {choice.title or 'Untitled'} \n"),
            ]
            is_chosen = number == self._number
            rows += [(f"class:{'chosen' if is_chosen else name}", safe(t)) for name, t in cells]
        return rows or [("class:faint", " No session matches.")]

    def _preview(self) -> StyleAndTextTuples:
        if not self._choices:
            return []
        choice = self._choices[self._number]
        facts = [choice.project_path, choice.branch, choice.agent, short_id(choice.session_id)]
        shown: StyleAndTextTuples = [("class:faint", safe(" · ".join(filter(None, facts))))]
        columns = max(20, self._app.output.get_size().columns - 1)
        words = "|".join(map(re.escape, sorted(filter(None, choice.highlights), key=len)[::-1]))
        for label, text in [
            ("Matched", clipped(" ".join(choice.excerpt.split()), _EXCERPT_CHARS)),
            ("Goal", choice.goal),
            ("Last request", choice.last_request),
            ("Last reply", choice.last_reply),
        ]:
            if text:
                body = textwrap.fill(f"{label}: {safe(text)}", columns).removeprefix(f"{label}:")
                parts = enumerate(re.split(f"({words or '(?!)'})", body))
                shown += [("class:label", f"\n{label}:")]
                shown += [("class:match" if number % 2 else "", part) for number, part in parts]
        return shown

    def _footer(self) -> StyleAndTextTuples:
        return [("class:faint", _HELP), ("class:note", safe("  " + " ".join(self._notes)))]
