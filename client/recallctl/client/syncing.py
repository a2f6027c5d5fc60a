"""Replicating history to a store, and from the user's other machines."""

from collections.abc import Mapping

from recallctl import launcher
from recallctl.client.base import Part
from recallctl.protocol.paths import PathLike
from recallctl.stores import EVERY_SECONDS, store_parameters
from recallctl.types.sync import MachineName, SyncResult, SyncSetup, SyncSwitch


class Syncing(Part):
    def init_sync(
        self,
        target: PathLike,
        key: PathLike,
        *,
        every: int = EVERY_SECONDS,
        environment: Mapping[str, str] | None = None,
    ) -> SyncSetup:
        """Set sync up. `environment` holds the AWS_* variables; by default, this process's."""
        asked = store_parameters(target, key, every, environment)
        return self._request(SyncSetup, "POST", "/v1/sync/init", asked, is_long=True)

    def sync(self) -> SyncResult:
        """Send what is new here, and fetch what is new or lost. Check `ok`."""
        return self._request(SyncResult, "POST", "/v1/sync", {}, is_long=True)

    def turn_sync_off(self) -> SyncSwitch:
        """Stop syncing, and remove the saved credentials. The store and the key stay."""
        return self._request(SyncSwitch, "POST", "/v1/sync/off", {}, is_long=True)

    def rename_machine(self) -> MachineName:
        """Give a copied home a machine name of its own. This stops the daemon."""
        renamed = self._request(MachineName, "POST", "/v1/sync/rename", {}, is_long=True)
        launcher.stop(self._home)
        return renamed
