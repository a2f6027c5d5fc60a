"""Go. An import names a package; it leads to the files there that define what is used."""

from __future__ import annotations

import re
from collections import defaultdict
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
from recalld.codemap.tree import Tree, join

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_MODULE = re.compile(r'^[ \t]*module\s+"?([^\s"]+)', re.M)
_DEFINITIONS = ("function_declaration", "type_spec", "type_alias", "const_spec", "var_spec")


def outline(root: SgNode) -> Outline:
    used: dict[str, set[str]] = defaultdict(set)
    for node in nodes(root, "selector_expression", "qualified_type"):
        owner = field(node, "operand") or field(node, "package")
        used[owner].add(field(node, "field") or field(node, "name"))
    imports = []
    for node in nodes(root, "import_spec"):
        source = field(node, "path")[1:-1]
        alias = field(node, "name") or re.sub(r"/v\d+$", "", source).rpartition("/")[2]
        imports.append(Import(source, tuple(sorted(used[alias]))))
    public = [
        (name.text(), top)
        for top in parts(root)
        for node in ([top] if top.field("body") else nodes(top, *_DEFINITIONS))
        if node.kind() in _DEFINITIONS
        for name in node.field_children("name")
        if name.text()[:1].isupper()
    ]
    return Outline(opening_comment(root), [name for name, _ in public], imports, lead(public))


def resolver(tree: Tree, outlines: Outlines) -> Resolver:
    declared = ((_MODULE.search(tree.text(path)), dirname(path)) for path in tree.named("go.mod"))
    modules = sorted(((name[1], folder) for name, folder in declared if name), reverse=True)
    packages = defaultdict(list)
    for path in outlines:
        if not path.endswith("_test.go"):
            packages[dirname(path)].append(path)

    def resolve(path: str, imported: Import) -> list[str]:
        for name, folder in modules:  # a nested module comes before the one around it
            if f"{imported.source}/".startswith(f"{name}/"):
                files = packages[join(folder, imported.source[len(name) + 1 :])]
                used = set(imported.names)
                return [file for file in files if used.intersection(outlines[file].names)] or files
        return []

    return resolve
