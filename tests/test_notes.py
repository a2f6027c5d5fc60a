"""`recallctl memory`."""

SHOP = ("--project-dir", "/work/shop")


def texts(recall, *arguments):
    return [note["text"] for note in recall.json("memory", "list", *arguments)["results"]]


def test_a_note_is_kept_for_its_project_until_it_is_dropped(claude, recall):
    session = claude.session()
    turn = session.turn("round prices")
    text = "Prices are cents'); DROP TABLE notes; --"
    id = recall.json("memory", "add", text, "--project-dir", "/work/shop/src")["id"]
    assert recall.json("memory", "add", text, *SHOP)["id"] == id
    recall.run("memory", "add", "Posts", "are", "Markdown", "--project-dir", "/work/blog")
    cited = recall.json("memory", "add", "Round half up", "--source", turn[:8])
    assert cited["projectPath"] == "/work/shop"
    assert [source["recallId"] for source in cited["sources"]] == [f"{session.id}:{turn}"]

    recall.run("reindex")
    recall.run("stop")
    assert texts(recall, *SHOP) == ["Round half up", text]
    assert len(texts(recall, "--all")) == 3
    assert text in recall.run("memory", "list", *SHOP).stdout

    assert text in recall.run("memory", "drop", id[:8]).stdout
    assert texts(recall, *SHOP) == ["Round half up"]


def test_a_rewording_finds_a_note(claude, recall):
    claude.session().turn("round prices")
    id = recall.json("memory", "add", "Deploys need the VPN", *SHOP)["id"]
    asked = "query", "why can I not ship from home", *SHOP
    assert recall.json(*asked, "--also", "Deploys fail on a slow network")["results"] == []
    found = recall.json(*asked, "--also", "You need the VPN to deploy", "--also", "deploy, VPN")
    assert [(hit["recallId"], hit["confident"]) for hit in found["results"]] == [(id, True)]


def test_secrets_and_escapes_are_not_stored(recall):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    note = recall.json("memory", "add", f"deploy \x1b[31mwith {secret}")
    assert note["text"].startswith("deploy with ")
    assert secret.encode() not in (recall.folder / "state.db").read_bytes()


def test_mistakes_are_named(recall):
    assert "some text" in recall.error("memory", "add", " ", code=2)
    assert "4000" in recall.error("memory", "add", "long " * 1000, code=2)
    assert "nothing has the id" in recall.error("memory", "add", "x", "--source", "nope")
    assert "no lesson has the id" in recall.error("memory", "drop", "nope")
    recall.run("memory", "add", "one")
    recall.run("memory", "add", "two")
    assert "type more" in recall.error("memory", "drop", "n", code=2)
    assert texts(recall) == ["two", "one"]
