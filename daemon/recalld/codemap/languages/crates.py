"""Builds each Rust crate's tree of modules from its `mod` lines, and follows paths through it."""

from __future__ import annotations

import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from posixpath import basename, dirname
from typing import Any

from recalld.codemap.outline import Import, Outlines
from recalld.codemap.tree import Tree, join

DECLARED = "mod"  # starts the names of a `mod NAME;`, before NAME and the file chosen for it
_USUAL_ROOT = re.compile(
    r"src/main\.rs|build\.rs|(?:src/bin|tests|examples|benches)/[^/]+(?:/main)?\.rs"
)
_TARGETS = ("bin", "test", "example", "bench")
_DEPENDENCIES = ("dependencies", "dev-dependencies", "build-dependencies")


@dataclass(eq=False)
class _Module:
    file: str
    parent: _Module | None
    crates: dict[str, str]  # the packages that its own depends on, by the name that it uses
    children: dict[str, list[_Module]] = field(default_factory=dict)  # several, by `cfg`
    globs: list[tuple[str, ...]] = field(default_factory=list)  # its `use PATH::*`

    def inline(self, scope: str) -> _Module:
        module = self
        for name in filter(None, scope.split("/")):
            twins = module.children.setdefault(name, [])
            if all(twin.file != self.file for twin in twins):
                twins.append(_Module(self.file, module, self.crates))
            module = next(twin for twin in twins if twin.file == self.file)
        return module


class Crates:
    def __init__(self, tree: Tree, outlines: Outlines) -> None:
        self._outlines = outlines
        self._modules: dict[str, _Module] = {}  # a file that several crates share, by the first
        self._libraries: dict[str, _Module] = {}
        self._declared: dict[tuple[str, Import], list[str]] = defaultdict(list)
        for path in tree.named("Cargo.toml"):
            try:
                self._add_package(dirname(path), tomllib.loads(tree.text(path)))
            except (ValueError, LookupError, TypeError, AttributeError):
                continue  # only a workspace, or malformed
        for path in sorted(outlines):
            if basename(path) in ("lib.rs", "main.rs"):
                self._add(path, None, {}, True)

    def resolve(self, path: str, imported: Import) -> list[str]:
        if path not in self._modules or not imported.names:
            return []
        if imported.names[0] == DECLARED:
            return self._declared[path, imported]
        here = self._modules[path].inline(imported.source)
        return [module.file for module in self._follow(here, imported.names, True)]

    def _follow(self, here: _Module, names: tuple[str, ...], via_globs: bool) -> list[_Module]:
        """Return the last module on a path."""

        def inside(module: _Module, name: str) -> list[_Module]:
            globs = module.globs if via_globs else []
            opened = (other for glob in globs for other in self._follow(module, glob, False))
            return module.children.get(name) or [
                c for o in opened for c in o.children.get(name, [])
            ]

        first, *rest = names
        if first == "crate":
            while here.parent:
                here = here.parent
        elif first in ("self", "super") or inside(here, first):
            rest = [first, *rest]
        elif library := self._libraries.get(here.crates.get(first, "")):
            here = library
        else:
            return []
        reached = [here]
        for name in rest:
            if name == "super":
                reached = [module.parent or module for module in reached]
            elif inner := [child for module in reached for child in inside(module, name)]:
                reached = inner
            elif name != "self":
                break
        return reached

    def _add_package(self, folder: str, manifest: dict[str, Any]) -> None:
        name, library = manifest["package"]["name"], manifest.get("lib", {})
        crates = {library.get("name", name).replace("-", "_"): name}
        for section in (manifest, *manifest.get("target", {}).values()):
            for kind in _DEPENDENCIES:
                for alias, needs in section.get(kind, {}).items():
                    package = needs.get("package", alias) if isinstance(needs, dict) else alias
                    crates[alias.replace("-", "_")] = package
        if root := self._add(join(folder, library.get("path", "src/lib.rs")), None, crates, True):
            self._libraries[name] = root
        named = (target.get("path", "") for kind in _TARGETS for target in manifest.get(kind, []))
        inside = (
            p.removeprefix(folder).lstrip("/") for p in self._outlines if p.startswith(folder)
        )
        for path in [*named, *filter(_USUAL_ROOT.fullmatch, inside)]:
            self._add(join(folder, path), None, crates, True)

    def _add(
        self, path: str, parent: _Module | None, crates: dict[str, str], owns_folder: bool
    ) -> _Module | None:
        if path in self._modules or path not in self._outlines:
            return self._modules.get(path)
        module = self._modules[path] = _Module(path, parent, crates)
        folder = dirname(path) if owns_folder or basename(path) == "mod.rs" else path[:-3]
        for imported in self._outlines[path].imports:
            holder = module.inline(imported.source)
            if imported.names[-1:] == ("*",):
                holder.globs.append(imported.names)
            if imported.names[:1] != (DECLARED,) or len(imported.names) != 3:
                continue
            _, name, chosen = imported.names
            inside = join(folder, imported.source)
            files = [join(inside, f"{name}.rs"), join(inside, name, "mod.rs")]
            for file in (
                [join(inside if imported.source else dirname(path), chosen)] if chosen else files
            ):
                if child := self._add(file, holder, crates, bool(chosen)):
                    holder.children.setdefault(name, []).append(child)
                    self._declared[path, imported].append(file)
        return module
