"""Claude Code's files and records."""

from recalld.transcripts.agents.claude.files import likely_path, place
from recalld.transcripts.agents.claude.reader import ClaudeReader
from recalld.transcripts.agents.claude.records import lineage
from recalld.transcripts.model import Format

FORMAT = Format(
    folders=("projects", "plans", "tasks"),
    resume=("claude", "--resume"),
    place=place,
    reader=ClaudeReader,
    locate=likely_path,
    lineage=lineage,
)
