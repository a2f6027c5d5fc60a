"""Bytes to turns. Pure: no files, no SQL. The only code that knows an agent's format."""

from importlib import import_module

from recallctl.protocol.agents import AGENTS
from recalld.transcripts.model import Format

FORMATS: dict[str, Format] = {
    name: import_module(f"recalld.transcripts.agents.{name}").FORMAT for name in AGENTS
}
