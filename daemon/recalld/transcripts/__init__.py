"""Bytes to turns. Pure: no files, no SQL. The only code that knows an agent's format."""

from recalld.transcripts import claude
from recalld.transcripts.model import Format

FORMATS: dict[str, Format] = {format.agent: format for format in [claude.FORMAT]}
