"""Finds what a JavaScript import means: a relative file, a tsconfig path, or a workspace."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cache
from posixpath import dirname, splitext
from typing import Any

from recallctl.types.base import Json
from recalld.codemap.outline import Import, Outlines
from recalld.codemap.tree import Tree, folders_above, join

_TYPED = (".ts", ".tsx", ".d.ts")
_UNTYPED = (".js", ".jsx", ".mjs", ".cjs")
# TypeScript imports a file by the name that it will have once compiled.
_COMPILED_FROM = {".js": _TYPED, ".jsx": _TYPED, ".mjs": (".mts", ".d.mts"), ".cjs": (".cts",)}
_BUILT = re.compile(r"(?:dist|build|lib|out)(?:/(?:esm|cjs|es|types))?/(.+?)(?:\.d)?\.[cm]?[jt]s")
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")
_YAML_ITEM = re.compile(r"""^[ \t]*-\s*+["']?([^\s"'#]+)""", re.M)
_CONFIGS = ("tsconfig.json", "jsconfig.json")


class NodeResolver:
    def __init__(self, tree: Tree, outlines: Outlines) -> None:
        self._tree, self._sources = tree, outlines
        self._packages = {dirname(path): self._json(path) for path in tree.named("package.json")}
        self._workspaces = {str(self._packages[f].get("name")): f for f in self._members()}
        self._aliases = cache(self._read_aliases)

    def __call__(self, path: str, imported: Import) -> list[str]:
        endings = (*_UNTYPED, *_TYPED) if path.endswith(_UNTYPED) else (*_TYPED, *_UNTYPED)
        for place in self._places(path, imported.source.partition("?")[0]):
            stem, suffix = splitext(place)
            compiled = [stem + ending for ending in _COMPILED_FROM.get(suffix, ())]
            files = [place, *compiled] if path.endswith(_UNTYPED) else [*compiled, place]
            files += [place + ending for ending in endings if not place.endswith("/")]
            files += [join(place, f"index{ending}") for ending in endings]
            if found := [file for file in files if file in self._sources]:
                return found[:1]
        return []

    def _places(self, path: str, source: str) -> Iterator[str]:
        if source.partition("/")[0] in (".", ".."):
            place = join(dirname(path), source)
            yield from self._inside(place, "") if place in self._packages else []
            yield f"{place}/" if source.rpartition("/")[2] in ("", ".", "..") else place
            return
        above = list(folders_above(path))
        configs = (join(folder, name) for folder in above for name in _CONFIGS)
        if config := next((config for config in configs if config in self._tree.files), None):
            yield from _mapped(self._aliases(config), source)
        workspaces = self._workspaces
        if (
            own := next((folder for folder in above if folder in self._packages), None)
        ) is not None:
            yield from _with_sources(own, _mapped(self._packages[own].get("imports"), source))
            workspaces = {**workspaces, str(self._packages[own].get("name")): own}
        name = "/".join(source.split("/")[: 1 + source.startswith("@")])
        if name in workspaces:
            yield from self._inside(workspaces[name], source[len(name) :])

    def _inside(self, folder: str, subpath: str) -> Iterator[str]:
        package = self._packages[folder]
        exports = package.get("exports")
        if not (isinstance(exports, dict) and any(key.startswith(".") for key in exports)):
            exports = {".": exports}
        entries = _strings([package.get(key) for key in ("source", "module", "main", "types")])
        targets = [*_mapped(exports, f".{subpath}"), *([] if subpath else entries)]
        return _with_sources(folder, [*targets, f".{subpath}", f"src{subpath}"])

    def _members(self) -> list[str]:
        patterns = [
            join(folder, pattern)
            for folder, package in self._packages.items()
            for pattern in _strings(package.get("workspaces"))
        ]
        for path in self._tree.named("pnpm-workspace.yaml"):
            patterns += [join(dirname(path), p) for p in _YAML_ITEM.findall(self._tree.text(path))]
        return [folder for folder in self._packages if any(fnmatch(folder, p) for p in patterns)]

    def _read_aliases(self, config: str) -> Json:
        """Return `paths` and `baseUrl` as one table, relative to the root."""
        aliases: Json = {}
        # Project templates keep their paths in a config that the main one only refers to.
        referred = (
            join(dirname(config), p) for p in _strings(self._json(config).get("references"))
        )
        for path in [*referred, config]:
            base, home, table = None, "", {}
            for folder, options in self._options(path, set()):
                if isinstance(options.get("baseUrl"), str):
                    base = join(folder, options["baseUrl"])
                if isinstance(options.get("paths"), dict):
                    home, table = folder, options["paths"]
            for pattern, targets in table.items():
                aliases[pattern] = [
                    join(home if base is None else base, t) for t in _strings(targets)
                ]
            if base is not None:
                aliases["*"] = [*aliases.get("*", []), join(base, "*")]
        return aliases

    def _options(self, config: str, seen: set[str]) -> Iterator[tuple[str, Json]]:
        """Yield the folder and options of each config that `config` extends, and last its own."""
        if config in seen:
            return
        seen.add(config)
        content = self._json(config)
        for parent in _strings(content.get("extends")):
            path = join(dirname(config), parent)
            for name, folder in self._workspaces.items():
                if parent.startswith(f"{name}/"):
                    path = join(folder, parent[len(name) + 1 :])
            yield from self._options(path.removesuffix(".json") + ".json", seen)
        if isinstance(options := content.get("compilerOptions"), dict):
            yield dirname(config), options

    def _json(self, path: str) -> Json:
        """A tsconfig may have comments, and commas after the last item."""
        try:
            content = json.loads(_LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", self._tree.text(path))))
        except (ValueError, RecursionError):
            return {}
        return content if isinstance(content, dict) else {}


def _mapped(table: Any, source: str) -> list[str]:
    """Look `source` up among patterns that may have one `*`. The most specific comes first."""
    found = []
    for pattern, targets in table.items() if isinstance(table, dict) else []:
        start, star, end = pattern.partition("*")
        if source == pattern or (star and source.startswith(start) and source.endswith(end)):
            middle = source[len(start) : len(source) - len(end)]
            found += [(len(start), target.replace("*", middle)) for target in _strings(targets)]
    return [target for _, target in sorted(found, key=lambda match: -match[0])]


def _with_sources(folder: str, targets: list[str]) -> Iterator[str]:
    """A manifest names built files, which git ignores; what they are built from is in `src`."""
    for target in targets:
        yield join(folder, target)
        if built := _BUILT.fullmatch(join(target)):
            yield join(folder, "src", built[1])


def _strings(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [string for item in items for string in _strings(item)]
    return [value] if isinstance(value, str) else []
