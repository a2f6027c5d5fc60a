"""Bytes to turns. Pure: no files, no SQL. The only code that knows an agent's format."""

from importlib import import_module
from pkgutil import iter_modules

from recalld.transcripts import agents, claude
from recalld.transcripts.model import Format

_MODULES = [import_module(f"{agents.__name__}.{m.name}") for m in iter_modules(agents.__path__)]
FORMATS: dict[str, Format] = {module.FORMAT.agent: module.FORMAT for module in [claude, *_MODULES]}
