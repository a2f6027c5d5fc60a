"""Rust. An import's `source` is the inline modules around it, and its `names` are its path."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from recalld.codemap.languages.crates import DECLARED, Crates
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
from recalld.codemap.tree import Tree

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_PATHS = ("scoped_identifier", "scoped_type_identifier")
_PATH_ATTRIBUTE = re.compile(r'\bpath\s*=\s*"([^"]+)"')
_PATH_AMONG_TOKENS = re.compile(r'"(?:[^"\\]|\\.)*+"|//.*|(?<![\w:])(\w+(?:::\w+)+)')
_LEADING_NAMES = re.compile(r"[\w#:*]*")


def outline(root: SgNode) -> Outline:
    items = [item for item in parts(root) if item.kind() != "mod_item" and item.field("name")]
    public = [item for item in items if item.text().startswith("pub")] or items
    docs = [c.text() for c in root.children() if c.text().startswith(("//!", "/*!"))]
    doc = "\n".join(line[3:].removesuffix("*/").strip() for line in docs)
    return Outline(
        doc.strip() or opening_comment(root),
        [field(item, "name") for item in public],
        list(dict.fromkeys(_spelt_out(list(_imports(root, ""))))),
        lead((field(item, "name"), item) for item in public),
    )


def _spelt_out(imports: list[Import]) -> Iterator[Import]:
    """After `use crate::ast`, `ast::parse::Parser` is a path into the crate."""
    brought: dict[tuple[str, str], tuple[str, ...]] = {}
    for imported in imports:
        names = imported.names[:-1] if imported.names[-1:] == ("self",) else imported.names
        if len(names) > 1 and names[0] != DECLARED:
            brought.setdefault((imported.source, names[-1]), names)
    for imported in imports:
        yield imported
        if imported.names[2:] and (start := brought.get((imported.source, imported.names[0]))):
            yield Import(imported.source, start + imported.names[1:])


def _imports(root: SgNode, outer: str) -> Iterator[Import]:
    from ast_grep_py import SgRoot

    kinds = ("use_declaration", "extern_crate_declaration", "mod_item", "macro_invocation")
    for node in nodes(root, *kinds, *_PATHS):
        above = node.ancestors()
        inline = [
            field(holder, "name") for holder in reversed(above) if holder.kind() == "mod_item"
        ]
        scope = "/".join(filter(None, [outer, *inline]))
        match node.kind():
            case "use_declaration":
                for path in _used(node.field("argument"), ()):
                    yield Import(scope, path)
            case "extern_crate_declaration":
                yield Import(scope, _split(field(node, "name")))
            case "mod_item":
                files = [] if node.field("body") else _chosen_files(node) or [""]
                for file in files:
                    yield Import(scope, (DECLARED, *_split(field(node, "name")), file))
            case "macro_invocation":
                # Macros such as cfg_if! hide whole items from the grammar.
                inside = parts(node)[-1].text()[1:-1]
                if re.search(r"\b(?:mod|use)\s", inside):
                    yield from _imports(SgRoot(inside, "rust").root(), scope)
                else:
                    paths = filter(None, _PATH_AMONG_TOKENS.findall(inside))
                    yield from (Import(scope, _split(path)) for path in paths)
            case _ if above[0].kind() not in _PATHS:
                if all(
                    holder.kind() not in ("use_declaration", "visibility_modifier")
                    for holder in above
                ):
                    yield Import(scope, _split(node.text()))


def _used(node: SgNode | None, start: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Flatten `a::{b, c::{self, d}}`."""
    if node is None:
        return
    if node.kind() == "use_list":
        for item in parts(node):
            yield from _used(item, start)
    elif node.kind() == "scoped_use_list":
        yield from _used(node.field("list"), start + _split(field(node, "path")))
    else:
        yield start + _split(node.text())


def _split(path: str) -> tuple[str, ...]:
    start = _LEADING_NAMES.match(path)
    return tuple(
        name.removeprefix("r#") for name in (start[0] if start else "").split("::") if name
    )


def _chosen_files(declaration: SgNode) -> list[str]:
    """Return what `#[path = "..."]` names; with `cfg_attr` the usual file may serve too."""
    files: list[str] = []
    node = declaration.prev()
    while node and node.kind() in ("attribute_item", "line_comment", "block_comment"):
        if node.kind() == "attribute_item" and (named := _PATH_ATTRIBUTE.findall(node.text())):
            files += [*named, ""] if "cfg_attr" in node.text() else named
        node = node.prev()
    return files


def resolver(tree: Tree, outlines: Outlines) -> Resolver:
    return Crates(tree, outlines).resolve
