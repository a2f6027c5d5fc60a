"""The files that a turn read."""

from recalld.index.fact import Fact
from recalld.index.facts import edits
from recalld.transcripts.model import Action, Kind

FACT = Fact("reads", ("path",), edits.find, kinds=[Kind.RESULT], actions=[Action.READ])
