"""Claude Code's files and records."""

from recalld.transcripts.agents.claude import history
from recalld.transcripts.agents.claude.files import BY_SESSION, identify, likely_path, place
from recalld.transcripts.agents.claude.reader import ClaudeReader
from recalld.transcripts.agents.claude.records import lineage
from recalld.transcripts.model import Bundle, Format, Takes

FORMAT = Format(
    folders=("projects", "plans", *BY_SESSION),
    resume=("claude", "--resume"),
    place=place,
    reader=ClaudeReader,
    locate=likely_path,
    lineage=lineage,
    identify=identify,
    bundles=(Bundle(history.FILE, Takes.LOST, history.owner),),
    lesser=history.NAME,
)
