"""Generated requests, valid and not, get no 5xx, and replies that fit the OpenAPI document.

For a longer run: SCHEMA_EXAMPLES=300 pytest tests/test_api_schema.py
"""

import json
import os
import re
from itertools import product
from urllib.parse import urlencode

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)
from test_bad_lines import eventful

EXAMPLES = int(os.environ.get("SCHEMA_EXAMPLES", "12"))
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
# Besides every GET. These write only in recall's home, or where `confine` lets them. A route that
# reaches further (another host, a program, the daemon's life) must stay out. Those that remove
# history come last.
POSTS = """search check cat pick restore hooks handoffs snapshots memory memory/approve memory/edit
    memory/pin memory/invalidate memory/drop memory/prune memory/promote memory/demote
    memory/restore memory/rules ui/link reindex capture forget""".split()  # noqa: SIM905
AWKWARD = ["", "a\0b", "\ud800", "x" * 3000, "9" * 30, "0001-01-01", "-'\"%*[\\:"]
NAMES_A_PATH = re.compile("to|cwd|file|.*(?:path|dir|folder)")


def confine(values, folder):
    """Keep every path that a request names inside `folder`."""
    for name, value in values.items():
        if NAMES_A_PATH.fullmatch(name) and isinstance(value, str):
            values[name] = f"{folder}/{value.replace('..', '')}"


@pytest.fixture
def known(claude, home):
    """Values that exist, so that requests get past the first look-up."""
    session = claude.session(str(home / "shop"))
    eventful(session)
    return {
        **dict.fromkeys(["id", "session", "session_id"], session.id),
        **dict.fromkeys(["project_dir", "cwd"], "shop"),
        **dict.fromkeys(["q", "text", "prompt", "error"], "why no rule"),
        "hook_event_name": "SessionStart",
        "on": True,
        **dict.fromkeys(["target", "path"], "a.py"),
        "since": "2w",
        "until": "today",
        "tz": "UTC",
    }


@pytest.fixture
def http(recall, known):
    recall.run("status", "--wait")
    with recall.http() as http:
        yield http
    assert "Traceback" not in (recall.folder / "run/recalld.log").read_text()


def routes(document):
    gets = [("GET", path) for path, methods in document["paths"].items() if "get" in methods]
    return [*gets, *(("POST", f"/v1/{name}") for name in POSTS)]


def test_generated_requests(http, known, home, subtests):
    document, statuses = http.get("/openapi.json").json(), set()
    schema = schemathesis.openapi.from_dict(document)

    def exercise(operation):
        modes = [operation.as_strategy(generation_mode=m) for m in schemathesis.GenerationMode]

        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(st.one_of(modes), st.booleans())
        def send(case, use_known):
            for values in (case.query, case.body):
                if isinstance(values, dict):
                    values.update({n: known[n] for n in known if use_known and n in values})
                    confine(values, home)
            response = case.call_and_validate(
                base_url=str(http.base_url),
                headers={"Authorization": http.headers["Authorization"]},
                checks=CHECKS,
                proxies={"no_proxy": "*"},
            )
            statuses.add(response.status_code)

        send()

    for method, path in routes(document):
        with subtests.test(f"{method} {path}"):
            exercise(schema[path][method])
    assert {200, 404, 422} <= statuses


def parameters(document, method, path):
    """Return the names of a route's texts, and of what it requires."""
    route = document["paths"][path][method.lower()]
    schemas = {p["name"]: p["schema"] for p in route.get("parameters", [])}
    required = [p["name"] for p in route.get("parameters", []) if p["required"]]
    if body := route.get("requestBody"):
        reference = body["content"]["application/json"]["schema"].get("$ref", "")
        model = document["components"]["schemas"].get(reference.rpartition("/")[2], {})
        schemas, required = model.get("properties", {}), model.get("required", [])
    return [name for name, schema in schemas.items() if "'string'" in repr(schema)], required


def test_awkward_text_in_each_parameter_of_an_otherwise_sound_request(http, known, home):
    document, failures = http.get("/openapi.json").json(), []
    for method, path in routes(document):
        texts, required = parameters(document, method, path)
        sound = {name: known.get(name, "x") for name in {*required, *{"q", "session"} & {*texts}}}
        for name, text in product(texts, AWKWARD):
            values = {**sound, name: text}
            confine(values, home)
            if method == "GET":
                response = http.get(f"{path}?{urlencode(values, errors='surrogatepass')}")
            else:
                headers = {"Content-Type": "application/json"}
                response = http.post(path, content=json.dumps(values), headers=headers)
            if response.status_code >= 500:
                failures.append(f"{method} {path} {name}={text[:12]!r}: {response.text}")
    assert failures == []
