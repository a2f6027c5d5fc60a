"""The state of the daemon."""

from recallctl import launcher
from recallctl.client.base import Part
from recallctl.protocol.paths import PathLike
from recallctl.types.doctor import Diagnosis
from recallctl.types.status import Health, Status


class Running(Part):
    def doctor(self, *, project_dir: PathLike | None = None) -> Diagnosis:
        return self._request(Diagnosis, "GET", "/v1/doctor", {"project_dir": project_dir})

    def health(self) -> Health:
        return self._request(Health, "GET", "/v1/health", {})

    def status(self, *, wait: bool = False) -> Status:
        """With `wait`, return once everything on disk is archived and indexed."""
        while True:
            status = self._request(Status, "GET", "/v1/status", {"wait": wait}, is_long=wait)
            if status.idle or not wait:
                return status

    def reindex(self) -> Status:
        """Rebuild the index from the archive, and wait for it."""
        self._request(Status, "POST", "/v1/reindex", {}, is_long=True)
        return self.status(wait=True)

    def stop(self) -> bool:
        """Stop the daemon; return whether it was running."""
        self.close()
        return launcher.stop(self._home)
