"""Python."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from posixpath import dirname
from typing import TYPE_CHECKING

from recalld.codemap.outline import (
    Import,
    Outline,
    Outlines,
    Resolver,
    field,
    lead,
    nodes,
    opening_comment,
    parts,
)
from recalld.codemap.tree import Tree, folders_above, join

if TYPE_CHECKING:
    from ast_grep_py import SgNode


def outline(root: SgNode) -> Outline:
    imports = []
    for node in nodes(root, "import_statement", "import_from_statement"):
        names = tuple(field(name, "name") or name.text() for name in node.field_children("name"))
        if source := field(node, "module_name"):
            imports.append(Import("".join(source.split()), names))
        else:
            imports += map(Import, names)
    defined = (node.field("definition") or node for node in parts(root))
    named = [(field(node, "name"), node) for node in defined if node.kind().endswith("_definition")]
    public = [(name, node) for name, node in named if not name.startswith("_")]
    doc = _docstring(root) or opening_comment(root)
    return Outline(doc, [name for name, _ in public], imports, lead(public, _docstring))


def _docstring(holder: SgNode) -> str:
    first = next(iter(parts(holder.field("body") or holder)), holder)
    string = parts(first)[0] if first.kind() == "expression_statement" else first
    content = string.find(kind="string_content") if string.kind() == "string" else None
    return content.text() if content else ""


def resolver(tree: Tree, outlines: Outlines) -> Resolver:
    packages = {dirname(path) for path in tree.named("__init__.py")}
    tops = {dirname(p) for p in packages if packages.isdisjoint(folders_above(p)) or "" in packages}
    shared_roots = ["src", *sorted(tops - packages, key=lambda root: (root.count("/"), root))]

    def module(stem: str) -> str | None:
        endings = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")
        return next((p for end in endings if (p := (stem + end).lstrip("/")) in outlines), None)

    def stems(path: str, source: str) -> Iterator[str]:
        """Yield where a module may lie, as the folders that could be on `sys.path` are tried."""
        names = source.lstrip(".").split(".")
        if dots := len(source) - len(source.lstrip(".")):
            yield join(path, *[".."] * dots, *names)
        elif names[0] not in sys.stdlib_module_names:
            own = (folder for folder in folders_above(path) if folder not in packages)
            for root in [*own, *shared_roots]:
                yield join(root, *names)
            if "" in packages and names[0] == tree.root.name:
                yield join("", *names[1:])

    def resolve(path: str, imported: Import) -> set[str]:
        for stem in stems(path, imported.source):
            inner = (module(join(stem, name)) for name in imported.names or [""])
            if found := {file for name in inner if (file := name or module(stem))}:
                return found
        return set()

    return resolve
