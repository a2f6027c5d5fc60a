"""Past a stated limit comes a clear refusal in the one error format, and the daemon carries on."""

import json
import socket
from contextlib import ExitStack, suppress

import pytest

from recallctl.protocol import limits
from recalld.history.deadline import TooSlow, check_deadline, deadline
from recalld.process.connections import HEAD_SECONDS, MAX_HEAD_BYTES, MAX_TCP_CONNECTIONS

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def http(shared_recall):
    shared_recall.claude.session().turn("needle")
    with shared_recall.http() as http:
        yield http
        assert http.get("/v1/search?q=needle").json()["count"] == 1


def refusal(response):
    assert response.json()["error"].keys() == {"code", "message"}
    return response.status_code, response.json()["error"]["code"]


def connect(http):
    return socket.create_connection(("127.0.0.1", http.base_url.port), timeout=6 * HEAD_SECONDS)


def raw_refusal(http, request):
    with connect(http) as channel:
        with suppress(ConnectionError):
            channel.sendall(request)
        head, _, body = channel.recv(1 << 16).partition(b"\r\n\r\n")
    return int(head[9:12]), json.loads(body)["error"]["code"]


def test_the_longest_query(http, shared_recall):
    text = "needle".ljust(limits.MAX_QUERY_CHARS)
    assert http.post("/v1/search", json={"q": text}).json()["count"] == 1
    response = http.post("/v1/search", json={"q": text + "x"})
    assert refusal(response) == (422, "bad_request")
    assert str(limits.MAX_QUERY_CHARS) in response.text
    assert len(response.text) < 300
    assert "100,000 characters" in shared_recall.error("query", text + "x", code=2)


def test_the_longest_url(http):
    target = "/v1/search?q=needle".ljust(limits.MAX_URL_BYTES, "+")
    assert http.get(target).json()["count"] == 1
    assert refusal(http.get(target + "+")) == (414, "url_too_long")


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (b"GET /" + b"a" * 1_000_000, (414, "url_too_long")),
        (b"GET /" + b"a" * 70_000 + b" HTTP/1.1\r\n\r\n", (414, "url_too_long")),
        (b"GET / HTTP/1.1\r\nA: " + b"a" * 4 * MAX_HEAD_BYTES, (431, "head_too_large")),
        (b"GET / HTTP/1.1\r\nA: " + b"a" * MAX_HEAD_BYTES + b"\r\n\r\n", (431, "head_too_large")),
        (b"\x16\x03\x01 hello\r\n\r\n", (400, "bad_request")),
        (b"GET /\xff HTTP/1.1\r\n\r\n", (400, "bad_request")),
    ],
    ids=["endless URL", "long URL", "endless header", "long header", "TLS", "bad path"],
)
def test_a_bad_head_is_refused_without_waiting_for_its_end(http, head, expected):
    assert raw_refusal(http, head) == expected


@pytest.mark.parametrize("chunked", [False, True])
def test_the_largest_body(http, chunked):
    def post(body):
        return http.post("/v1/search", content=iter([body]) if chunked else body, headers=JSON)

    body = b'{"q": "needle"}'.ljust(limits.MAX_BODY_BYTES)
    assert post(body).json()["count"] == 1
    assert refusal(post(body + b" ")) == (413, "too_large")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"[" * 100_000, "too_deep"),
        (b'{"q":' * (limits.MAX_BODY_NESTING + 1), "too_deep"),
        (b"[" * limits.MAX_BODY_NESTING + b"]" * limits.MAX_BODY_NESTING, "bad_request"),
        (b'{"q": "x"', "bad_request"),
        (b'{"q": "x", "\\ud800": "\\ud800"}', "bad_request"),
        (b'{"q": "x", "limit": NaN}', "bad_request"),
    ],
    ids=lambda value: f"{value[:12]}",
)
def test_a_body_that_cannot_be_read(http, body, code):
    assert refusal(http.post("/v1/search", content=body, headers=JSON)) == (422, code)


def test_brackets_in_a_text_are_not_nesting(http):
    assert http.post("/v1/search", json={"q": '"[{' * 1000 + " needle"}).json()["count"] == 1


def test_idle_strangers_are_capped_and_dropped_and_never_block_the_command_line(recall):
    with recall.http() as http, ExitStack() as stack:
        idle = [stack.enter_context(connect(http)) for _ in range(MAX_TCP_CONNECTIONS + 1)]
        assert idle[-1].recv(12) == b"HTTP/1.1 503"
        assert recall.json("status")["pid"] == recall.endpoint["pid"]
        assert [channel.recv(1) for channel in idle[:-1]] == [b""] * MAX_TCP_CONNECTIONS
        assert http.get("/v1/status").status_code == 200


@pytest.mark.parametrize("mode", [[], ["--exact", "--in", "result"]])
def test_a_slow_query_ends_at_its_deadline_with_a_clear_error(recall, claude, mode):
    session = claude.session()
    session.user("needle")
    session.run("ls", "needle")
    recall.folder.mkdir()
    (recall.folder / "config.toml").write_text("query_seconds = 1e-9")
    recall.run("status", "--wait")
    assert "stopped after 1e-09 s; narrow" in recall.error("query", "needle", *mode)
    assert "stopped after" in recall.error("show", session.id)
    assert recall.json("status")["problems"] == []


def test_a_deadline_interrupts_sql_and_leaves_the_connection_usable(engine):
    with engine.history() as history:
        with pytest.raises(TooSlow, match=r"after 0\.05 s"), deadline(history.db, 0.05):
            history.db.execute(ENDLESS).fetchall()
        assert history.db.execute(ENDLESS.replace("FROM n)", "FROM n LIMIT 99999)")).get == 99999
        check_deadline()
