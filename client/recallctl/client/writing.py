"""Promotion and the project map.

A method with `confirm` only proposes a change. Call it again with the proposal's token to make it.
"""

from collections.abc import Sequence

from recallctl.client.base import Part
from recallctl.protocol.paths import PathLike
from recallctl.types.map import MapBuild, ModuleList
from recallctl.types.writing import PromotionList, Proposal, SuggestionList, VersionList


class Writing(Part):
    def suggestions(self, project_dir: PathLike, *, limit: int | None = None) -> SuggestionList:
        """List what different sessions keep recalling."""
        asked = {"project_dir": project_dir, "limit": limit}
        return self._request(SuggestionList, "GET", "/v1/memory/suggestions", asked)

    def promote(
        self,
        id: str,
        to: PathLike,
        *,
        paths: Sequence[str] = (),
        text: str | None = None,
        confirm: str | None = None,
    ) -> Proposal:
        """Write a lesson, a note or a turn to the file `to`."""
        asked = {"id": id, "to": to, "paths": list(paths), "text": text, "confirm": confirm}
        return self._request(Proposal, "POST", "/v1/memory/promote", asked)

    def demote(
        self, id: str, *, file: PathLike | None = None, confirm: str | None = None
    ) -> Proposal:
        asked = {"id": id, "file": file, "confirm": confirm}
        return self._request(Proposal, "POST", "/v1/memory/demote", asked)

    def promotions(self, *, project_dir: PathLike | None = None) -> PromotionList:
        """List what is promoted, and whether it still holds."""
        asked = {"project_dir": project_dir}
        return self._request(PromotionList, "GET", "/v1/memory/promotions", asked)

    def versions(
        self, *, file: PathLike | None = None, project_dir: PathLike | None = None
    ) -> VersionList:
        """List the versions of recall's lines in a file, or else of a project's memory."""
        asked = {"file": file, "project_dir": project_dir}
        return self._request(VersionList, "GET", "/v1/memory/history", asked)

    def restore_version(
        self,
        version: int | None = None,
        *,
        file: PathLike | None = None,
        project_dir: PathLike | None = None,
        confirm: str | None = None,
    ) -> Proposal:
        """Bring a version back; by default the one before the present."""
        asked = {"version": version, "file": file, "project_dir": project_dir, "confirm": confirm}
        return self._request(Proposal, "POST", "/v1/memory/restore", asked)

    def build_map(self, project_dir: PathLike) -> MapBuild:
        asked = {"project_dir": project_dir}
        return self._request(MapBuild, "POST", "/v1/memory/build", asked, is_long=True)

    def modules(
        self, project_dir: PathLike, *, path: str | None = None, limit: int | None = None
    ) -> ModuleList:
        """List the modules of a project's map, the most important first."""
        asked = {"project_dir": project_dir, "path": path, "limit": limit}
        return self._request(ModuleList, "GET", "/v1/memory/map", asked)

    def write_rules(
        self,
        project_dir: PathLike,
        *,
        to: PathLike | None = None,
        top: int | None = None,
        remove: bool = False,
        confirm: str | None = None,
    ) -> Proposal:
        """Write the map, as last built, as an index and as rules for single modules."""
        asked = {"project_dir": project_dir, "to": to, "top": top, "remove": remove}
        return self._request(Proposal, "POST", "/v1/memory/rules", {**asked, "confirm": confirm})
