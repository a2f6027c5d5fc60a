"""Generated requests, valid and not, get no 5xx, and replies that fit the OpenAPI document.

For a longer run: SCHEMA_EXAMPLES=300 pytest tests/test_api_schema.py
"""

import os
import re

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
POSTS = """search check restore hooks handoffs snapshots memory memory/drop reindex capture
    forget""".split()  # noqa: SIM905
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
        **{"q": "why no rule", "target": "a.py", "since": "2w", "until": "today", "tz": "UTC"},
    }


def test_generated_requests(recall, known, home, subtests):
    with recall.http() as http:
        document, base_url = http.get("/openapi.json").json(), str(http.base_url)
        headers = {"Authorization": http.headers["Authorization"]}
    recall.run("status", "--wait")
    schema = schemathesis.openapi.from_dict(document)
    operations = [schema[path]["GET"] for path, of in document["paths"].items() if "get" in of]
    operations += (schema[f"/v1/{name}"]["POST"] for name in POSTS)

    def exercise(operation):
        modes = [operation.as_strategy(generation_mode=m) for m in schemathesis.GenerationMode]

        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(st.one_of(modes), st.booleans())
        def send(case, use_known):
            for values in (case.query, case.body):
                if isinstance(values, dict):
                    values.update(
                        {name: known[name] for name in known if use_known and name in values}
                    )
                    confine(values, home)
            case.call_and_validate(
                base_url=base_url, headers=headers, checks=CHECKS, proxies={"no_proxy": "*"}
            )

        send()

    for operation in operations:
        with subtests.test(operation.label):
            exercise(operation)
    assert "Traceback" not in (recall.folder / "run/recalld.log").read_text()
