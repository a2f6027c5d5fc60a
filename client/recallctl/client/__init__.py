"""The typed Python client. Its methods stand in this package's modules, by topic."""

from recallctl.client.asking import Asking
from recallctl.client.browsing import Browsing
from recallctl.client.keeping import Keeping
from recallctl.client.lessons import Lessons
from recallctl.client.running import Running
from recallctl.client.syncing import Syncing
from recallctl.client.teaming import Teaming
from recallctl.client.writing import Writing


class Client(Asking, Lessons, Writing, Keeping, Syncing, Teaming, Browsing, Running):
    """Talks to the daemon of `home` (by default `RECALL_HOME`), starting it if `start` is true.

    >>> with Client() as recall:
    ...     for hit in recall.search("why did we move retries").results:
    ...         print(hit.timestamp, hit.text)
    """
