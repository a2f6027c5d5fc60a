"""One module for each language: `outline` reads a syntax tree, `resolver` finds imported files."""

from recalld.codemap.languages import go, javascript, python, rust

# By a file's suffix: the grammar's name, and the module that knows the language.
LANGUAGES = {
    **dict.fromkeys([".py", ".pyi"], ("python", python)),
    **dict.fromkeys([".js", ".jsx", ".mjs", ".cjs"], ("javascript", javascript)),
    **dict.fromkeys([".ts", ".mts", ".cts"], ("typescript", javascript)),
    ".tsx": ("tsx", javascript),
    ".go": ("go", go),
    ".rs": ("rust", rust),
}
