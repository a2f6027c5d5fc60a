"""Lessons and notes, and what hooks give the agent."""

from collections.abc import Mapping
from typing import Any

from recallctl.client.base import Part
from recallctl.protocol.paths import PathLike
from recallctl.types.hooks import HookOutput
from recallctl.types.memory import (
    Distillation,
    InjectionList,
    Lesson,
    LessonList,
    LessonStatus,
    MemoryMatches,
    Pruning,
    SavedLesson,
)


class Lessons(Part):
    def add_note(
        self,
        text: str = "",
        *,
        project_dir: PathLike | None = None,
        source: str | None = None,
        query: str | None = None,
        session_id: str | None = None,
    ) -> SavedLesson:
        """Save a note. It comes from the turn `source`, or from the best hit for `query`.

        With no `text`, that turn's excerpt is saved.
        """
        asked = {
            "text": text,
            "project_dir": project_dir,
            "source": source,
            "query": query,
            "session_id": session_id,
        }
        return self._request(SavedLesson, "POST", "/v1/memory", asked)

    def lessons(
        self,
        *,
        project_dir: PathLike | None = None,
        status: LessonStatus | None = None,
        limit: int | None = None,
    ) -> LessonList:
        """List lessons and notes, newest first. Those that are `pending` wait for review."""
        asked = {"project_dir": project_dir, "status": status, "limit": limit}
        return self._request(LessonList, "GET", "/v1/memory", asked)

    def distil(self, *, project_dir: PathLike | None = None) -> Distillation:
        """Distil lessons now, without waiting for sessions to end."""
        return self._request(
            Distillation, "POST", "/v1/memory/distil", {"project_dir": project_dir}
        )

    def lesson(self, id: str) -> Lesson:
        return self._request(Lesson, "GET", "/v1/memory/lesson", {"id": id})

    def search_memory(
        self, text: str, *, project_dir: PathLike, limit: int | None = None
    ) -> MemoryMatches:
        """Rank a project's approved lessons, notes and modules."""
        asked = {"q": text, "project_dir": project_dir, "limit": limit}
        return self._request(MemoryMatches, "GET", "/v1/memory/search", asked)

    def approve_lessons(self, *ids: str) -> LessonList:
        return self._request(LessonList, "POST", "/v1/memory/approve", {"ids": ids})

    def edit_lesson(self, id: str, text: str) -> Lesson:
        return self._request(Lesson, "POST", "/v1/memory/edit", {"id": id, "text": text})

    def pin_lessons(self, *ids: str, pinned: bool = True) -> LessonList:
        return self._request(LessonList, "POST", "/v1/memory/pin", {"ids": ids, "pinned": pinned})

    def invalidate_lessons(self, *ids: str) -> LessonList:
        return self._request(LessonList, "POST", "/v1/memory/invalidate", {"ids": ids})

    def drop_lessons(self, *ids: str) -> LessonList:
        return self._request(LessonList, "POST", "/v1/memory/drop", {"ids": ids})

    def prune_lessons(
        self, *, project_dir: PathLike, keep: int | None = None, confirm: bool = False
    ) -> Pruning:
        """Name the lessons that go first, and with `confirm` remove those beyond `keep`."""
        asked = {"project_dir": project_dir, "keep": keep, "confirm": confirm}
        return self._request(Pruning, "POST", "/v1/memory/prune", asked)

    def hook(self, event: Mapping[str, Any]) -> HookOutput:
        """Answer the input of a Claude Code hook."""
        return self._request(HookOutput, "POST", "/v1/hooks", event)

    def injections(
        self,
        *,
        project_dir: PathLike | None = None,
        session_id: str | None = None,
        limit: int | None = None,
    ) -> InjectionList:
        """List what hooks have injected, and why."""
        asked = {"project_dir": project_dir, "session_id": session_id, "limit": limit}
        return self._request(InjectionList, "GET", "/v1/memory/injections", asked)
