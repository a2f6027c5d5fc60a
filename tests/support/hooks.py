"""Fires hooks at the real daemon."""

from itertools import count

from recalld.language.token_count import count_tokens
from recalld.transcripts.agents.claude.markup import strip_injected

QUESTION = "Why do webhook retries use exponential backoff?"
ANSWER = "We decided on exponential backoff for webhook retries, because the gateway throttles."
_projects = count()


class Project:
    """A project of its own in a daemon that tests share."""

    def __init__(self, recall, http, folder=None):
        self.recall, self.http = recall, http
        self.folder = folder or f"/work/project{next(_projects)}"

    def session(self, **options):
        return self.recall.claude.session(self.folder, **options)

    def hook(self, event, session="asking", **fields):
        self.http.get("/v1/status", params={"wait": True})
        # A plain name stands for a session that no other project has.
        id = session if "-" in session else session + self.folder
        body = {"hook_event_name": event, "cwd": self.folder, "session_id": id}
        reply = self.http.post("/v1/hooks", json=body | fields).raise_for_status().json()
        if not reply:
            return ""
        assert reply["hookSpecificOutput"]["hookEventName"] == event
        text = reply["hookSpecificOutput"]["additionalContext"]
        assert strip_injected(text) == ""
        assert count_tokens(text) <= 600
        return text

    def ask(self, prompt=QUESTION, session="asking", **fields):
        return self.hook("UserPromptSubmit", session, prompt=prompt, **fields)

    def note(self, text, **fields):
        body = {"text": text, "project_dir": self.folder, **fields}
        return self.http.post("/v1/memory", json=body)

    def failed(self, command, error, session="asking", **fields):
        given = {"error": f"Exit code 1\n{error}", "tool_input": {"command": command}}
        return self.hook("PostToolUseFailure", session, **given, **fields)

    def memory(self, action, *arguments, **options):
        return self.recall.run("memory", action, *arguments, **options).stdout

    def lessons(self, status="approved"):
        """Distil, and return the project's lessons, oldest first."""
        where = {"project_dir": self.folder}
        self.http.post("/v1/memory/distil", json=where).raise_for_status()
        return self.http.get("/v1/memory", params={**where, "status": status}).json()["results"][
            ::-1
        ]

    def texts(self, status="approved"):
        return [lesson["text"] for lesson in self.lessons(status)]
