"""Builds a project's map. A file is read only if it was touched, and parsed only if it is new."""

import hashlib
import threading
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import splitext

import msgspec
import numpy as np

from recalld.codemap.languages import LANGUAGES
from recalld.codemap.outline import Outline
from recalld.codemap.parsing import Source, parse
from recalld.codemap.store import Module, ProjectMap, map_file, save
from recalld.codemap.summaries import Ask, first_sentence, reworded, summary
from recalld.codemap.tree import MAX_FILE_BYTES, Tree
from recalld.index.text import Cleaner
from recalld.state.database import State
from recalld.times import now

_BATCH_BYTES = 8 << 20
_DOC_CHARS = 600
_NAMES_SEARCHED = 40
# A file can change again within one tick of its clock, so a stamp so young proves nothing.
_SETTLED_MS = 50

_building = threading.Lock()

_DAMPING = 0.85
_ROUNDS = 50


class _Cache(msgspec.Struct):
    keys: dict[str, tuple[str, str]] = {}  # by path: its stamp, and its content's key
    outlines: dict[str, Outline] = {}  # by key


@dataclass
class Tally:
    read: int = 0
    parsed: int = 0
    skipped: list[str] = field(default_factory=list)  # each with its reason


def build(
    state: State, clean: Cleaner, root: Path, ask: Ask | None = None
) -> tuple[ProjectMap, Tally]:
    with _building:
        tree, tally, file = Tree(root), Tally(), map_file(state, root, "cache")
        cache = _refreshed(_load(file), tree, clean, tally)
        outlines = {path: cache.outlines[key] for path, (_, key) in cache.keys.items()}
        imports = _imports(tree, outlines)
        ranks = importance(imports)
        if ask:
            bare = [
                p for p in outlines if outlines[p].names and not first_sentence(outlines[p].doc)
            ]
            unasked = [path for path in bare if outlines[path].worded is None]
            for path, text in reworded(ask, tree, sorted(unasked, key=lambda p: -ranks[p]), clean):
                outlines[path].worded = text
        modules = [
            Module(p, summary(own, imports[p]), own.names[:_NAMES_SEARCHED], imports[p], ranks[p])
            for p, own in outlines.items()
        ]
        built = ProjectMap(str(root), now(), sorted(modules, key=lambda m: -m.importance))
        save(file, cache)
        save(map_file(state, root), built)
        return built, tally


def _load(file: Path) -> _Cache:
    try:
        cache = msgspec.msgpack.decode(file.read_bytes(), type=_Cache)
    except (OSError, msgspec.DecodeError, ValueError):
        return _Cache()
    return cache if all(key in cache.outlines for _, key in cache.keys.values()) else _Cache()


def _refreshed(old: _Cache, tree: Tree, clean: Cleaner, tally: Tally) -> _Cache:
    keys, outlines = {}, dict(old.outlines)
    waiting: dict[str, Source] = {}

    def parse_waiting() -> None:
        for key, outline in zip(waiting, parse(list(waiting.values())), strict=True):
            # One that the parser died of stays on the map, for the sake of its importers.
            outlines[key] = outline = outline or Outline("Could not be parsed.", [], [])
            outline.doc = clean(outline.doc, _DOC_CHARS)
            outline.lead = outline.lead[0], clean(outline.lead[1], _DOC_CHARS)
        tally.parsed += len(waiting)
        waiting.clear()

    waiting_bytes = 0
    for path in sorted(tree.files):
        if (suffix := splitext(path)[1]) not in LANGUAGES or path.endswith(".min.js"):
            continue
        try:
            status = (tree.root / path).stat()
            if status.st_size > MAX_FILE_BYTES:
                tally.skipped.append(f"{path} is over 1 MiB")
                continue
            stamp = f"{status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
            if path in old.keys and old.keys[path][0] == stamp:
                keys[path] = old.keys[path]
                continue
            is_settled = now() - status.st_ctime_ns // 1_000_000 > _SETTLED_MS
            content = (tree.root / path).read_bytes()
        except OSError as error:
            tally.skipped.append(f"{path} cannot be read ({error.strerror})")
            continue
        tally.read += 1
        key = hashlib.sha256(content).hexdigest()[:32] + suffix
        keys[path] = (stamp if is_settled else "", key)
        if key not in outlines:
            waiting[key] = (suffix, content)
            if (waiting_bytes := waiting_bytes + len(content)) > _BATCH_BYTES:
                parse_waiting()
                waiting_bytes = 0
    parse_waiting()
    return _Cache(keys, {key: outlines[key] for _, key in keys.values()})


def _imports(tree: Tree, outlines: dict[str, Outline]) -> dict[str, list[str]]:
    """Resolved on every build: a new file or manifest changes what an unchanged import means."""
    imports = {}
    for language in {language for _, language in LANGUAGES.values()}:
        own = {p: o for p, o in outlines.items() if LANGUAGES[splitext(p)[1]][1] is language}
        resolve = language.resolver(tree, own)
        for path, outline in own.items():
            found = {target for imported in outline.imports for target in resolve(path, imported)}
            imports[path] = sorted(found - {path})
    return {path: imports[path] for path in outlines}


def importance(imports: dict[str, list[str]]) -> dict[str, float]:
    """PageRank over imports: a module matters if modules that matter import it. The top gets 1."""
    numbers = {path: number for number, path in enumerate(imports)}
    edges = [(numbers[path], numbers[to]) for path, targets in imports.items() for to in targets]
    sources, targets = np.array(edges, dtype=int).reshape(-1, 2).T
    shares = _DAMPING / np.bincount(sources)[sources]
    ranks = np.ones(len(numbers))
    for _ in range(_ROUNDS):
        ranks = 1 + np.bincount(targets, ranks[sources] * shares, len(numbers)).astype(float)
    return dict(zip(imports, np.round(ranks / ranks.max(initial=1), 4).tolist(), strict=True))
