"""An edit of `config.toml` takes effect at once, and a mistake in it never goes unsaid."""

import json
import re
import shutil
import socket
import time

import pytest
from support.daemon import eventually
from support.damage import files_holding
from support.transcripts import Claude

from recallctl.errors import RecallError
from recallctl.protocol.config import config_in_force, load_config
from recallctl.protocol.lock import is_locked
from recallctl.protocol.paths import Home
from recallctl.protocol.patterns import secret_regex
from recalld.secrets.masker import Masker

START = json.dumps({"hook_event_name": "SessionStart", "cwd": "/work/shop", "session_id": "new"})


def configure(recall, text):
    recall.folder.mkdir(exist_ok=True)
    (recall.folder / "config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())


def told_at_session_start(recall):
    """A hook gives up on a busy machine, so it gets several tries."""
    said = eventually(lambda: recall.run("hook", input=START).stdout)
    return json.loads(said).get("systemMessage")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("port = 0\n\nprot = 1", "line 3: prot: unknown key"),
        ("\ufeff# mine\r\nport = 'x'\r\n", "line 2: port: Expected `int`"),
        ('exclude = [\n  "a",\n  "b",\n]\n[hooks]\nprompt = 1', "line 6: prompt: Expected `bool`"),
        ('[roots]\nclaude = []\nexclude = ["a"]', "line 3: exclude: it falls under [roots]"),
        ('exclude = ["a"]\nexclude = ["b"]\n', "line 2: Cannot overwrite"),
        ('port = 0\nexclude = ["a"\n', "line 2: Unclosed array"),
        ("port = 0\n[hoks]\n", "unknown key `hoks`"),
        ("port = 0".encode("utf-16"), "line 1: it is not UTF-8"),
        ("secret_patterns = ['(?<=id )\\d+']", "(?P<secret>...)"),
        ("secret_patterns = ['KEY-|[0-9a-f]+']", "would mask ordinary text"),
        ("secret_patterns = ['.*']", "would mask ordinary text"),
        *(
            (f"\nexclude = ['{rule}']", "line 2: exclude: ")
            for rule in (
                *("", " ", ".", "../a", "~zznobody/a", "$WORK/a", "%USERPROFILE%/a", "!a"),
                *(
                    "~/{a,b}",
                    "~/a, ~/b",
                    "^/a/.*",
                    "https://example.com/a/b",
                    "git@example.com:a/b.git",
                ),
            )
        ),
    ],
)
def test_a_mistake_is_named_with_its_line(recall, text, named):
    configure(recall, text)
    with pytest.raises(RecallError, match=re.escape(named)):
        load_config(Home())


def test_each_setting_takes_effect_without_a_restart(home, claude, recall):
    claude.session().turn("The badge is zeta-4711")
    Claude(home / "second").session().turn("elsewhere")
    pid = recall.json("status", "--wait")["pid"]
    configure(
        recall,
        'exclude = ["/work/diary"]\nsecret_patterns = ["zeta-[0-9]+"]\n'
        '[hooks]\nsession_start = false\n[roots]\nclaude = ["~/second"]',
    )
    claude.session("/work/diary").turn("zzprivate")
    assert "4711" not in recall.run("query", "badge").stdout
    status = recall.json("status", "--wait")
    assert (status["pid"], status["sessions"]) == (pid, 2)
    assert "The badge is [masked]" in recall.run("query", "badge").stdout
    with recall.http() as http:
        assert http.post("/v1/hooks", json=json.loads(START)).json() == {}
    assert files_holding(recall.folder, "zzprivate") == set()


def test_an_edit_takes_effect_though_nobody_asks(claude, recall):
    recall.run("status", "--wait")
    configure(recall, 'exclude = ["/work/diary"]')
    claude.session("/work/diary").turn("zzprivate")
    claude.session().turn("zzpublic")
    eventually(lambda: files_holding(recall.folder / "archive", "zzpublic"))
    assert files_holding(recall.folder / "archive", "zzprivate") == set()


def test_a_file_that_is_empty_while_it_is_saved_lifts_no_rule(claude, recall):
    configure(recall, 'exclude = ["/work/diary"]')
    recall.run("status", "--wait")
    with (
        recall.http() as http,
        socket.create_connection((http.base_url.host, http.base_url.port)) as s,
    ):
        configure(recall, "")
        claude.session("/work/diary").turn("zzprivate")
        s.sendall(b"GET /v1/health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        time.sleep(0.2)
        configure(recall, 'exclude = ["/work/diary", "scratch"]')
    assert recall.json("status", "--wait")["sessions"] == 0


def test_a_lifted_rule_lets_new_work_in_and_reindex_the_rest(claude, recall):
    configure(recall, 'exclude = ["/work/diary"]')
    claude.session("/work/diary").turn("earlier")
    recall.run("status", "--wait")
    configure(recall, "")
    claude.session("/work/diary").turn("later")
    assert recall.json("status", "--wait")["sessions"] == 1
    assert recall.json("reindex")["sessions"] == 2


@pytest.mark.parametrize("is_restarted", [False, True])
@pytest.mark.parametrize(
    "addition", ['[hooks]\nexclude = ["/work/taxes"]', 'exclude = "/work/taxes"']
)
def test_after_a_mistake_capture_goes_on_and_keeps_out_what_either_file_names(
    claude, recall, addition, is_restarted
):
    good = 'exclude = ["/work/diary"]\n'
    configure(recall, good)
    recall.run("stop" if recall.run("start") and is_restarted else "status")
    configure(recall, good + addition)
    for folder, word in [("diary", "zzprivate"), ("taxes", "zzprivate"), ("shop", "public")]:
        claude.session(f"/work/{folder}").turn(word)

    line = f"config.toml, line {len((good + addition).splitlines())}"
    assert line in told_at_session_start(recall)
    assert line in recall.json("status", "--wait")["problems"][0]
    found = recall.run("query", "--json", "public")
    assert (json.loads(found.stdout)["count"], line in found.stderr) == (1, True)
    assert recall.run("doctor", code=1).stdout.count(line) == 1
    assert files_holding(recall.folder, "zzprivate") == set()
    with recall.http(token=False) as stranger:
        assert "recall-warning" not in stranger.get("/v1/health").headers

    configure(recall, good)
    assert recall.run("query", "public").stderr == ""


@pytest.mark.parametrize(
    "faulty",
    [
        'exclude = [\n  "/work/a"  # not "/work/c"\n  "/work/b",\n]',
        "Exclude = ['/work/a', '/work/b']",
        "excludes = [“/work/a”, ‘/work/b’",
        '# café\nexclude = ["/work/a", "/work/b"]'.encode("latin-1"),
        'exclude = ["/work/a", "/work/b"]\r\n'.encode("utf-16"),
    ],
)
def test_what_a_faulty_file_keeps_out_is_kept_out(recall, faulty):
    configure(recall, faulty)
    (recall.folder / "last-good-config.toml").write_text("")
    config, _, mistake = config_in_force(Home())
    assert (config.exclude, "line" in mistake) == (("/work/a", "/work/b"), True)


def test_with_no_good_file_to_go_by_the_session_start_says_that_nothing_is_captured(recall):
    configure(recall, "exclude = [")
    assert re.search("capturing nothing: .*config.toml, line 1", told_at_session_start(recall))


def test_the_session_start_says_why_the_daemon_could_not_start(recall):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        recall.environment["RECALL_PORT"] = port = str(taken.getsockname()[1])
        recall.error("start")
        assert f"port {port}" in told_at_session_start(recall)
        recall.error("start")  # which waits for the hook's own attempt


def test_the_port_moves_unless_it_is_taken(recall):
    del recall.environment["RECALL_PORT"]
    configure(recall, "port = 0")
    pid = recall.json("start")["pid"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        configure(recall, f"port = {port}")
        eventually(lambda: f"port {port}" in recall.run("status").stdout)
    eventually(lambda: recall.json("start")["port"] == port)
    assert recall.json("status")["pid"] == pid


@pytest.mark.parametrize("deleted", ["run", "run/endpoint.json", "run/recalld.sock"])
def test_a_daemon_whose_files_are_deleted_is_still_the_one_that_obeys(claude, recall, deleted):
    endpoint = recall.json("start")
    path = endpoint["socket"] if deleted.endswith("sock") else recall.folder / deleted
    shutil.rmtree(path) if deleted == "run" else (recall.folder / path).unlink()
    recall.run("capture", "off")
    claude.session().turn("zzprivate")
    assert recall.json("status", "--wait")["pid"] == endpoint["pid"]
    assert files_holding(recall.folder, "zzprivate") == set()
    shutil.rmtree(recall.folder / "run")
    assert recall.json("stop")["stopped"]
    assert not is_locked(Home(recall.folder))


def test_a_daemon_whose_home_is_moved_away_stops(recall):
    recall.run("start")
    moved = recall.folder.rename(recall.folder.with_name("moved"))
    eventually(lambda: not is_locked(Home(moved)))


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r"[\w.+-]+@corp\.example", "an jörg.müller@corp.example."),
        (r"Nr\.\s\d+", "Nr.\u00a0４２ x"),
        (r"(?i)projekt ÄRA", "Projekt ära"),
        (r"\u00e9t\u00e9-\d{,3}", "été-1234"),
        (r"[]\w$]+!", "a ]é$! b"),
        (r"id-\d+$", "id-12\n"),
        (r"id-\d+\Z", "id-1 id-2"),
    ],
)
def test_a_pattern_means_what_it_does_in_python(pattern, text):
    assert secret_regex(pattern).search(text).span() == re.search(pattern, text).span()


def test_a_group_named_secret_is_all_that_is_masked():
    assert (
        Masker([r"badge (?P<secret>\d+)"]).mask("badge 4711, room 12") == "badge [masked], room 12"
    )


@pytest.mark.parametrize("pattern", [r"(a+)+b", r"\w+@corp", r"a(.*z)?"])
def test_no_pattern_takes_for_ever(pattern):
    masked = Masker([pattern]).mask("a" * 500_000)
    assert ("a" * 10 in masked) == (not pattern.endswith("?"))
