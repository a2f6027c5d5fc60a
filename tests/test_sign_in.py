"""Sign-in links, and how little a browser's credential opens."""

import os
import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest
from test_access import FOREIGN, as_nobody

from recalld.web.sign_in import LINK_SECONDS, SignIns


def credential_in(response):
    return re.search('name="credential" content="(.*?)"', response.text)[1]


@pytest.fixture(scope="module")
def session(shared_recall):
    session = shared_recall.claude.session()
    session.turn("the needle")
    shared_recall.run("status", "--wait")
    return session


@pytest.fixture
def link(shared_recall, session):
    return shared_recall.run("ui", "--no-browser").stdout.strip()


@pytest.fixture
def anyone(shared_recall, session):
    with shared_recall.http(token=False) as http:
        yield http


@pytest.fixture
def signed_in(anyone, link):
    anyone.headers["Authorization"] = f"Bearer {credential_in(anyone.get(link))}"
    return anyone


def test_a_link_works_once_and_is_no_credential(anyone, link):
    as_token = {"Authorization": f"Bearer {link.partition('=')[2]}"}
    assert anyone.get("/ui/", headers=as_token).status_code == 401
    first, second = anyone.get(link), anyone.get(link)
    assert (first.status_code, second.status_code) == (200, 401)
    assert (bool(credential_in(first)), credential_in(second)) == (True, "")
    assert "set-cookie" not in first.headers


def test_a_link_grows_too_old():
    now = 1000.0
    sign_ins = SignIns(lambda: now)
    early, late = sign_ins.new_code(), sign_ins.new_code()
    now += LINK_SECONDS - 1
    credential = sign_ins.redeem(early)
    now += 1
    assert sign_ins.knows(credential)
    assert [sign_ins.redeem(code) for code in (late, "", "\ud800")] == [None] * 3


@pytest.mark.skipif(os.getuid() != 0 or sys.platform != "linux", reason="needs root on Linux")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_another_user_who_sees_the_link_cannot_use_it_or_spend_it(anyone, link):
    address = httpx.URL(link)

    def open_it():
        with socket.socket() as channel:
            channel.connect(("127.0.0.1", address.port))
            channel.sendall(b"GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n" % address.raw_path)
            return channel.recv(12)

    assert as_nobody(open_it) == b"HTTP/1.1 403"
    assert anyone.get(link).status_code == 200


@pytest.mark.parametrize("accept", ["text/html", "*/*"])
def test_without_a_credential_every_view_is_refused(anyone, session, accept):
    for view in ("", "session", "export", "parts/results", "overview", "forget", "restore"):
        for method in ("GET", "POST"):
            asked = {"id": session.id, "confirm": "yes"}
            response = anyone.request(
                method, f"/ui/{view}", params=asked, data=asked, headers={"Accept": accept}
            )
            assert response.status_code == 401
            assert "needle" not in response.text


def test_a_credential_opens_nothing_of_the_api(signed_in, shared_recall):
    assert "needle" in signed_in.get("/ui/parts/results").text
    with shared_recall.http() as http:
        paths = http.get("/openapi.json").json()["paths"]
    for path in paths.keys() - {"/v1/health"}:
        for method in paths[path]:
            assert signed_in.request(method, path).status_code == 401, path
    assert signed_in.get("/ui/%2E%2E/v1/status").status_code == 404


def test_a_credential_is_no_use_from_another_origin_or_host(signed_in, link):
    for headers in FOREIGN:
        assert signed_in.get("/ui/overview", headers=headers).status_code == 403


def test_the_page_acts_on_one_session_and_only_when_confirmed(signed_in, session, home):
    assert signed_in.get("/ui/forget", params={"id": session.id, "confirm": "yes"}).is_success
    assert signed_in.post("/ui/forget", data={"id": session.id}).status_code == 422
    assert signed_in.post("/ui/forget", data={"since": "9y", "confirm": "yes"}).status_code == 422
    assert signed_in.get("/ui/restore", params={"id": session.id}).status_code == 404
    assert signed_in.post("/ui/restore", data={"id": session.id, "to": str(home)}).is_success
    assert list(home.iterdir()) == []
    assert "needle" in signed_in.get("/ui/parts/results").text


@pytest.mark.parametrize("value", ["", "0", "-1", "9" * 30, "999999", "a\0b", "٣", "9999-12-31"])
def test_a_bad_address_is_never_a_failure_of_the_daemon(signed_in, session, value):
    names = {
        "parts/results": "q limit when to from project agent category in session",
        "session": "id mark",
        "parts/turns": "id count start",
        "parts/step": "id number",
        "parts/snapshot": "id",
        "overview": "days",
        "lessons": "id status project limit",
        "forget": "id",
        "export": "id",
    }
    turn = re.search(f'{session.id}:[^"&]+', signed_in.get(f"/ui/session?id={session.id}").text)[0]
    for view in names:
        for name in names[view].split():
            asked = {"id": turn, "q": "needle", "when": "dates", name: value}
            response = signed_in.get(f"/ui/{view}", params=asked, headers={"X-Time-Zone": "?"})
            assert response.status_code in (200, 404, 422), (view, name)


def test_stopping_the_daemon_signs_every_browser_out(recall):
    with recall.http(token=False) as http:
        credential = credential_in(http.get(recall.json("ui", "--no-browser")["url"]))
    recall.run("stop")
    with recall.http(token=False) as http:
        headers = {"Authorization": f"Bearer {credential}"}
        assert http.get("/ui/", headers=headers).status_code == 401


def test_ui_hands_the_link_to_the_browser(shared_recall, home):
    program = home / "browser"
    program.write_text(f'#!/bin/sh\necho "$1" > {home}/opened\n')
    program.chmod(0o700)
    done = shared_recall.run("ui", env={"BROWSER": str(program)})
    assert ((home / "opened").read_text(), done.stderr) == (done.stdout, "")


def test_the_libraries_of_the_page_wait_until_it_is_used():
    code = """if True:
        import sys
        from recalld.api.app import create_app
        create_app(None, "token")
        print(*{"jinja2", "markdown_it", "pygments"} & sys.modules.keys())"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == []


def test_the_demo_serves_its_page_and_leaves_nothing(recall, home):
    command = recall.command("demo", "--ui", "--no-browser")
    environment = {**recall.environment, "TMPDIR": str(home)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = httpx.URL(demo.stdout.readline().strip())
            with httpx.Client(trust_env=False, verify=False) as http:
                http.headers["Authorization"] = f"Bearer {credential_in(http.get(link))}"
                assert "Double charges" in http.get(link.join("parts/results")).text
        finally:
            demo.send_signal(signal.SIGHUP)
    assert (demo.returncode, list(home.iterdir())) == (0, [])
