"""The HTTP API on both sockets, and the Python client."""

import json
import re

import pytest

import recallctl
from recallctl import Client, DaemonUnavailable, RequestError


@pytest.fixture(scope="module")
def session(shared_recall):
    session = shared_recall.claude.session()
    session.turn("needle")
    session.think("pondering")
    return session


@pytest.fixture(scope="module")
def http(shared_recall, session):
    with shared_recall.http() as http:
        yield http


def test_both_sockets_give_the_same_answer(shared_recall, http):
    reply = http.get("/v1/search", params={"q": "needle"}).json()
    assert (reply["scope"], reply["count"]) == ("all", 1)
    assert reply == shared_recall.json("query", "--sessions", "all", "needle")
    assert http.get("/v1/search?q=pondering&in=text&in=thinking").json()["count"] == 1


def test_without_the_token_only_health_answers(shared_recall, http):
    paths = http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path]]
    with shared_recall.http(token=False) as stranger:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"X-Forwarded-For": ""}):
            answers = {
                path: stranger.request(method, path, headers=headers).status_code
                for method, path in [*routes, ("get", "/openapi.json")]
            }
            assert answers.pop("/v1/health") == 200
            assert set(answers.values()) == {401}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "localhost.example.com"},
        {"Origin": "https://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(http, headers):
    assert http.get("/v1/search?q=needle", headers=headers).status_code == 403
    assert http.post("/v1/stop", headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("target", "status", "named"),
    [
        ("/v1/search?q=x&sessions=this", 422, "session_id"),
        ("/v1/search?q=x&sessions=project", 422, "project_dir"),
        ("/v1/search?q=x&limit=many", 422, "many"),
        ("/v1/search?q=x&sinse=today", 422, "sinse"),
        ("/v1/search?q=x&tz=../Mars", 422, "Mars"),
        ("/v1/search", 422, "text"),
        ("/v1/show?id=nothing", 404, "nothing"),
        ("/v1/nowhere", 404, "nowhere"),
    ],
)
def test_errors_have_one_format(http, target, status, named):
    response = http.get(target)
    assert response.status_code == status
    assert response.json()["error"].keys() == {"code", "message"}
    assert named in response.json()["error"]["message"]


def test_the_openapi_document_is_whole(http):
    document = http.get("/openapi.json").json()
    references = set(re.findall(r'"#/components/schemas/(\w+)"', json.dumps(document)))
    assert {"SearchResult", "Hit", "ErrorReply"} <= references
    assert references <= document["components"]["schemas"].keys()
    # Two classes of one name are told apart by their modules, which are no part of the API.
    assert [name for name in document["components"]["schemas"] if not name.isalnum()] == []
    names = {p["name"] for p in document["paths"]["/v1/search"]["get"]["parameters"]}
    assert {"q", "in", "sessions_limit", "project_dir", "tz"} <= names


def test_the_client(shared_recall, session, home, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    with shared_recall.client() as client:
        [hit] = client.search("pondering", fields=["thinking"], since="2026-01-01").results
        assert client.turn(hit.recall_id).text == "needle\n\nDone."
        assert client.titles().rows[0].id == hit.recall_id
        assert client.show(session.id).session == client.sessions().results[0]
        assert client.restore(session.id, to=home / "out").restored == 1
        assert client.reindex().turns == 1
        assert client.health().version == recallctl.__version__
        with pytest.raises(RequestError) as refused:
            client.show("nothing")
        assert (refused.value.status, refused.value.code) == (404, "not_found")


def test_the_client_starts_the_daemon_only_if_allowed(recall):
    with Client(start=False) as client, pytest.raises(DaemonUnavailable):
        client.status()
    with Client() as client:
        first = client.status().pid
        recall.run("stop")
        assert client.status().pid != first
        assert client.stop()


def test_the_public_surface():
    assert recallctl.__all__ == ["Client", "DaemonUnavailable", "RecallError", "RequestError"]
