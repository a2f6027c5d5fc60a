"""Keeping, restoring and removing history."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

from recallctl.client.base import Part
from recallctl.protocol.paths import PathLike
from recallctl.types.archive import CaptureState, CheckResult, Forgetting, Restoration
from recallctl.types.secrets import SecretRemoval, Secrets
from recallctl.zone import local_zone


class ForgetOptions(TypedDict, total=False):
    session_ids: Sequence[str]
    project_dir: PathLike
    since: str
    until: str
    tz: str
    with_derived: bool
    everywhere: bool


class Keeping(Part):
    def restore(
        self,
        session: str | None = None,
        *,
        all: bool = False,
        to: PathLike | None = None,
        machine: str | None = None,
        project_dir: PathLike | None = None,
        generation: int | None = None,
    ) -> Restoration:
        """Put one session, or `all`, back. Check `failed`: no differing file is overwritten."""
        asked = {"session": session, "all": all, "generation": generation, "to": to}
        asked |= {"machine": machine, "project_dir": project_dir}
        return self._request(Restoration, "POST", "/v1/restore", asked, is_long=True)

    def check(self, *, deep: bool = False) -> CheckResult:
        """Look for damage in the archive, and mend what the sources still hold."""
        return self._request(CheckResult, "POST", "/v1/check", {"deep": deep}, is_long=True)

    def forget(
        self, session: str | None = None, *, confirm: bool = False, **which: Unpack[ForgetOptions]
    ) -> Forgetting:
        """Say what would be removed; with `confirm`, remove it for good."""
        asked = {"session": session, "confirm": confirm, "tz": local_zone(), **which}
        return self._request(Forgetting, "POST", "/v1/forget", asked, is_long=True)

    def secrets(self) -> Secrets:
        """List what was masked. No value is ever returned."""
        return self._request(Secrets, "GET", "/v1/secrets", {})

    def remove_secret(
        self, id: str | None = None, *, value: str | None = None, confirm: bool = False
    ) -> SecretRemoval:
        """Say where a secret is; with `confirm`, overwrite it for good, also in the archive."""
        asked = {"id": id, "value": value, "confirm": confirm}
        return self._request(SecretRemoval, "POST", "/v1/secrets/remove", asked, is_long=True)

    def capture(
        self, on: bool | None = None, *, project_dir: PathLike | None = None
    ) -> CaptureState:
        """Turn capture on or off, everywhere or for a project; with no value, only report."""
        if on is None:
            return self._request(CaptureState, "GET", "/v1/capture", {})
        asked = {"on": on, "project_dir": project_dir}
        return self._request(CaptureState, "POST", "/v1/capture", asked, is_long=True)
