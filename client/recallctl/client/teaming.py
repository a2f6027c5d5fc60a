"""Sharing with a team. To search its turns, pass `team=True` to `search` or `titles`."""

from collections.abc import Mapping

from recallctl.client.base import Part
from recallctl.protocol.paths import PathLike
from recallctl.stores import EVERY_SECONDS, store_parameters
from recallctl.types.sync import SyncResult
from recallctl.types.team import SharedProject, TeamDeparture, TeamSetup, TeamStatus


class Teaming(Part):
    def team(self) -> TeamStatus:
        return self._request(TeamStatus, "GET", "/v1/team", {})

    def join_team(
        self,
        target: PathLike,
        key: PathLike,
        name: str,
        *,
        every: int = EVERY_SECONDS,
        environment: Mapping[str, str] | None = None,
    ) -> TeamSetup:
        """Join, sharing nothing yet. `environment` holds the AWS_* variables, if given."""
        asked = store_parameters(target, key, every, environment) | {"name": name}
        return self._request(TeamSetup, "POST", "/v1/team/join", asked, is_long=True)

    def add_teammate(self, card: str) -> TeamStatus:
        """Let the card's owner read what is shared, and fetch what they share."""
        return self._request(TeamStatus, "POST", "/v1/team/add", {"card": card}, is_long=True)

    def remove_teammate(self, name: str) -> TeamStatus:
        """Remove the objects that they could read, and their turns here."""
        return self._request(TeamStatus, "POST", "/v1/team/remove", {"name": name}, is_long=True)

    def share_project(self, project_dir: PathLike, *, confirm: bool = False) -> SharedProject:
        """Share a project's turns, past and future. Without `confirm`, only count them."""
        asked = {"project_dir": project_dir, "confirm": confirm}
        return self._request(SharedProject, "POST", "/v1/team/share", asked, is_long=True)

    def withdraw_project(self, project_dir: PathLike) -> SharedProject:
        """Stop sharing a project, and remove its objects."""
        asked = {"project_dir": project_dir}
        return self._request(SharedProject, "POST", "/v1/team/withdraw", asked, is_long=True)

    def sync_team(self) -> SyncResult:
        """Send what is newly shared, and fetch what teammates share. Check `ok`."""
        return self._request(SyncResult, "POST", "/v1/team/sync", {}, is_long=True)

    def leave_team(self, *, force: bool = False) -> TeamDeparture:
        """Remove all of the user's objects, and teammates' turns. `force` needs no store."""
        return self._request(
            TeamDeparture, "POST", "/v1/team/leave", {"force": force}, is_long=True
        )
