"""An edit that replaces only a secret's value does not give it away."""

import pytest
from support.other_transcripts import Codex, Copilot, Gemini, OpenCode

from recalld.history.secrets import masked_secrets
from recalld.index.batch import prepare
from recalld.index.sightings import Noticed
from recalld.index.text import Cleaner
from recalld.secrets.known import Known
from recalld.transcripts.agents.claude.reader import ClaudeReader

PATH = "/work/shop/.env"
OLD, NEW = "Xk29vLq8ZzP4", "Nw77rTb5QqM1"
IN_LINE = [" DB_USER=shop", f"-DB_PASSWORD={OLD}", f"+DB_PASSWORD={NEW}"]
BELOW_NAME = [" - name: DB_PASSWORD", f"-  value: {OLD}", f"+  value: {NEW}"]
DIFF = "\n".join(["--- .env", "+++ .env", "@@ -1,2 +1,2 @@", *IN_LINE])


def hunk(lines):
    return [{"oldStart": 40, "lines": lines}]


def assert_masked(engine, session, count=2):
    for without_index in (False, True):
        engine.restart(without_index)
        shown = repr(engine.show(session.id))
        assert "[masked]" in shown
        assert not [value for value in (OLD, NEW) if value in shown + repr(engine.content())]
        with engine.history() as history:
            assert len(masked_secrets(history.db)) == count


def test_no_command_prints_the_values(claude, recall, home):
    session, path = claude.session(str(home)), str(home / ".env")
    session.user("Rotate the database password")
    session.edit(path, OLD, NEW, structuredPatch=hunk(IN_LINE))
    recall.run("status", "--wait")
    for command in (["cat", path, "--versions"], ["why", path, "--json"], ["show", session.id]):
        said = recall.run(*command).stdout
        assert "Rotate" in said and OLD not in said and NEW not in said
    assert len(recall.json("secrets")["results"]) == 2


@pytest.mark.parametrize(
    "details",
    [
        {"structuredPatch": hunk(IN_LINE)},
        {"structuredPatch": hunk(BELOW_NAME)},
        {"structuredPatch": hunk(["-USER=a", IN_LINE[1], "+USER=b", IN_LINE[2]])},
        {"structuredPatch": hunk([*IN_LINE, "+DB_PORT=5432"])},
        {"originalFile": f"DB_USER=shop\r\nDB_PASSWORD={OLD}\r\n"},
    ],
)
@pytest.mark.parametrize("is_live", [False, True])
def test_the_lines_around_an_edit_name_its_values(claude, engine, details, is_live):
    session = claude.session()
    session.user("Rotate it")
    call = session.call("Edit", file_path=PATH, old_string=OLD, new_string=NEW)
    if is_live:
        engine.sync()
    session.result(call, "Updated.", filePath=PATH, oldString=OLD, newString=NEW, **details)
    engine.sync()
    assert_masked(engine, session)


def test_a_result_that_only_quotes_the_file_names_the_value(claude, engine):
    session = claude.session()
    session.user("Set it")
    call = session.call("Edit", file_path=PATH, old_string="TODO", new_string=NEW)
    session.result(call, f"Updated. Here is a snippet:\n    40→DB_PASSWORD={NEW}")
    assert_masked(engine, session, count=1)


def test_what_takes_a_secrets_place_is_one_unless_it_only_refers_to_one(claude, engine):
    session = claude.session()
    session.user("Rotate it")
    session.run("cat .env", f"DB_PASSWORD={OLD}")
    session.edit(PATH, OLD, NEW)
    session.edit(PATH, NEW, "${FROM_VAULT}")
    assert_masked(engine, session)
    assert "${FROM_VAULT}" in repr(engine.show(session.id))


@pytest.mark.parametrize("writer", [Codex, Copilot, Gemini, OpenCode])
def test_other_agents_diffs_name_the_values(home, engine, writer):
    session = writer(home, home / "shop")
    session.prompt("Rotate it")
    if writer is Codex:
        lines = ["*** Begin Patch", f"*** Update File: {PATH}", *BELOW_NAME, "*** End Patch"]
        session.call("apply_patch", "\n".join(lines), "Ok")
    elif writer is Copilot:
        edit = {"path": PATH, "old_str": OLD, "new_str": NEW}
        session.event("tool.execution_start", toolCallId="c", toolName="edit", arguments=edit)
        result = {"content": "Ok", "detailedContent": DIFF}
        session.event("tool.execution_complete", toolCallId="c", success=True, result=result)
    elif writer is Gemini:
        edit = {"file_path": PATH, "old_string": OLD, "new_string": NEW}
        call = {"id": "c", "name": "replace", "args": edit, "status": "success"}
        session.message("gemini", "", toolCalls=[call | {"resultDisplay": {"fileDiff": DIFF}}])
    else:
        edit = {"filePath": PATH, "oldString": OLD, "newString": NEW}
        session.call("edit", edit, "Ok", diff=DIFF)
    assert_masked(engine, session)


def test_the_rest_of_the_file_is_not_masked_at_indexing(claude):
    session, cleaned = claude.session(), []
    session.user("Rotate it")
    found = "far away\n" * 50 + f"DB_USER=shop\nDB_PASSWORD={OLD}\n"
    session.edit(PATH, OLD, NEW, found=found, structuredPatch=hunk([" far away", *IN_LINE]))
    session.edit(PATH, OLD, NEW, found=found)

    class Watched(Cleaner):
        def __call__(self, text, limit=None):
            cleaned.append(text)
            return super().__call__(text, limit)

    reader = ClaudeReader(session.id, "main", b"", Cleaner())
    reading, _ = reader.read([session.path.read_bytes()], 0, 1 << 20)
    prepare(reading, Watched(), Noticed(Known([])))
    assert cleaned.count(f"DB_USER=shop\nDB_PASSWORD={NEW}") == 2
    assert "far away" not in "".join(cleaned)
