"""The Python client reaches everything that the daemon offers."""

import inspect
from pathlib import Path

import httpx
import pytest


class Sent(Exception):
    pass


def test_every_route_has_a_method(recall, monkeypatch):
    with recall.http() as http:
        paths = set(http.get("/openapi.json").json()["paths"])
    client, reached = recall.client(), set()

    def note_the_path(_, request):
        reached.add(request.url.path)
        raise Sent

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", note_the_path)
    for name, method in inspect.getmembers(client, inspect.ismethod):
        if name.startswith("_") or name in ("close", "stop"):
            continue
        needed = {
            parameter.name: {} if parameter.name == "event" else "x"
            for parameter in inspect.signature(method).parameters.values()
            if parameter.default is parameter.empty
            and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        }
        with pytest.raises(Sent):
            list(method(**needed))  # a generator sends nothing until it is read
    with pytest.raises(Sent):
        client.resume(handoff=True)
    # `stop` goes through the launcher, which also waits for the process to end.
    assert paths - reached == {"/v1/stop"}


def test_asking_about_work(claude, recall):
    session = claude.session()
    session.user("move retries to the job runner")
    session.edit("/work/shop/jobs.py", "a", "b")
    session.reply("Moved them.")
    shop = {"project_dir": "/work/shop"}
    with recall.client() as client:
        assert [hit.session_id for hit in client.why("jobs.py", **shop).results] == [session.id]
        assert len(client.digest(since="2026-01-01").projects) == 1
        client.save_snapshot(session.id, "next: add jitter")
        assert "add jitter" in client.resume(**shop).text
        assert client.resume(handoff=True, **shop).handoff

        event = {"hook_event_name": "SessionStart", "session_id": "new", "cwd": "/work/shop"}
        assert "retries" in client.hook(event).hook_specific_output.additional_context
        assert client.injections(session_id="new").count >= 1

        note = client.add_note("prefer Decimal", **shop)
        assert client.lessons(**shop).count == 1
        assert client.drop_lessons(note.id).results[0].text == "prefer Decimal"


def test_a_relative_path_is_the_callers_and_the_api_refuses_one(claude, recall, home, monkeypatch):
    (home / "shop").mkdir()
    claude.session(cwd=str(home / "shop")).turn("needle")
    claude.session(cwd="/work/blog").turn("needle")
    monkeypatch.chdir(home)
    with recall.client() as client:
        for folder in ("shop", Path("shop")):
            found = client.search("needle", project_dir=folder)
            assert (found.scope, found.count) == ("project", 1)
    with recall.http() as http:
        for response in (
            http.get("/v1/search", params={"q": "needle", "project_dir": "shop"}),
            http.post("/v1/forget", json={"project_dir": ".", "confirm": True}),
            http.post("/v1/capture", json={"project_dir": "", "on": False}),
        ):
            assert response.status_code == 422
            assert "project_dir: must be a full path" in response.json()["error"]["message"]


def test_keeping_data(claude, recall):
    session = claude.session()
    session.turn("needle")
    with recall.client() as client:
        client.status(wait=True)
        assert client.check(deep=True).damage == []
        assert client.doctor().findings
        assert client.capture(False) == client.capture() != client.capture(True)
        client.forget(session.id)
        assert client.search("needle").count == 1
        client.forget(session.id, confirm=True)
        assert client.search("needle").count == 0
