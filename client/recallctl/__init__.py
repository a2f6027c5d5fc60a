"""recall's command line and Python client.

The public Python surface is `Client`, the errors named here, and the reply types in
`recallctl.types`. Everything else may change in any release.
"""

# Nothing is imported here: `recallctl query` and `recallctl hook` pay for every module.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from recallctl.client import Client
    from recallctl.errors import DaemonUnavailable, RecallError, RequestError

__version__ = "0.2.0"
__all__ = ["Client", "DaemonUnavailable", "RecallError", "RequestError"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(
        import_module("recallctl.client" if name == "Client" else "recallctl.errors"), name
    )
