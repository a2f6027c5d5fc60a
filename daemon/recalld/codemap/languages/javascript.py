"""JavaScript and TypeScript."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from recalld.codemap.languages.node import NodeResolver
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

_TYPE_IN_JSDOC = re.compile(r"""@\w+\s*\{[^{}]*?\bimport\(["']([^"']+)""")


def outline(root: SgNode) -> Outline:
    sources = []
    for node in nodes(root, "import_statement", "export_statement"):
        # `import x = require("y")` holds its source one level down.
        sources += [holder.field("source") for holder in (node, *parts(node))]
    for call in root.find_all(
        kind="call_expression", has={"field": "function", "regex": "^(require|import)$"}
    ):
        sources += parts(call.field("arguments") or call)[:1]
    literal = (s.text() for s in sources if s and s.kind() in ("string", "template_string"))
    imports = [Import(text[1:-1]) for text in literal if "${" not in text]
    for comment in root.find_all(kind="comment", regex=r"^/\*\*"):
        imports += map(Import, _TYPE_IN_JSDOC.findall(comment.text()))
    exports = [node for node in parts(root) if node.kind() == "export_statement"]
    public = [
        (name, node)
        for node in exports or parts(root)
        for name in _declared(node.field("declaration") or node)
        if name.isidentifier()
    ]
    return Outline(opening_comment(root), list(dict(public)), imports, lead(public))


def _declared(node: SgNode) -> list[str]:
    inner = [
        part for part in parts(node) if part.kind() in ("variable_declarator", "export_clause")
    ]
    named = [node, *inner, *(specifier for part in inner for specifier in parts(part))]
    return [
        field(part, "alias") or field(part, "name")
        for part in named
        if not field(part, "value").startswith("require(")
    ]


def resolver(tree: Tree, outlines: Outlines) -> Resolver:
    return NodeResolver(tree, outlines)
