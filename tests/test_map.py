"""The project map: what it finds in real files, and what it leaves unread."""

import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.repositories import Repository

from recalld.codemap import parsing
from recalld.codemap.building import build
from recalld.codemap.store import find_map, map_file, project_root
from recalld.codemap.tree import Tree
from recalld.errors import BadRequest, Unavailable
from recalld.index.text import Cleaner
from recalld.state.database import State

pytest.importorskip("ast_grep_py", reason="needs the extra `map`")

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


class Shop:
    def __init__(self, home):
        self.root, self.state = home / "shop", State(home / "state.db")

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def build(self, files=None, ask=None):
        self.write(files or {})
        built, self.tally = build(self.state, Cleaner(), self.root, ask)
        return {module.path: module for module in built.modules}

    def imports(self, files):
        return {path: m.imports for path, m in self.build(files).items() if m.imports}


@pytest.fixture
def shop(home):
    return Shop(home)


def test_python_imports(shop):
    assert shop.imports(
        {
            "src/shop/__init__.py": "from .cart import Cart",
            "src/shop/cart.py": "import json\nfrom . import tax, VERSION\n# import shop.jobs",
            "src/shop/tax.py": "def rate():\n    import shop.jobs.runner as r\n'import shop.cart'",
            "src/shop/json.py": "import requests\nimport tax",
            "src/shop/jobs/runner.py": "from ..cart import *\nfrom .. import (tax as t,)",
            "tests/test_cart.py": "import helpers, shop\nfrom shop.jobs import runner",
            "tests/helpers.py": "from shop.tax import rate\ndef broken(:",
        }
    ) == {
        "src/shop/__init__.py": ["src/shop/cart.py"],
        "src/shop/cart.py": ["src/shop/__init__.py", "src/shop/tax.py"],
        "src/shop/tax.py": ["src/shop/jobs/runner.py"],
        "src/shop/jobs/runner.py": ["src/shop/cart.py", "src/shop/tax.py"],
        "tests/test_cart.py": [
            "src/shop/__init__.py",
            "src/shop/jobs/runner.py",
            "tests/helpers.py",
        ],
        "tests/helpers.py": ["src/shop/tax.py"],
    }


def test_relative_javascript_imports(shop):
    assert shop.imports(
        {
            "a.ts": "import type {B} from './b.js'; export * from './ui'; import './a.css'",
            "b.ts": "import c = require('./c'); const d = () => import(`./d.mjs`)",
            "c.js": "require('./ui/'); require('react'); require(name) // require('./a')",
            "d.mjs": "/** @type {import('./b').B} */ let b",
            "ui.js": "",
            "ui/index.tsx": "import {a} from '../a'; export const V = () => <p>import './x'</p>",
            "ui/x.ts": "import {V} from '.'",
        }
    ) == {
        "a.ts": ["b.ts", "ui.js"],
        "b.ts": ["c.js", "d.mjs"],
        "c.js": ["ui/index.tsx"],
        "d.mjs": ["b.ts"],
        "ui/index.tsx": ["a.ts"],
        "ui/x.ts": ["ui/index.tsx"],
    }


@pytest.mark.parametrize(
    "members",
    [
        {"package.json": '{"workspaces": ["apps/*", "libs/*"]}'},
        {"pnpm-workspace.yaml": "packages:\n  - 'apps/*'\n  - libs/**\n"},
    ],
)
def test_tsconfig_paths_and_workspaces(shop, members):
    sources = "@/cart ~tax lib/money @shop/ui @shop/ui/button core #env react"
    assert shop.imports(
        {
            **members,
            "base.json": """{ // shared
                "compilerOptions": {"paths": {"@/*": ["no/*", "src/*"], "~tax": ["src/vat"],},}}""",
            "apps/web/tsconfig.json": """{"extends": ["../../base", "./tsconfig.json"],
                "compilerOptions": {"baseUrl": "."}}""",
            "apps/web/package.json": '{"imports": {"#env": "./src/env.js"}}',
            "apps/web/main.ts": "".join(f"import '{name}';" for name in sources.split()),
            **{f"apps/web/{n}.ts": "" for n in ("src/cart", "src/vat", "src/env", "lib/money")},
            "libs/ui/package.json": """{"name": "@shop/ui", "exports":
                {".": {"import": "./dist/all.js"}, "./*": "./parts/*.tsx"}}""",
            "libs/ui/src/all.ts": "",
            "libs/ui/parts/button.tsx": "",
            "libs/core/package.json": '{"name": "core", "main": "start.js"}',
            "libs/core/start.js": "",
            "fixtures/package.json": '{"name": "react"}',
            "fixtures/index.js": "",
            "broken/package.json": "[",
        }
    ) == {
        "apps/web/main.ts": [
            "apps/web/lib/money.ts",
            "apps/web/src/cart.ts",
            "apps/web/src/env.ts",
            "apps/web/src/vat.ts",
            "libs/core/start.js",
            "libs/ui/parts/button.tsx",
            "libs/ui/src/all.ts",
        ]
    }


def test_go_imports_lead_to_the_files_that_define_what_is_used(shop):
    assert shop.imports(
        {
            "go.mod": "module example.com/shop\n",
            "main.go": """package main
                import ("fmt"; c "example.com/shop/cart"; _ "example.com/shop/pay/v2/card"
                        "example.com/shopping/cart")
                func main() { var b c.Basket; fmt.Println(c.Max) }""",
            "cart/basket.go": "package cart\ntype Basket struct{}",
            "cart/limits.go": "package cart\nconst (\n Min, Max = 1, 9\n)",
            "cart/other.go": "package cart\nfunc (b Basket) Max() { var Basket int }",
            "payments/go.mod": "module example.com/shop/pay/v2\n",
            "payments/card/card.go": "package card",
            "payments/card/card_test.go": "package card",
        }
    ) == {"main.go": ["cart/basket.go", "cart/limits.go", "payments/card/card.go"]}


def test_rust_modules_and_workspaces(shop):
    assert shop.imports(
        {
            "Cargo.toml": '[workspace]\nmembers = ["app", "core"]',
            "app/Cargo.toml": '[package]\nname = "app"\n[dependencies]\nbase.package = "shop-core"',
            "app/src/main.rs": "use base::cart::{self, line::Line}; use std::fmt;",
            "core/Cargo.toml": '[package]\nname = "shop-core"',
            "core/tests/all.rs": "use shop_core::{tax, inner::g};",
            "core/src/lib.rs": """pub mod cart; cfg_if! { if #[cfg(unix)] { pub mod tax; } }
                #[path = "odd.rs"] mod money; mod outer { pub mod inner; } pub use outer::*;""",
            "core/src/cart.rs": "pub mod line; use crate::{money::Cents as C, outer};"
            "fn f() { outer::inner::g() }",
            "core/src/cart/line.rs": "use super::super::tax::*; mod tests { use super::*; }",
            "core/src/tax/mod.rs": 'fn f() { assert!(crate::money::ok(), "crate::cart::x") }',
            "core/src/odd.rs": "pub(crate) struct Cents;",
            "core/src/outer/inner.rs": "",
        }
    ) == {
        "app/src/main.rs": ["core/src/cart.rs", "core/src/cart/line.rs"],
        "core/tests/all.rs": ["core/src/outer/inner.rs", "core/src/tax/mod.rs"],
        "core/src/lib.rs": [
            "core/src/cart.rs",
            "core/src/odd.rs",
            "core/src/outer/inner.rs",
            "core/src/tax/mod.rs",
        ],
        "core/src/cart.rs": [
            "core/src/cart/line.rs",
            "core/src/lib.rs",
            "core/src/odd.rs",
            "core/src/outer/inner.rs",
        ],
        "core/src/cart/line.rs": ["core/src/tax/mod.rs"],
        "core/src/tax/mod.rs": ["core/src/odd.rs"],
    }


def test_the_map_of_this_repository_agrees_with_grimp():
    root = Path(__file__).resolve().parents[1]
    script = [sys.executable, "bench/map_edges.py", "grimp", ".", "daemon/recalld"]
    [line] = subprocess.check_output([*script, "client/recallctl"], cwd=root).splitlines()
    assert b"and 0 more" in line
    assert int(line.split()[4]) > 1000


def test_summaries(shop):
    expected = {
        "doc.py": ('#!/bin/python\n"""Rounds\nprices. More."""', "Rounds prices."),
        "bare.py": ("@x\nclass Cart: ...\ndef _no(): ...\ndef add(): ...", "Defines Cart, add."),
        "key.py": (f'"""Uses {SECRET} \x1b[31mdaily."""', None),
        "old.py": (b"\xef\xbb\xbf# Caf\xe9 menu.\r\nx = 1\r\n", "Caf\ufffd menu."),
        "a.js": ("/* Copyright X */\n/**\n * @fileoverview Taxes.\n * @author Y\n */", "Taxes."),
        "b.ts": ("// eslint-disable\nconst x = 1; export const y = 2, z = 3", "Defines y, z."),
        "c.go": ("//go:build x\n\n// Package c\n// pays.\npackage c", "Package c pays."),
        "d.rs": ("#![no_std]\n//! # Money\n//!\n//! Whole cents.\n", "Whole cents."),
        "f.py": ('def a(): "A."\nclass Till:\n "Takes cash."\n x = 1', "Till: Takes cash."),
        "g.ts": (
            "import 'x'\n/** Takes {@link cash}. */\nexport class Till {}",
            "Till: Takes cash.",
        ),
        "h.go": ("package h\n// Till takes cash.\ntype Till int", "Till takes cash."),
        "i.rs": ("use a;\n/// Takes cash.\n#[x]\npub struct Till;", "Till: Takes cash."),
        "j.js": ("// https://example.com\nexport * from './a'", "Uses a.js."),
        "k.py": ('"""Error\n└── Late\n\nWhat can go wrong."""', "What can go wrong."),
        "e.rs": ("", "Defines no public names."),
    }
    found = shop.build({name: text for name, (text, _) in expected.items()})
    assert found.pop("key.py").summary == Cleaner()(f"Uses {SECRET} daily.")
    assert {p: m.summary for p, m in found.items()} == {p: expected[p][1] for p in found}
    assert not any(SECRET.encode() in file.read_bytes() for file in shop.root.parent.glob("maps/*"))


def test_what_important_modules_import_is_important(shop):
    users = {f"page{n}.py": "import cart" for n in range(3)}
    found = shop.build({**users, "cart.py": "import money", "money.py": "", "z.py": ""})
    assert list(found)[:2] == ["money.py", "cart.py"]
    assert found["money.py"].importance == 1 > found["z.py"].importance


def test_only_touched_files_are_read_and_only_new_ones_parsed(shop):
    def work(files=None):
        shop.write(files or {})
        time.sleep(0.1)
        return shop.imports({}), shop.tally.read, shop.tally.parsed

    assert work({"a.py": "import b, c", "b.py": "x = 1"}) == ({"a.py": ["b.py"]}, 2, 2)
    assert work() == ({"a.py": ["b.py"]}, 0, 0)
    assert work({"b.py": "x = 1"}) == ({"a.py": ["b.py"]}, 1, 0)
    (shop.root / "b.py").rename(shop.root / "c.py")
    assert work() == ({"a.py": ["c.py"]}, 1, 0)
    assert work({"a.py": "import b, d"}) == ({}, 1, 1)

    for suffix in ("map", "cache"):
        map_file(shop.state, shop.root, suffix).write_bytes(b"\x93torn")
    assert find_map(shop.state, str(shop.root)) is None
    assert work() == ({}, 2, 2)


@pytest.mark.parametrize("with_git", [True, False])
def test_ignored_and_foreign_files_are_left_out(shop, home, with_git):
    if with_git:
        Repository(shop.root)
    (home / "outside.py").touch()
    left_out = "out/a.py a_pb.py lib/top.py lib/x/gen.py node_modules/m/i.js app.min.js"
    kept = ["keep_pb.py", "lib/x/top.py", "top.py"]
    shop.write(dict.fromkeys([*left_out.split(), *kept], ""))
    shop.write({".gitignore": "out/\n*_pb.py\n!keep_pb.py", "lib/.gitignore": "/top.py\ngen.py"})
    (shop.root / "link.py").symlink_to(home / "outside.py")
    assert sorted(shop.build({"huge.py": "#" * (2 << 20)})) == kept
    assert shop.tally.skipped == ["huge.py is over 1 MiB"]


def test_without_git_the_same_files_are_ignored(shop, home):
    repository = Repository(shop.root)
    shop.write(dict.fromkeys(["x.py", "b", "a/x.py", "a/y", "a/b/x.py", "a/b/a/y", "c/a/x.py"], ""))
    shapes = "a a/ /a a/* a/** **/a **/a/ a/b a/**/y b b/ * */ *.py /x.py y [ab] c/* a/b/**"
    patterns = st.tuples(st.sampled_from(["", "!"]), st.sampled_from(shapes.split())).map("".join)

    @given(st.lists(patterns, min_size=1, max_size=5), st.lists(patterns, max_size=2))
    def check(outer, inner):
        shop.write({".gitignore": "\n".join(outer), "a/.gitignore": "\n".join(inner)})
        by_git = set(repository.git("ls-files", "-o", "--exclude-standard").split())
        (shop.root / ".git").rename(home / "aside")
        try:
            assert Tree(shop.root).files == by_git
        finally:
            (home / "aside").rename(shop.root / ".git")

    check()


def test_a_worktree_has_the_main_map_until_it_builds_its_own(shop, home):
    repository = Repository(shop.root)
    shop.build({"src/a.py": ""})
    tree = repository.worktree(home / "hotfix", "hotfix")
    assert find_map(shop.state, tree.path).root == str(shop.root)
    tree.write("lib/b.py", "")
    build(shop.state, Cleaner(), project_root(f"{tree.path}/lib"))
    assert [m.path for m in find_map(shop.state, f"{tree.path}/lib").modules] == ["lib/b.py"]
    assert [m.path for m in find_map(shop.state, f"{shop.root}/src").modules] == ["src/a.py"]


def test_a_model_words_only_bare_modules_once_and_sees_no_secret(shop):
    prompts = []

    def ask(prompt):
        prompts.append(prompt)
        return "Here you are:\n1: Signs requests.\n7: Of no file."

    files = {"a.py": f"def sign(): return '{SECRET}'", "b.py": '"""Own."""\ndef f(): ...'}
    for found in (shop.build(files, ask), shop.build({}, ask), shop.build()):
        assert [m.summary for m in found.values()] == ["Signs requests.", "Own."]
    [prompt] = prompts
    assert "def sign" in prompt
    assert SECRET not in prompt


def test_mistakes_are_named(shop, home, monkeypatch):
    for folder, cause in [(home, "is no project"), (home / "gone", "not a folder")]:
        with pytest.raises(BadRequest, match=cause):
            project_root(str(folder))
    monkeypatch.setitem(sys.modules, "ast_grep_py", None)
    with pytest.raises(Unavailable, match=r"needs its extra.* install '.+\[map(,semantic)?\]'"):
        parsing.parse([(".py", b"")])


def test_a_file_that_kills_the_parser_costs_only_itself(shop):
    deep = "use " + "a::{" * 5000 + "b" + "}" * 5000 + ";"
    found = shop.build({"a.rs": "//! First.", "b.rs": deep, "c.rs": "//! Last."})
    assert [m.summary for m in found.values()] == ["First.", "Could not be parsed.", "Last."]
