"""Notes, and what hooks give the agent."""

from collections.abc import Mapping
from typing import Any

from recallctl.client.base import Part
from recallctl.types.hooks import HookOutput
from recallctl.types.memory import InjectionList, Note, NoteList


class Lessons(Part):
    def add_note(
        self,
        text: str,
        *,
        project_dir: str | None = None,
        source: str | None = None,
        session_id: str | None = None,
    ) -> Note:
        """Save a note. `source` is the turn that it comes from."""
        asked = {
            "text": text,
            "project_dir": project_dir,
            "source": source,
            "session_id": session_id,
        }
        return self._request(Note, "POST", "/v1/memory", asked)

    def notes(self, *, project_dir: str | None = None, limit: int | None = None) -> NoteList:
        asked = {"project_dir": project_dir, "limit": limit}
        return self._request(NoteList, "GET", "/v1/memory", asked)

    def drop_note(self, id: str) -> Note:
        return self._request(Note, "POST", "/v1/memory/drop", {"id": id})

    def hook(self, event: Mapping[str, Any]) -> HookOutput:
        """Answer the input of a Claude Code hook."""
        return self._request(HookOutput, "POST", "/v1/hooks", event)

    def injections(
        self,
        *,
        project_dir: str | None = None,
        session_id: str | None = None,
        limit: int | None = None,
    ) -> InjectionList:
        """List what hooks have injected, and why."""
        asked = {"project_dir": project_dir, "session_id": session_id, "limit": limit}
        return self._request(InjectionList, "GET", "/v1/memory/injections", asked)
