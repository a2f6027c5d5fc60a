"""Reads a plainly right command line without argparse, which would add a sixth to a query.

It takes the same `add_argument` calls. Help, mistakes and odd spellings are left to argparse.
"""

from __future__ import annotations

from types import SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class QuickParser:
    """For a command whose only positional argument is `words`."""

    def __init__(self) -> None:
        self._flags: dict[str, dict[str, Any]] = {}
        self._exclusive: list[QuickParser] = []

    def add_argument(self, name: str, **settings: Any) -> None:
        if name != "words":
            self._flags[name] = {"dest": name[2:].replace("-", "_"), **settings}

    def add_argument_group(self, title: str) -> QuickParser:
        return self

    def add_mutually_exclusive_group(self) -> QuickParser:
        self._exclusive.append(QuickParser())
        return self._exclusive[-1]

    def parse(self, arguments: list[str]) -> SimpleNamespace | None:
        flags = dict(self._flags)
        for group in self._exclusive:
            if len(group._flags.keys() & arguments) > 1:
                return None
            flags |= group._flags
        values: dict[str, Any] = {"words": []}
        for flag in flags.values():
            values[flag["dest"]] = False if _is_switch(flag) else flag.get("default")

        rest = iter(arguments)
        for argument in rest:
            if argument == "--":
                values["words"] += rest
            elif not argument.startswith("-"):
                values["words"].append(argument)
            elif argument not in flags:
                return None
            elif _is_switch(flags[argument]):
                values[flags[argument]["dest"]] = True
            elif not _store(values, flags[argument], next(rest, "-")):
                return None
        return SimpleNamespace(**values)


def _is_switch(flag: dict[str, Any]) -> bool:
    return flag.get("action") == "store_true"


def _store(values: dict[str, Any], flag: dict[str, Any], text: str) -> bool:
    if text.startswith("-") or text not in flag.get("choices", [text]):
        return False
    try:
        value = flag.get("type", str)(text)
    except Exception:  # argparse will say what is wrong with it
        return False
    is_repeatable = flag.get("action") == "append"
    values[flag["dest"]] = [*(values[flag["dest"]] or []), value] if is_repeatable else value
    return True
