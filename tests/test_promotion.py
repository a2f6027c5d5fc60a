"""Promotion and the map's rules, through the command line and the daemon."""

import json
import re
import sys

import pytest
from support.repositories import Repository

from recallctl import RequestError
from recalld.language.token_count import count_tokens
from recalld.promotion.document import BEGIN, END

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3
OWN = "# Shop\n\nMy own words.\n"


@pytest.fixture
def shop(home, recall):
    shop = Repository(home / "shop")
    recall.cwd = shop.path
    shop.write("CLAUDE.md", OWN)
    return shop


@pytest.fixture
def mapped(shop):
    pytest.importorskip("ast_grep_py", reason="needs the extra `map`")
    shop.write("app/money.py", '"""Amounts in whole cents."""\ndef round_half_up(): ...')
    shop.write("app/cart.py", '"""The basket."""\nimport money')
    return shop


def note(recall, text, *arguments):
    return recall.json("memory", "add", text, *arguments)["id"]


def promote(recall, id, to="CLAUDE.md", *arguments):
    return recall.run("memory", "promote", id, "--to", to, "--yes", *arguments).stdout


def text_of(shop, name="CLAUDE.md"):
    return (shop.folder / name).read_text()


def standing(recall):
    return {line["id"]: line["status"] for line in recall.json("memory", "promoted")["results"]}


def rules(shop):
    return sorted(path.read_text() for path in shop.folder.glob(".claude/rules/recall-map/*"))


def test_a_note_is_written_after_its_diff_and_can_be_taken_back(recall, shop):
    id = note(recall, "Prices are whole cents.")
    line = f"- Prices are whole cents. (recall {id})"
    command = "memory", "promote", id[:6], "--to", "CLAUDE.md"
    declined = recall.run(*command, input="n\n", code=1)
    assert f"+{line}" in declined.stdout
    assert "My own words" not in declined.stdout
    assert "nothing was written" in recall.run(*command, code=1).stderr
    assert not recall.json(*command, "--dry-run", "--yes")["written"]
    assert text_of(shop) == OWN

    recall.run(*command, input="y\n")
    assert text_of(shop) == f"{OWN}{BEGIN}\n{line}\n{END}\n"
    assert "nothing to change" in promote(recall, id)
    promote(recall, id, "CLAUDE.md", "--text", f"Cents. {SECRET}")
    assert text_of(shop).count(id) == 1
    assert SECRET not in text_of(shop)

    assert f"+{line}" in recall.run("memory", "diff", "CLAUDE.md").stdout
    recall.run("memory", "restore", "CLAUDE.md", "2", "--yes")
    assert line in text_of(shop)
    assert "restore 2" in recall.run("memory", "history", "CLAUDE.md").stdout
    assert recall.json("memory", "demote", id[:6], "--yes")["written"]
    assert (text_of(shop), standing(recall)) == (OWN, {})


def test_the_memory_has_versions_too(recall, shop):
    def texts():
        return [lesson["text"] for lesson in recall.json("memory", "list")["results"]]

    recall.run("memory", "drop", note(recall, "Deploys need the VPN."))
    newest = recall.json("memory", "history")["results"][0]
    assert newest["change"].startswith("before drop")
    assert "Deploys need" in recall.run("memory", "diff", newest["number"]).stdout
    assert texts() == []
    recall.run("memory", "restore", newest["number"], "--yes")
    assert texts() == ["Deploys need the VPN."]
    recall.run("memory", "restore", "--yes")
    assert texts() == []


def test_a_scoped_rule_is_made_and_removed_whole(recall, shop):
    id, rule = note(recall, "Jobs must be idempotent."), ".claude/rules/jobs.md"
    promote(recall, id, rule, "--paths", "src/jobs/**")
    made = text_of(shop, rule)
    assert made.startswith(f'---\npaths:\n  - "src/jobs/**"\n---\n{BEGIN}\n')
    assert "other paths" in recall.error("memory", "promote", id, "--to", rule, "--paths", "x")
    shown = recall.run("memory", "demote", id, "--from", rule, "--yes").stdout
    assert f"+++ /dev/null\n-{BEGIN}\n-- Jobs must be idempotent." in shown
    assert not (shop.folder / rule).exists()
    recall.run("memory", "restore", rule, "--yes")
    assert text_of(shop, rule) == made


def test_what_is_reversed_later_is_flagged(claude, recall, shop):
    session = claude.session(shop.path)
    turn = session.turn(
        "Should the invoice ledger use Postgres or SQLite?",
        "We decided on SQLite for the invoice ledger, because it needs no server.",
    )
    recall.run("status", "--wait")
    promote(recall, f"{session.id}:{turn}", "AGENTS.md")
    assert "We decided on SQLite" in text_of(shop, "AGENTS.md")
    old, dropped = note(recall, "Deploy on Fridays."), note(recall, "Tabs are fine.")
    promote(recall, old), promote(recall, dropped)
    tag = f"{session.id[:8]}:{turn[:8]}"
    assert set(standing(recall).values()) == {"current"}

    claude.session(shop.path, day=9).turn(
        "SQLite locks under two writers. Switch the invoice ledger to Postgres instead.",
        "Switched the invoice ledger from SQLite to Postgres.",
    )
    recall.run("memory", "invalidate", old)
    recall.run("memory", "drop", dropped)
    assert standing(recall) == {tag: "reversed", old: "reversed", dropped: "dropped"}
    assert f"recallctl memory demote {old}" in recall.run("memory", "promoted").stdout
    assert "was invalidated" in recall.error("memory", "promote", old, "--to", "AGENTS.md")
    assert "This turn was reversed" in promote(recall, turn)
    recall.run("memory", "demote", turn, "--yes")
    assert tag not in standing(recall)


def test_what_three_sessions_recall_is_suggested_until_it_is_promoted(claude, recall, shop):
    def suggested():
        return recall.json("memory", "suggest")["results"]

    def ask(session):
        recall.run("query", "where is webhook signing", env={"CLAUDE_CODE_SESSION_ID": session})

    session = claude.session(shop.path)
    session.user("Where is webhook signing?")
    shop.agent_writes(session, "src/hooks/sign.py", "")
    session.reply("Webhook signing is in src/hooks/sign.py, with one key for each shop.")
    for asker in "aaab":
        ask(asker)
    assert suggested() == []
    ask("c")
    [found] = suggested()
    assert (found["sessions"], found["paths"]) == (3, ["src/hooks/**"])
    assert found["to"] == f"{shop.path}/.claude/rules/src-hooks.md"
    assert "--paths 'src/hooks/**'" in recall.run("memory", "suggest").stdout
    promote(recall, found["id"], found["to"])
    assert suggested() == []


def test_forgetting_erases_the_kept_versions_and_flags_the_file(claude, recall, shop):
    session = claude.session(shop.path)
    turn = session.turn("Who is the client?", "The client is Zanzibar Freight.")
    promote(recall, turn)
    assert "CLAUDE.md keeps a line" in recall.run("forget", session.id, "--yes").stdout
    assert "Zanzibar" in text_of(shop)
    assert list(standing(recall).values()) == ["forgotten"]
    recall.run("memory", "demote", turn, "--yes")
    assert text_of(shop) == OWN
    assert b"Zanzibar" not in (recall.folder / "state.db").read_bytes()


def test_no_request_writes_where_it_likes(claude, recall, shop, home):
    claude.session(shop.path).turn("hello")
    id = note(recall, "Prices are whole cents.")
    recall.run("status", "--wait")
    (shop.folder / "AGENTS.md").symlink_to(home / "diary.md")
    with recall.http() as http:

        def status(route, **body):
            return http.post(f"/v1/memory/{route}", json=body).status_code

        for name in (
            ".bashrc",
            "README.md",
            ".claude/rules/../x.md",
            "no/CLAUDE.md",
            "\0/CLAUDE.md",
        ):
            assert status("promote", id=id, to=f"{shop.path}/{name}") == 422
        assert status("promote", id=id, to="CLAUDE.md") == 422
        assert status("promote", id=id, to=f"{home}/CLAUDE.md") == 403
        assert status("promote", id=id, to=f"{shop.path}/AGENTS.md") == 403
        assert status("restore", file=f"{home}/.profile") == 422
        assert status("build", project_dir=str(recall.root)) == 403
        assert status("rules", project_dir=shop.path, to=f"{home}/CLAUDE.md") == 403
        assert status("promote", id=id, to=f"{shop.path}/CLAUDE.md", confirm="yes") == 409
        assert status("promote", id=id, to=f"{shop.path}/CLAUDE.md") == 200
    assert text_of(shop) == OWN


def test_the_client_confirms_with_the_token(recall, mapped):
    id, file = note(recall, "Prices are whole cents."), f"{mapped.path}/CLAUDE.md"
    with recall.client() as client:
        assert client.promote(id, file, confirm=client.promote(id, file).token).written
        assert [line.id for line in client.promotions().results] == [id]
        assert client.versions(file=file).count == 2
        assert client.restore_version(file=file).files == client.demote(id).files
        assert client.suggestions(mapped.path).count == 0
        with pytest.raises(RequestError, match="no map yet"):
            client.modules(mapped.path)
        assert client.build_map(mapped.path).imports == 1
        assert client.modules(mapped.path).results[0].imported_by == ["app/cart.py"]
        assert [f.action for f in client.write_rules(mapped.path).files] == ["change", "create"]


def test_mistakes_are_named(recall, shop):
    id = note(recall, "Prices are whole cents.")
    to = "memory", "promote", id, "--to"
    assert "no lesson, note or turn" in recall.error("memory", "promote", "zz", "--to", "CLAUDE.md")
    assert "writes only to" in recall.error(*to, "notes.txt", code=2)
    assert "only a file in" in recall.error(*to, "CLAUDE.md", "--paths", "x", code=2)
    assert "no words" in recall.error(*to, "CLAUDE.md", "--text", " ", code=2)
    assert "is not promoted" in recall.error("memory", "demote", id)
    assert "no version 9" in recall.error("memory", "restore", "CLAUDE.md", "9")
    assert "no version 99" in recall.error("memory", "diff", "9" * 30)
    promote(recall, id)
    shop.write("CLAUDE.md", text_of(shop).replace(END, ""))
    for command in [(*to, "CLAUDE.md", "--yes"), ("memory", "demote", id)]:
        assert "CLAUDE.md, line 4" in recall.error(*command)
    assert "CLAUDE.md, line 4" in recall.run("memory", "promoted").stdout
    promote(recall, id, "AGENTS.md")
    assert "CLAUDE.md, line 4" in recall.run("memory", "demote", id, "--yes").stdout


def test_modules_carry_the_lessons_of_turns_that_edited_them(claude, recall, mapped):
    session = claude.session(mapped.path)
    turn = session.user("tidy the basket")
    mapped.agent_edits(session, "app/cart.py", "The basket", "A basket")
    id = note(recall, "Totals are rounded last.", "--source", turn)
    assert "2 modules and 1 import" in recall.run("memory", "build").stdout
    assert recall.json("memory", "build")["parsed"] == 0
    [cart] = recall.json("memory", "map", "cart.py", cwd=mapped.folder / "app")["results"]
    assert (cart["rank"], cart["imports"]) == (2, ["app/money.py"])
    assert cart["lessons"] == [{"id": id, "text": "Totals are rounded last."}]
    assert "-> app/money.py" in recall.run("memory", "map", "app/cart.py").stdout
    for question in ("whole cents", "round_half_up", "money.py"):
        assert recall.json("memory", "search", question)["results"][0]["id"] == "app/money.py"
    recall.run("memory", "rules", "--top", "0", "--yes")
    [rule] = rules(mapped)
    assert f"- Totals are rounded last. (recall {id})" in rule


def test_a_path_finds_its_module_before_the_neighbours(recall, mapped):
    mapped.write("jobs/relocation.py", '"""Finds where a thing belongs."""')
    for name in "abc":
        mapped.write(f"jobs/{name}.py", '"""Runs jobs."""')
    recall.run("memory", "build")
    for command in ("search", "jobs/relocation.py"), ("map", "relocation.py"):
        [first, *_] = recall.json("memory", *command)["results"]
        assert "jobs/relocation.py" in first.values()


def test_the_model_command_words_every_bare_module_within_its_budget(recall, mapped):
    names = [f"bare/m{number}.py" for number in range(20)]
    for number, name in enumerate(names):
        mapped.write(name, f"def f{number}(): ...\n" + "x = 1\n" * 400)
    script = (
        "import re, sys\n"
        "for n, path in re.findall('=== (.+): (.+)', sys.stdin.read()): print(f'{n}: Is {path}')"
    )
    command = [sys.executable, "-c", script]
    recall.folder.mkdir(exist_ok=True)
    (recall.folder / "config.toml").write_text(f"[memory]\nmodel_command = {json.dumps(command)}")
    recall.run("memory", "build"), recall.run("memory", "build")
    modules = recall.json("memory", "map", "bare")["results"]
    assert {m["path"]: m["summary"] for m in modules} == {name: f"Is {name}" for name in names}
    assert "2 of today's" in recall.run("status").stdout


def test_removing_the_rules_leaves_no_empty_folder(recall, mapped):
    mapped.write("app/empty.py", "")
    recall.run("memory", "rules", "--yes")
    assert rules(mapped) and "empty.py" not in text_of(mapped)
    recall.run("memory", "rules", "--remove", "--yes")
    assert not (mapped.folder / ".claude").exists()
    mapped.write(".claude/settings.json", "{}")
    recall.run("memory", "rules", "--yes"), recall.run("memory", "rules", "--remove", "--yes")
    assert [path.name for path in (mapped.folder / ".claude").iterdir()] == ["settings.json"]
    assert "no such module" in recall.run("memory", "map", "nowhere").stdout


def test_a_broken_block_is_not_reported_as_an_empty_one(recall, shop):
    promote(recall, note(recall, "Prices are whole cents."))
    shop.write("CLAUDE.md", text_of(shop).replace(END, ""))
    said = recall.run("memory", "promoted").stdout
    assert "never closed" in said and "Nothing is promoted" not in said


def test_the_index_is_short_and_stale_rules_go(recall, mapped):
    for number in range(40):
        doc = f'"""Part {number} of many, as @~/.ssh/id says. {SECRET}"""'
        mapped.write(f"app/part{number}.py", f"{doc}\nimport part{number // 2}, money")
    recall.run("memory", "rules", "--top", "3", "--yes")
    index = text_of(mapped).removeprefix(OWN)
    assert "app/money.py: Amounts in whole cents." in index
    assert 200 < count_tokens(index.strip()) <= 250
    assert not re.search(rf"\s@|{SECRET}", "".join([index, *rules(mapped)]))
    assert len(rules(mapped)) == 3
    assert not recall.json("memory", "rules", "--top", "3")["files"]

    id = note(recall, "Prices are whole cents.")
    promote(recall, id)
    [annotated] = mapped.folder.glob(".claude/rules/recall-map/app-money-*")
    annotated.write_text(annotated.read_text() + "My remark.\n")
    (mapped.folder / "app/money.py").unlink()
    recall.run("memory", "rules", "--top", "3", "--yes")
    assert "money.py:" not in "".join([text_of(mapped), *rules(mapped)])
    assert len(rules(mapped)) == 4

    recall.run("memory", "rules", "--remove", "--yes")
    assert rules(mapped) == ['---\npaths:\n  - "app/money.py"\n---\nMy remark.\n']
    assert text_of(mapped) == f"{OWN}{BEGIN}\n- Prices are whole cents. (recall {id})\n{END}\n"


def test_no_new_file_turns_off_an_agents_md_in_another_folder(recall, shop):
    (shop.folder / "CLAUDE.md").unlink()
    shop.write("app/AGENTS.md", OWN)
    id = note(recall, "Prices are whole cents.")
    refusal = recall.error("memory", "promote", id, "--to", "CLAUDE.md", "--yes")
    assert "would stop loading" in refusal and "app/AGENTS.md" in refusal
    assert not (shop.folder / "CLAUDE.md").exists()


def test_a_claude_md_of_recalls_own_gets_the_import_and_goes_with_its_last_line(recall, shop):
    shop.write("AGENTS.md", OWN)
    shop.write("CLAUDE.md", f"{BEGIN}\n- Old. (recall n0123456789)\n{END}\n")
    id = note(recall, "Prices are whole cents.")
    assert "+@AGENTS.md" in promote(recall, id)
    assert text_of(shop).startswith(f"@AGENTS.md\n{BEGIN}\n- Old.")
    for item in (id, "n0123456789"):
        recall.run("memory", "demote", item, "--from", "CLAUDE.md", "--yes")
    assert not (shop.folder / "CLAUDE.md").exists()


@pytest.mark.parametrize(
    ("present", "suggested"),
    [
        (["AGENTS.md"], "AGENTS.md"),
        (["AGENTS.md", ".claude/CLAUDE.md"], ".claude/CLAUDE.md"),
        (["AGENTS.md", "CLAUDE.local.md"], "CLAUDE.md"),
        (["AGENTS.md", "../CLAUDE.md"], "CLAUDE.md"),
        (["app/AGENTS.md"], ".claude/rules/recall.md"),
    ],
)
def test_the_suggested_file_is_one_that_is_loaded(recall, shop, present, suggested):
    (shop.folder / "CLAUDE.md").unlink()
    for name in present:
        shop.write(name, OWN)
    note(recall, "Prices are whole cents.")
    for session in "abc":
        recall.run("query", "prices whole cents", env={"CLAUDE_CODE_SESSION_ID": session})
    [suggestion] = recall.json("memory", "suggest")["results"]
    assert suggestion["to"] == f"{shop.path}/{suggested}"
