"""Describes the tools to a client, and checks the arguments of its calls."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from recallctl.errors import RecallError
from recallctl.mcp import tools
from recallctl.protocol.text import clipped

_ERROR_CHARS = 1000
_FOR_THE_CLIENT = ("wait_for_previous",)  # Gemini CLI adds it to every tool, and passes it on
_TOOLS: dict[str, Callable[..., str]] = {
    tool.__name__: tool for tool in (*tools.READING, *tools.WRITING)
}


def described() -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "description": inspect.getdoc(tool),
            "inputSchema": _schema(tool),
            "annotations": {
                "readOnlyHint": tool in tools.READING,
                "destructiveHint": False,
                "openWorldHint": False,
            },
        }
        for name, tool in _TOOLS.items()
    ]


def call(name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
    """Return the answer, and whether it is an error. The model reads either, and can try again."""
    try:
        if name not in _TOOLS:
            raise RecallError(f"Unknown tool: {name}")
        return _TOOLS[name](**_checked(name, arguments)), False
    except (RecallError, OSError) as error:
        return clipped(str(error), _ERROR_CHARS), True


def _schema(tool: Callable[..., str]) -> dict[str, Any]:
    properties, required = {}, []
    for name, parameter in inspect.signature(tool).parameters.items():
        properties[name] = msgspec.json.schema(parameter.annotation)
        if parameter.default is parameter.empty:
            required.append(name)
        else:
            properties[name]["default"] = parameter.default
    return {"type": "object", "properties": properties, "required": required}


def _checked(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    known, checked = inspect.signature(_TOOLS[name]).parameters, {}
    for argument, value in arguments.items():
        if argument in _FOR_THE_CLIENT:
            continue
        if argument not in known:  # a misspelt filter must not pass for none
            raise RecallError(f"{name} has no `{argument[:100]}`; it takes {', '.join(known)}")
        if value in (None, "") and known[argument].default is not inspect.Parameter.empty:
            continue  # some models fill in every argument
        try:
            checked[argument] = _converted(value, known[argument].annotation)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise RecallError(f"`{argument}` is wrong: {error}") from error
    for argument, parameter in known.items():
        if parameter.default is parameter.empty and argument not in checked:
            raise RecallError(f"{name} needs `{argument}`")
    return checked


def _converted(value: object, kind: Any) -> object:
    """Models sometimes send a number, a truth value or a list as a string, or an id as a number."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        if type(value) is int:
            with suppress(msgspec.ValidationError):
                return msgspec.convert(str(value), kind)
        if isinstance(value, str):
            with suppress(ValueError, RecursionError):
                return msgspec.convert(json.loads(value), kind, strict=False)
        raise
