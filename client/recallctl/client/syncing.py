"""Replicating history to a store, and from the user's other machines."""

from recallctl.client.base import Part


class Syncing(Part):
    pass
