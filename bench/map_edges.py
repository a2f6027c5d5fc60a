"""Compares the project map's import edges with what a language's own tools resolve.

examples:
  python bench/map_edges.py grimp . daemon/recalld client/recallctl
  python bench/map_edges.py tsc DIR
  python bench/map_edges.py go DIR
  python bench/map_edges.py rustc DIR --edition 2018 --cfg test
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from posixpath import dirname

import grimp

from recalld.codemap.building import build
from recalld.index.text import Cleaner
from recalld.state.database import State

Edges = set[tuple[str, str]]
Truth = tuple[set[str], Edges]  # the files that the tool looked at, and their imports


def by_grimp(root: Path, packages: list[str]) -> Truth:
    folders = {Path(package).name: Path(package).parent for package in packages}
    sys.path[:0] = [str(root / folder) for folder in folders.values()]
    graph = grimp.build_graph(*folders, cache_dir=None)

    def file(module: str) -> str:
        stem = folders[module.partition(".")[0]].joinpath(*module.split("."))
        return f"{stem}/__init__.py" if (root / stem).is_dir() else f"{stem}.py"

    imports = graph.find_modules_directly_imported_by
    edges = {(file(module), file(to)) for module in graph.modules for to in imports(module)}
    return set(map(file, graph.modules)), edges


def by_tsc(root: Path, arguments: list[str]) -> Truth:
    files, edges, file = set(), set(), ""
    for line in lines(root, "tsc", "--listFilesOnly", "--explainFiles", "--noEmit", *arguments):
        if not line.startswith(" "):
            files.add(file := line)
        elif importer := re.match(r"  Imported via .* from file '([^']+)'", line):
            edges.add((importer[1], file))
    return files, edges


def by_go(root: Path, arguments: list[str]) -> Truth:
    """Go imports packages, so these edges join folders."""
    listing = "\n".join(lines(root, "go", "list", "-e", "-json", *arguments, "./..."))
    packages = json.loads("[" + listing.replace("\n}\n{", "},{") + "]")
    folders = {p["ImportPath"]: os.path.relpath(p["Dir"], root) for p in packages}
    files, edges = set(), set()
    for package in packages:
        folder = folders[package["ImportPath"]]
        for kind in ("", "Test", "XTest"):
            files |= {os.path.normpath(f"{folder}/{n}") for n in package.get(f"{kind}GoFiles", [])}
            edges |= {
                (folder, folders[i]) for i in package.get(f"{kind}Imports", []) if i in folders
            }
    return files, edges


def by_rustc(root: Path, arguments: list[str]) -> Truth:
    """Read the compiler's resolved tree: each `mod`, and the last module in each written path."""
    command = ["rustc", "--crate-type=lib", "-Zunpretty=hir-tree", "src/lib.rs", *arguments]
    files, named, paths = {}, set(), []
    owner = previous = ""
    for line in lines(root, *command):
        depth, line = len(line) - len(line.lstrip()), line.strip()
        if depth == 0 and (own := re.match(r"DefId\(0:\d+ ~ (.*)\) =>", line)):
            owner = own[1]
        elif span := re.match(r"inner_span: ([^:]+)", line):
            files.setdefault(owner, span[1])
        elif previous == "Path {":
            span = re.match(r"span: ([^:]+):.*\(#0\)", line)  # any other comes from a macro
            paths.append([depth, span[1] if span else "", ""])
        elif paths and depth < paths[-1][0]:
            named.add(tuple(paths.pop()[1:]))
        elif paths and previous == "Mod," and (module := re.match(r"DefId\(0:\d+ ~ (.*)\)", line)):
            paths[-1][2] = max(paths[-1][2], module[1], key=len)
        previous = line
    edges = {(file, files[module]) for file, module in named if file and module in files}
    parents = ((module.rpartition("::")[0], file) for module, file in files.items())
    return set(files.values()), edges | {(files[up], file) for up, file in parents if up in files}


def lines(root: Path, *command: str) -> Iterator[str]:
    environment = {**os.environ, "RUSTC_BOOTSTRAP": "1"}
    with subprocess.Popen(command, cwd=root, env=environment, stdout=-1, text=True) as tool:
        yield from (line.rstrip("\n") for line in tool.stdout or [])


TOOLS: dict[str, Callable[[Path, list[str]], Truth]] = {
    "grimp": by_grimp,
    "tsc": by_tsc,
    "go": by_go,
    "rustc": by_rustc,
}


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[1] not in TOOLS:
        sys.exit(__doc__)
    tool, root = sys.argv[1], Path(sys.argv[2]).resolve()
    with tempfile.TemporaryDirectory() as home:
        state = State(Path(home, "state.db"))
        (built, first), (_, second) = (build(state, Cleaner(), root) for _ in range(2))
    files, true = TOOLS[tool](root, sys.argv[3:])
    files = {file for file in files if not re.search(r"^\.\.|node_modules|\.json$", file)}
    found = {(m.path, to) for m in built.modules for to in m.imports if m.path in files}
    if tool == "go":
        found = {(dirname(one) or ".", dirname(other) or ".") for one, other in found}
    else:
        found, true = (
            {edge for edge in edges if files.issuperset(edge)} for edges in (found, true)
        )
    found, true = ({edge for edge in edges if edge[0] != edge[1]} for edges in (found, true))
    for name, wrong in (("missing", true - found), ("extra", found - true)):
        for one, other in sorted(wrong):
            print(f"{name}: {one} -> {other}")
    print(
        f"{len(files)} files; {tool} has {len(true)} edges; the map has {len(true & found)} "
        f"of them and {len(found - true)} more. Parsed {first.parsed} files, then {second.parsed}."
    )


if __name__ == "__main__":
    main()
