"""Looks for time that grows faster than the text, in patterns and in functions of a text.

    python bench/growth.py [--only NAME]

Each pattern that the daemon or the client compiles is fed long repeats of pieces of itself, alone
and after each other piece, through the methods that its module calls on it. Each function that
takes one text is fed repeats of the marks that text is built from. Exits 1 if it finds any.
"""

import argparse
import ast
import importlib
import inspect
import pkgutil
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from re import _parser  # type: ignore[attr-defined]
from types import ModuleType
from typing import Any

import recallctl
import recalld.errors

Pattern = re.Pattern[Any]
Probe = Callable[[str], object]

SCREENED_CHARS, CONFIRMED_CHARS = 2500, 20_000
NOTICED_SECONDS = 0.0015
GIVEN_UP_SECONDS = 2.0
GROWTH = 9  # for four times the text: 4 if linear, 16 if quadratic
MOST_PIECES = 40
PLAIN = ["a", "A", "1", " ", "\n", "a ", "a\n", " \n", "a.", "-", "/", "あ"]
MARKS = [*PLAIN, *"\t\r`'\"([{<>*_#|\\:;,.!?&$=@“「\x1b\u200d", "```\n", "> a\n", "<a>", "</a>"]
MARKS += ["A. ", "a? ", "- a\n", "a/", "aA", "<<a\n", "$(", "error: a\n", "a && ", "[a](", '"a" ']
_CLASSES = {"DIGIT": "1", "SPACE": " \n", "WORD": "a", "NOT_SPACE": "a", "NOT_WORD": "- "}
_ANCHORED = ("match", "fullmatch")
_METHODS = (*_ANCHORED, "search", "sub", "subn", "split", "findall", "finditer", "pattern")
# markdown-it parses this one's text, under a limit on its size and a budget of time.
_NOT_OURS = {"prose"}
_TEXTS = {"text", "prompt", "sentence", "command", "line", "reply", "said", "doc", "output", "raw"}


class TooSlowError(Exception):
    pass


def modules() -> Iterator[ModuleType]:
    for package in (recalld, recallctl):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not found.name.endswith("__main__"):
                yield importlib.import_module(found.name)


def patterns_in(value: object) -> Iterator[Pattern]:
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from patterns_in(item)


def patterns(module: ModuleType, all_source: str) -> Iterator[tuple[str, Pattern, bool]]:
    """Yield each with its name, and whether it is only ever tried at one position."""
    source = inspect.getsource(module)
    for name, value in vars(module).items():
        for pattern in patterns_in(value) if re.search(rf"(?m)^{name}\b", source) else ():
            scope = source if name.startswith("_") else all_source
            used = set(re.findall(rf"\b{name}\b(?! =)(?:\.({'|'.join(_METHODS)})\b)?", scope))
            yield name, pattern, used <= {*_ANCHORED, "pattern"}
    for call in ast.walk(ast.parse(source)):
        match call:
            case ast.Call(ast.Attribute(ast.Name("re"), method), [ast.Constant(str(text)), *_]):
                if method in _METHODS:
                    yield f"line {call.lineno}", re.compile(text), method in _ANCHORED


def spellings(nodes: Any, pieces: list[str]) -> list[str]:
    """Return a few texts that parsed nodes match, and add to `pieces` their parts and starts."""
    texts, literal = [""], ""
    for operation, value in nodes:
        kind, options = str(operation), [""]
        if kind == "LITERAL":
            options = [chr(value)]
        elif kind in ("ANY", "NOT_LITERAL"):
            options = ["a"]
        elif kind == "IN":
            options = list(_members(value))[:3] or ["a"]
        elif kind == "BRANCH":
            options = [text for branch in value[1] for text in spellings(branch, pieces)[:2]]
        elif kind in ("SUBPATTERN", "ATOMIC_GROUP") or kind.endswith("REPEAT"):
            options = spellings(value if kind == "ATOMIC_GROUP" else value[-1], pieces)
        elif kind.startswith("ASSERT"):
            spellings(value[1], pieces)
        if kind.endswith("REPEAT") and value[1] > 100:
            pieces[:0] = [*options[:4], *texts[:6], *(text + options[0] for text in texts[:3])]
        literal = literal + options[0] if kind == "LITERAL" else ""
        pieces += [literal] if len(literal) > 2 else []
        count = min(max(len(texts), len(options)), 8)
        texts = [texts[n % len(texts)] + options[n % len(options)] for n in range(count)]
    return texts


def _members(items: Any) -> Iterator[str]:
    for operation, value in items:
        if str(operation) == "NEGATE":
            yield from "a "
            return
        if str(operation) == "CATEGORY":
            yield from _CLASSES.get(str(value).removeprefix("CATEGORY_"), "a")
        else:
            yield chr(value if isinstance(value, int) else value[0])


def attacks(pattern: Pattern) -> list[tuple[str, str]]:
    """Return pairs of a start and a piece to repeat after it."""
    pieces: list[str] = []
    whole = spellings(_parser.parse(pattern.pattern, pattern.flags), pieces)
    own = list(dict.fromkeys(filter(None, [*whole[:4], *pieces])))[:MOST_PIECES]
    short = list(dict.fromkeys([*PLAIN, *(piece for piece in own if len(piece) < 3)]))
    alone = [piece + gap for piece in [*own, *short] for gap in ("", " ", "\n", " a ")]
    return [*product([""], alone), *product(own, short), *product(short[:6], own)]


def seconds(probe: Probe, text: str) -> float:
    signal.setitimer(signal.ITIMER_VIRTUAL, GIVEN_UP_SECONDS)
    start = time.process_time()
    try:
        probe(text)
    except TooSlowError:
        return float("inf")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.process_time() - start


def first_to_grow(probe: Probe, pairs: list[tuple[str, str]], chars: int) -> tuple[str, str] | None:
    for start, piece in pairs:

        def timed(size: int, start: str = start, piece: str = piece) -> float:
            return seconds(probe, f"{start}{piece * (size // len(piece))}~\x7f")

        if timed(chars) > NOTICED_SECONDS:
            size = chars * CONFIRMED_CHARS // SCREENED_CHARS
            if all(timed(size) >= max(0.02, GROWTH * timed(size // 4)) for _ in range(2)):
                return start, piece
    return None


def scan(pattern: Pattern, is_anchored: bool, text: str) -> object:
    given = text.encode(errors="replace") if isinstance(pattern.pattern, bytes) else text
    return pattern.match(given) if is_anchored else pattern.findall(given)


def text_functions(module: ModuleType) -> Iterator[tuple[str, Callable[[str], object]]]:
    for name, function in inspect.getmembers(module, inspect.isfunction):
        parameters = inspect.signature(function).parameters.values()
        needed = [p for p in parameters if p.default is p.empty]
        is_own = function.__module__ == module.__name__ and name[0] != "_" and name not in _NOT_OURS
        if is_own and [(p.name in _TEXTS, p.annotation) for p in needed] == [(True, str)]:
            yield name, function


def call(function: Callable[[str], object], text: str) -> None:
    with suppress(ValueError, recallctl.RecallError, recalld.errors.UserError):
        if isinstance(result := function(text), Iterator):
            list(result)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", default="", help="a pattern for the names of the modules")
    options = parser.parse_args()

    def give_up(*_: object) -> None:
        raise TooSlowError

    signal.signal(signal.SIGVTALRM, give_up)
    every = list(modules())
    all_source = "\n".join(map(inspect.getsource, every))
    checked = found = 0
    for module in (module for module in every if re.search(options.only, module.__name__)):
        trials: list[tuple[str, Probe, list[tuple[str, str]]]] = [
            (name, partial(scan, pattern, is_anchored), attacks(pattern))
            for name, pattern, is_anchored in patterns(module, all_source)
        ]
        marks = [("", mark) for mark in MARKS]
        trials += [(f"{name}()", partial(call, f), marks) for name, f in text_functions(module)]
        for name, probe, pairs in trials:
            checked += 1
            if attack := first_to_grow(probe, pairs, SCREENED_CHARS):
                found += 1
                print(f"{module.__name__} {name}: {attack[0]!r} + {attack[1]!r} * n", flush=True)
    print(f"{found} of {checked} patterns and functions grow faster than their input")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
