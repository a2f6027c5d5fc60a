"""What the daemon loads before its first answer."""

import re

NOT_NEEDED = {
    *("ast_grep_py", "cryptography", "httpx", "jinja2", "markdown_it", "mcp", "obstore"),
    *("onnxruntime", "pathspec", "pygments", "pyrage", "rich", "tokenizers", "tomlkit"),
    *("genai_prices", "prompt_toolkit"),
}


def test_a_query_waits_for_no_library_that_it_does_not_need(recall):
    def loaded():
        log = (recall.folder / "run/recalld.log").read_text()
        return set(re.findall(r"^import time:.*\| +(\S+)$", log, re.M))

    recall.claude.session().turn("needle")
    found = recall.json("query", "needle", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert found["count"] == 1
    assert "fastapi" in loaded()
    assert not loaded() & NOT_NEEDED
