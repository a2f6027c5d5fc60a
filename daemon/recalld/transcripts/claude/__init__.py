"""Claude Code's files and records."""

from recalld.transcripts.claude.folders import likely_path
from recalld.transcripts.claude.layout import place
from recalld.transcripts.claude.reader import ClaudeReader
from recalld.transcripts.claude.records import lineage
from recalld.transcripts.model import Format

FORMAT = Format(
    agent="claude",
    folders=("projects", "plans", "tasks"),
    resume=("claude", "--resume"),
    place=place,
    reader=ClaudeReader,
    locate=likely_path,
    lineage=lineage,
)
