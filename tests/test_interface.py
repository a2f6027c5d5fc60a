"""What a release offered is still there. For a release, run this file to record what is new."""

import argparse
import inspect
import pkgutil
from importlib import import_module
from pathlib import Path
from typing import get_args

import recallctl
from recallctl import types
from recallctl.commands import COMMANDS
from recallctl.parser import command_parser
from recallctl.types.base import Reply
from recalld.api.app import Api

RELEASED = Path(__file__).with_name("samples") / "interface.txt"


def commands(parser):
    yield parser.prog, [flag for action in parser._actions for flag in action.option_strings]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for inner in action.choices.values():
                yield from commands(inner)


def routes():
    document = Api().openapi()
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            content = route.get("requestBody", {}).get("content", {}).get("application/json", {})
            model = content.get("schema", {}).get("$ref", "").rpartition("/")[2]
            in_body = document["components"]["schemas"].get(model, {}).get("properties", {})
            in_url = [parameter["name"] for parameter in route.get("parameters", [])]
            yield f"{method.upper()} {path}", [*in_url, *in_body]


def parameters(function):
    for place, parameter in enumerate(list(inspect.signature(function).parameters.values())[1:]):
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from get_args(parameter.annotation)[0].__annotations__
        elif parameter.kind is parameter.KEYWORD_ONLY:
            yield parameter.name
        else:
            yield f"{place}:{parameter.name}"


def python():
    yield "recallctl", recallctl.__all__
    for name, method in inspect.getmembers(recallctl.Client, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            yield f"recallctl.Client.{name}", list(parameters(method))
    for found in pkgutil.iter_modules(types.__path__, "recallctl.types."):
        for name, kind in inspect.getmembers(import_module(found.name), inspect.isclass):
            if issubclass(kind, Reply) and kind.__module__ == found.name:
                yield f"{found.name}.{name}", list(kind.__struct_encode_fields__)


def interface():
    offered = [pair for name in COMMANDS for pair in commands(command_parser(name))]
    return dict([*offered, *routes(), *python()])


def test_nothing_that_was_released_is_gone():
    offered, gone = interface(), {}
    for line in RELEASED.read_text().splitlines():
        name, _, parts = line.partition(" =")
        if lost := {name, *parts.split()} - ({name, *offered[name]} if name in offered else set()):
            gone[name] = lost
    assert gone == {}


if __name__ == "__main__":
    lines = (" ".join([name, "=", *parts]) + "\n" for name, parts in interface().items())
    RELEASED.write_text("".join(lines))
